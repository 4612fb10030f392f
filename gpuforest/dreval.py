"""gpuforest's forests as models of DrEval, the benchmark suite. This module needs the extra `dreval`."""

import json
from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid

import gpuforest
from gpuforest.engine.atomic import atomic_write
from gpuforest.estimators import RandomForestRegressor, presets
from gpuforest.estimators.checks import parameters
from gpuforest.io.frames import name_some
from gpuforest.pharma import select_mrmr

try:
    from drevalpy.datasets.dataset import DrugResponseDataset, FeatureDataset
    from drevalpy.models import MODEL_FACTORY, MULTI_DRUG_MODEL_FACTORY, SINGLE_DRUG_MODEL_FACTORY, DRPModel
    from drevalpy.models.utils import load_and_select_gene_features, load_drug_fingerprint_features
except ModuleNotFoundError as error:
    error.add_note("gpuforest.dreval needs DrEval. In gpuforest's folder, run: pip install '.[dreval]'")
    raise

_EXPRESSION, _FINGERPRINTS = "gene_expression", "fingerprints"
_FOREST_FILE, _INPUTS_FILE = "forest.gpf", "inputs.json"


class ForestModel(DRPModel):
    """A forest on gene expression, and on drug fingerprints unless each drug has its own.

    `grid` lists the hyperparameters that DrEval tries. Those that `defaults` does not name go to the forest.
    """

    grid: ClassVar[dict[str, list[Any]]]
    defaults: ClassVar[dict[str, Any]] = {"gene_list": "landmark_genes", "n_genes": None}

    forest: Any = None
    genes: list[str]

    @abstractmethod
    def fit_forest(self, X: np.ndarray, y: np.ndarray, settings: dict[str, Any]) -> Any:
        """A new fitted forest, with `settings` as its parameters."""

    @classmethod
    def get_model_name(cls) -> str:
        return cls.__name__

    @classmethod
    def get_hyperparameter_set(cls) -> list[dict[str, Any]]:
        return list(ParameterGrid(cls.grid))

    @property
    def cell_line_views(self) -> list[str]:
        return [_EXPRESSION]

    @property
    def drug_views(self) -> list[str]:
        return [] if self.is_single_drug_model else [_FINGERPRINTS]

    def build_model(self, hyperparameters: dict[str, Any]) -> None:
        self.log_hyperparameters(hyperparameters)
        self.hyperparameters, self.forest = self.defaults | hyperparameters, None

    def load_cell_line_features(self, data_path: str, dataset_name: str) -> FeatureDataset:
        gene_list = (self.defaults | self.hyperparameters)["gene_list"]
        return load_and_select_gene_features(_EXPRESSION, gene_list, data_path, dataset_name)

    def load_drug_features(self, data_path: str, dataset_name: str) -> FeatureDataset | None:
        # A forest takes gaps as they are. DrEval would fill them with other random bits in each process.
        return None if self.is_single_drug_model else load_drug_fingerprint_features(data_path, dataset_name, False)

    def train(
        self,
        output: DrugResponseDataset,
        cell_line_input: FeatureDataset,
        drug_input: FeatureDataset | None = None,
        output_earlystopping: DrugResponseDataset | None = None,
        model_checkpoint_dir: str = "checkpoints",
    ) -> None:
        self.forest = None
        if not len(output):  # as for a single-drug model whose drug is held out
            return
        expression, rows = _features(cell_line_input, _EXPRESSION, output.cell_line_ids)
        y, n_genes = np.asarray(output.response, np.float64), self.hyperparameters["n_genes"]
        chosen = np.empty(0, int) if n_genes is None else select_mrmr(expression.to_numpy(), y, n_genes, rows=rows)
        self.genes = list(expression.columns[chosen] if len(chosen) else expression.columns)
        X = self._inputs(output.cell_line_ids, output.drug_ids, cell_line_input, drug_input)
        settings = {name: value for name, value in self.hyperparameters.items() if name not in self.defaults}
        self.forest = self.fit_forest(X, y, {"random_state": 0} | settings)

    def predict(
        self,
        cell_line_ids: np.ndarray,
        drug_ids: np.ndarray,
        cell_line_input: FeatureDataset,
        drug_input: FeatureDataset | None = None,
    ) -> np.ndarray:
        """NaN if there was nothing to train on, as DrEval expects."""
        if self.forest is None or not len(cell_line_ids):
            return np.full(len(cell_line_ids), np.nan)
        return self.forest.predict(self._inputs(cell_line_ids, drug_ids, cell_line_input, drug_input))

    def save(self, directory: str) -> None:
        if self.forest is None:
            raise ValueError(f"This {self.get_model_name()} is not trained, so there is nothing to save.")
        inputs = json.dumps({"hyperparameters": self.hyperparameters, "genes": self.genes})
        Path(directory).mkdir(parents=True, exist_ok=True)
        with atomic_write(Path(directory, _INPUTS_FILE)) as file:
            file.write(inputs.encode())
            self.forest.save(Path(directory, _FOREST_FILE))

    @classmethod
    def load(cls, directory: str) -> Self:
        model, inputs = cls(), json.loads(Path(directory, _INPUTS_FILE).read_bytes())
        model.build_model(inputs["hyperparameters"])
        model.genes, model.forest = inputs["genes"], gpuforest.load(Path(directory, _FOREST_FILE))
        return model

    def _inputs(self, cell_lines: np.ndarray, drugs: np.ndarray, by_cell_line: Any, by_drug: Any) -> np.ndarray:
        """Genes are matched by name, because another study may order them otherwise."""
        expression, rows = _features(by_cell_line, _EXPRESSION, cell_lines)
        if absent := [gene for gene in self.genes if gene not in expression]:
            raise ValueError(f"The expression data lack genes that the forest was trained on: {name_some(absent)}.")
        X = expression[self.genes].to_numpy()[rows]
        if self.is_single_drug_model:
            return X
        fingerprints, rows = _features(by_drug, _FINGERPRINTS, drugs)
        return np.hstack([X, fingerprints.to_numpy()[rows]])


class GPUForest(ForestModel):
    """One regression forest for all drugs, on the inputs of DrEval's `RandomForest`."""

    grid: ClassVar[dict[str, list[Any]]] = {"max_features": [1 / 3], "min_samples_leaf": [5, 15]}

    def fit_forest(self, X: np.ndarray, y: np.ndarray, settings: dict[str, Any]) -> Any:
        return RandomForestRegressor(**settings).fit(X, y)


class _JointModel(ForestModel):
    """The sensitive class is a share of the training responses, which holds in any unit that DrEval gives them."""

    is_single_drug_model = True
    grid: ClassVar[dict[str, list[Any]]] = {"n_genes": [50, 20, 100]}
    defaults: ClassVar[dict[str, Any]] = ForestModel.defaults | {"sensitive_share": 0.1, "sensitive_end": "low"}

    def _is_sensitive(self, y: np.ndarray) -> np.ndarray:
        share = parameters.open_share("sensitive_share", self.hyperparameters["sensitive_share"])
        end = parameters.choice("sensitive_end", self.hyperparameters["sensitive_end"], ("low", "high"))
        resistance = y if end == "low" else -y
        cut = np.quantile(resistance, share, method="inverted_cdf")
        # Responses are often capped at the top dose, and such a tie must not make every cell line sensitive.
        return resistance < cut if resistance.min() < cut == resistance.max() else resistance <= cut


class GPUForestSauronRF(_JointModel):
    """SAURON-RF, with a forest for each drug."""

    def fit_forest(self, X: np.ndarray, y: np.ndarray, settings: dict[str, Any]) -> Any:
        return presets.sauron_rf(sensitive_class=True, **settings).fit(X, y, labels=self._is_sensitive(y))


class GPUForestMorgoth(_JointModel):
    """MORGOTH, with a forest for each drug."""

    def fit_forest(self, X: np.ndarray, y: np.ndarray, settings: dict[str, Any]) -> Any:
        return presets.morgoth(sensitive_class=True, **settings).fit(X, y, labels=self._is_sensitive(y))


def register(*models: type[ForestModel]) -> None:
    """Make these models, or else the three above, known to DrEval under their class names."""
    for model in models or (GPUForest, GPUForestSauronRF, GPUForestMorgoth):
        by_kind = SINGLE_DRUG_MODEL_FACTORY if model.is_single_drug_model else MULTI_DRUG_MODEL_FACTORY
        MODEL_FACTORY[model.get_model_name()] = by_kind[model.get_model_name()] = model


def _features(features: FeatureDataset, view: str, ids: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """A row for each distinct id, and each id's row. DrEval's own look-up is slow, so no id is looked up twice."""
    distinct, rows = np.unique(ids, return_inverse=True)
    values = features.get_feature_matrix(view, distinct).astype(np.float32)
    return pd.DataFrame(values, columns=features.meta_info.get(view)).rename(columns=str), rows
