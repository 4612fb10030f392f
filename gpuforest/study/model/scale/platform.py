"""Whether new features are on the scale of the training features."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from gpuforest.io import TableError
from gpuforest.io.frames import name_some, source_of
from gpuforest.study.data.gene_scale import GeneScale
from gpuforest.study.data.messages import warn
from gpuforest.study.model.scale.levels import Levels
from gpuforest.study.model.scale.tissues import Tissues

_FEWEST_TO_JUDGE_SPREAD = 10
_FAR = 2.25  # times the usual distance. Blood lines reach 2.15 on a model of solid ones, and RNA-seq 8 on microarrays
_NEAR = 1 / 3
_FENCE = 1.25  # times the distance that 99.5% of the training samples stay within
_MARGIN = 1  # standard deviations beyond a gene's training range
_MOST_AXES, _GENES_PER_AXIS, _MOST_ALONG_AXES = 30, 5, 5
_MAIN_AXES, _MOST_AXIS_SAMPLES = 3, 1000
_ONE_TISSUE = 0.8
_MOST_BEYOND_RANGE = 0.1  # of a drug's importance
_MOST_DRIFT = 1.25  # standard deviations, weighted by a drug's importances. Single tissues of GDSC reach 1
_LARGEST_LOG, _SKEW_OF_COUNTS = 30, 0.5
_RARE_TIES, _COMMON_TIES = 0.02, 0.25  # shares of the samples with one value


class Departures(NamedTuple):
    """How new samples differ from the training samples."""

    is_far: np.ndarray  # (samples,)
    is_beyond_range: sparse.csr_array  # (samples, genes)
    drifts: np.ndarray  # (genes,): the cohort's shift, in standard deviations, that the other genes do not explain

    def outliers(self, weights: np.ndarray) -> np.ndarray:
        """The samples that are far off as a whole, or in the genes that have these shares of a drug's importance."""
        is_extrapolated = self.is_beyond_range @ weights > _MOST_BEYOND_RANGE
        return self.is_far | is_extrapolated | (weights @ self.drifts**2 > _MOST_DRIFT**2)


@dataclass(frozen=True, eq=False)
class Platform:
    """The training samples' distribution, over a panel's genes."""

    scale: GeneScale
    usual: float  # the median of their distances
    fence: float  # the distance beyond which a sample is an outlier
    bounds: np.ndarray  # (2, genes): the least and largest plausible values
    is_continuous: np.ndarray  # ties are rare
    is_discrete: np.ndarray  # ties are common, as with mutations
    axes: np.ndarray  # (axes, genes): how the genes move together, as between tissues
    variety: float  # the variance along the main axes
    is_one_tissue: bool
    levels: Levels | None = None  # None with few genes, or from an earlier release
    tissues: Tissues | None = None

    @classmethod
    def of(cls, values: np.ndarray, tissues: pd.Series | None, patients: pd.Series) -> Self:
        """Both series are by sample id, with NaN for what is not known, in the order of the rows of `values`."""
        scale = GeneScale.of(values)
        usual, high = np.nanquantile(scale.distances(values), [0.5, 0.995])
        margin = np.where(scale.deviations > 0, _MARGIN * scale.deviations, np.inf)
        # Up to half of the samples find the axes, and the others show how much new samples vary along them.
        axes = _principal_axes(_z_scores(scale, values[:: 2 * -(-len(values) // (2 * _MOST_AXIS_SAMPLES))]))
        ordered = np.array(values.T, order="C")
        ordered.sort()
        is_discrete = _has_ties(ordered, _COMMON_TIES)
        return cls(
            scale=scale,
            usual=float(usual),
            fence=float(_FENCE * high),
            bounds=scale.range_of(values) + np.stack([-margin, margin]),
            is_continuous=~_has_ties(ordered, _RARE_TIES) & (scale.deviations > 0),
            is_discrete=is_discrete,
            axes=axes,
            variety=round(_variety(values[1::2], axes), 4),
            is_one_tissue=tissues is not None and main_tissue(tissues) is not None,
            levels=Levels.of(values, scale, ~is_discrete),
            tissues=None if tissues is None else Tissues.of(values, scale, tissues, patients),
        )

    def constant_genes(self, features: pd.DataFrame) -> np.ndarray:
        """Which genes have one value throughout a cohort, as when zeros stand for "not measured"."""
        values = features.to_numpy()
        is_constant = np.fmin.reduce(values) == np.fmax.reduce(values)
        is_judged = (~np.isnan(values)).sum(axis=0) >= _FEWEST_TO_JUDGE_SPREAD
        is_constant &= is_judged & self.is_continuous & ~is_constant.all()  # all: copies of one sample
        if is_constant.any():
            genes = name_some(features.columns[is_constant])
            warn(f"These genes have one value in every sample, and count as missing: {genes}.")
        return is_constant

    def variety_of(self, values: np.ndarray) -> float:
        """The share of the training samples' main differences that a cohort shows; NaN with too few genes to tell."""
        return _variety(values, self.axes) / self.variety if len(self.axes) >= _MAIN_AXES and self.variety else np.nan

    def check_logarithms(self, table: pd.DataFrame) -> None:
        """No shift and stretch turns counts into their logarithms, or back."""
        values, means, deviations = table.to_numpy(), self.scale.means, self.scale.deviations
        is_large, was_large = np.fmax.reduce(values) > _LARGEST_LOG, means + 2 * deviations > _LARGEST_LOG
        is_raw, was_raw = is_large & ~was_large, was_large & (deviations > means / 2) & (means > 0)
        if np.nanmin(values) >= 0 and is_raw.mean() > 0.1 and table.loc[:, is_raw].skew().median() > _SKEW_OF_COUNTS:
            raise TableError(
                f"{source_of(table)} looks like counts or TPM, and the model was fitted on logarithms. Take "
                "log2(x + 1) of the new samples and of any reference, after scaling counts to a million a sample."
            )
        if not is_large.any() and was_raw.mean() > 0.1 and table.loc[:, was_raw].skew().median() < _SKEW_OF_COUNTS:
            raise TableError(
                f"{source_of(table)} looks like logarithms, and the model was fitted on counts or TPM. "
                "Fit it again on log2(x + 1)."
            )

    def find_departures(self, features: pd.DataFrame, is_off_reference: np.ndarray | None) -> Departures:
        """Raise if the typical sample lies far from the training samples. Only harmonised ones have a reference."""
        values, problem = features.to_numpy(), ""
        distances, is_cohort = self.scale.distances(values), len(values) >= _FEWEST_TO_JUDGE_SPREAD
        typical, is_far = np.nanmedian(distances), distances > self.fence
        if is_off_reference is not None:
            is_far |= is_off_reference
        elif self.levels is not None:
            is_off, problem = self.levels.compare(values, self.scale)
            is_far |= is_off
        if (is_cohort and typical < _NEAR * self.usual) or typical > max(_FAR * self.usual, self.fence):
            problem = (
                f"its genes lie {typical:.2g} standard deviations from their training means, "
                f"where {self.usual:.2g} is usual"
            )
        is_beyond_range = (values < self.bounds[0]) | (values > self.bounds[1])
        # Mutations have no scale: a sample may have many, and a cohort none.
        if problem and (is_beyond_range.any() or not self.is_discrete.all()):
            advice = (
                "Normalise it as the training data were. If it is from another platform, add --harmonize "
                "REFERENCE, a table of samples from that platform."
                if is_off_reference is None
                else "It does not match the reference cohort, from --harmonize or from recalibrating, either: both "
                "must be measured and normalised alike."
            )
            raise TableError(
                f"{source_of(features)} is on another scale than the model's training data: {problem}. {advice}"
            )
        drifts = np.zeros(values.shape[1])
        if np.sum(~is_far) >= _FEWEST_TO_JUDGE_SPREAD:
            shifts = _z_scores(self.scale, values).mean(axis=0, where=~is_far[:, None])
            is_judged = ~self.is_discrete & ~np.isnan(values).all(axis=0)
            drifts = (shifts - self.axes @ shifts @ self.axes) * is_judged
        return Departures(is_far, sparse.csr_array(is_beyond_range), drifts)


def _z_scores(scale: GeneScale, values: np.ndarray) -> np.ndarray:
    Z = scale.standardize(values)
    Z[np.isnan(Z)] = 0
    return Z.clip(-_MOST_ALONG_AXES, _MOST_ALONG_AXES, out=Z)


def _principal_axes(Z: np.ndarray) -> np.ndarray:
    if not (count := min(_MOST_AXES, min(Z.shape) // _GENES_PER_AXIS)):
        return Z[:0]
    squares, vectors = np.linalg.eigh(Z @ Z.T)
    kept = np.flatnonzero(squares > 1e-10 * squares[-1])[::-1][:count]
    axes = (vectors[:, kept] / np.sqrt(squares[kept])).T @ Z
    axes *= np.copysign(1, axes.sum(axis=1, keepdims=True))
    return axes.round(5) + 0.0  # the signs and the last bits from BLAS differ between machines


def _variety(values: np.ndarray, axes: np.ndarray) -> float:
    """On the cohort's own z-scores, which are the same on any platform."""
    return float((_z_scores(GeneScale.of(values), values) @ axes[:_MAIN_AXES].T).var(axis=0).sum())


def _has_ties(ordered: np.ndarray, share: float) -> np.ndarray:
    """Whether more than `share` of each gene's sorted values, and more than two cells, are equal."""
    step = max(2, int(share * ordered.shape[1]))
    return (ordered[:, step:] == ordered[:, :-step]).any(axis=1)


def main_tissue(tissues: pd.Series) -> str | None:
    """The tissue of nearly all the samples, if there is one. NaN is an unknown tissue."""
    counts = tissues.value_counts()
    return counts.index[0] if counts.max() > _ONE_TISSUE * len(tissues) else None
