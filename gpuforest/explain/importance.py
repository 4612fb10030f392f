"""Out-of-bag permutation importance, which does not favour features for having many values."""

from typing import Any, NamedTuple

import numpy as np

from gpuforest.engine.devices import choose_device
from gpuforest.engine.reading.permutation_importance import shuffling_losses
from gpuforest.estimators import JointForest, internals
from gpuforest.estimators.bases.classification_forest import ClassificationForest
from gpuforest.estimators.checks import parameters
from gpuforest.estimators.checks.inputs import row_weights
from gpuforest.estimators.checks.labels import class_indicators
from gpuforest.estimators.classes.response_classes import known_classes
from gpuforest.explain.glossary import documented
from gpuforest.explain.inputs import check_training_samples
from gpuforest.explain.outputs import Output, choose_output, leaf_values
from gpuforest.explain.parts import training_parts, used_rows


class Importances(NamedTuple):
    """What `permutation_importance` returns.

    Attributes
    ----------
    values : ndarray of shape (n_features,)
        The rise in a tree's squared error, summed over outputs, doses or classes.
    errors : ndarray of shape (n_features,)
        The standard errors that come from the finite number of trees.
    """

    values: np.ndarray
    errors: np.ndarray


@documented
def permutation_importance(
    forest: Any,
    X_train: Any,
    *,
    output: Output | None = None,
    labels: Any = None,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> Importances:
    """How much worse each tree predicts the rows that it did not draw, when a feature is shuffled among them.

    Parameters
    ----------
    output : {"response", "proba"} or None
        Which prediction to score. None is the response, or a classifier's probabilities.
    labels : array-like of shape (n_training_rows,) or None
        The training rows' classes. Only a `JointForest` with "proba" needs them, since it does not keep them.
    sample_weight : array-like of shape (n_training_rows,) or None
        The weights of the rows' errors.

    Returns
    -------
    Importances
        Each feature's importance, with its standard error.

    References
    ----------
    Breiman (2001). Random forests. Machine Learning 45, 5-32.

    Examples
    --------
    >>> from gpuforest.explain import permutation_importance
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuforest import RandomForestRegressor
    >>> X, y = make_friedman1(200, random_state=0)
    >>> forest = RandomForestRegressor(50, min_samples_leaf=5, random_state=0).fit(X, y)
    >>> sorted(permutation_importance(forest, X).values.argsort()[-3:].tolist())
    [0, 1, 3]
    """
    X_train, output = check_training_samples(forest, X_train), choose_output(forest, output)
    parameters.choice("output", output, ("response", "proba"))
    if (labels is not None) != (isinstance(forest, JointForest) and output == "proba"):
        raise ValueError("The training rows' labels are needed for a JointForest with output='proba', and only then.")
    weights = row_weights(sample_weight, len(X_train))
    host, seed = choose_device("cpu", forest.n_jobs), parameters.seed(random_state)

    (first, _), *regressors = training_parts(forest)
    values, targets = leaf_values(first, output), _targets(first, labels)
    if regressors and output == "response":
        # The error between the classes' means is the classifier's, and that within a class is its regressor's.
        centres = np.array([internals.training_responses(plain).mean(axis=0) for plain, _ in regressors])
        values, targets = values @ centres, targets @ centres
    losses = [shuffling_losses(internals.grown_forest(first), values, X_train, targets, weights, seed, host)]
    if len(losses[0]) < 2:
        raise ValueError("Permutation importance needs trees with rows out of bag: fit several, with bootstrap=True.")
    for plain, rows in regressors if output == "response" else []:
        share = weights[rows].sum() / weights[used_rows(forest)].sum()
        data = leaf_values(plain, output), X_train[rows], internals.training_responses(plain), weights[rows]
        losses.append(share * shuffling_losses(internals.grown_forest(plain), *data, seed, host))
    losses = [by_tree for by_tree in losses if len(by_tree) > 1]  # a tiny class has nothing to shuffle
    errors = np.hypot.reduce([_standard_errors(by_tree) for by_tree in losses])
    return Importances(np.sum([by_tree.mean(axis=0) for by_tree in losses], axis=0), errors)


def _standard_errors(losses: np.ndarray) -> np.ndarray:
    return np.hypot.reduce(losses - losses.mean(axis=0)) / np.sqrt(len(losses) * (len(losses) - 1))


def _targets(plain: Any, labels: Any) -> np.ndarray:
    responses = internals.training_responses(plain)
    if isinstance(plain, ClassificationForest):
        return class_indicators(responses, np.atleast_1d(plain.n_classes_).tolist())
    if labels is None:
        return responses
    classes = known_classes(plain.classes_, labels, len(responses))
    return class_indicators(classes[:, None], [len(plain.classes_)])
