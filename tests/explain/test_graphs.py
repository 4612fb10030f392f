import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from gpuforest import RandomForestRegressor
from gpuforest.engine.reading import path_sums
from gpuforest.explain import difference_graph, edge_counts, forest_graph, prune, sample_graphs
from tests.explain import reference


def assert_graph(graph, levels, counts):
    assert dict(graph.nodes(data="level")) == pytest.approx(levels)
    assert nx.get_edge_attributes(graph, "count") == pytest.approx(counts)
    assert {(u, v): count for u, v, count in graph.in_edges(data="count")} == pytest.approx(counts)


def test_graphs_of_a_group_and_of_each_sample_follow_the_paths(case, monkeypatch):
    monkeypatch.setitem(path_sums._BLOCK_CELLS, "cpu", 70)
    levels, counts = reference.graph(case, case.X)
    assert_graph(forest_graph(case.forest, case.X), levels, counts)
    means = {edge: count / len(case.X) for edge, count in counts.items()}
    assert_graph(forest_graph(case.forest, case.X, average=True), levels, means)
    for row, graph in enumerate(sample_graphs(case.forest, case.X)):
        assert_graph(graph, *reference.graph(case, case.X[row : row + 1]))
    assert_graph(forest_graph(case.forest, case.X.iloc[3]), *reference.graph(case, case.X[3:4]))


def test_the_whole_forest_counts_each_split_once():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [1, 2]])
    forest = RandomForestRegressor(3, bootstrap=False).fit(X, [0, 1, 100, 101, 110])
    assert_graph(forest_graph(forest), {"x0": 0, "x1": 4 / 3}, {("x0", "x1"): 6, ("x1", "x1"): 3})
    assert_graph(forest_graph(forest, X[0], names=["a", "b"]), {"a": 0, "b": 1}, {("a", "b"): 3})
    assert edge_counts(forest, X).counts.toarray().tolist() == [[0, 15], [0, 6]]


def test_a_hierarchical_forest_is_the_sum_of_its_forests(make_case):
    forest = make_case("hierarchical").forest
    parts = [edge_counts(part).counts for part in (forest.classifier_, *forest.regressors_[:3])]
    assert not (edge_counts(forest).counts - sum(parts)).count_nonzero()


def test_no_samples_or_no_splits_give_an_empty_graph(make_case):
    case = make_case("regressor")
    assert not forest_graph(case.forest, case.X[:0], average=True)
    stumps = RandomForestRegressor(3).fit(case.X_train, np.ones(len(case.y)))
    assert not any([forest_graph(stumps), forest_graph(stumps, case.X), *sample_graphs(stumps, case.X)])


def test_names_come_from_numbered_columns_and_must_be_distinct():
    X = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=[7157, 3845])
    forest = RandomForestRegressor(5, random_state=0).fit(X, X.sum(axis=1))
    assert set(forest_graph(forest)) == {"7157", "3845"}
    for names, message in ((["a", "a"], "2 features are named 'a'"), (["a"], "1 names for 2 features")):
        with pytest.raises(ValueError, match=message):
            forest_graph(forest, names=names)


def graph_of(counts, **attributes):
    return nx.DiGraph([(u, v, {"count": count}) for (u, v), count in counts.items()], **attributes)


@pytest.mark.parametrize(("n_samples", "average", "least"), [(1, False, 4), (5, False, 15), (5, True, 3)])
def test_pruning_keeps_the_papers_edges_and_their_nodes(n_samples, average, least):
    graph = graph_of({"ab": least, "bc": least - 0.2, "dd": least + 1}, n_samples=n_samples, average=average)
    pruned = prune(graph)
    assert (list(pruned), list(pruned.edges)) == (["a", "b", "d"], [("a", "b"), ("d", "d")])
    assert list(prune(graph, least + 1)) == ["d"]
    pruned.edges["a", "b"]["count"] = 0
    assert graph.edges["a", "b"]["count"] == least and len(graph) == 4


def test_a_difference_holds_the_displayed_pairs_that_the_other_lacks():
    a, b = graph_of({"ab": 9, "bc": 9, "cd": 9, "de": 1, "ef": 9}), graph_of({"ab": 9, "cb": 9, "cd": 1})
    difference = difference_graph(a, b)
    assert not difference.is_directed()
    assert list(difference.edges(data=True)) == [("c", "d", {}), ("e", "f", {})]
    assert list(difference_graph(prune(a, 1), prune(b, 1)).edges) == [("d", "e"), ("e", "f")]


def test_importing_the_package_leaves_networkx_unloaded():
    subprocess.run(
        [sys.executable, "-c", "import sys, gpuforest.explain; sys.exit('networkx' in sys.modules)"], check=True
    )


def test_a_graph_behaves_as_one_that_networkx_built(make_case):
    case = make_case("regressor")
    graph = forest_graph(case.forest, case.X)
    rebuilt = graph.copy()
    for own in graph, rebuilt:
        first, second, *_ = own.edges
        own.remove_edge(*first)
        own.edges[second]["count"] = -1
    assert (graph.succ, graph.pred) == (rebuilt.succ, rebuilt.pred)
