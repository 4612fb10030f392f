from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from gpuforest.report import figures
from tests.report.pages import MATHS, awkward_study, page_of, section_of, text_of


@pytest.fixture
def ax():
    return Figure((5.2, 3.9), layout="constrained").add_subplot()


def widths_of(ax):
    return [line.get_linewidth() for line in ax.findobj(FancyArrowPatch)]


def test_the_report_says_what_the_silhouettes_show(tmp_path):
    study = awkward_study()
    table = study.findings.predictions
    errors = (table["truth"] - table["prediction"]) ** 2
    scores = errors.where(table["drug"] == "Noise", -errors).where(table["method"] == "morgoth")
    study = replace(study, findings=study.findings._replace(predictions=table.assign(silhouette=scores)))
    section = section_of(page_of(study, tmp_path), "forests")
    assert "with the silhouette for 1 of 4 drugs, and falls for 3." in text_of(section)
    assert section.count("<img") == 6
    assert "<script" not in section
    assert "has no forests" in section_of(page_of(study, tmp_path, method=MATHS), "forests")


def test_a_dense_graph_shows_its_strongest_edges_with_labels_apart(ax):
    random, graph = np.random.default_rng(0), nx.complete_graph([f"{MATHS}{n}" for n in range(30)], nx.DiGraph)
    nx.set_edge_attributes(graph, dict(zip(graph.edges, random.permutation(870), strict=True)), "count")
    nx.set_node_attributes(graph, dict(zip(graph, random.uniform(0.6, 2.4, 30), strict=True)), "level")
    figures.plot_forest_graph(graph, ax=ax).figure.draw_without_rendering()
    assert ax.get_xlabel() == "25 of 870 edges, taken 845 to 869 times"
    assert widths_of(ax) == sorted(set(widths_of(ax)), reverse=True)
    assert [line.get_label() for line in ax.lines] == ["level 1", "level 2"]
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_graph_without_counts_draws_the_edges_nearest_the_root(ax):
    graph = nx.path_graph("abcd")
    nx.set_node_attributes(graph, {"a": 3, "b": 2, "c": 1, "d": 0}, "level")
    assert {text.get_text() for text in figures.plot_forest_graph(graph, max_edges=1, ax=ax).texts} == {"c", "d"}


def test_a_difference_graph_shows_each_groups_excess(ax):
    edges = pd.DataFrame({"source": [*"abc"], "target": [*"bcd"], "mean_a": [9, 1, 5], "mean_b": [7, 7, 5]})
    figures.plot_difference_graph(edges, ("mean_a", "mean_b"), ax=ax)
    assert {text.get_text() for text in ax.texts} == {"a", "b", "c"}
    (first, second) = ax.findobj(FancyArrowPatch)
    assert first.get_linewidth() < second.get_linewidth()
    assert (first.get_linestyle(), second.get_linestyle() == "solid") == ("solid", False)


def test_the_bars_add_up_to_all_contributions(ax):
    table = pd.DataFrame({"feature": [*"abcd"], "contribution": [4, -3, 2, 1]})
    table["towards"] = np.where(table["contribution"] > 0, "resistance", "sensitivity")
    figures.plot_contributions(table, count=2, ax=ax)
    assert [bar.get_width() for bar in sorted(ax.patches, key=lambda bar: bar.get_y())] == [4, -3, 3]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "b", "the other 2"]
