"""One MORGOTH forest for all drugs, with a row for each measured pair: the sample's genes, then the drug's features."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from gpuforest.estimators import presets
from gpuforest.io import TableError
from gpuforest.io.frames import name_some
from gpuforest.pharma.drug_features import drug_features
from gpuforest.pharma.mrmr import select_mrmr
from gpuforest.study.data.features import Features
from gpuforest.study.data.screen import Screen
from gpuforest.study.data.settings import Settings
from gpuforest.study.data.training import Training
from gpuforest.study.methods import PERMUTATIONS
from gpuforest.study.methods.shared.method import MrmrMethod, Plan
from gpuforest.study.methods.shared.voting import Voter


@dataclass(eq=False)
class PairVoter(Voter):
    drug_features: np.ndarray
    drug_feature_names: list[str]

    @property
    def other_inputs(self) -> dict[str, float]:
        return dict(zip(self.drug_feature_names, self.drug_features, strict=True))

    @property
    def forest_names(self) -> list[str]:
        return [*self.genes, *self.drug_feature_names]

    def forest_input(self, features: Features) -> np.ndarray:
        return np.hstack([features.values(self.genes), np.tile(self.drug_features, (len(features), 1))])


@dataclass(frozen=True, eq=False)
class MultiDrugMethod(MrmrMethod):
    described: Any = None  # the features of the drugs that have a structure

    predictor_type = PairVoter
    reads = "smiles"
    permutations = PERMUTATIONS

    def prepared(self, screen: Screen, settings: Settings) -> Self:
        if screen.smiles is None or not len(screen.smiles):
            raise ValueError(f"The method {self.name} needs each drug's structure (--smiles).")
        smiles = pd.Series(screen.entries_by_drug(screen.smiles), dtype=object)
        if smiles.nunique() < 2:
            raise TableError(
                f"A multi-drug model needs the structures of two drugs or more. They are given for "
                f"{name_some(screen.smiles.index, 3)}, and the drugs are {name_some(screen.drugs, 3)}."
            )
        return replace(super().prepared(screen, settings), described=drug_features(smiles.dropna()))

    def obstacle(self, drug: str) -> str | None:
        return None if drug in self.described.index else "has no SMILES"

    def shuffled(self, training: Training) -> Training:
        if self.permuted != "responses":
            return super().shuffled(training)
        responses, measured = training.responses.copy(), ~np.isnan(training.responses)
        responses[measured] = training.random().permutation(responses[measured])
        return replace(training, responses=responses)

    def plan(self, training: Training, genes: pd.Index, X: np.ndarray, estimator: Any) -> Plan:
        rows, drugs = np.nonzero(~np.isnan(training.responses))
        y = training.responses[rows, drugs]
        classes = (y[:, None] < training.thresholds[drugs]).sum(axis=1)
        chosen = _select_drug_features(self.described.loc[list(training.drugs)], drugs, y, len(genes))
        described, names = chosen.to_numpy(float), chosen.columns.tolist()
        estimator.sensitive_class = int(classes.max())  # with a threshold for each drug, its mean may not be lowest
        paired = described[drugs]
        if self.permuted in ("drugs", "features"):
            paired = np.random.default_rng(training.seed).permuted(paired, axis=0)
        predictors = [
            PairVoter(estimator, genes, thresholds, values, names)
            for thresholds, values in zip(training.thresholds, described, strict=True)
        ]
        return Plan(estimator, np.hstack([X[rows], paired]), y, rows, lambda: predictors, {"labels": classes}, drugs)


def _select_drug_features(described: pd.DataFrame, drugs: np.ndarray, y: np.ndarray, count: int) -> pd.DataFrame:
    """The columns that best explain the drugs' means. Drugs that are alike in them get a column of numbers.

    Without it, two screens of one compound would get the same predictions, however their responses differ.
    """
    means = pd.Series(y).groupby(drugs).mean()
    described = described.iloc[:, select_mrmr(described.to_numpy(float)[means.index], means.to_numpy(), count)]
    twins = pd.Series([row.tobytes() for row in described.to_numpy()], described.index)
    if twins.duplicated().any():
        return described.assign(**{"drug:screen": twins.groupby(twins).cumcount()})
    return described


METHOD = MultiDrugMethod(
    "multi_drug", presets.morgoth, "has one forest for all drugs, on genes and the drugs' features.", is_shared=True
)
