import numpy as np
import pytest
from numpy.testing import assert_allclose

from gpuforest import FunctionalForest
from gpuforest.conformal import CalibrationWarning, ConformalBand, ConformalRegressor
from gpuforest.datasets import make_curves
from tests.conformal.stand_ins import GivenBand

UNIT_BANDS = np.tile([0.0, 1.0], (4, 3, 1))
CURVES = np.array([[0.5, 0.5, 0.5], [0.5, 1.25, np.nan], [np.nan, -0.5, 1.125], [3, 0, 0]])


@pytest.mark.parametrize(("alpha", "cutoff"), [(0.8, -0.5), (0.6, 0.25), (0.4, 0.5), (0.2, 2)])
def test_a_curve_scores_as_its_worst_measured_point(alpha, cutoff):
    band = ConformalBand(GivenBand(), alpha).calibrate(UNIT_BANDS, CURVES)
    assert_allclose(band.predict_interval(UNIT_BANDS), np.tile([-cutoff, 1 + cutoff], (4, 3, 1)))


def test_too_few_curves_give_an_infinite_band():
    with pytest.warns(CalibrationWarning, match="every band is infinite"):
        band = ConformalBand(GivenBand()).calibrate(UNIT_BANDS, CURVES)
    assert (band.predict_interval(UNIT_BANDS) == [-np.inf, np.inf]).all()


@pytest.mark.parametrize(
    ("curves", "message"),
    [
        (CURVES * [[1], [np.nan], [1], [1]], "Row 1 of y is NaN at every dose"),
        (CURVES[:, :2], "predicts 3 output"),
        (CURVES[:3], "X has 4 rows, but y has 3"),
        (CURVES + np.inf, "infinity"),
    ],
)
def test_bad_curves_are_refused(curves, message):
    with pytest.raises(ValueError, match=message):
        ConformalBand(GivenBand(), 0.5).calibrate(UNIT_BANDS, curves)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("score", ["cqr", "absolute"])
def test_a_forests_band_covers_whole_curves_at_the_promised_rate_where_intervals_do_not(score, missing):
    """With 24 calibration curves and continuous scores, the mean coverage is exactly 23 / 25."""
    rng, train, pool = np.random.default_rng(0), make_curves(20, 8, 0.1), make_curves(600, 8, 0.1, seed=1)
    forest = FunctionalForest(20, doses=train.doses, min_samples_leaf=5, random_state=0)
    forest.fit(train.features, train.curves)
    gaps = (rng.random(pool.curves.shape) < missing) & (np.arange(8) > 0)
    curves = np.where(gaps, np.nan, pool.curves)

    def coverage(wrapper, calibration_curves):
        calibration, new = np.split(rng.choice(len(curves), 124, replace=False), [24])
        wrapper.calibrate(pool.features[calibration], calibration_curves[calibration])
        band = wrapper.predict_interval(pool.features[new])
        return 1 - ((curves[new] < band[..., 0]) | (curves[new] > band[..., 1])).any(axis=1).mean()

    found = [coverage(ConformalBand(forest, score=score), curves) for _ in range(200)]
    assert abs(np.mean(found) - 23 / 25) < 4 * np.std(found) / np.sqrt(200) < 0.02
    assert np.mean([coverage(ConformalRegressor(forest, score=score), pool.curves) for _ in range(10)]) < 0.8
