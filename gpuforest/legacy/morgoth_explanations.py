"""MORGOTH's silhouette, cluster and graph files."""

import json
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from gpuforest import explain
from gpuforest.estimators import JointForest
from gpuforest.legacy.outputs import Outputs
from gpuforest.legacy.samples import Samples
from gpuforest.legacy.training import Fitted

if TYPE_CHECKING:
    import networkx as nx

DISTANCES: dict[str, Any] = {name: name for name in explain.DISTANCES} | {"euclidian": "euclidean"}
_HIDDEN_STEPS = 3  # an edge appears above this count for each sample
_PLAIN_INTEGER = re.compile(r"0|[1-9][0-9]*")
_PLAIN_NODE = re.compile(r"(?!(node|edge|graph|digraph|subgraph|strict)\Z)[a-z_]\w*", re.I | re.A)
_NOT_IN_FILE_NAMES = re.compile(r'[\x00-\x1f/\\:*?"<>|%]')


def add_silhouettes(outputs: Outputs, fitted: Fitted, test: Samples, distance: str) -> None:
    forest, training = fitted.forest, fitted.training
    for name, ids, X in ("SilhouetteScores", test.ids, test.X), ("SilhouetteScoresTrainSamples", training.ids, None):
        columns = {}
        for kind, duplicates in ("no", False), ("with", True):
            scores = explain.silhouettes(forest, training.X, X, distance=DISTANCES[distance], duplicates=duplicates)
            columns[f"silhouette_score_{kind}_duplicates"] = 0 - scores  # in MORGOTH's files, positive is a good fit
        outputs.add_columns(f"{name}_{distance}", "cell_line", ids, columns)


def add_clusters(outputs: Outputs, fitted: Fitted, test: Samples) -> None:
    ids, (rows, draw_leaves) = fitted.training.ids, fitted.members
    if all(map(_PLAIN_INTEGER.fullmatch, ids)):
        ids = np.array(list(map(int, ids)), object)
    draws_in = pd.Series(rows).groupby(draw_leaves).indices
    mates = (ids[rows[np.concatenate([draws_in[leaf] for leaf in leaves])]] for leaves in fitted.leaves(test))
    lists = ([cluster.tolist()] for cluster in mates)
    outputs.add_rows("ClusterAssignment", ["test_sample", "training_sample_list"], test.ids, lists)


def add_graphs(outputs: Outputs, forest: JointForest, samples: Samples, genes: list[str]) -> None:
    for sample, graph in zip(samples.ids, explain.sample_graphs(forest, samples.X, names=genes), strict=True):
        name = _NOT_IN_FILE_NAMES.sub(lambda match: quote(match[0], safe=""), sample)
        outputs.add_graph(name, _dot(graph, first_colour=1))
    whole, size = explain.forest_graph(forest, samples.X, names=genes), len(samples.ids)
    outputs.add_graph("_graph_whole_forest", _dot(whole, size))
    outputs.add_graph("_graph_average_whole_forest", _dot(whole, size, average=True))


def _dot(graph: "nx.DiGraph", n_samples: int = 1, average: bool = False, first_colour: int = 0) -> str:
    lines = ["digraph {", "node [colorscheme = spectral11]"]
    for gene, level in graph.nodes(data="level"):
        label = _quoted(f"{gene}, avg rank = {round(level, 2)}".replace("&", "&amp;"))
        colour = min(max(round(level) + first_colour, 1), 11)
        lines.append(f"{_node(gene)} [label = {label}, style = filled, color = {colour}]")
    for source, target, count in graph.edges(data="count"):
        if count > _HIDDEN_STEPS * n_samples:
            width = count if n_samples == 1 else count / n_samples
            weight = width if average else count
            lines.append(
                f"{_node(source)} -> {_node(target)} [weight = {weight}, label = {weight}, penwidth = {width}]"
            )
    return "\n".join([*lines, "}"])


def _node(gene: str) -> str:
    return gene if _PLAIN_NODE.fullmatch(gene) else _quoted(gene)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # DOT's escapes are among JSON's
