import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from gpuforest.cli import app
from gpuforest.report import write_report
from gpuforest.study import Study, evaluate, fit_panel
from tests.report import pages
from tests.report.pages import SCREEN, awkward_study, page_of, rows_of, section_of, study_of, text_of


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return page_of(awkward_study(), tmp_path_factory.mktemp("page"))


def summary_of(study, folder):
    return text_of(section_of(page_of(study, folder), "summary"))


def test_the_table_of_drugs_holds_the_scores_of_the_predictions(page):
    rows = rows_of(section_of(page, "drugs"))
    own = awkward_study().predictions.query("method == 'morgoth' and drug == @pages.SCRIPT").dropna(subset="truth")
    covered = (own["lower"] <= own["truth"]) & (own["truth"] <= own["upper"])
    assert rows[pages.SCRIPT]["Samples"] == str(len(own))
    assert rows[pages.SCRIPT]["Correlation (PCC)"] == f"{np.corrcoef(own['truth'], own['prediction'])[0, 1]:.2f}"
    assert rows[pages.SCRIPT]["Within the interval"] == f"{covered.mean():.0%}"
    assert rows["Flat"]["Correlation (PCC)"] == "\N{EN DASH}"
    assert not re.search(r"\bnan\b", text_of(page.partition("<main>")[2].partition("</main>")[0]), re.IGNORECASE)


def test_coverage_by_class_counts_every_case_once(page):
    rows = rows_of(section_of(page, "uncertainty").partition("Intervals and sets")[2])
    cases = awkward_study().predictions.query("method == 'morgoth'").dropna(subset="truth")
    for name, own in cases.groupby("true_class"):
        assert rows[f"Truly {name}"]["Cases"] == str(len(own))
        assert rows[f"Truly {name}"]["Within the interval"] == f"{own.eval('lower <= truth <= upper').mean():.0%}"
        assert rows[f"Truly {name}"]["Within the set"] == f"{own['set'].str.contains(name).mean():.0%}"


def test_drugs_without_skill_are_counted_marked_explained_and_last(page):
    drugs = section_of(page, "drugs")
    assert list(rows_of(drugs))[-2:] == re.findall(r'class="useless">\s*<th.*?><a.*?>(\w+)', drugs) == ["Noise", "Flat"]
    assert "2 of 5 drugs show no skill" in text_of(page)
    assert "not clearly better than the drug's mean response" in text_of(drugs)


def test_the_page_stands_alone_and_names_stay_text(page):
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert page.count("<script") == page.count("</script") == 2
    assert not re.search("<i>|<img src=x|<!--", page)
    assert {pages.SCRIPT, pages.QUOTES, pages.FOREIGN} < set(rows_of(section_of(page, "drugs")))
    assert set(rows_of(section_of(page, "tissues"))) == {pages.SCRIPT, pages.MATHS, "skin"}
    assert {pages.MATHS, pages.SCRIPT + pages.FOREIGN} < set(rows_of(section_of(page, "methods")))


def test_the_record_is_shown_and_a_saved_study_gives_the_same_page(page, tmp_path):
    study, shown = awkward_study(), text_of(section_of(page, "run").partition("The whole record")[0])
    assert all(value in shown for part in ("inputs", "versions") for value in study.record[part].values())
    study.save(tmp_path / "study.gpf")
    assert page_of(Study.load(tmp_path / "study.gpf"), tmp_path) == page


def test_an_unknown_method_is_refused(tmp_path):
    with pytest.raises(ValueError, match="has results for morgoth"):
        write_report(awkward_study(), tmp_path / "report.html", "other")
    assert not list(tmp_path.iterdir())


def test_the_summary_admits_that_tissue_explains_everything(tmp_path):
    random, ids = np.random.default_rng(0), SCREEN.features.index
    is_blood = np.arange(len(ids)) % 2
    samples = pd.DataFrame({"tissue": np.where(is_blood, "blood", "lung")}, ids)
    responses = pd.DataFrame({"A": 0.7 - 0.4 * is_blood + random.normal(0, 0.05, len(ids))}, ids)
    summary = summary_of(study_of(responses, SCREEN.features + is_blood[:, None], samples=samples), tmp_path)
    assert "each drug's average? Yes." in summary
    assert "than the tissue does? No" in summary
    assert "of 1 drug for" in summary
    assert "pick a sample's drugs" not in summary
    assert "mark the samples that respond? Not clearly." in summary
    assert rows_of(section_of((tmp_path / "report.html").read_text("utf-8"), "drugs"))["A"]["Significant genes"] == ""


def test_lists_get_no_credit_for_knowing_the_tissue(tmp_path):
    random, ids = np.random.default_rng(0), SCREEN.features.index
    tissues = np.arange(len(ids)) % 2
    works = tissues[:, None] == np.arange(12) % 2
    responses = pd.DataFrame(0.7 - 0.4 * works + random.normal(0, 0.1, works.shape), ids).add_prefix("drug")
    samples = pd.DataFrame({"tissue": np.where(tissues, "blood", "lung")}, ids)
    study = study_of(responses, SCREEN.features + tissues[:, None], samples=samples, method="regression", trees=10)
    summary = summary_of(study, tmp_path)
    assert "pick a sample's drugs? No" in summary
    assert re.search(r"worked most often on its tissue gives 9\d%", summary)
    best = study.predictions.sort_values("truth").groupby("sample").head(5)
    assert f"at best {(best['truth'] < 0.5).mean():.0%} could have" in summary


def test_a_tissue_of_two_samples_has_no_correlation(tmp_path):
    split = pd.Series(50 * ["test"] + 350 * ["train"], SCREEN.features.index)
    samples = pd.DataFrame({"tissue": 2 * ["rare"] + 398 * ["common"]}, split.index)
    study = study_of(SCREEN.responses[["Alphanib"]].fillna(0.5), split=split, samples=samples)
    rows = rows_of(section_of(page_of(study, tmp_path), "tissues"))
    assert rows["rare"]["Correlation (PCC)"] == "\N{EN DASH}"
    assert float(rows["common"]["Correlation (PCC)"]) > 0.3


def test_the_summary_credits_real_skill(page):
    summary = text_of(section_of(page, "summary"))
    assert "than the tissue does? Yes." in summary
    assert "too narrow" not in summary
    assert "mark the samples that respond? Yes, for 3 of 5 drugs." in summary
    assert any(f"{gene} for {pages.QUOTES}" in summary for gene in SCREEN.biomarkers["Betamab"])
    sensitive = awkward_study().predictions.query("method == 'morgoth' and true_class == 'sensitive'")
    assert f"in {sensitive.eval('lower <= truth <= upper').mean():.0%} of those where the sample was truly" in summary
    assert "clinical decisions" in page


def test_shuffled_responses_do_not_beat_the_drug_means(tmp_path):
    study = study_of(SCREEN.responses[["Alphanib", "Betamab"]], permute="responses")
    page = page_of(study, tmp_path, method="morgoth_permuted_responses")
    assert "each drug's average? No" in text_of(section_of(page, "summary"))
    assert "mark the samples" not in section_of(page, "summary")
    unshuffled = text_of(page.partition('<template data-method="morgoth">')[2])
    assert all(words in unshuffled for words in ("shuffled responses? Yes.", "Perhaps, for 2 of 2", "no tissues were"))
    assert list(rows_of(section_of(page, "methods"))) == ["morgoth", "morgoth_permuted_responses"]


def test_an_evaluation_says_what_it_left_out_and_that_coverage_fails(tmp_path):
    responses = SCREEN.responses[["Alphanib", "Betamab"]].fillna(0.5)
    panel = fit_panel(SCREEN.features[:250], responses, measure="viability", threshold=0.5, trees=20, genes=8)
    page = text_of(page_of(evaluate(panel, SCREEN.features[200:], responses + 0.25), tmp_path))
    for words in (
        "from outside data",
        "Left out 50 samples",
        "too narrow",
        "gpuforest recalibrate",
        "your own measurements",
    ):
        assert words in page


@pytest.mark.parametrize(("split", "words"), [("cv", "by cross-validation"), ("tissue", "one tissue at a time")])
def test_every_sample_is_tested_in_several_rounds(split, words, tmp_path):
    samples = pd.DataFrame({"tissue": np.resize(["skin", "lung"], 400)}, SCREEN.features.index)
    summary = summary_of(study_of(SCREEN.responses[["Alphanib"]].fillna(0.5), split=split, samples=samples), tmp_path)
    assert f"400 samples {words}" in summary
    assert ("than the tissue does" in summary) == (split == "cv")


def test_one_test_sample_and_a_drug_that_it_lacks(tmp_path):
    responses = SCREEN.responses[["Alphanib", "Betamab"]].fillna(0.5)
    responses.iloc[0, 1] = np.nan
    split = pd.Series(["test"] + 399 * ["train"], responses.index)
    page = page_of(study_of(responses, split=split), tmp_path)
    assert {name: row["Samples"] for name, row in rows_of(section_of(page, "drugs")).items()} == {
        "Alphanib": "1",
        "Betamab": "0",
    }
    assert "average? Not clearly." in text_of(section_of(page, "summary"))
    assert "Yes" not in section_of(page, "summary")


def test_the_commands_write_the_report_and_a_rerun_writes_it_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SCREEN.features.to_csv("x.csv")
    SCREEN.features[:250].to_csv("known.csv")
    SCREEN.responses[["Alphanib"]].to_csv("y.csv")

    def run(line):
        return CliRunner().invoke(app, f"{line} --responses y.csv".split(), catch_exceptions=False).stdout

    options, report = "--measure viability --trees 20 --genes 8", Path("study/report.html")
    assert str(report) in run(f"study --features x.csv {options} --no-tune --out study")
    first = report.read_bytes()
    report.unlink()
    run(f"study --features x.csv {options} --no-tune --out study")
    assert report.read_bytes() == first
    run(f"fit --features known.csv {options} --out model.gpf")
    run("evaluate model.gpf --features x.csv --out check")
    assert "Evaluation on outside data" in Path("check/report.html").read_text("utf-8")


def test_out_of_bag_calibration_promises_nothing_and_counts_no_sample_twice(tmp_path):
    responses = SCREEN.responses[["Alphanib"]]
    studies = (study_of(responses, calibration=how) for how in ("out_of_bag", "split"))
    crossed, split = (text_of(section_of(page_of(study, tmp_path), "run")) for study in studies)
    assert "were calibrated on" not in crossed and "does not guarantee" in crossed
    assert re.search(r"calibrated on \d+ more", split) and "does not guarantee" not in split


def test_the_genes_get_no_credit_for_what_measurements_add(tmp_path):
    responses = SCREEN.responses[["Alphanib", "Betamab"]].assign(Twin=SCREEN.responses["Alphanib"] + 0.01)
    panel = fit_panel(SCREEN.features[:250], responses, measure="viability", threshold=0.5, trees=5)
    study = evaluate(panel, SCREEN.features[250:], responses, measured=responses[["Twin"]][250:], same_screen=True)
    summary = summary_of(study, tmp_path)
    assert "given their measured responses" in summary and "Do the genes and measurements help" in summary
