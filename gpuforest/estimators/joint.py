"""The forest that predicts a response and its class together: MORGOTH, SAURON-RF and their relatives."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import ClassifierTags

from gpuforest.engine.arrays import like, to_host
from gpuforest.engine.criteria import Criterion, Term
from gpuforest.engine.jobs import MAX_TARGETS, Recipe
from gpuforest.engine.reading import Reader
from gpuforest.engine.voting import Voting, most_likely
from gpuforest.estimators import parameters
from gpuforest.estimators.inputs import check_features, check_limit, check_responses, check_weights
from gpuforest.estimators.labels import check_labels, class_indicators, find_classes, positions_in
from gpuforest.estimators.persistence import saveable
from gpuforest.estimators.responses import ResponseForest
from gpuforest.estimators.sample_weights import distance_weights, in_safe_units, level_of, simple_weights

_SAMPLE_WEIGHTINGS = (None, "simple", "linear", "quadratic")
_TREE_WEIGHTINGS = ("uniform", "binary", "majority", "binary_sensitive", "majority_sensitive", "binary_minority")


@saveable
class JointForest(ResponseForest):
    """A forest that predicts a response and a class from the same trees.

    Parameters that are not listed are those of `RandomForestRegressor`.

    Parameters
    ----------
    thresholds : A row's class is the number of these above its response. Or pass `labels` to `fit`.
    class_share : The classes' share of the split criterion, 0 to 1. The rest is the squared error.
    class_criterion : "gini" or "entropy".
    sample_weighting : None, "simple" (by class size), or "linear" or "quadratic" (by distance to the
        thresholds). The weights enter impurities and leaves; the bootstrap is uniform.
    tree_weighting : How much a tree counts in a row's response. "uniform": all alike. "binary": only those
        that vote for the forest's class. "majority": by that class's share of the leaf. With "_sensitive"
        the rule holds for the sensitive class only, and with "_minority" for all but the largest.
    voting : "hard" gives the shares of the trees' votes as probabilities, "soft" the mean leaf shares.
    sensitive_class : By default, the class of the lowest responses.
    """

    _saved = ("classes_", "sensitive_class_", "largest_class_", "oob_prediction_", "oob_decision_function_")

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        thresholds: Any = None,
        class_share: float = 0.5,
        class_criterion: str = "gini",
        sample_weighting: str | None = None,
        tree_weighting: str = "uniform",
        voting: str = "hard",
        sensitive_class: Any = None,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        device: str = "auto",
        max_bins: int = 255,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, labels: Any = None) -> Self:
        """Grow the forest. `labels` gives the rows' classes, and `sample_weight` multiplies their weights."""
        return self._fit(X, y, sample_weight=sample_weight, labels=labels)

    def _plan(self, X: Any, y: Any, sample_weight: Any = None, labels: Any = None) -> Recipe:
        share = parameters.number("class_share", self.class_share, 1)
        impurity = parameters.choice("class_criterion", self.class_criterion, ("gini", "entropy"))
        X = check_features(self, X, fitting=True)
        self._responses = check_responses(y, X.shape[0])
        n_rows, self.n_outputs_ = self._responses.shape
        weights = check_weights(sample_weight, n_rows)
        weights = np.ones(n_rows) if weights is None else in_safe_units(weights)

        used = weights > 0
        classes, level_of_class = self._find_classes(labels, used)
        check_limit("outputs and classes", self._count_targets(), MAX_TARGETS)
        self.largest_class_ = self.classes_[np.bincount(classes[used]).argmax()]
        sensitive = int(level_of_class.argmax())
        if self.sensitive_class is not None:
            (sensitive,) = positions_in(self.classes_, [self.sensitive_class], "sensitive_class")
        self.sensitive_class_ = self.classes_[sensitive]
        self._voting()  # checks its parameters
        weights[used] *= self._class_weights(self._responses[used], level_of_class[classes[used]])

        targets = np.hstack([self._responses, class_indicators(classes[:, None], [len(self.classes_)])])
        responses, indicators = range(self.n_outputs_), range(self.n_outputs_, targets.shape[1])
        terms = Term("squared_error", responses, 1 - share), Term(impurity, indicators, share)
        n_used = int(np.count_nonzero(weights))
        return self._recipe(X, targets, Criterion(terms, root_scaled=True), n_used, n_used, weights=weights)

    def _rising_thresholds(self, purpose: str) -> np.ndarray:
        if self.thresholds is None:
            raise ValueError(f"{purpose} needs thresholds.")
        if self.n_outputs_ > 1:
            raise ValueError("thresholds need a single output; for several, pass labels to fit.")
        given = np.atleast_1d(self.thresholds)
        numeric = given.dtype.kind in "iuf" and given.ndim == 1 and given.size and np.isfinite(given).all()
        if not numeric or len(np.unique(given)) < len(given):
            raise parameters.refuse("thresholds", self.thresholds, "distinct finite numbers")
        return np.sort(given.astype(np.float64))

    def _find_classes(self, labels: Any, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Set `classes_`. Return each row's position in it, and each class's level (see `sample_weights`)."""
        if labels is None:
            thresholds = self._rising_thresholds("JointForest, unless fit is given labels,")
            self.classes_ = np.arange(len(thresholds) + 1)
            return level_of(self._responses[:, 0], thresholds), self.classes_
        self.classes_, classes = find_classes(self._check_labels(labels, len(used)))
        sizes = np.bincount(classes, used)
        sums = np.bincount(classes, self._responses.mean(axis=1) * used)
        means = np.divide(sums, sizes, out=np.full(len(sizes), np.inf), where=sizes > 0)
        return classes, np.argsort(np.argsort(-means, kind="stable"))

    def _check_labels(self, labels: Any, n_rows: int) -> np.ndarray:
        labels = check_labels(labels, n_rows, "labels")
        if labels.shape[1] > 1:
            raise ValueError(f"labels must hold one class for each row, not {labels.shape[1]}.")
        return labels[:, 0]

    def _class_weights(self, responses: np.ndarray, levels: np.ndarray) -> np.ndarray:
        scheme = parameters.choice("sample_weighting", self.sample_weighting, _SAMPLE_WEIGHTINGS)
        if scheme is None:
            return np.ones(len(levels))
        if scheme == "simple":
            return simple_weights(levels)
        thresholds = self._rising_thresholds(f"sample_weighting={scheme!r}")
        if len(thresholds) != len(self.classes_) - 1:
            raise ValueError(f"{len(self.classes_)} classes need {len(self.classes_) - 1} thresholds between them.")
        return distance_weights(responses[:, 0], levels, thresholds, 1 if scheme == "linear" else 2)

    def _voting(self) -> Voting:
        weighting = parameters.choice("tree_weighting", self.tree_weighting, _TREE_WEIGHTINGS)
        rule, _, scope = weighting.partition("_")
        exempt = {"sensitive": self.classes_ != self.sensitive_class_, "minority": self.classes_ == self.largest_class_}
        hard = parameters.choice("voting", self.voting, ("hard", "soft")) == "hard"
        return Voting(self.n_outputs_, hard, rule, tuple(np.flatnonzero(exempt.get(scope, [])).tolist()))

    def _count_targets(self) -> int:
        return self.n_outputs_ + len(self.classes_)

    def _score_out_of_bag(self, reader: Reader, X: Any, scored: np.ndarray) -> None:
        super()._score_out_of_bag(reader, X, scored)
        self.oob_decision_function_ = to_host(reader.class_shares(X))

    def _reader_for(self, X: Any, labels: Any) -> Reader:
        if labels is None:
            return self._reader()
        classes = positions_in(self.classes_, self._check_labels(labels, X.shape[0]), "labels")
        return replace(self._reader(), classes=classes)

    def predict(self, X: Any, labels: Any = None) -> Any:
        """The response. `labels` gives the rows' classes, if known, in place of the forest's vote."""
        X = self._checked(X)
        return like(self._means(self._reader_for(X, labels), X), X)

    def predict_quantiles(self, X: Any, quantiles: Any, labels: Any = None) -> Any:
        """(rows, levels), or (rows, outputs, levels). A single level has no axis of its own."""
        X = self._checked(X)
        return self._quantiles(self._reader_for(X, labels), X, quantiles)

    def forest_weights(self, X: Any, labels: Any = None) -> sparse.csr_matrix:
        """Each row's weights on the training rows, tree weights included."""
        X = self._checked(X)
        return self._reader_for(X, labels).weights(X)

    def predict_proba(self, X: Any) -> Any:
        """(rows, classes), in the order of `classes_`."""
        X = self._checked(X)
        return like(self._reader().class_shares(X), X)

    def predict_class(self, X: Any) -> Any:
        """The most probable class; ties go to the first in `classes_`."""
        shares = to_host(self.predict_proba(X))
        return like(self.classes_[most_likely(shares, np)], X)

    def __sklearn_tags__(self) -> Any:
        """Neither regressor nor classifier, to scikit-learn: its regressors must not have `predict_proba`."""
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags(multi_class=self.thresholds is None or np.size(self.thresholds) > 1)
        return tags
