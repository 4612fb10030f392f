import numpy as np
import pandas as pd
import pytest

from gpuforest.io import DoseResponses, TableError, join_responses, read_responses
from gpuforest.io.frames import numeric_table
from gpuforest.measures import MEASURES
from gpuforest.study.data.screen import gather_screen
from gpuforest.study.data.stray_values import without_stray_values

UNITS = {
    "viability": lambda y: y,
    "auc": lambda y: 100 * y,
    "ln_ic50": lambda y: 10 * y - 4,
    "act_area": lambda y: 8 * y,
    "low": lambda y: np.exp(4 * y - 2),
    "high": lambda y: y - y.mean(),
}


def cleaned(responses, measure):
    found = []
    return without_stray_values(numeric_table(responses, "r.csv"), MEASURES[measure], found), found


@pytest.mark.parametrize("measure", UNITS)
@pytest.mark.parametrize("statistics", [["sum"], ["mean"], ["sum", "mean", "median", "std"]])
def test_summary_rows_are_found_by_their_content(responses, measure, statistics):
    y = UNITS[measure](responses)
    kept, found = cleaned(pd.concat([y, y.agg(statistics).round(4).rename(index="x{}".format)]), measure)
    pd.testing.assert_frame_equal(kept, cleaned(y, measure)[0])
    assert sorted(sentence.split("'")[1] for sentence in found) == sorted(f"x{name}" for name in statistics)


@pytest.mark.parametrize("measure", UNITS)
@pytest.mark.parametrize("statistic", ["sum", "mean"])
def test_a_summary_column_is_no_drug_wherever_it_stands(responses, measure, statistic):
    y = UNITS[measure](responses)
    y.insert(1, "Gesamt", y.agg(statistic, axis=1).round(3))
    kept, (sentence,) = cleaned(y, measure)
    assert list(kept) == list(y.drop(columns="Gesamt"))
    assert sentence == f"Left out the column 'Gesamt' of the responses, as it is a {statistic} of the other columns."


@pytest.mark.parametrize("names", [["Max", "Max"], ["Mittel", "Moyenne"]])
def test_each_of_several_tables_loses_its_own_summary_column(responses, names):
    halves = responses.iloc[:, ::2], responses.iloc[:, 1::2]
    statistic = "max" if names[0] == "Max" else "mean"
    tables = [own.assign(**{name: own.agg(statistic, axis=1)}) for own, name in zip(halves, names, strict=True)]
    assert sorted(cleaned(join_responses(tables), "viability")[0]) == sorted(responses)


def test_a_total_in_both_tables_changes_no_answer(fit, features, responses, new):
    X, y = (pd.concat([own, own.sum().to_frame("All lines").T]) for own in (features, responses[["Alphanib"]]))
    found, expected = (
        fit(*tables, measure="auc", threshold=None) for tables in [(X, y.assign(Max=1)), (X[:-1], y[:-1])]
    )
    pd.testing.assert_frame_equal(found.predict(new[:20]), expected.predict(new[:20]))
    assert len(found.samples.warnings) == 3


@pytest.mark.parametrize("measure", UNITS)
@pytest.mark.parametrize("code", [-999, 99, 9999, -99.9])
def test_a_code_counts_as_missing(responses, measure, code):
    y = UNITS[measure](responses)
    kept, (sentence,) = cleaned(y.fillna(code), measure)
    np.testing.assert_array_equal(kept, y)
    assert f"Took {code} for a missing value in {y.isna().sum(axis=None)} cells of the responses" in sentence


@pytest.mark.parametrize(("measure", "code"), [("auc", -1), ("ln_ic50", -9), ("viability", 9)])
def test_small_codes_are_found_beside_large_ones(responses, measure, code):
    y = UNITS[measure](responses)
    y.iloc[0, 0] = np.nan
    np.testing.assert_array_equal(cleaned(y.fillna(999, limit=1).fillna(code), measure)[0], y)


@pytest.mark.parametrize("is_long", [False, True])
def test_a_code_is_not_averaged_with_a_replicate(responses, is_long, tmp_path):
    y = UNITS["ln_ic50"](responses).dropna().rename_axis(index="sample", columns="drug")
    twice = pd.concat([y, 0 * y[:3] + 99])
    (twice.stack().rename("LN_IC50") if is_long else twice).to_csv(tmp_path / "r.csv")
    np.testing.assert_allclose(read_responses(tmp_path / "r.csv", "ln_ic50"), y)


@pytest.mark.parametrize(("measure", "shift"), [("ln_ic50", 0), ("ln_ic50", 10), ("auc", 50)])
def test_zeros_that_fill_gaps_are_refused(responses, measure, shift):
    y = UNITS[measure](responses[["Alphanib"]].dropna()) + shift
    y.iloc[:8] = 0
    with pytest.raises(TableError, match="'Alphanib': 0 is one of 8"):
        cleaned(y, measure)
    y.attrs["limits"] = {"upper_bound": {"Alphanib": 0}}
    np.testing.assert_array_equal(cleaned(y, measure)[0], y)


def test_a_whole_percentage_of_minus_one_and_ic50s_capped_at_one_are_measurements(responses):
    percent = (100 * responses[["Alphanib"]].dropna()).round()
    percent.iloc[:2, 0] = -1, 0
    logs = UNITS["ln_ic50"](responses[["Alphanib"]])
    for y, measure in (percent, "viability"), (logs.clip(upper=0), "ln_ic50"), (logs.clip(lower=0), "ln_ic50"):
        np.testing.assert_array_equal(cleaned(y, measure)[0], y)


def test_codes_in_features_and_curves_count_as_missing(features, curves):
    features.iloc[::7, 3] = np.nan
    points = curves.points.assign(response=curves.points["response"].mask(curves.points.index % 9 == 0))
    found, expected = (
        gather_screen(features.fillna(fill), DoseResponses(points.fillna(fill)), MEASURES["viability"])
        for fill in (-999, np.nan)
    )
    assert found.digests == expected.digests


@pytest.mark.parametrize("measure", UNITS)
def test_any_other_value_far_from_the_rest_is_refused(responses, measure):
    y = UNITS[measure](responses)
    y.loc["S0005", "Betamab"] = -77777
    with pytest.raises(ValueError, match="sample 'S0005', column 'Betamab': -77777 lies far"):
        cleaned(y, measure)


@pytest.mark.parametrize(
    ("measure", "change"),
    [
        ("viability", lambda y: (100 * y).round()),
        ("viability", lambda y: y.fillna(2.5, limit=1).fillna(-0.9, limit=1)),
        ("low", lambda y: np.exp(30 * y - 15)),
        ("low", lambda y: (y / 2).mask(y > 0.5, 8)),
        ("low", lambda y: (4 * y - 2).clip(lower=-1)),
        ("high", lambda y: (10 * y - 1).round()),
        ("high", lambda y: (4 * y - 2).fillna(90, limit=1)),
        ("viability", lambda y: (20 * y).round().fillna(99, limit=1)),
        ("viability", lambda y: (4 + 90 * y).round().fillna(-1, limit=1)),
        ("viability", lambda y: y.rename(columns={"Alphanib": "MAX", "Betamab": "Min"})),
        ("low", lambda y: y.assign(copy=y["Alphanib"], twice=2 * y["Alphanib"] + 1)),
    ],
)
def test_noisy_wells_long_tails_grades_and_piles_at_a_limit_stay(responses, measure, change):
    assert cleaned(change(responses), measure)[1] == []


def test_real_screens_raise_no_alarm_whole_or_in_part(shared_data):
    ccle = pd.read_csv(shared_data / "ccle/response_summary.csv.gz").pivot(index="ccle_name", columns="drug")
    tables = [(ccle["ic50_uM"], "low"), (np.log(ccle["ic50_uM"]), "ln_ic50"), (ccle["act_area"], "act_area")]
    for name, measure in ("ln_ic50", "ln_ic50"), ("auc", "auc"), ("cmax_viability_derived", "viability"):
        tables.append((pd.read_csv(shared_data / f"gdsc/gdsc2_{name}.csv.gz", index_col=0), measure))
    for table, measure in tables:
        for part in table, table.iloc[:21, :3], table.iloc[:40, :6], table.iloc[:, :1]:
            assert cleaned(part, measure)[1] == []
