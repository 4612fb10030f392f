"""The random forest and the extra trees for regression, and their trees."""

from functools import partialmethod
from typing import TYPE_CHECKING, Any

from sklearn import ensemble, tree

from gpuforest.estimators.bases.drop_in_tree import DropInTree
from gpuforest.estimators.bases.regression_forest import RegressionForest
from gpuforest.estimators.bases.twin import TwinForest
from gpuforest.estimators.glossary import documented
from gpuforest.estimators.interop.node_table import regression_table
from gpuforest.estimators.options import DeviceName, MaxFeatures, OobScore, RandomSeed, RegressionCriterion
from gpuforest.estimators.persistence import saveable


class RegressionTree(DropInTree, tree.DecisionTreeRegressor):
    """A tree of a `RandomForestRegressor`."""

    _plain_kind = tree.DecisionTreeRegressor

    def _new_forest(self, **settings: Any) -> Any:
        return RandomForestRegressor(**settings)

    def _node_table(self, single: Any) -> Any:
        return regression_table(single._forest, single._responses, single._cuts)


class ExtraRegressionTree(RegressionTree, tree.ExtraTreeRegressor):
    """A tree of an `ExtraTreesRegressor`."""

    _plain_kind = tree.ExtraTreeRegressor

    def _new_forest(self, **settings: Any) -> Any:
        return ExtraTreesRegressor(**settings)


class BaseRegressor(TwinForest, RegressionForest):
    """What the random forest and the extra trees share."""

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: RegressionCriterion = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: MaxFeatures = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: OobScore = False,
        n_jobs: int | None = None,
        random_state: RandomSeed = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        categorical_features: None = None,
        device: DeviceName = "auto",
        max_bins: int = 255,
    ) -> None:
        self._keep_parameters(locals())


@saveable
@documented
class RandomForestRegressor(BaseRegressor, ensemble.RandomForestRegressor):
    """A regression forest that replaces scikit-learn's, and also predicts quantiles.

    Attributes
    ----------
    estimators_
    estimators_samples_
    feature_importances_
    frequency_importances_
    n_features_in_
    feature_names_in_
    n_outputs_
    oob_score_
    oob_prediction_

    References
    ----------
    Breiman (2001). Random forests. Machine Learning 45, 5-32.

    Meinshausen (2006). Quantile regression forests. Journal of Machine Learning Research 7, 983-999.

    Examples
    --------
    >>> from gpuforest import RandomForestRegressor
    >>> X, y = [[0], [1], [10], [11]] * 10, [2, 2, 5, 5] * 10
    >>> forest = RandomForestRegressor(20, random_state=0).fit(X, y)
    >>> forest.predict([[0.5], [12]])
    array([2., 5.])
    >>> forest.predict_quantiles(X, [0.05, 0.95]).shape
    (40, 2)
    """

    _plain_kind, _tree_kind = ensemble.RandomForestRegressor, RegressionTree


@saveable
@documented
class ExtraTreesRegressor(BaseRegressor, ensemble.ExtraTreesRegressor):
    """Extra trees for regression, which replace scikit-learn's.

    Each feature that a node draws gets one random cut, between its lowest and highest value in the node.

    Attributes
    ----------
    estimators_
    estimators_samples_
    feature_importances_
    frequency_importances_
    n_features_in_
    feature_names_in_
    n_outputs_
    oob_score_
    oob_prediction_

    References
    ----------
    Geurts, Ernst and Wehenkel (2006). Extremely randomized trees. Machine Learning 63, 3-42.

    Examples
    --------
    >>> from gpuforest import ExtraTreesRegressor
    >>> forest = ExtraTreesRegressor(1000, random_state=0).fit([[0], [10]], [0, 1])
    >>> forest.predict([[0], [3], [10]]).round(1)
    array([0. , 0.3, 1. ])
    """

    _plain_kind, _tree_kind, _random_cuts = ensemble.ExtraTreesRegressor, ExtraRegressionTree, True

    if not TYPE_CHECKING:
        __init__ = partialmethod(BaseRegressor.__init__, bootstrap=False)
