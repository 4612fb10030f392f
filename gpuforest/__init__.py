"""Random forests on GPU and CPU, with calibrated uncertainty."""

from typing import TYPE_CHECKING

from gpuforest.lazy import export_lazily

if TYPE_CHECKING:
    from gpuforest import distributed as distributed
    from gpuforest.engine.archive import ModelFileError as ModelFileError
    from gpuforest.engine.devices import DeviceError as DeviceError
    from gpuforest.estimators import ExtraTreesClassifier as ExtraTreesClassifier
    from gpuforest.estimators import ExtraTreesRegressor as ExtraTreesRegressor
    from gpuforest.estimators import FunctionalForest as FunctionalForest
    from gpuforest.estimators import HierarchicalForest as HierarchicalForest
    from gpuforest.estimators import JointForest as JointForest
    from gpuforest.estimators import RandomForestClassifier as RandomForestClassifier
    from gpuforest.estimators import RandomForestQuantileRegressor as RandomForestQuantileRegressor
    from gpuforest.estimators import RandomForestRegressor as RandomForestRegressor
    from gpuforest.estimators import fit_together as fit_together
    from gpuforest.estimators import presets as presets
    from gpuforest.loading import load as load
else:
    __getattr__, __dir__, __all__ = export_lazily(
        __name__,
        {
            "": ["distributed"],
            "engine.archive": ["ModelFileError"],
            "engine.devices": ["DeviceError"],
            "estimators": [
                *("ExtraTreesClassifier", "ExtraTreesRegressor"),
                *("FunctionalForest", "HierarchicalForest", "JointForest", "fit_together", "presets"),
                *("RandomForestClassifier", "RandomForestQuantileRegressor", "RandomForestRegressor"),
            ],
            "loading": ["load"],
        },
    )
