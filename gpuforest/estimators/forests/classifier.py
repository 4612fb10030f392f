"""The random forest and the extra trees for classification, and their trees."""

from functools import partialmethod
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn import ensemble, tree

from gpuforest.docstrings import Glossary
from gpuforest.estimators.bases.classification_forest import ClassificationForest
from gpuforest.estimators.bases.drop_in_tree import DropInTree
from gpuforest.estimators.bases.tree_view import ClassTreeView
from gpuforest.estimators.bases.twin import TwinForest
from gpuforest.estimators.glossary import documented
from gpuforest.estimators.interop.node_table import classification_table
from gpuforest.estimators.options import (
    ClassificationCriterion,
    ClassWeight,
    DeviceName,
    MaxFeatures,
    OobScore,
    RandomSeed,
)
from gpuforest.estimators.persistence import saveable

_documented = Glossary(
    """
criterion : {"gini", "entropy", "log_loss"}
    The impurity that a split reduces. The last two are the same.
class_weight : {"balanced", "balanced_subsample"}, dict, list of dict or None
    A factor on the weights of each class's rows: a dict by label, or a list with one for each output.
    "balanced" gives the classes equal weight in the training rows, and "balanced_subsample" in each tree's.
classes_ : ndarray of shape (n_classes,)
    The labels in rising order; for several outputs, a list of such arrays.
n_classes_ : int or list of int
    How many classes each output has.
""",
    documented,
)


class ClassificationTree(DropInTree, ClassTreeView, tree.DecisionTreeClassifier):
    """A tree of a `RandomForestClassifier`. Its classes are positions in the forest's `classes_`."""

    _plain_kind = tree.DecisionTreeClassifier
    _fitted_attributes = (*DropInTree._fitted_attributes, "classes_", "n_classes_")

    def _new_forest(self, **settings: Any) -> Any:
        return RandomForestClassifier(**settings)

    def _node_table(self, single: Any) -> Any:
        return classification_table(single._forest, np.atleast_1d(single.n_classes_), single._cuts)

    def _show(self, estimator: Any, number: int) -> None:
        super()._show(estimator, number)
        sizes = np.atleast_1d(estimator.n_classes_)
        self.classes_ = estimator._per_output([np.arange(float(size)) for size in sizes])
        self.n_classes_ = sizes if len(sizes) > 1 else sizes[0]


class ExtraClassificationTree(ClassificationTree, tree.ExtraTreeClassifier):
    """A tree of an `ExtraTreesClassifier`."""

    _plain_kind = tree.ExtraTreeClassifier

    def _new_forest(self, **settings: Any) -> Any:
        return ExtraTreesClassifier(**settings)


class BaseClassifier(TwinForest, ClassificationForest):
    """What the random forest and the extra trees share."""

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: ClassificationCriterion = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: MaxFeatures = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: OobScore = False,
        n_jobs: int | None = None,
        random_state: RandomSeed = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        categorical_features: None = None,
        device: DeviceName = "auto",
        max_bins: int = 255,
    ) -> None:
        self._keep_parameters(locals())


@saveable
@_documented
class RandomForestClassifier(BaseClassifier, ensemble.RandomForestClassifier):
    """A classification forest that replaces scikit-learn's.

    Attributes
    ----------
    classes_
    n_classes_
    estimators_
    estimators_samples_
    feature_importances_
    frequency_importances_
    n_features_in_
    feature_names_in_
    n_outputs_
    oob_score_
    oob_decision_function_

    References
    ----------
    Breiman (2001). Random forests. Machine Learning 45, 5-32.

    Examples
    --------
    >>> from gpuforest import RandomForestClassifier
    >>> X, y = [[0], [1], [10], [11]] * 10, ["low", "low", "high", "high"] * 10
    >>> forest = RandomForestClassifier(20, random_state=0).fit(X, y)
    >>> forest.predict([[0.5], [12]]).tolist()
    ['low', 'high']
    >>> forest.predict_proba([[12]])
    array([[1., 0.]])
    """

    _plain_kind, _tree_kind = ensemble.RandomForestClassifier, ClassificationTree


@saveable
@_documented
class ExtraTreesClassifier(BaseClassifier, ensemble.ExtraTreesClassifier):
    """Extra trees for classification, which replace scikit-learn's.

    Each feature that a node draws gets one random cut, between its lowest and highest value in the node.

    Attributes
    ----------
    classes_
    n_classes_
    estimators_
    estimators_samples_
    feature_importances_
    frequency_importances_
    n_features_in_
    feature_names_in_
    n_outputs_
    oob_score_
    oob_decision_function_

    References
    ----------
    Geurts, Ernst and Wehenkel (2006). Extremely randomized trees. Machine Learning 63, 3-42.

    Examples
    --------
    >>> from gpuforest import ExtraTreesClassifier
    >>> forest = ExtraTreesClassifier(1000, random_state=0).fit([[0], [10]], ["low", "high"])
    >>> forest.predict([[2], [8]]).tolist()
    ['low', 'high']
    """

    _plain_kind, _tree_kind, _random_cuts = ensemble.ExtraTreesClassifier, ExtraClassificationTree, True

    if not TYPE_CHECKING:
        __init__ = partialmethod(BaseClassifier.__init__, bootstrap=False)
