import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

from gpuforest.conformal import CalibrationWarning, ConformalRegressor
from tests.conformal.stand_ins import GivenBand, band

pytestmark = pytest.mark.filterwarnings("error")


def calibrated(low, high, y, **settings):
    return ConformalRegressor(GivenBand(), **settings).calibrate(band(low, high, len(y)), y)


@pytest.mark.parametrize(("alpha", "expected"), [(0.4, [0.1, 0.7]), (0.2, [0, 0.8])])
def test_worked_example(alpha, expected):
    model = calibrated(0.2, 0.6, [0.1, 0.25, 0.5, 0.8], alpha=alpha)
    np.testing.assert_allclose(model.predict_interval(band(0.2, 0.6)), [expected], atol=1e-14)
    assert model.estimator.levels == [alpha / 2, 1 - alpha / 2]


def test_worked_example_is_infinite_at_the_default_alpha():
    with pytest.warns(CalibrationWarning):
        model = calibrated(0.2, 0.6, [0.1, 0.25, 0.5, 0.8])
    assert model.predict_interval(band(0.2, 0.6)).tolist() == [[-np.inf, np.inf]]


@pytest.mark.parametrize("score", ["cqr", "absolute"])
@pytest.mark.parametrize(("n", "alpha", "end"), [(19, 0.1, 18), (149, 0.18, 123), (9, 0.1, 9)])
def test_the_rank_is_not_off_by_one(score, n, alpha, end):
    model = calibrated(0, 0, np.arange(1.0, n + 1), alpha=alpha, score=score)
    np.testing.assert_allclose(model.predict_interval(band(0, 0)), [[-end, end]], rtol=1e-14)


@pytest.mark.parametrize("score", ["cqr", "absolute"])
def test_too_few_rows_give_an_infinite_interval_and_a_warning(score):
    with pytest.warns(CalibrationWarning, match="at least 9 calibration rows, but got 8") as caught:
        model = calibrated(0, 0, np.arange(1.0, 9), score=score)
    assert caught[0].filename == __file__
    assert model.predict_interval(band(0, 0)).tolist() == [[-np.inf, np.inf]]
    assert model.predict_interval(band(0, 0), clip=(0, 1)).tolist() == [[0, 1]]


def test_a_wide_band_shrinks_and_crossed_ends_meet_in_the_middle():
    model = calibrated(0, 10, np.full(9, 4.0))
    np.testing.assert_allclose(model.predict_interval([[0, 10], [1, 3]]), [[4, 6], [2, 2]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_a_response_tied_with_the_cutoff_is_covered_despite_rounding(scale, dtype):
    rng = np.random.default_rng(0)
    X = np.sort(rng.normal(size=(500, 2)) * scale).astype(dtype)[None].repeat(9, axis=0)
    y = (rng.normal(size=500) * scale).astype(dtype)
    for score in ("cqr", "absolute"):
        model = ConformalRegressor(GivenBand(), score=score).calibrate(X, np.tile(y, (9, 1)))
        lower, upper = model.predict_interval(X)[0].T
        assert ((lower <= y) & (y <= upper)).all()
        assert np.minimum(y - lower, upper - y).max() < 1e-13 * scale


@pytest.mark.parametrize("score", ["cqr", "absolute"])
def test_each_output_is_calibrated_on_its_own(score):
    y = np.arange(1.0, 20)[:, None] * [1, 100, 0.01]
    model = ConformalRegressor(GivenBand(), score=score).calibrate(np.zeros((19, 3, 2)), y)
    expected = [[[-18, 18], [-1800, 1800], [-0.18, 0.18]]] * 4
    np.testing.assert_allclose(model.predict_interval(np.zeros((4, 3, 2))), expected)


def test_a_column_of_responses_is_one_output():
    model = calibrated(0, 0, pd.DataFrame({"y": np.arange(1.0, 20)}))
    np.testing.assert_allclose(model.predict_interval(band(0, 0)), [[-18, 18]])


def test_clipping_happens_only_on_request():
    model = calibrated(0.25, 0.5, np.r_[np.zeros(5), np.ones(5)])
    np.testing.assert_allclose(model.predict_interval(band(0.25, 0.75)), [[-0.25, 1.25]])
    np.testing.assert_allclose(model.predict_interval(band(0.25, 0.75), clip=(0, np.inf)), [[0, 1.25]])
    for clip in [(1, 0), (0, np.nan), True]:
        with pytest.raises(ValueError, match="clip must be a pair"):
            model.predict_interval(band(0, 1), clip=clip)


def test_the_cutoff_alone_restores_a_calibration():
    restored = ConformalRegressor(GivenBand())
    restored.cutoff_ = calibrated(0, 0, np.arange(1.0, 20)).cutoff_.copy()
    np.testing.assert_allclose(restored.predict_interval(band(1, 2)), [[-17, 20]])


def test_features_reach_the_estimator_untouched():
    rng = np.random.default_rng(0)
    table, y = pd.DataFrame(rng.random((50, 3)), columns=list("abc")), rng.random(50)
    model = ConformalRegressor(LinearRegression().fit(table, y), score="absolute").calibrate(table, y)
    with pytest.raises(ValueError, match="feature names"):
        model.predict_interval(table[["c", "b", "a"]])
    with pytest.raises(ValueError, match="feature names"):
        model.calibrate(table[["c", "b", "a"]], y)

    X = sparse.csr_array(table.to_numpy())
    from_sparse = ConformalRegressor(LinearRegression().fit(X.toarray(), y), score="absolute").calibrate(X, y)
    np.testing.assert_allclose(from_sparse.predict_interval(X), model.predict_interval(table))


@pytest.mark.parametrize("alpha", [0, 1, -0.1, 90, np.nan, "0.1", None, True])
def test_a_bad_alpha_is_refused(alpha):
    with pytest.raises(ValueError, match=r"alpha .* between 0 and 1"):
        ConformalRegressor(GivenBand(), alpha=alpha)


def test_an_unusable_score_is_refused_with_the_alternatives():
    with pytest.raises(ValueError, match=r"\['cqr', 'absolute'\], but got 'mondrian'"):
        ConformalRegressor(GivenBand(), score="mondrian")
    with pytest.raises(TypeError, match=r"predict_quantiles, which LinearRegression lacks.*absolute"):
        ConformalRegressor(LinearRegression())


def test_steps_out_of_order_are_refused():
    with pytest.raises(NotFittedError, match="LinearRegression instance is not fitted"):
        ConformalRegressor(LinearRegression(), score="absolute").calibrate(band(0, 1, 9), np.zeros(9))
    with pytest.raises(NotFittedError, match="Call calibrate first"):
        ConformalRegressor(GivenBand()).predict_interval(band(0, 1))


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (band(0, 1, 9), np.r_[np.nan, np.zeros(8)], "y contains NaN"),
        (band(0, 1, 9), np.r_[np.inf, np.zeros(8)], "y contains infinity"),
        (band(0, 1, 9), np.zeros(1), "X has 9 rows, but y has 1"),
        (band(0, 1, 9), np.zeros((9, 2)), "predicts 1 output.*y has 2"),
        (band(0, np.nan, 9), np.zeros(9), "predict_quantiles returned values that are not finite"),
        (np.zeros((9, 3)), np.zeros(9), r"returned \(9, 3\)"),
    ],
)
def test_bad_calibration_data_is_named(X, y, message):
    with pytest.raises(ValueError, match=message):
        ConformalRegressor(GivenBand()).calibrate(X, y)
