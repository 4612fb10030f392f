import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from gpuforest.pharma import fit_curves
from gpuforest.report import figures
from tests.report.figures.drawn import drawn, points

DOSES = np.logspace(-2, 2, 5)


def test_a_fitted_curve_passes_through_its_wells_and_goes_on_to_cmax(ax):
    wells = pd.concat(
        pd.DataFrame({"sample": str(ic50), "drug": "A", "dose": DOSES, "viability": 1 / (1 + DOSES / ic50)})
        for ic50 in (100, 20, 5, 1)
    )
    curve = fit_curves(wells, {"A": 300}).set_index("sample").loc["100"]
    assert figures.plot_dose_response(curve, wells[:5], ax=ax) is ax
    for label in "fitted", "measured", "extrapolated", "0.25 at CMax":
        doses, viability = points(ax, label).T
        assert_allclose(viability, 1 / (1 + doses / 100), atol=0.01)
    assert_allclose(points(ax, "extrapolated")[[0, -1], 0], [100, 300])


def test_a_prediction_has_its_curves_colour_and_gaps_are_bridged(ax):
    curves = np.array([[0, 1, np.nan, 3, 4], [5, 6, 7, 8, 9]])
    assert figures.plot_curves(DOSES, curves, ["a", "b"], predicted=[[1] * 5, [2] * 5], ax=ax) is ax
    assert_allclose(points(ax, "a"), [[0.01, 0], [0.1, 1], [10, 3], [100, 4]])
    dashed = {line.get_color(): set(line.get_ydata()) for line in ax.lines if line.get_linestyle() == "--"}
    assert [dashed[drawn(ax, name).get_color()] for name in "ab"] == [{1}, {2}]


def test_ic_points_lie_on_the_cubic(ax):
    assert figures.plot_cubic_fit(DOSES, np.log10(DOSES) ** 3 + np.log10(DOSES), ax=ax) is ax
    for label in "cubic", "IC points":
        doses, levels = points(ax, label).T
        assert_allclose(levels, np.log10(doses) ** 3 + np.log10(doses), atol=1e-6)
    assert_allclose(points(ax, "IC points")[:, 1], [-5, 0, 5], atol=0.01)


def test_a_leafs_bells_span_three_deviations_about_its_means(ax):
    curves = [[0, 4], [9, 9], [2, 8]]
    assert figures.plot_leaf_densities([1, 10], curves, [7, 3, 7], ax=ax) is ax
    assert_allclose(points(ax, "leaf 7"), [[1, 1], [10, 6]])
    assert_allclose([bell.get_paths()[0].get_extents().intervaly for bell in ax.collections[:2]], [[-2, 4], [0, 12]])


def test_a_predicted_curve_lies_in_its_band(ax):
    curve = pd.DataFrame({"dose": [0.1, 10], "prediction": [0.9, 0.1], "lower": [0.7, 0], "upper": [1, 0.4]})
    assert figures.plot_predicted_curve(curve, 2, ax=ax) is ax
    assert ax.lines[0].get_xydata().tolist() == [[0.1, 0.9], [10, 0.1]]
    assert list(ax.lines[1].get_xdata()) == [2, 2]
    assert set(map(tuple, ax.collections[0].get_paths()[0].vertices)) == {(0.1, 0.7), (0.1, 1), (10, 0), (10, 0.4)}
