import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gpuforest.pharma import amax, auc, ec50, ic

DOSES = [0.1, 1, 10, 100]
SUMMARIES = [auc, ic, ec50, amax]


def test_summaries_of_a_sigmoid_are_its_known_values():
    doses = np.logspace(-6, 6, 2001)
    curve = 0.8 * doses / (doses + 3)
    assert ec50(doses, curve) == pytest.approx(3, rel=1e-4)
    assert ic(doses, curve, 60) == pytest.approx(9, rel=1e-4)
    assert amax(doses, curve) == pytest.approx(0.8, rel=1e-4)
    assert auc(doses, curve, between=(1, 13)) == pytest.approx(0.8 * np.log(4) / np.log(13), rel=1e-4)


def test_a_summary_takes_the_first_crossing_and_is_nan_without_one():
    curves = [[0.2, 0.8, 0.1, 1.0], [0.7, 0.6, 0.7, 0.2], [0, 0.1, 0.2, 0.4], [0, 0, 0, 0.5]]
    assert_allclose(ic(DOSES, curves), [10**-0.5, 0.1, np.nan, 100])
    assert_allclose(ec50(DOSES, curves), [10 ** (-1 / 3), np.nan, 10, 10**1.5])
    assert_allclose(amax(DOSES, curves), [1, 0.7, 0.4, 0.5])


@pytest.mark.parametrize("between", [None, (0.5, 3), (0.001, 20), (200, 300)])
def test_auc_is_the_mean_of_the_part_above_zero(between):
    curves = np.random.default_rng(0).normal(size=(20, 4))
    grid = np.linspace(*np.log(between or (0.1, 100)), 100_001)
    expected = [np.interp(grid, np.log(DOSES), curve).clip(0).mean() for curve in curves]
    assert_allclose(auc(DOSES, curves, between), expected, atol=1e-4)


@pytest.mark.parametrize("summary", SUMMARIES)
def test_missing_points_are_passed_over(summary):
    curve, doses = np.array([0.1, 0.3, 0.9, 0.8]), np.array(DOSES)
    kept = ~np.eye(4, dtype=bool)
    expected = [summary(doses[keep], curve[keep]) for keep in kept]
    assert_allclose(summary(doses, np.where(kept, curve, np.nan)), expected)
    assert_allclose(summary(np.where(kept, doses, np.nan), curve), expected)
    assert np.isnan(summary(doses, curve * np.nan))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: auc([0, 1], [0, 1]), "above 0"),
        (lambda: auc([2, 1], [0, 1]), "rising order"),
        (lambda: auc([1, 2], [0, np.inf]), "infinite"),
        (lambda: auc([1, 2], [0, 1, 2]), "one inhibition for each dose"),
        (lambda: auc([[1, 2]] * 2, [[0, 1]] * 3), "numbers of curves differ"),
        (lambda: auc([1, 2], [0, 1], between=(2, 1)), "between must be"),
        (lambda: ic([1, 2], [0, 1], percent=0), "percent must be"),
    ],
)
def test_bad_curves_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("summary", SUMMARIES)
@pytest.mark.parametrize(
    "form", [lambda h: pd.DataFrame(h).astype("Float64"), lambda h: np.ma.fix_invalid(h, fill_value=9)]
)
def test_each_way_to_be_missing_is_passed_over(summary, form):
    curves = np.array([[0.1, np.nan, 0.7, 0.9]] * 2)
    assert_allclose(summary(DOSES, form(curves)), [summary([0.1, 10, 100], [0.1, 0.7, 0.9])] * 2)
