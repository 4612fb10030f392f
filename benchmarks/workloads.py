"""The data that the forests are timed on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks import ccle

_FACTORS = 20
_FEWEST_ROWS = 200


class Size(NamedTuple):
    rows: int
    features: int
    test_rows: int

    def scaled(self, scale: float) -> "Size":
        rows, test_rows = (max(_FEWEST_ROWS, round(count * scale)) for count in (self.rows, self.test_rows))
        return Size(rows, self.features, test_rows)


@dataclass(frozen=True)
class Data:
    X: np.ndarray
    y: np.ndarray  # integers are classes
    X_test: np.ndarray
    y_test: np.ndarray
    weights: np.ndarray | None = None
    sd: np.ndarray | None = None  # of each point of the training curves

    @property
    def has_classes(self) -> bool:
        return self.y.dtype.kind == "i"

    def with_features(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        return replace(self, X=change(self.X), X_test=change(self.X_test))

    def with_responses(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        return replace(self, y=change(self.y), y_test=change(self.y_test))

    def head(self, size: Size) -> "Data":
        """At most that many training and test rows."""
        return replace(self.copy(size.rows), X_test=self.X_test[: size.test_rows], y_test=self.y_test[: size.test_rows])

    def copy(self, rows: int | None = None) -> "Data":
        """The first rows, or all, in the same types and memory order."""
        return Data(*(None if part is None else np.copy(part[:rows]) for part in vars(self).values()))


def latent(size: Size) -> Data:
    """The reference data: features that share factors, as genes do, and a noisy, non-linear response."""
    random = np.random.default_rng(0)
    rows, shape = size.rows + size.test_rows, (_FACTORS, size.features)
    factors = random.standard_normal((rows, _FACTORS), dtype=np.float32)
    loadings = random.standard_normal(shape) * (random.random(shape) < 0.1)
    X = factors @ loadings.astype(np.float32)
    X += 0.5 * random.standard_normal(X.shape, dtype=np.float32)
    strong, weak, gated, gate, periodic = factors.T[:5]
    signal = strong + 0.7 * weak + 0.5 * gated * (gate > 0) + 0.5 * np.sin(2 * periodic)
    return _split(X, (signal + 0.6 * random.standard_normal(rows)).astype(np.float32), size.rows)


def log_normal(size: Size) -> Data:
    return latent(size).with_features(np.exp)


def tails(size: Size) -> Data:
    """Log-normal features whose rare, large values drive the response. Coarse bins lose these."""
    random = np.random.default_rng(0)
    X = random.lognormal(size=(size.rows + size.test_rows, size.features)).astype(np.float32)
    return _split(X, X[:, :3].sum(axis=1) + random.standard_normal(len(X), dtype=np.float32), size.rows)


def classes(count: int, size: Size) -> Data:
    data = latent(size)
    edges = np.quantile(data.y, np.arange(1, count) / count)
    return data.with_responses(edges.searchsorted)


def counts(size: Size) -> Data:
    """Poisson counts, of which a third are zero."""
    random = np.random.default_rng(1)
    return latent(size).with_responses(lambda y: random.poisson(np.exp(y / 2)).astype(np.float32))


def fingerprints(size: Size) -> Data:
    """Correlated bits, each set in 1% to 10% of the rows."""
    data = latent(size)
    cuts = data.X.std(axis=0) * np.random.default_rng(1).uniform(1.3, 2.3, size.features)
    return data.with_features(lambda X: (cuts < X).astype(np.uint8))


def missing(size: Size) -> Data:
    random = np.random.default_rng(1)
    return latent(size).with_features(lambda X: np.where(random.random(X.shape) < 0.1, np.nan, X))


def weighted(size: Size) -> Data:
    return replace(latent(size), weights=np.random.default_rng(1).lognormal(sigma=0.5, size=size.rows))


def double(size: Size) -> Data:
    return latent(size).with_features(np.float64).with_responses(np.float64)


def fortran(size: Size) -> Data:
    return latent(size).with_features(np.asfortranarray)


def curves(size: Size) -> Data:
    """Noisy viability at 101 doses, with the reference response as the log of the IC50."""
    random, log_doses = np.random.default_rng(1), np.linspace(-4, 4, 101)
    return latent(size).with_responses(
        lambda y: expit(y[:, None] - log_doses) + random.normal(scale=0.05, size=(len(y), len(log_doses)))
    )


def expression(folder: Path, size: Size) -> Data:
    """GDSC cell lines' gene expression and their ln IC50 for Irinotecan. All genes are used."""
    X = pd.read_csv(folder / "gdsc" / "expression.csv.gz", index_col=0)
    y = pd.read_csv(folder / "gdsc" / "gdsc2_ln_ic50.csv.gz", index_col=0)["Irinotecan"].dropna()
    lines = np.random.default_rng(0).permutation(X.index.intersection(y.index))[: size.rows + size.test_rows]
    X, y = (np.ascontiguousarray(table.loc[lines], np.float32) for table in (X, y))
    return _split(X, y, len(y) - size.test_rows)


def ccle_curves(folder: Path, size: Size, with_sd: bool = False) -> Data:
    """Erlotinib's curves at 8 doses in CCLE, and all genes."""
    X, _, inhibition, sd = ccle.drug_curves(folder, "Erlotinib")
    lines = np.random.default_rng(0).permutation(len(X))
    return replace(_split(X[lines], inhibition[lines], size.rows), sd=sd[lines[: size.rows]] if with_sd else None)


def _split(X: np.ndarray, y: np.ndarray, rows: int) -> Data:
    return Data(X[:rows], y[:rows], X[rows:], y[rows:])
