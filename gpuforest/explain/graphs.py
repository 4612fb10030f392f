"""MORGOTH's forest graph: the features on the paths, joined where one's split follows another's."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuforest.estimators.checks import parameters
from gpuforest.explain.edges import edge_counts, sample_counts
from gpuforest.explain.glossary import documented
from gpuforest.explain.inputs import feature_names

if TYPE_CHECKING:
    import networkx as nx

_LEAST_COUNT, _LEAST_COUNT_PER_SAMPLE = 4, 3  # the paper's, for a sample and for a group


@documented
def forest_graph(
    forest: Any, X: Any = None, *, names: Iterable[Any] | None = None, average: bool = False
) -> "nx.DiGraph":
    """The graph of the steps from a split on one feature to a split on the next.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features) or None
        A sample or a group. None counts each split of the forest once.
    average : bool
        Whether to divide the counts by the number of samples.

    Returns
    -------
    networkx.DiGraph
        Nodes are the features' names, with their mean `level`. Edges have a `count`.

    References
    ----------
    Rolli et al. Increasing trustworthiness of machine learning-based drug sensitivity prediction with a
    multivariate random forest approach.

    Examples
    --------
    >>> from gpuforest.explain import forest_graph
    >>> from gpuforest import RandomForestRegressor
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 4, 6]
    >>> forest = RandomForestRegressor(5, bootstrap=False).fit(X, y)
    >>> list(forest_graph(forest, [[1, 0]], names=["TP53", "KRAS"]).edges(data="count"))
    [('TP53', 'KRAS', 5)]
    """
    labels, counted = np.array(feature_names(forest, names), object), edge_counts(forest, X)
    nodes, edges = np.flatnonzero(counted.visits), counted.counts.tocoo()
    counts = edges.data / counted.n_samples if parameters.choice("average", average, (True, False)) else edges.data
    graph = _graph(labels[nodes], counted.levels[nodes], labels[edges.row], labels[edges.col], counts)
    graph.graph.update(n_samples=counted.n_samples, average=bool(average))
    return graph


@documented
def sample_graphs(forest: Any, X: Any, *, names: Iterable[Any] | None = None) -> "list[nx.DiGraph]":
    """Each sample's own `forest_graph`, counted in one batch.

    Returns
    -------
    list of networkx.DiGraph
        A graph for each sample.

    Examples
    --------
    >>> from gpuforest.explain import sample_graphs
    >>> from gpuforest import RandomForestRegressor
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 4, 6]
    >>> forest = RandomForestRegressor(5, bootstrap=False).fit(X, y)
    >>> [list(graph.edges) for graph in sample_graphs(forest, X[:2])]
    [[('x0', 'x1')], [('x0', 'x1')]]
    """
    labels, (counts, levels) = np.array(feature_names(forest, names), object), sample_counts(forest, X)
    sources, targets = (labels[part] for part in np.divmod(counts.indices, len(labels)))
    graphs = []
    for row in range(counts.shape[0]):
        nodes, edges = slice(*levels.indptr[row : row + 2]), slice(*counts.indptr[row : row + 2])
        visited = labels[levels.indices[nodes]]
        graphs.append(_graph(visited, levels.data[nodes], sources[edges], targets[edges], counts.data[edges]))
    return graphs


def _graph(
    nodes: np.ndarray, levels: np.ndarray, sources: np.ndarray, targets: np.ndarray, counts: np.ndarray
) -> "nx.DiGraph":
    import networkx as nx

    graph = nx.DiGraph(n_samples=1, average=False)
    graph.add_nodes_from(nodes)
    nx.set_node_attributes(graph, dict(zip(nodes, levels.tolist(), strict=True)), "level")
    graph.add_weighted_edges_from(zip(sources.tolist(), targets.tolist(), counts.tolist(), strict=True), "count")
    return graph


@documented
def prune(graph: "nx.DiGraph", min_count: float | None = None) -> "nx.DiGraph":
    """Leave out the rare edges of a forest graph.

    Parameters
    ----------
    graph : networkx.DiGraph
        From `forest_graph` or `sample_graphs`.
    min_count : float or None
        The least `count` of an edge that stays. None is 4 steps of a single sample, or 3 for each of a group.

    Returns
    -------
    networkx.DiGraph
        A copy with those edges and their nodes.

    Examples
    --------
    >>> from gpuforest.explain import prune
    >>> import networkx as nx
    >>> graph = nx.DiGraph([("TP53", "KRAS", {"count": 9}), ("KRAS", "EGFR", {"count": 1})])
    >>> list(prune(graph).edges)
    [('TP53', 'KRAS')]
    """
    if min_count is None:
        n_samples = graph.graph.get("n_samples", 1)
        per_sample = _LEAST_COUNT if n_samples == 1 else _LEAST_COUNT_PER_SAMPLE
        min_count = per_sample if graph.graph.get("average") else per_sample * n_samples
    least = parameters.number("min_count", min_count)
    pruned = _with_edges(type(graph)(), graph, [edge for edge in graph.edges(data=True) if edge[2]["count"] >= least])
    pruned.graph.update(graph.graph, min_count=least)
    return pruned


@documented
def difference_graph(a: "nx.DiGraph", b: "nx.DiGraph") -> "nx.Graph":
    """The pairs of features that are joined in `a` but, in neither direction, in `b`.

    Parameters
    ----------
    a : networkx.DiGraph
        A forest graph. One that `prune` has not made is first pruned by default.
    b : networkx.DiGraph
        The graph to compare it with, treated alike.

    Returns
    -------
    networkx.Graph
        Those pairs, with the features' levels in `a`.

    References
    ----------
    Rolli et al. Increasing trustworthiness of machine learning-based drug sensitivity prediction with a
    multivariate random forest approach.

    Examples
    --------
    >>> from gpuforest.explain import difference_graph
    >>> from gpuforest.explain import forest_graph
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuforest import RandomForestRegressor
    >>> X, y = make_friedman1(200, random_state=0)
    >>> forest = RandomForestRegressor(50, min_samples_leaf=5, random_state=0).fit(X, y)
    >>> only_in_low = difference_graph(forest_graph(forest, X[y < 10]), forest_graph(forest, X[y > 18]))
    >>> only_in_low.is_directed()
    False
    """
    import networkx as nx

    a, b = (graph if "min_count" in graph.graph else prune(graph) for graph in (a, b))
    return _with_edges(nx.Graph(), a, [(u, v) for u, v in a.edges if not (b.has_edge(u, v) or b.has_edge(v, u))])


def _with_edges(graph: "nx.Graph", original: "nx.DiGraph", edges: list[tuple[Any, ...]]) -> "nx.Graph":
    joined = {node for edge in edges for node in edge[:2]}
    graph.add_nodes_from(node for node in original.nodes(data=True) if node[0] in joined)
    graph.add_edges_from(edges)
    return graph
