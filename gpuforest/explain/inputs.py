"""Checking the forest, the samples and the names that users pass."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gpuforest.engine.devices import choose_device
from gpuforest.engine.float_blocks import dense_block
from gpuforest.estimators import internals
from gpuforest.estimators.bases.estimator import Estimator
from gpuforest.estimators.checks.training_rows import are_training_rows
from gpuforest.explain.glossary import documented
from gpuforest.explain.parts import training_parts


def check_forest(forest: Any) -> None:
    if not isinstance(forest, Estimator):
        raise TypeError(f"Only gpuforest's forests can be explained, not a {type(forest).__name__}.")
    check_is_fitted(forest)


def check_samples(forest: Any, X: Any) -> Any:
    """X as a matrix. One sample may come as a Series or a vector."""
    check_forest(forest)
    if getattr(X, "ndim", None) == 1:
        X = X.to_frame().T if hasattr(X, "to_frame") else X.reshape(1, -1)
    return internals.checked_features(forest, X)


def check_training_samples(forest: Any, X_train: Any) -> np.ndarray:
    """The dense table that the forest was fitted on. Any other would give wrong answers without a sign."""
    host = choose_device("cpu", 1)
    X_train = dense_block(check_samples(forest, X_train), host)
    whole = internals.grown_forest(training_parts(forest)[0][0])
    if len(X_train) != whole.n_rows:
        raise ValueError(f"X_train has {len(X_train):,} rows, but the forest was fitted on {whole.n_rows:,}.")
    if not are_training_rows(whole, X_train):
        raise ValueError("X_train is not the table that the forest was fitted on, with its rows in the same order.")
    return X_train


@documented
def feature_names(forest: Any, names: Iterable[Any] | None = None) -> list[str]:
    """The names under which graphs and tables show a forest's features.

    Returns
    -------
    list of str
        A distinct name for each feature.

    Examples
    --------
    >>> from gpuforest.explain import feature_names
    >>> from gpuforest import RandomForestRegressor
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 4, 6]
    >>> forest = RandomForestRegressor(5, bootstrap=False).fit(X, y)
    >>> feature_names(forest)
    ['x0', 'x1']
    """
    check_forest(forest)
    if names is None:
        names = internals.column_names(forest)
    if names is None:
        return [f"x{position}" for position in range(forest.n_features_in_)]
    texts = [str(name) for name in names]
    if len(texts) != forest.n_features_in_:
        raise ValueError(f"There are {len(texts)} names for {forest.n_features_in_} features.")
    name, times = Counter(texts).most_common(1)[0]
    if times > 1:
        raise ValueError(f"{times} features are named {name!r}. Pass distinct names.")
    return texts
