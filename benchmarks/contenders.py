"""Each library's forest behind one interface. Peers are imported only in the process that times them."""

import logging
import math
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from sklearn import ensemble

import gpuforest
from benchmarks.workloads import Data


class UnsupportedError(Exception):
    """The library cannot do this case."""


@dataclass(frozen=True)
class Settings:
    """What every contender is given. Trees have no depth limit, and all but extra trees a bootstrap sample."""

    trees: int
    leaf_size: int = 5
    all_features: bool = False  # otherwise a split tries the square root of their number
    features: int | None = None  # or this many
    max_leaf_nodes: int | None = None
    ccp_alpha: float = 0.0
    extra_trees: bool = False
    criterion: str | None = None
    joint: bool = False
    curve_criterion: str | None = None  # gpuforest then fits a FunctionalForest
    threads: int = 1
    seed: int = 0

    def features_per_split(self, data: Data) -> int:
        return self.features or (data.X.shape[1] if self.all_features else math.isqrt(data.X.shape[1]))


class Contender:
    """A forest with scikit-learn's interface. Subclasses hold what differs."""

    label: ClassVar[str]
    module: ClassVar[str]
    needs_gpu: ClassVar[bool] = False
    caveat: ClassVar[str] = ""  # where its settings cannot match the others'
    model: Any = None

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def build(self, data: Data, **options: Any) -> Any:
        raise NotImplementedError

    def fit(self, data: Data) -> Any:
        """Return the fitted model. The other methods use it once it is stored in `model`."""
        optional = {name: getattr(self.settings, name) for name in ("max_leaf_nodes", "ccp_alpha", "criterion")}
        model = self.build(
            data,
            n_estimators=self.settings.trees,
            min_samples_leaf=self.settings.leaf_size,
            max_features=self.settings.features_per_split(data),
            random_state=self.settings.seed,
            n_jobs=self.settings.threads,
            **{name: value for name, value in optional.items() if value},
        )
        extras = {"sample_weight": data.weights, "sd": data.sd}
        model.fit(data.X, data.y, **{name: values for name, values in extras.items() if values is not None})
        return model

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model.predict(X)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            pickle.dump(self.model, file, pickle.HIGHEST_PROTOCOL)

    def load(self, path: Path) -> Any:
        with path.open("rb") as file:
            return pickle.load(file)

    def _forest_from(self, module: Any, data: Data, **options: Any) -> Any:
        family = "ExtraTrees" if self.settings.extra_trees else "RandomForest"
        return getattr(module, family + ("Classifier" if data.has_classes else "Regressor"))(**options)


class GpuforestCpu(Contender):
    label, module = "gpuforest CPU", "gpuforest"
    device = "cpu"

    def build(self, data: Data, **options: Any) -> Any:
        if self.settings.joint:
            return gpuforest.JointForest(thresholds=[np.median(data.y)], device=self.device, **options)
        if self.settings.curve_criterion:
            return gpuforest.FunctionalForest(criterion=self.settings.curve_criterion, device=self.device, **options)
        return self._forest_from(gpuforest, data, device=self.device, **options)

    def predict_quantiles(self, X: np.ndarray, levels: list[float]) -> np.ndarray:
        return self.model.predict_quantiles(X, levels)

    def forest_weights(self, X: np.ndarray) -> Any:
        return self.model.forest_weights(X)

    def save(self, path: Path) -> None:
        self.model.save(path)

    def load(self, path: Path) -> Any:
        return gpuforest.load(path).set_params(device=self.device, n_jobs=self.settings.threads)


class GpuforestGpu(GpuforestCpu):
    label, needs_gpu = "gpuforest GPU", True
    device = "cuda"

    def fit(self, data: Data) -> Any:
        import cupy

        model = super().fit(data)
        cupy.cuda.runtime.deviceSynchronize()  # kernels may still be running
        return model


class ScikitLearn(Contender):
    label, module = "scikit-learn", "sklearn"

    def build(self, data: Data, **options: Any) -> Any:
        return self._forest_from(ensemble, data, **options)


class OneDal(Contender):
    label, module = "oneDAL", "sklearnex"
    accelerated = False

    def build(self, data: Data, **options: Any) -> Any:
        import sklearnex.ensemble

        sklearnex.set_config(allow_sklearn_after_onedal=False)
        # Its log is the only public sign of whether a call reached oneDAL or went to scikit-learn.
        logger = logging.getLogger("sklearnex")
        logger.setLevel(logging.DEBUG)
        logger.filters = [self._read_log]
        return self._forest_from(sklearnex.ensemble, data, **options)

    def _read_log(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if "patching failed" in message or "fallback" in message:
            raise UnsupportedError(f"falls back to scikit-learn: {message.rpartition(' - ')[2]}")
        self.accelerated |= "running accelerated" in message
        return False

    def fit(self, data: Data) -> Any:
        model = super().fit(data)
        if not self.accelerated:
            raise UnsupportedError("its log does not confirm that oneDAL ran")
        return model


class QuantileForest(Contender):
    label, module = "quantile-forest", "quantile_forest"
    caveat = "keeps every member of a leaf, and uses the faster of its two ways to find a quantile"

    def build(self, data: Data, **options: Any) -> Any:
        from quantile_forest import RandomForestQuantileRegressor

        # One way scans all training rows for each answer, and the other sorts the members of its leaves.
        self.scans_rows = len(data.X) < 300 * self.settings.trees
        return RandomForestQuantileRegressor(max_samples_leaf=None, **options)

    def predict_quantiles(self, X: np.ndarray, levels: list[float]) -> np.ndarray:
        return self.model.predict(X, quantiles=levels, weighted_quantile=self.scans_rows)


class Ydf(Contender):
    label, module = "YDF", "ydf"
    caveat = "counts a row's repeats towards the leaf size, and imputes NaNs"

    def fit(self, data: Data) -> Any:
        import ydf

        if data.y.ndim > 1:
            raise UnsupportedError("one output only")
        ydf.verbose(0)
        weights = {} if data.weights is None else {"weights": data.weights}
        learner = ydf.RandomForestLearner(
            label="y",
            task=ydf.Task.CLASSIFICATION if data.has_classes else ydf.Task.REGRESSION,
            weights="weights" if weights else None,
            num_trees=self.settings.trees,
            max_depth=-1,
            min_examples=self.settings.leaf_size,
            num_candidate_attributes=self.settings.features_per_split(data),
            sorting_strategy="IN_NODE",  # the same trees as its default, sooner
            winner_take_all=False,
            compute_oob_performances=False,
            random_seed=self.settings.seed,
            num_threads=self.settings.threads,
        )
        return learner.train({"X": data.X, "y": data.y, **weights})

    def predict(self, X: np.ndarray) -> np.ndarray:
        import ydf

        if self.model.task() == ydf.Task.CLASSIFICATION:
            return self.model.predict_class({"X": X}, num_threads=self.settings.threads).astype(int)
        return self.model.predict({"X": X}, num_threads=self.settings.threads)

    def save(self, path: Path) -> None:
        self.model.save(str(path))

    def load(self, path: Path) -> Any:
        import ydf

        return ydf.load_model(str(path))


class Cuml(Contender):
    label, module, needs_gpu = "cuML", "cuml", True
    caveat = "is given 255 bins, as gpuforest has"

    def build(self, data: Data, **options: Any) -> Any:
        import cuml.ensemble

        if data.y.ndim > 1:
            raise UnsupportedError("one output only")
        del options["n_jobs"]
        return self._forest_from(cuml.ensemble, data, max_depth=None, n_bins=255, output_type="numpy", **options)


class Xgboost(Contender):
    label, module, needs_gpu = "XGBoost", "xgboost", True
    caveat = "draws 63% of the rows without replacement, and stops at depth 30"
    device = "cuda"

    def fit(self, data: Data) -> Any:
        import xgboost

        # Its logistic loss grows other trees; the squared error of class indicators is Gini.
        self.has_classes = data.has_classes
        targets = np.eye(data.y.max() + 1, dtype=np.float32)[data.y] if data.has_classes else data.y
        model = xgboost.XGBRegressor(
            n_estimators=1,
            num_parallel_tree=self.settings.trees,
            learning_rate=1,
            reg_lambda=0,
            subsample=1 - 1 / math.e,
            colsample_bynode=self.settings.features_per_split(data) / data.X.shape[1],
            min_child_weight=self.settings.leaf_size,
            max_depth=30,
            multi_strategy="multi_output_tree" if targets.ndim > 1 else "one_output_per_tree",
            device=self.device,
            random_state=self.settings.seed,
            n_jobs=self.settings.threads,
        )
        return model.fit(data.X, targets, sample_weight=data.weights)

    def predict(self, X: np.ndarray) -> np.ndarray:
        predicted = super().predict(X)
        return predicted.argmax(axis=1) if self.has_classes else predicted


OURS = GpuforestCpu, GpuforestGpu
PEERS: dict[str, type[Contender]] = {
    "sklearn": ScikitLearn,
    "onedal": OneDal,
    "quantile-forest": QuantileForest,
    "ydf": Ydf,
    "cuml": Cuml,
    "xgboost": Xgboost,
}
