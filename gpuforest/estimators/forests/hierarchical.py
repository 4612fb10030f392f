"""The two-step baseline that SAURON-RF is measured against."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from gpuforest.engine.archive import Document
from gpuforest.engine.arrays import like, to_host
from gpuforest.engine.grown.trees import require
from gpuforest.estimators.bases.classification_forest import CLASS_WEIGHTS
from gpuforest.estimators.bases.estimator import Estimator
from gpuforest.estimators.bases.response_forest import RSquaredMixin
from gpuforest.estimators.checks import parameters
from gpuforest.estimators.checks.inputs import check_features, check_responses, check_weights
from gpuforest.estimators.classes.response_classes import ResponseAndClassMixin, classes_of_responses, known_classes
from gpuforest.estimators.fitting import fit_together
from gpuforest.estimators.forests.classifier import RandomForestClassifier
from gpuforest.estimators.forests.regressor import RandomForestRegressor
from gpuforest.estimators.glossary import documented
from gpuforest.estimators.options import (
    BalancedWeights,
    DeviceName,
    Floats,
    Labels,
    MaxFeatures,
    RandomSeed,
)
from gpuforest.estimators.persistence import from_document, saveable, to_document


@saveable
@documented
class HierarchicalForest(ResponseAndClassMixin, RSquaredMixin, Estimator):
    """A classification forest that passes each row to the regression forest of its class.

    The parameters hold for each of the forests.

    Parameters
    ----------
    class_weight : {"balanced", "balanced_subsample"} or None
        The classifier's weights, as in `RandomForestClassifier`.

    Attributes
    ----------
    classifier_ : RandomForestClassifier
        Predicts positions in `classes_`.
    regressors_ : list of RandomForestRegressor
        One for each of `classes_`; None for a class without training rows.
    classes_
    n_features_in_
    feature_names_in_
    n_outputs_

    References
    ----------
    Lenhof, Eckhart, Gerstner, Kehl and Lenhof (2022). Simultaneous regression and classification for drug
    sensitivity prediction using an advanced random forest method. Scientific Reports 12, 13458.

    Examples
    --------
    >>> from gpuforest import HierarchicalForest
    >>> X, y = [[0], [1]] * 20, [-2.0, 3.0] * 20
    >>> HierarchicalForest(20, thresholds=[0], random_state=0).fit(X, y).predict([[0], [1]])
    array([-2.,  3.])
    """

    _saved_attributes = ("classes_",)

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        thresholds: Any = None,
        class_weight: BalancedWeights | None = None,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_features: MaxFeatures = "sqrt",
        n_jobs: int | None = None,
        random_state: RandomSeed = None,
        verbose: int = 0,
        device: DeviceName = "auto",
        max_bins: int = 255,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, labels: Any = None) -> Self:
        """Grow all the forests in one call.

        Parameters
        ----------
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The responses.
        labels : array-like of shape (n_rows,) or None
            The rows' classes. None takes them from `thresholds`.

        Returns
        -------
        self
            The fitted forest.
        """
        working = copy.copy(self)  # a fit that fails changes nothing
        working._fit_forests(X, y, sample_weight, labels)
        self.__dict__ = working.__dict__
        return self

    def _fit_forests(self, X: Any, y: Any, sample_weight: Any, labels: Any) -> None:
        parameters.choice("class_weight", self.class_weight, CLASS_WEIGHTS)
        X = check_features(self, X, fitting=True)
        responses = check_responses(y, X.shape[0])
        self.n_outputs_ = responses.shape[1]
        weights = check_weights(sample_weight, len(responses))
        used = np.ones(len(responses), bool) if weights is None else weights > 0
        self.classes_, classes, _ = classes_of_responses(responses, self.thresholds, labels, used)

        seeds = np.random.default_rng(parameters.seed(self.random_state))
        self.classifier_ = self._new_forest(RandomForestClassifier, seeds).set_params(class_weight=self.class_weight)
        self.regressors_: list[Any] = [None] * len(self.classes_)
        classes = np.where(used, classes, classes[used][0])  # the classifier must not learn of a class without weight
        jobs: list[tuple[Any, ...]] = [(self.classifier_, X, classes, {"sample_weight": weights})]
        for position in np.unique(classes):
            rows = np.flatnonzero(used & (classes == position))
            self.regressors_[position] = regressor = self._new_forest(RandomForestRegressor, seeds)
            class_params = {} if weights is None else {"sample_weight": weights[rows]}
            jobs.append((regressor, X[rows], self._squeezed(responses[rows]), class_params))
        forests, Xs, ys, fit_params = zip(*jobs, strict=True)
        fit_together(forests, Xs, ys, fit_params)

    def _new_forest(self, kind: type[Any], seeds: np.random.Generator) -> Any:
        settings = self.get_params()
        if not isinstance(self.random_state, np.random.RandomState):  # which has more states than can be tried out
            settings["random_state"] = int(seeds.integers(2**32))
        del settings["thresholds"], settings["class_weight"]
        return kind(**settings)

    def _with_same_device(self, forest: Any) -> Any:
        return copy.copy(forest).set_params(device=self.device, n_jobs=self.n_jobs)

    def _ask_regressors(self, X: Any, labels: Any, ask: Callable[[Any, Any], Any]) -> Any:
        X = self._check_features(X)
        if labels is None:
            classes = to_host(self._with_same_device(self.classifier_).predict(X))
        else:
            classes = known_classes(self.classes_, labels, X.shape[0])
        answers = []
        for position in np.unique(classes):
            if (regressor := self.regressors_[position]) is None:
                raise ValueError(f"labels holds the class {self.classes_[position]}, which had no training rows.")
            answers.append(to_host(ask(self._with_same_device(regressor), X[np.flatnonzero(classes == position)])))
        return like(np.concatenate(answers)[np.argsort(np.argsort(classes, kind="stable"))], X)

    def predict(self, X: Any, labels: Any = None) -> Floats:
        """The response, by the regressor of each row's class.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The predicted responses.
        """
        return self._ask_regressors(X, labels, RandomForestRegressor.predict)

    def predict_quantiles(self, X: Any, quantiles: Any, labels: Any = None) -> Floats:
        """The quantiles within each row's class.

        Returns
        -------
        ndarray of shape (n_rows, n_levels) or (n_rows, n_outputs, n_levels)
            A single number as the level has no axis.
        """
        return self._ask_regressors(X, labels, lambda forest, rows: forest.predict_quantiles(rows, quantiles))

    def predict_proba(self, X: Any) -> Floats:
        """The classifier's probabilities.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        X = self._check_features(X)
        shares = np.zeros((X.shape[0], len(self.classes_)))
        shares[:, self.classifier_.classes_] = to_host(self._with_same_device(self.classifier_).predict_proba(X))
        return like(shares, X)

    def predict_class(self, X: Any) -> Labels:
        """The most probable class; ties go to the first in `classes_`.

        Returns
        -------
        ndarray of shape (n_rows,)
            Each row's entry of `classes_`.
        """
        X = self._check_features(X)
        return like(self.classes_[to_host(self._with_same_device(self.classifier_).predict(X))], X)

    def _trees_to_document(self) -> Document:
        regressors = [None if forest is None else to_document(forest) for forest in self.regressors_]
        return {"classifier": to_document(self.classifier_), "regressors": regressors}

    def _trees_from_document(self, document: Document) -> None:
        self.classifier_ = from_document(document["classifier"])
        self.regressors_ = [None if part is None else from_document(part) for part in document["regressors"]]
        regressors = [forest for forest in self.regressors_ if forest is not None]
        require(isinstance(self.classifier_, RandomForestClassifier), "the classifier is missing")
        require(all(isinstance(forest, RandomForestRegressor) for forest in regressors), "a regressor is missing")
        require(len(self.regressors_) == len(self.classes_), "the regressors do not match the classes")
        grown = np.flatnonzero([forest is not None for forest in self.regressors_])
        require(np.array_equal(self.classifier_.classes_, grown), "the classifier has other classes")
        widths = {forest.n_features_in_ for forest in [self, self.classifier_, *regressors]}
        require(len(widths) == 1, "the number of features is wrong")
        require({forest.n_outputs_ for forest in regressors} == {self.n_outputs_}, "the number of outputs is wrong")
