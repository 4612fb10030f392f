"""The forest that predicts a response and its class together: MORGOTH, SAURON-RF, HARF and mHARF."""

from typing import Any, Literal, Self, get_args

import numpy as np

from gpuforest.engine.growing.jobs import MAX_ROWS, MAX_TARGETS, Recipe
from gpuforest.engine.grown.criteria import Criterion, Term
from gpuforest.estimators.bases.voting_forest import VotingForest
from gpuforest.estimators.checks import parameters
from gpuforest.estimators.checks.inputs import check_features, check_limit, check_responses, row_weights
from gpuforest.estimators.checks.labels import class_indicators, positions_in
from gpuforest.estimators.classes import sample_weights
from gpuforest.estimators.classes.response_classes import ResponseAndClassMixin, classes_of_responses, rising_thresholds
from gpuforest.estimators.glossary import documented
from gpuforest.estimators.options import (
    ClassCriterion,
    DeviceName,
    MaxFeatures,
    OobScore,
    RandomSeed,
    ResponseCriterion,
    SampleWeighting,
    TreeWeighting,
    Upsampling,
    VotingKind,
)
from gpuforest.estimators.persistence import saveable


@saveable
@documented
class JointForest(ResponseAndClassMixin, VotingForest):
    """A forest that predicts a response and a class from the same trees.

    `gpuforest.presets` sets it up as MORGOTH, SAURON-RF, HARF or mHARF, and cites their papers.

    Parameters
    ----------
    class_share : float
        The classes' share of the split criterion, from 0 to 1. The rest is the responses'.
    criterion : {"squared_error", "mahalanobis"}
        The impurity of the responses. "mahalanobis" allows for each tree's covariance of the outputs.
    class_criterion : {"gini", "entropy"}
        The impurity of the classes.
    sample_weighting : {"simple", "balanced_subsample", "linear", "quadratic"} or None
        Weights that balance the classes: by class size, by class size in each tree's sample, or by the distance to
        the thresholds or its square. They enter impurities and leaves; the bootstrap is uniform.
    upsampling : {"simple", "proportional"} or None
        How smaller classes are filled up with copies of their rows: at random, or by distance to the thresholds.
        `sample_weighting` then weighs the filled-up sample.
    tree_weighting : str
        How much a tree counts in a row's response. "uniform": all alike. "binary": only those that vote for the
        forest's class. "majority": by that class's share of the leaf. With "_sensitive" these two hold for the
        sensitive class only, and with "_minority" for all but the largest. "purity": only those that vote for the
        class, by its share of the leaf.
    voting : {"hard", "soft"}
        Whether probabilities are the shares of the trees' votes, or the means of the leaves' class shares.
    vote_threshold : float or "oob"
        Of two classes, the second wins with more than this share of the vote. "oob" fits the optimum.
    sensitive_class : label or None
        None is the class of the lowest responses.

    Attributes
    ----------
    classes_
    sensitive_class_ : label
        The class that the "_sensitive" tree weights apply to.
    largest_class_ : label
        The class with the most training rows.
    vote_threshold_ : float
        With ``vote_threshold="oob"``, the fitted threshold.
    tree_accuracies_ : ndarray of shape (2,)
        With that, how often a tree's out-of-bag vote is right in each class.
    bayes_error_ : float
        With that, the error rate to expect at the threshold.
    estimators_
    estimators_samples_
    feature_importances_
    frequency_importances_
    n_features_in_
    feature_names_in_
    n_outputs_
    oob_score_
    oob_prediction_
    oob_decision_function_

    Examples
    --------
    >>> from gpuforest import JointForest
    >>> X, y = [[0], [1]] * 20, [-2.0, 3.0] * 20
    >>> forest = JointForest(20, thresholds=[0], random_state=0).fit(X, y)
    >>> forest.predict([[0], [1]])
    array([-2.,  3.])
    >>> forest.predict_class([[0], [1]])  # 1 is below the threshold
    array([1, 0])
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        thresholds: Any = None,
        class_share: float = 0.5,
        criterion: ResponseCriterion = "squared_error",
        class_criterion: ClassCriterion = "gini",
        sample_weighting: SampleWeighting | None = None,
        upsampling: Upsampling | None = None,
        tree_weighting: TreeWeighting = "uniform",
        voting: VotingKind = "hard",
        vote_threshold: float | Literal["oob"] = 0.5,
        sensitive_class: Any = None,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: MaxFeatures = "sqrt",
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: OobScore = False,
        n_jobs: int | None = None,
        random_state: RandomSeed = None,
        verbose: int = 0,
        device: DeviceName = "auto",
        max_bins: int = 255,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, labels: Any = None) -> Self:
        """Grow the forest. `sample_weight` multiplies the weights of `sample_weighting`.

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
        return self._fit(X, y, sample_weight=sample_weight, labels=labels)

    def _plan(self, X: Any, y: Any, sample_weight: Any = None, labels: Any = None) -> Recipe:
        share = parameters.number("class_share", self.class_share, 1)
        error = parameters.choice("criterion", self.criterion, get_args(ResponseCriterion))
        impurity = parameters.choice("class_criterion", self.class_criterion, get_args(ClassCriterion))
        X = check_features(self, X, fitting=True)
        self._responses = check_responses(y, X.shape[0])
        n_rows, self.n_outputs_ = self._responses.shape
        weights = row_weights(sample_weight, n_rows)

        used = weights > 0
        self.classes_, classes, level_of_class = classes_of_responses(self._responses, self.thresholds, labels, used)
        check_limit("outputs and classes", self._count_targets(), MAX_TARGETS)
        self.largest_class_ = self.classes_[np.bincount(classes[used]).argmax()]
        sensitive = int(level_of_class.argmax())
        if self.sensitive_class is not None:
            (sensitive,) = positions_in(self.classes_, [self.sensitive_class], "sensitive_class")
        self.sensitive_class_ = self.classes_[sensitive]
        self._plan_voting()

        levels, copies = level_of_class[classes], used.astype(np.int64)
        copies[used] = self._copies(self._responses[used, 0], levels[used])
        check_limit("rows with their copies", int(copies.sum()), MAX_ROWS)
        sample = np.repeat(np.arange(n_rows), copies)
        weights[sample] = weights[sample] * self._class_weights(self._responses[sample, 0], levels[sample])

        targets = np.hstack([self._responses, class_indicators(classes[:, None], [len(self.classes_)])])
        responses, indicators = range(self.n_outputs_), range(self.n_outputs_, targets.shape[1])
        criterion = Criterion((Term(error, responses, 1 - share), Term(impurity, indicators, share)), root_scaled=True)
        size = int(copies[weights > 0].sum())
        upsampled = copies if self.upsampling else None
        by_bag = classes[:, None] if self.sample_weighting == "balanced_subsample" else None
        options = {"weights": weights, "copies": upsampled, "balanced_classes": by_bag}
        return self._recipe(X, targets, criterion, size, size, **options)

    def _copies(self, y: np.ndarray, levels: np.ndarray) -> np.ndarray | int:
        scheme = parameters.choice("upsampling", self.upsampling, (None, *get_args(Upsampling)))
        if scheme is None:
            return 1
        if scheme == "simple":
            return sample_weights.random_copies(levels, parameters.seed(self.random_state))
        return sample_weights.proportional_copies(levels, self._distance_weights(y, levels, 1, "upsampling"))

    def _class_weights(self, y: np.ndarray, levels: np.ndarray) -> np.ndarray | int:
        scheme = parameters.choice("sample_weighting", self.sample_weighting, (None, *get_args(SampleWeighting)))
        if scheme in (None, "balanced_subsample"):
            return 1
        if scheme == "simple":
            return sample_weights.simple_weights(levels)
        return self._distance_weights(y, levels, 1 if scheme == "linear" else 2, "sample_weighting")

    def _distance_weights(self, y: np.ndarray, levels: np.ndarray, power: int, parameter: str) -> np.ndarray:
        thresholds = rising_thresholds(self.thresholds, self.n_outputs_, f"{parameter}={getattr(self, parameter)!r}")
        if len(thresholds) != len(self.classes_) - 1:
            raise ValueError(f"{len(self.classes_)} classes need {len(self.classes_) - 1} thresholds between them.")
        return sample_weights.distance_weights(y, levels, thresholds, power)
