"""Small studies, and ways to read their reports."""

import re
from functools import cache
from html import unescape

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsRegressor

from gpuforest.datasets import make_screen
from gpuforest.report import write_report
from gpuforest.study import run_study

SCREEN = make_screen(400, 30)
QUICK = {"trees": 20, "genes": 8, "tune": False, "n_jobs": 1}

SCRIPT, QUOTES = "</script><script>document.title='run'</script>", "\"'><img src=x onerror=alert(1)> &amp; <!--"
MATHS, FOREIGN = r"_$\frac{x$ {{7*7}} %{x}", "β-ラパコン"


def study_of(responses=SCREEN.responses, features=SCREEN.features, **options):
    defaults = {"measure": "viability", "threshold": 0.5, "method": "morgoth"}
    return run_study(features, responses, **QUICK | defaults | options)


@cache
def awkward_study():
    """Three good drugs, one of noise and one that never varies, with names that are not harmless."""
    noise = np.random.default_rng(0).random(len(SCREEN.features))
    responses = SCREEN.responses.drop(columns="Omnicidin").assign(Noise=noise, Flat=0.9)
    responses = responses.rename(columns={"Alphanib": SCRIPT, "Betamab": QUOTES, "Gammastat": FOREIGN})
    features, responses = (table.add_prefix(f"<i>{QUOTES}", axis=0) for table in (SCREEN.features, responses))
    samples = pd.DataFrame({"tissue": np.resize([SCRIPT, MATHS, "skin"], len(features))}, features.index)
    comparators = dict.fromkeys([MATHS, SCRIPT + FOREIGN], KNeighborsRegressor())
    return study_of(responses, features.add_prefix(SCRIPT), samples=samples, comparators=comparators)


def page_of(study, folder, **options):
    write_report(study, folder / "report.html", **options)
    return (folder / "report.html").read_text("utf-8")


def text_of(markup):
    return " ".join(unescape(re.sub(r"<[^>]*>", "", markup)).split())


def section_of(page, name):
    return page.partition(f'<section id="{name}"')[2].partition("</section>")[0]


def rows_of(markup):
    """The first table, as a dictionary of rows by their first cell."""
    rows = re.findall(r"<tr.*?</tr>", markup.partition("</table>")[0], re.DOTALL)
    header, *body = ([text_of(cell) for cell in re.findall(r"<t[hd]\b.*?</t[hd]>", row, re.DOTALL)] for row in rows)
    return {row[0]: dict(zip(header, row, strict=True)) for row in body}
