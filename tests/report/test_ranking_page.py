import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from gpuforest.cli import app
from gpuforest.report import ranking_page, write_ranking
from gpuforest.report.words import chance
from gpuforest.study import fit_panel, prioritize
from tests.report.browser import A4, LETTER
from tests.report.pages import QUOTES, SCREEN, SCRIPT, rows_of, section_of, text_of

KNOWN, NEW = SCREEN.features[:300], SCREEN.features[300:312]


@pytest.fixture(scope="module")
def panel():
    """Of ln IC50s, which fall with one gene for Up and rise with it for Down."""
    level = KNOWN.iloc[:, 0] - KNOWN.iloc[:, 0].mean()
    responses = pd.DataFrame({"Up": -level, "Down": level}) + np.random.default_rng(0).normal(0, 0.3, (300, 2))
    return fit_panel(KNOWN, responses, measure="ln_ic50", threshold=0, trees=10)


@pytest.fixture
def run(panel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    panel.save("m.gpf", records=False)
    NEW.to_csv("new.csv")
    return lambda line: CliRunner().invoke(app, f"{line} m.gpf --features new.csv".split())


def test_a_sheet_agrees_with_the_table_and_names_the_gene_and_the_target(panel, run):
    Path("gdsc.csv").write_text("CELL_LINE_NAME,DRUG_NAME,PUTATIVE_TARGET\nA,UP,<b>EGFR\nB,UP,<b>EGFR\nA,Down,\n")
    for name in "ranked.html", "ranked.csv":
        assert run(f"prioritize --targets gdsc.csv --out {name}").exit_code == 0
    assert pd.read_csv("ranked.csv").groupby("drug")["target"].first()["Up"] == "<b>EGFR"
    page, gene = Path("ranked.html").read_text("utf-8"), KNOWN.columns[0]
    for sample, own in prioritize(panel, NEW, every_drug=True).groupby("sample"):
        sheet = page.partition(f'id="sample-{sample}"')[2].partition("</section>")[0]
        rows = list(rows_of(sheet).values())
        assert [row["Drug"].split()[0] for row in rows] == list(own["drug"])
        assert ["not listed" not in row["Drug"] for row in rows] == list(own["effective"])
        for row, answer in zip(rows, own.itertuples(), strict=True):
            shown = [row["Predicted IC50 (µM)"], *row["Interval"].split(" to "), row["Works below"]]
            expected = np.exp([answer.prediction, answer.lower, answer.upper, 0])
            assert np.array(shown, float) == pytest.approx(expected, rel=0.05)
            assert float(row["Chance that it works"][:-1]) == pytest.approx(100 * answer.probability, abs=1)
            assert row["Targets"] == {"Up": "<b>EGFR", "Down": ""}[answer.drug]
            if answer.probability > 0.9:
                first, *others = row["Genes in its favour"].split(", ")
                assert first == f"{'high' if answer.drug == 'Up' else 'low'} {gene}" and len(others) < 2
        assert [float(at) <= 50 for at in re.findall(r"--at: ([\d.]+)", sheet)] == list(own["prediction"] < 0)
    assert list(rows_of(section_of(page, "samples"))) == list(NEW.index)
    bold, top = set(re.findall(r"\xa0<strong>(\w+)", page)), panel.top_genes(50)
    assert gene in bold and bold <= set(top.loc[top["q_value"] < 0.05, "gene"])


def test_a_measured_drug_is_not_shown_as_a_prediction(panel, tmp_path):
    write_ranking(panel, NEW[:1], tmp_path / "ranked.html", measured=pd.DataFrame({"Up": -0.5}, NEW.index[:1]))
    page = (tmp_path / "ranked.html").read_text("utf-8")
    (row,) = (own for own in rows_of(page).values() if own["Drug"].startswith("Up"))
    assert [row[name] for name in ("Chance that it works", "Interval", "Genes in its favour")] == [
        "100%",
        "measured",
        "",
    ]
    assert "not yet measured, that of Down" in text_of(page)


def test_rounding_neither_makes_a_drug_certain_nor_lifts_it_onto_the_list():
    assert list(map(chance, [0.001, 0.497, 0.5, 0.736, 0.999])) == ["1%", "49%", "50%", "74%", "99%"]


def test_slips_are_refused_and_leave_no_file(run, monkeypatch):
    Path("other.csv").write_text("drug,target\nAspirin,COX1\n")
    assert "none of the model's drugs" in run("prioritize --targets other.csv --out ranked.html").output
    assert "use prioritize" in " ".join(run("predict --out ranked.html").output.split())
    monkeypatch.setattr(ranking_page, "_MOST_ROWS", 20)
    assert "at most 20 rows" in run("prioritize --out ranked.html").output
    assert not Path("ranked.html").exists()


def test_a_sample_without_predictions_has_a_sheet_that_says_why(panel, tmp_path):
    features = NEW[:2].copy()
    features.iloc[0, :-1] = np.nan
    write_ranking(panel, features, tmp_path / "ranked.html")
    first, second = map(text_of, (tmp_path / "ranked.html").read_text("utf-8").split('<section class="sheet"')[1:])
    assert "No drug could be predicted" in first and "lacks too many" in first
    assert "lacks" not in second


def test_a_sheet_counts_the_drugs_that_could_not_be_predicted(tmp_path):
    responses = pd.DataFrame({"First": KNOWN.iloc[:, 0], "Second": KNOWN.iloc[:, 1]})
    panel = fit_panel(KNOWN, responses, measure="low", method="regression", genes=1, trees=5)
    features = NEW[:2].copy()
    features.iloc[0, 0] = np.nan
    write_ranking(panel, features, tmp_path / "ranked.html")
    assert text_of((tmp_path / "ranked.html").read_text("utf-8")).count("For 1 drug, the sample lacks") == 1


@pytest.mark.browser
def test_each_sample_prints_on_one_sheet_however_long_its_list_and_names(browser, tmp_path):
    random, long = np.random.default_rng(0), " with a long name" * 5
    responses = {f"={number}{QUOTES}{long}": SCREEN.responses["Alphanib"] for number in range(25)}
    responses |= {SCRIPT: random.random(400) / 3, "Flat": 0.1}
    features = SCREEN.features.add_suffix(f" {SCRIPT}").add_prefix("#&% ", axis=0)
    responses = pd.DataFrame(responses).set_axis(features.index)
    panel = fit_panel(features[:100], responses, measure="viability", threshold=0.5, method="regression", trees=5)
    new = features.iloc[[5, 200, 201]].copy()
    new.iloc[0, ::7] = np.nan
    facts = pd.DataFrame({"name": SCRIPT + long, "tissue": QUOTES}, new.index)
    targets = pd.Series("EGFR, ERBB2, " * 20, responses.columns)
    write_ranking(panel, new, tmp_path / "ranked.html", min_probability=0, targets=targets, samples=facts)

    browser.open(tmp_path / "ranked.html")
    for paper in A4, LETTER:
        sheets = browser.printed_sheets(**paper)
        assert [re.search(r"S\d{4}", sheet)[0] for sheet in sheets] == [own[-5:] for own in new.index]
        assert all("more listed" in sheet and "clinical decisions" in sheet for sheet in sheets)
    assert "fitted or calibrated on this sample" in sheets[0]
    with browser.laid_out_for_print(703):
        assert browser.value("all('table').every((own) => own.getBoundingClientRect().right <= 703.5)")

    browser.resize(360, 640)
    browser.click("#samples a", "S0202")
    assert "S0202" in browser.texts(":target h2")[0] and SCRIPT in browser.texts(":target h2")[0]
    assert browser.value("document.documentElement.scrollWidth <= innerWidth")
    saved = pd.read_csv(io.BytesIO(browser.download(":target .table", "csv")))
    assert len(saved) == 27 and not saved["Drug"].str.startswith("=").any()
    assert browser.driver.title == "Drugs to test"
