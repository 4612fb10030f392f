"""A fitted ridge, and the standardised genes that all drugs' ridges read."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from gpuforest.engine.grown.trees import require
from gpuforest.study.data.features import Features
from gpuforest.study.data.gene_scale import GeneScale


@dataclass(frozen=True, eq=False)
class RidgeInput:
    """The genes that vary in training, with their scale and range."""

    genes: pd.Index
    scale: GeneScale
    bounds: np.ndarray  # (2, genes)

    @classmethod
    def of(cls, features: Features) -> Self:
        values = features.values()
        scale = GeneScale.of(values)
        varies = scale.deviations > 0
        kept = GeneScale(scale.means[varies], scale.deviations[varies])
        return cls(features.genes[varies], kept, scale.range_of(values)[:, varies])

    @cached_property
    def key(self) -> str:
        """The same for equal copies, such as those from a cluster's workers."""
        numbers = np.vstack([self.scale.means, self.scale.deviations, self.bounds])
        return hashlib.sha256(ascii(list(self.genes)).encode() + numbers.tobytes()).hexdigest()

    def z_scores(self, features: Features) -> np.ndarray:
        """A missing gene counts as its mean, and none counts beyond its training range."""

        def compute() -> np.ndarray:
            Z = self.scale.standardize(features.values(self.genes))
            np.clip(Z, *self.scale.standardize(self.bounds), out=Z)
            Z[np.isnan(Z)] = 0
            return Z

        return features.shared("z-scores", self.key, compute)


@dataclass(frozen=True, eq=False)
class Ridge:
    input: RidgeInput
    intercept: float
    unit: float  # of the slopes, so that they fit in few bits
    slopes: np.ndarray  # per standard deviation

    def __post_init__(self) -> None:
        by_gene = self.slopes, self.input.scale.means, self.input.scale.deviations, *self.input.bounds
        require({array.shape for array in by_gene} == {self.input.genes.shape}, "the ridge does not fit its genes")

    def predict(self, features: Features) -> np.ndarray:
        # Unlike a matrix product, this gives a row the same last bits whatever the other rows are.
        sums = np.einsum("ij,j->i", self.input.z_scores(features), self.slopes.astype(np.float64))
        return self.intercept + self.unit * sums

    def terms(self, features: Features) -> np.ndarray:
        """(samples, genes)."""
        return self.unit * (self.input.z_scores(features) * self.slopes)
