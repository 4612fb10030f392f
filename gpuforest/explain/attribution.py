"""Each feature's part in a prediction, along the paths that led to it."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpuforest.engine.placement.costs import PATHS_EFFORT
from gpuforest.engine.reading.path_sums import path_contributions
from gpuforest.estimators import HierarchicalForest
from gpuforest.explain.glossary import documented
from gpuforest.explain.inputs import check_samples
from gpuforest.explain.outputs import Output, choose_output, in_all_classes, leaf_values
from gpuforest.explain.parts import Part, answering_parts, classifier_of, whole


class Contributions(NamedTuple):
    """What `contributions` returns: ``baseline + values.sum(axis=1)`` is the prediction.

    Several outputs, doses or classes add a last axis to both.

    Attributes
    ----------
    baseline : ndarray of shape (n_samples,)
        The mean at the trees' roots.
    values : ndarray of shape (n_samples, n_features)
        How far each feature moved the prediction from there.
    """

    baseline: np.ndarray
    values: np.ndarray


@documented
def contributions(forest: Any, X: Any, *, labels: Any = None, output: Output | None = None) -> Contributions:
    """Credit each split's feature with the change in the mean from its node to the child that the sample takes.

    Returns
    -------
    Contributions
        A baseline and a value for each feature, which add up to the prediction.

    Examples
    --------
    >>> from gpuforest.explain import contributions
    >>> from gpuforest import RandomForestRegressor
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 4, 6]
    >>> forest = RandomForestRegressor(5, bootstrap=False).fit(X, y)
    >>> contributions(forest, [[1, 0]])
    Contributions(baseline=array([3.]), values=array([[ 2., -1.]]))
    """
    X, output = check_samples(forest, X), choose_output(forest, output)
    if output != "proba":
        parts = list(answering_parts(forest, X, labels))
        sums = np.concatenate([_sums(part, output) for part in parts])
        if len(parts) > 1:
            sums = sums[np.argsort(np.concatenate([part.rows for part in parts]))]
        sums = sums[..., 0] if sums.shape[2] == 1 else sums
    elif labels is not None:
        raise ValueError("labels have no part in the probabilities, so leave them out with output='proba'.")
    elif isinstance(forest, HierarchicalForest):
        sums = in_all_classes(forest, _sums(whole(classifier_of(forest), X), output))
    else:
        sums = _sums(whole(forest, X), output)
    return Contributions(sums[:, -1], sums[:, :-1])


def _sums(part: Part, output: str) -> np.ndarray:
    reader, voting = part.reader, part.reader.voting
    if output == "proba":  # trees vote unweighted
        reader = replace(reader, voting=None)
    name = output, output == "proba" and voting is not None and voting.hard
    values = partial(leaf_values, part.forest, output)
    return reader.ask(part.X, lambda placed: path_contributions(placed, part.X, name, values), PATHS_EFFORT)
