"""The study's report, as its readers use it."""

import io
import re
from pathlib import Path
from urllib.parse import urlencode
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from gpuforest.report import write_report
from gpuforest.study import Study
from tests.report import pages
from tests.report.pages import SCREEN, awkward_study, study_of

pytestmark = pytest.mark.browser

FORMULA = "=1+1"
SHOWN_DRUGS = "#drug-table tbody tr:not([hidden]) a"
# Whether the focused element is what one sees at its own centre, and so is neither off the screen nor covered.
FOCUS_SHOWS = """((own, box = own.getClientRects()[0]) => own.contains(document.elementFromPoint(
    Math.min(box.x + box.width / 2, innerWidth / 2 + box.x / 2), box.y + box.height / 2)))(document.activeElement)"""


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    path = tmp_path_factory.mktemp("awkward") / "report.html"
    write_report(awkward_study(), path)
    return path


@pytest.fixture(scope="module")
def ic50s(tmp_path_factory):
    """A study of ln IC50s and its report. Alphanib has the gene BCL2, and the better predicted Betamab BCL2L1."""
    genes = {SCREEN.biomarkers["Alphanib"][0]: "BCL2", SCREEN.biomarkers["Betamab"][0]: "BCL2L1"}
    features, responses = SCREEN.features.rename(columns=genes), 8 * SCREEN.responses[["Alphanib", "Betamab"]] - 4
    responses["Alphanib"] += np.random.default_rng(0).normal(0, 1.5, len(responses))
    responses[FORMULA] = responses["Betamab"].to_numpy()[::-1]
    study = study_of(responses, features, measure="ln_ic50", threshold=0, method="regression", genes=3)
    path = tmp_path_factory.mktemp("ic50s") / "report.html"
    write_report(study, path)
    return study, path


def link(path, section, **choices):
    return f"{path.as_uri()}#{section}&{urlencode(choices)}"


def rows_for(study, drug, method):
    return study.predictions.query("method == @method and drug == @drug").dropna(subset="truth")


def assert_plots(browser, rows, unit=lambda values: values):
    traces = browser.value("one('#drug .chart').data.filter((trace) => trace.name)")
    points = pd.DataFrame(
        [place["sample"], x, y, trace["name"], symbol.endswith("open")]
        for trace in traces
        for place, x, y, symbol in zip(
            *map(trace.get, ("customdata", "x", "y")), trace["marker"]["symbol"], strict=True
        )
    ).sort_values(0)
    assert list(points[0]) == list(rows["sample"])
    assert points[[1, 2]].to_numpy() == pytest.approx(unit(rows[["truth", "prediction"]].to_numpy()), rel=1e-3)
    assert list(points[3]) == list("called " + rows["class"])
    assert list(points[4]) == list(~rows["truth"].between(rows["lower"], rows["upper"]))
    assert len(browser.texts("#drug .chart .scatterlayer .point")) == len(rows)


def assert_shows_sample(browser, sample, by, method="morgoth"):
    """The controls, the table's caption and its rows."""
    ranking = awkward_study().rankings.query("method == @method and by == @by and sample == @sample")
    assert browser.value("[one('#sample-choice').value, one('#order-choice').value]") == [sample, by]
    assert sample in browser.texts("#sample-drugs caption")[0]
    assert browser.texts("#sample-drugs tbody a") == list(ranking["drug"])
    column = browser.texts("#sample-drugs thead th").index("Predicted viability")
    shown = browser.value(f"all('#sample-drugs tbody tr').map((row) => +row.cells[{column}].textContent)")
    assert shown == pytest.approx(list(ranking["prediction"]), rel=0.006)


def test_back_and_reloading_keep_the_controls_and_the_content_together(browser, awkward):
    first, second = awkward_study().predictions["sample"].unique()[[7, 9]]
    browser.open(awkward)
    for control, index in ("#sample-choice", 7), ("#sample-choice", 9), ("#order-choice", 2):
        Select(browser.find(control)).select_by_index(index)
    browser.driver.get("about:blank")
    for step, sample, by in [
        (browser.driver.back, second, "selectivity"),
        (browser.driver.back, second, "viability"),
        (browser.driver.back, first, "viability"),
        (browser.driver.forward, second, "viability"),
    ]:
        step()
        browser.settle()
        assert_shows_sample(browser, sample, by)


def test_a_copied_address_leads_to_the_same_method_and_drug(browser, awkward):
    browser.open(awkward)
    browser.click("#drug-table a", "onerror")
    assert_plots(browser, rows_for(awkward_study(), pages.QUOTES, "morgoth"))
    genes = [pages.SCRIPT + gene for gene in SCREEN.biomarkers["Betamab"]]
    assert set(browser.texts("#drug-genes tbody th")[:3]) == set(genes)
    browser.driver.back()
    browser.until(lambda: 0 < browser.value("one('#drugs .scroll').getBoundingClientRect().top") < 800)
    browser.driver.forward()
    browser.settle()
    browser.click("#drug-methods a", "frac")
    browser.open(browser.driver.current_url)
    assert browser.texts("#drug-name") == [pages.QUOTES]
    assert browser.value("all('nav select, #drug-choice').map((own) => own.value)") == [pages.MATHS, pages.QUOTES]
    assert 0 <= browser.value("one('#drug h2').getBoundingClientRect().top") < 200
    assert pages.MATHS in browser.texts(".lead")[0]
    rows = rows_for(awkward_study(), pages.QUOTES, pages.MATHS)
    assert_plots(browser, rows)

    # The last point lies on top. A click on it leads to its sample.
    browser.point_at(browser.value("all('#drug .scatterlayer .point').at(-1)"))
    browser.until(lambda: "#sample&" in browser.driver.current_url)
    browser.settle()
    sample = browser.value("one('#drug .chart').data.at(-1).customdata.at(-1).sample")
    assert_shows_sample(browser, sample, "viability", pages.MATHS)


def test_names_stay_text_on_the_page_and_in_saved_charts(browser, awkward):
    browser.open(link(awkward, "drug", drug=pages.QUOTES, sample="<no such sample>", find=pages.SCRIPT))
    assert browser.driver.title == "Drug response study"
    assert browser.value("all('main :is(script, i, img:not([src^=data]), .chart a)').length") == 0
    drawing = ElementTree.fromstring(browser.download("#drug figure", "svg"))
    assert any(pages.QUOTES in text.replace("\u2060", "") for text in drawing.itertext())
    assert not {"img", "script", "a"} & {node.tag.partition("}")[2] for node in drawing.iter()}
    browser.click("nav a", "Summary")
    assert "\"'><img src=x o…; <!--" in browser.texts("#summary .xtick text")


def test_every_figure_and_table_can_be_saved(browser, ic50s):
    study, path = ic50s
    browser.open(link(path, "drug", drug="Betamab"))
    assert browser.value("all('figure, table').filter((own) => !own.closest(':has(> .downloads)')).length") == 0
    assert_plots(browser, rows_for(study, "Betamab", "regression"), np.exp)
    pixels = imread(io.BytesIO(browser.download("#drug figure", "png")))[..., :3]
    assert (pixels == 1).all(axis=2).mean() > 0.8
    assert (pixels[..., 2] - pixels[..., 0] > 0.4).any() and (pixels[..., 0] - pixels[..., 2] > 0.4).any()
    assert ElementTree.fromstring(browser.download("#forests figure", "svg")).tag.endswith("svg")

    drugs = pd.read_csv(io.BytesIO(browser.download("#drugs .table", "csv")), index_col="Drug")
    expected = study.metrics.set_index("drug").rename({FORMULA: f"'{FORMULA}"})["pcc"]
    assert drugs["Correlation (PCC)"].to_dict() == pytest.approx(expected.to_dict(), rel=1e-5)
    assert set(drugs["Sensitive below (µM)"]) == {1}
    ranked = pd.read_csv(io.BytesIO(browser.download("#sample .table", "csv")))
    expected = study.rankings.query("sample == sample.min() and by == @study.ranked_by[0]")
    assert list(ranked["Predicted IC50 (µM)"]) == pytest.approx(list(np.exp(expected["prediction"])), rel=1e-3)
    assert f"'{FORMULA}" in set(ranked["Drug"])


def test_a_search_puts_exact_matches_first_and_says_what_matched(browser, ic50s):
    browser.open(ic50s[1])
    assert browser.texts(SHOWN_DRUGS) == ["Betamab", "Alphanib", FORMULA]
    browser.find("#drug-search").send_keys("bcl2")
    browser.settle()
    assert browser.texts(SHOWN_DRUGS) == ["Alphanib", "Betamab"]
    exact, partial = browser.texts("#drug-table tbody tr:not([hidden]) .match")
    assert exact.startswith("BCL2 (gene") and partial.startswith("part of BCL2L1 (gene")
    assert "1 exact and 1 partial" in browser.texts("#drug-count")[0]


def test_the_keyboard_sorts_filters_and_chooses_in_a_narrow_window_with_the_focus_in_view(browser, awkward):
    browser.resize(360, 640)
    browser.open(link(awkward, "drugs"))
    assert browser.value("document.documentElement.scrollWidth <= innerWidth")
    assert browser.value("all('.chart .main-svg').every((own) => own.getBoundingClientRect().right <= innerWidth)")

    def tab_to(text):
        for _ in range(20):
            browser.press(Keys.TAB)
            if browser.value("document.activeElement.matches('.scroll')"):
                continue
            assert browser.value(FOCUS_SHOWS), browser.value("document.activeElement.outerHTML")
            if text in browser.value("(document.activeElement.labels?.[0] ?? document.activeElement).textContent"):
                return
        pytest.fail(f"Tab never reached {text}")

    pcc = awkward_study().metrics.query("method == 'morgoth'").set_index("drug")["pcc"]
    tab_to("(PCC)")
    for is_rising in False, True:
        browser.press(Keys.ENTER)
        assert browser.texts(SHOWN_DRUGS) == list(pcc.sort_values(ascending=is_rising).index)
    tab_to("Warnings")
    assert browser.value("one('#drugs .scroll').scrollLeft") > 300
    assert 0 < browser.value("one('#drug-table tbody a').getBoundingClientRect().left") < 40
    tab_to(pages.FOREIGN)
    browser.press(Keys.ENTER)
    assert browser.texts("#drug-name") == [pages.FOREIGN]
    assert browser.value("document.activeElement.textContent") == "One drug" and browser.value(FOCUS_SHOWS)

    browser.click("#sample-drugs td:last-child")
    assert 0 < browser.value("one('#sample-drugs tbody a').getBoundingClientRect().left") < 40
    browser.click("#drugs label", "Hide")
    assert set(browser.texts(SHOWN_DRUGS)) == {pages.SCRIPT, pages.QUOTES, pages.FOREIGN}


def test_everything_prints_on_a4(browser, awkward):
    sample = awkward_study().predictions["sample"].max()
    browser.open(link(awkward, "sample", sample=sample))
    printed = "".join("".join(browser.printed_sheets()).split())
    for text in sample, *browser.texts("thead th:not([hidden]), td[data-value]"), "Measured viability", "perfect":
        assert "".join(text.split()) in printed
    # Text that runs off the paper is still in the PDF, so measure the layout at the width of A4 within its margins.
    with browser.laid_out_for_print(703):
        ends = browser.value("all('table, .main-svg').map((own) => [own.id, own.getBoundingClientRect().right])")
    assert [(name, end) for name, end in ends if end > 703.5] == []


def test_a_study_from_before_there_were_probabilities_opens(browser, tmp_path):
    write_report(Study.load(Path(__file__).parents[1] / "fixtures" / "format-2" / "study.gpf"), tmp_path / "old.html")
    browser.open(link(tmp_path / "old.html", "sample", method="auto"))
    assert browser.texts("#sample-drugs tbody a") == ["drug", "mirror"]
    assert len(browser.texts("#sample-drugs thead th")) == len(browser.texts("#sample-drugs tbody tr:first-child > *"))
    assert not re.search(r"\bnan\b|chance that", browser.texts("main")[0], re.IGNORECASE)


def test_three_classes_where_high_is_sensitive_and_a_sample_that_has_no_prediction(browser, tmp_path):
    features, responses = SCREEN.features.copy(), 8 * (1 - SCREEN.responses[["Alphanib"]].fillna(0.5))
    features.iloc[0, 1:] = np.nan
    split = pd.Series(80 * ["test"] + 320 * ["train"], features.index)
    study = study_of(responses, features, measure="act_area", threshold="pam3", split=split)
    write_report(study, tmp_path / "report.html")
    browser.open(link(tmp_path / "report.html", "drug"))
    assert_plots(browser, rows_for(study, "Alphanib", "morgoth").dropna(subset="prediction"))
    assert browser.value("one('#drug .chart').layout.shapes.length") == 4
    assert "activity area is above" in " ".join(browser.texts("#drug p")).replace("\n", " ")
    assert browser.texts("#sample-flags .flag") == ["missing genes", "not predicted"]
    Select(browser.find("#sample-choice")).select_by_index(1)
    browser.settle()
    assert browser.texts("#sample-flags .flag") == []
