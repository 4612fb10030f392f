import numpy as np
import pandas as pd
import pytest

from gpuforest.io import read_samples
from gpuforest.report import write_explanation
from gpuforest.study import Panel, explain_prediction, fit_panel
from tests.report.pages import QUOTES, SCREEN, rows_of, section_of, text_of

FEATURES, LN_IC50 = SCREEN.features[:150], 8 * SCREEN.responses[["Alphanib"]].fillna(0.5) - 3.7


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    folder, ids = tmp_path_factory.mktemp("explained"), FEATURES.index
    samples = {"cell_line": [f"{QUOTES}{own.lower()}x" for own in ids], "tissue": np.resize(["skin", "lung"], 150)}
    pd.DataFrame(samples, ids).to_csv(folder / "samples.csv")
    samples = read_samples(folder / "samples.csv", samples=ids)
    fit_panel(FEATURES, LN_IC50, measure="ln_ic50", threshold=0.7, trees=20, samples=samples).save(folder / "m.gpf")
    return Panel.load(folder / "m.gpf")


@pytest.fixture(scope="module")
def explained(panel, tmp_path_factory):
    found, folder = explain_prediction(panel, FEATURES, "S0002", "Alphanib"), tmp_path_factory.mktemp("why")
    write_explanation(found, folder)
    return found, folder / "explanation.html"


def test_a_training_sample_is_not_its_own_neighbour_under_any_id(panel, explained):
    found, path = explained
    assert "S0002" not in set(found.neighbours["sample"])
    assert f"carries {1 - found.neighbours['weight'].sum():.1%} of the weight" in text_of(path.read_text("utf-8"))
    assert found.silhouette == pytest.approx(found.training_silhouettes["S0002"])
    id_map = pd.DataFrame({"old": FEATURES.index, "new": "x" + FEATURES.index})
    renamed = explain_prediction(panel, FEATURES.add_prefix("x", axis=0), "xS0002", "Alphanib", id_map=id_map)
    assert renamed.neighbours.equals(found.neighbours)


def test_the_page_gives_names_tissues_and_concentrations(explained):
    found, path = explained
    page = path.read_text("utf-8")
    assert f"sample S0002 ({QUOTES}s0002x, lung)" in text_of(page) and "<img src=x" not in page
    assert "threshold of 2 µM" in text_of(page)
    assert f"{float(f'{np.exp(found.answer.prediction):.2g}'):g} µM is the predicted IC50" in text_of(page)
    rows = rows_of(section_of(page, "neighbours"))
    assert len(rows) == 15
    for sample, row in rows.items():
        assert (row["Name"], row["Tissue"]) == (f"{QUOTES}{sample.lower()}x", ["lung", "skin"][int(sample[1:]) % 2])
        assert float(row["Measured IC50 (µM)"]) == pytest.approx(np.exp(LN_IC50.at[sample, "Alphanib"]), rel=0.05)


@pytest.mark.browser
def test_the_page_fits_a_narrow_window_and_its_tables_can_be_saved(browser, explained):
    browser.resize(360, 640)
    browser.open(explained[1])
    assert browser.value("document.documentElement.scrollWidth <= innerWidth")
    assert explained[0].neighbours["sample"][0].encode() in browser.download("#neighbours .table", "csv")
