import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

from gpuforest.report import figures
from tests.report.figures.drawn import points, row_names, widths

METRICS = pd.DataFrame(
    {
        "method": [*"zzzaaa"],
        "drug": [*"ABCCBA"],
        "pcc": [0.2, 0.6, np.nan, 0.1, 0.2, 0.6],
        "mse_sensitive": [1, 2, 3, 9, 4, 2],
        "mse_resistant": [5, 5, 5, 4, 3, 2],
    }
)


def test_spreads_show_each_drug_the_mean_and_the_pooled_score(ax):
    pooled = pd.DataFrame({"method": ["a", "z"], "pcc": [0.8, 0.9]})
    assert figures.plot_score_spread(METRICS, "pcc", pooled=pooled, target=0.5, ax=ax) is ax
    assert row_names(ax) == ["z", "a"]
    assert_allclose(ax.lines[1].get_xydata(), [[0.1, 1], [0.2, 1], [0.6, 1]], atol=0.3)
    assert list(ax.lines[0].get_xdata()) == [0.2, 0.6]
    assert_allclose(points(ax, "mean"), [[0.4, 0], [0.3, 1]])
    assert_allclose(points(ax, "pooled"), [[0.9, 0], [0.8, 1]])
    assert_allclose(points(ax, "target")[:, 0], 0.5)


def test_several_scores_get_a_strip_each(ax):
    figures.plot_score_spread(METRICS[:3], ["pcc", "mse_sensitive"], ax=ax)
    assert row_names(ax) == ["Correlation (PCC)", "MSE of sensitive samples"]
    assert_allclose(points(ax, "mean")[:, 0], [0.4, 2])


def test_drugs_are_sorted_by_the_first_method(ax):
    assert figures.plot_score_by_drug(METRICS, "pcc", ax=ax) is ax
    assert row_names(ax) == ["B", "A", "C"]
    assert_allclose(points(ax, "a"), [[0.2, 0], [0.6, 1], [0.1, 2]])


def test_gain_and_loss_pair_the_drugs_by_name(ax):
    assert figures.plot_gain_against_loss(METRICS, "z", "a", ax=ax) is ax
    assert_allclose(ax.lines[0].get_xydata(), [[3, 1], [2, 2], [1, 6]])
    assert_allclose(ax.lines[1].get_xydata(), [[1, 1], [6, 6]])


def test_differences(ax):
    assert figures.plot_differences([-3, -2, -1, 2, np.nan], ax=ax) is ax
    assert sum(bar.get_height() for bar in ax.patches) == 4
    assert_allclose(points(ax, "mean; 75% are below 0")[:, 0], -1)


def test_chosen_settings_count_the_best_candidates_and_a_tie_goes_to_the_first(ax):
    tuning = pd.DataFrame({"drug": [*"AAABBBCCC"], "candidate": [*"xyz" * 3], "score": [1, 2, 0, 1, 3, 2, 1, 1, 1]})
    assert figures.plot_chosen_settings(tuning, ax=ax) is ax
    assert dict(zip(row_names(ax), widths(ax.patches), strict=True)) == {"x": 1, "y": 2, "z": 0}


def test_error_curves_average_repeats(ax):
    errors = pd.DataFrame(
        {"forest": [0.1, 0.3, 0.5, 0.3], "Bayes": [0, 0.2, 0.2, 0]}, pd.Index([50, 5, 5, 50], name="n")
    )
    assert figures.plot_error_curves(errors, marks={"best": 20}, ax=ax) is ax
    assert_allclose(points(ax, "forest"), [[5, 0.4], [50, 0.2]])
    assert_allclose(ax.collections[0].get_paths()[0].get_extents().intervaly, [0.1, 0.5])
    assert (points(ax, "best")[0, 0], ax.get_xlabel()) == (20, "n")


@pytest.mark.parametrize("name", [r"$\frac{x$", r"a\$b$^$", "_hidden", "bell\a"])
def test_any_name_renders_and_reaches_the_legend(ax, name):
    figures.plot_score_by_drug(METRICS[:1].assign(drug=name, method=name), "pcc", ax=ax)
    (label,) = ax.get_legend().get_texts()
    assert label.get_text().replace(r"\$", "$").strip("\N{ZERO WIDTH SPACE}") == name.replace("\a", r"\x07")


def test_without_axes_a_new_figure_has_room_for_every_drug():
    ax = figures.plot_score_by_drug(pd.DataFrame({"drug": range(60), "method": "a", "pcc": 0.5}), "pcc")
    assert pyplot.gcf() is ax.figure
    assert ax.figure.get_figheight() * 72 / 60 > ax.get_yticklabels()[0].get_fontsize()
    pyplot.close(ax.figure)
