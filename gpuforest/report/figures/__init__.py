"""Matplotlib figures. Each draws on `ax` and returns it; without one, it opens a pyplot figure."""

from gpuforest.report.figures.curves import (
    plot_cubic_fit,
    plot_curves,
    plot_dose_response,
    plot_leaf_densities,
    plot_predicted_curve,
)
from gpuforest.report.figures.explanations import plot_contributions, plot_error_against_silhouette, plot_silhouette
from gpuforest.report.figures.graphs import plot_difference_graph, plot_forest_graph
from gpuforest.report.figures.predictions import (
    plot_class_shares,
    plot_error_against_actual,
    plot_predicted_against_actual,
    plot_ranked_drugs,
)
from gpuforest.report.figures.scores import (
    plot_chosen_settings,
    plot_differences,
    plot_error_curves,
    plot_gain_against_loss,
    plot_score_by_drug,
    plot_score_pairs,
    plot_score_spread,
)
from gpuforest.report.figures.screens import plot_drug_space, plot_importances, plot_thresholds
from gpuforest.report.figures.trees import plot_tree

__all__ = [
    "plot_chosen_settings",
    "plot_class_shares",
    "plot_contributions",
    "plot_cubic_fit",
    "plot_curves",
    "plot_difference_graph",
    "plot_differences",
    "plot_dose_response",
    "plot_drug_space",
    "plot_error_against_actual",
    "plot_error_against_silhouette",
    "plot_error_curves",
    "plot_forest_graph",
    "plot_gain_against_loss",
    "plot_importances",
    "plot_leaf_densities",
    "plot_predicted_against_actual",
    "plot_predicted_curve",
    "plot_ranked_drugs",
    "plot_score_by_drug",
    "plot_score_pairs",
    "plot_score_spread",
    "plot_silhouette",
    "plot_thresholds",
    "plot_tree",
]
