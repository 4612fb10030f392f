"""The forests, as scikit-learn estimators."""

from gpuforest.estimators import presets
from gpuforest.estimators.fitting import fit_together
from gpuforest.estimators.forests.classifier import ExtraTreesClassifier, RandomForestClassifier
from gpuforest.estimators.forests.functional import FunctionalForest
from gpuforest.estimators.forests.hierarchical import HierarchicalForest
from gpuforest.estimators.forests.joint import JointForest
from gpuforest.estimators.forests.quantile import RandomForestQuantileRegressor
from gpuforest.estimators.forests.regressor import ExtraTreesRegressor, RandomForestRegressor
from gpuforest.estimators.persistence import from_document, load_estimator, to_document

__all__ = [
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "FunctionalForest",
    "HierarchicalForest",
    "JointForest",
    "RandomForestClassifier",
    "RandomForestQuantileRegressor",
    "RandomForestRegressor",
    "fit_together",
    "from_document",
    "load_estimator",
    "presets",
    "to_document",
]
