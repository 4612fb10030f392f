"""What a study keeps of how its forests treated the test samples: silhouettes and edges."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gpuforest import explain
from gpuforest.study.data.features import Features
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.drug.records import ForestRecords

GROUP_SIZES = ["sensitive_samples", "resistant_samples"]
_TYPES = {"source": object, "target": object, "sensitive": float, "resistant": float} | dict.fromkeys(GROUP_SIZES, int)
EDGE_COLUMNS: dict[str, np.ndarray] = {name: np.empty(0, kind) for name, kind in _TYPES.items()}

_EDGES_PER_GROUP = 15


def silhouettes(tested: Sequence[tuple[DrugModel, Features]]) -> dict[str, np.ndarray]:
    """By drug, for those whose training features are known. Drugs that share a forest are scored in one pass."""
    by_forest: dict[ForestRecords, dict[str, np.ndarray]] = defaultdict(dict)
    for model, features in tested:
        if model.records and model.records.forest.X is not None:
            by_forest[model.records.forest][model.drug] = model.predictor.forest_input(features)
    by_drug: dict[str, np.ndarray] = {}
    for records, Xs in by_forest.items():
        scores = explain.silhouettes(records.forest, records.X, np.concatenate(list(Xs.values())))
        by_drug |= dict(zip(Xs, np.split(scores, np.cumsum(list(map(len, Xs.values())))[:-1]), strict=True))
    return by_drug


def differing_edges(model: DrugModel, features: Features, calls: np.ndarray) -> dict[str, np.ndarray]:
    """The edges that the samples called sensitive take most in excess of those called resistant, and the reverse."""
    predictor = model.predictor
    groups = [np.flatnonzero(calls == call) for call in (predictor.n_classes - 1, 0)]
    if not all(map(len, groups)):
        return EDGE_COLUMNS
    X = predictor.forest_input(features)
    sensitive, resistant = (
        explain.edge_counts(predictor.forest, X[rows]).counts.toarray() / len(rows) for rows in groups
    )
    excess, names = (sensitive - resistant).ravel(), np.array(predictor.forest_names, object)
    kept = np.concatenate(
        [np.argsort(-lead, kind="stable")[: min(_EDGES_PER_GROUP, np.sum(lead > 0))] for lead in (excess, -excess)]
    )
    sources, targets = np.divmod(kept, len(names))
    sizes = (np.full(len(kept), len(rows)) for rows in groups)
    columns = names[sources], names[targets], sensitive.flat[kept], resistant.flat[kept], *sizes
    return dict(zip(EDGE_COLUMNS, columns, strict=True))
