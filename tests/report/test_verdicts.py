import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

from gpuforest.report import verdicts


def test_a_verdict_is_that_of_a_t_test():
    random, found = np.random.default_rng(0), set()
    for _ in range(200):
        gains = pd.Series(random.normal(random.normal(), 1, random.integers(2, 30)))
        expected = "unclear" if ttest_1samp(gains, 0).pvalue > 0.05 else "better" if gains.mean() > 0 else "worse"
        assert verdicts.judge(gains) == expected
        found.add(expected)
    assert len(found) == 3


def test_ties_and_single_samples_prove_nothing():
    assert {verdicts.judge(pd.Series(gains)) for gains in ([0.0, 0.0], [3.0], [np.nan, np.nan])} == {"unclear"}


def test_a_drug_in_a_large_unit_does_not_outvote_the_others():
    noise = np.random.default_rng(0).normal(size=50)
    drugs = [
        pd.DataFrame({"drug": name, "group": range(50), "truth": unit * noise, "prediction": unit * slope * noise})
        for name, unit, slope in [("a", 1, 0.9), ("b", 1, 0.9), ("c", 1000, -0.1)]
    ]
    found = verdicts.against_baseline(pd.concat(drugs, ignore_index=True).assign(mean=0.0), "mean")
    ours, theirs = np.array([0.1, 0.1, 1.1]) ** 2, np.ones(3)
    assert found.verdict == "better"
    assert found.gain == pytest.approx(1 - np.sum(ours / (ours + theirs)) / np.sum(theirs / (ours + theirs)))


def test_one_badly_missed_drug_does_not_turn_the_figure_against_the_verdict():
    truth = np.random.default_rng(0).normal(size=40)
    rows = pd.DataFrame({"group": range(40), "truth": truth, "prediction": 0.8 * truth, "drug_mean": 0.0})
    drugs = [*(rows.assign(drug=name) for name in "abcd"), rows[:2].assign(drug="e", prediction=30)]
    found = verdicts.against_averages(pd.concat(drugs, ignore_index=True))
    assert found.verdict == "better" and found.gain > 0.5


def test_valid_intervals_rarely_fall_short_and_poor_ones_do():
    random, samples = np.random.default_rng(0), pd.Series(range(200))

    def alarms(spread):
        limits = np.sort(abs(random.normal(size=(200, 99))))[:, 89]  # the conformal 90% quantile of 99 errors
        covered = abs(random.normal(0, spread, (200, 200))) <= limits[:, None]
        return np.mean([verdicts.falls_short(pd.Series(own), samples, 0.9, 99) for own in covered])

    assert alarms(1) < 0.05
    assert alarms(2) > 0.95


def test_a_model_that_beats_a_foreign_mean_but_not_your_own_is_worse():
    truth = np.random.default_rng(0).normal(size=60)
    rows = pd.DataFrame({"drug": "a", "group": range(60), "truth": truth, "drug_mean": 3.0})
    assert verdicts.against_baseline(rows.assign(prediction=0.5 * truth + 2), "drug_mean").verdict == "better"
    assert verdicts.against_averages(rows.assign(prediction=0.5 * truth + 2)).verdict == "worse"
    assert verdicts.against_averages(rows.assign(prediction=0.5 * truth)).verdict == "better"


def test_probabilities_that_are_too_sure_on_both_sides_do_not_pass():
    random = np.random.default_rng(0)
    chances = random.random(2000)
    classes = np.where(random.random(2000) < chances, "sensitive", "resistant")
    rows = pd.DataFrame({"group": np.arange(2000) // 10, "true_class": classes, "probability": chances})
    assert verdicts.of_probabilities(rows) == "right"
    assert verdicts.of_probabilities(rows[:30]) == "unclear"
    assert verdicts.of_probabilities(rows.assign(probability=chances.round())) == "too high"
    assert verdicts.of_probabilities(rows.assign(probability=0.7 * chances)) == "too low"
