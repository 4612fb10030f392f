import numpy as np
import pandas as pd
import pytest

from gpuforest.io import read_responses, response_warnings

LN_IC50 = np.random.default_rng(0).normal(1, 2, 300)


@pytest.mark.parametrize(
    ("values", "measure", "words"),
    [
        (LN_IC50, "ln_ic50", []),
        (LN_IC50.round(), "ln_ic50", []),
        (LN_IC50 + 8, "ln_ic50", []),
        (LN_IC50.clip(max=np.log(8)), "ln_ic50", ["capped"]),
        (LN_IC50.clip(min=-1), "low", ["capped"]),
        (np.exp(LN_IC50), "ln_ic50", ["unlogged"]),
        (np.exp(LN_IC50 - 6), "ln_ic50", ["unlogged"]),
        (np.exp(LN_IC50).clip(max=8), "ln_ic50", ["capped", "unlogged"]),
        (np.exp(LN_IC50), "low", []),
        (LN_IC50.clip(0, 1), "viability", []),
        (np.repeat([0.85, 0.89, 0.91, 0.95, 0.96, 0.97, 0.98, 0.99], [1, 1, 1, 2, 3, 5, 12, 11]), "auc", []),
        (np.repeat([0.2, 0.3, 0.8, 0.9], [14, 2, 4, 76]), "auc", []),
        (np.repeat([10000, 3217, 540], [40, 1, 1]), "ic50", ["capped"]),
        (np.repeat(np.arange(6), [30, 41, 19, 7, 2, 1]), "ln_ic50", []),
        (LN_IC50 > 0, "high", []),
        (LN_IC50 * np.nan, "ln_ic50", []),
    ],
)
def test_warnings(values, measure, words):
    assert response_warnings(pd.DataFrame({"A": values}), measure) == ({"A": words} if words else {})


def test_a_top_dose_whose_logarithm_rounds_to_a_dose_is_logged_if_other_drugs_share_it():
    logs = pd.DataFrame({"potent": LN_IC50, "weak": np.abs(LN_IC50) + 1}).clip(upper=np.log(20)).round(2)
    assert response_warnings(logs, "ln_ic50") == {"potent": ["capped"], "weak": ["capped"]}


@pytest.mark.parametrize(("name", "measure", "decimals"), [("ln_ic50", "ln_ic50", 0), ("auc", "auc", 2)])
def test_few_rounded_responses_to_many_drugs_raise_no_alarm(shared_data, name, measure, decimals):
    table = pd.read_csv(shared_data / f"gdsc/gdsc2_{name}.csv.gz", index_col=0, nrows=100).round(decimals)
    assert response_warnings(table, measure) == response_warnings(table[:40], measure) == {}


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("gdsc/gdsc2_ln_ic50", "ln_ic50"),
        ("gdsc/gdsc1_v17_ln_ic50", "ln_ic50"),
        ("gdsc/gdsc2_auc", "auc"),
        ("gdsc/gdsc2_cmax_viability_derived", "viability"),
        ("ccle/response_summary", "act_area"),
    ],
)
def test_sound_screens_raise_no_alarm(shared_data, name, measure):
    assert response_warnings(read_responses(shared_data / f"{name}.csv.gz", measure), measure) == {}


def test_ccles_ic50s_are_capped_and_unlogged(shared_data):
    ic50 = read_responses(shared_data / "ccle" / "response_summary.csv.gz", "low", "ic50_uM")
    expected = {drug: ["capped"] * bool((ic50[drug] == 8).sum() > 1) + ["unlogged"] for drug in ic50}
    assert response_warnings(ic50, "ln_ic50") == expected
