"""Mapping features from another platform onto the training scale, by a reference cohort from that platform."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from gpuforest.io import TableError
from gpuforest.io.frames import name_some, note, source_of
from gpuforest.io.joining import table_number
from gpuforest.study.data.gene_scale import GeneScale
from gpuforest.study.data.messages import warn
from gpuforest.study.data.samples import tissues_of
from gpuforest.study.model.scale.levels import Levels
from gpuforest.study.model.scale.platform import Platform, main_tissue
from gpuforest.study.model.scale.tissues import FEWEST_PATIENTS

_FEWEST_SAMPLES = 20
_LEAST_VARIETY = 0.6  # of the training samples'. On GDSC's axes, CCLE's lines have 0.75, its tissues 0.1 to 0.5
_MOSTLY = 0.8  # of the samples
_MOST_LEVELS = 5  # of a discrete feature, as copy numbers from -2 to 2 have


@dataclass(frozen=True, eq=False)
class Reference:
    scale: GeneScale  # the cohort's own. A gene without a mean counts as missing
    target: GeneScale | None = None  # of training samples of its tissues; None for all training samples
    levels: Levels | None = None

    @classmethod
    def of(cls, cohort: pd.DataFrame, platform: Platform, tissues: pd.Series | None) -> Self:
        is_unmeasured = cohort.count().to_numpy() < _FEWEST_SAMPLES // 2
        _check_size(cohort, is_unmeasured)
        platform.check_logarithms(cohort)
        values, target = cohort.to_numpy(), _scale_of_its_tissues(cohort, platform, tissues)
        if target is None:
            _check_variety(cohort, platform, tissues)
        own_scale, onto = GeneScale.of(values), target or platform.scale
        is_absent = platform.constant_genes(cohort) | is_unmeasured
        # A mutation or a category means the same on any platform. So must a further table that the cohort lacks.
        are_levels = ~((values != np.rint(values)) & ~np.isnan(values)).any(axis=0)
        are_levels &= is_unmeasured | (np.fmax.reduce(values) - np.fmin.reduce(values) < _MOST_LEVELS)
        is_kept = (platform.is_discrete & are_levels) | (is_unmeasured & (cohort.columns.map(table_number) > 1))
        means = np.where(is_kept, onto.means, np.where(is_absent, np.nan, own_scale.means))
        scale = GeneScale(means, np.where(is_kept, onto.deviations, own_scale.deviations))
        return cls(scale, target, Levels.of(values, scale, ~is_kept & ~is_absent))

    def check(self, features: pd.DataFrame) -> np.ndarray:
        """Raise if these samples are normalised otherwise than the cohort. Returns which single ones seem to be."""
        if self.levels is None:
            return np.zeros(len(features), bool)
        is_off, problem = self.levels.compare(features.to_numpy(), self.scale)
        if problem:
            raise TableError(
                f"{source_of(features)} does not match the reference cohort, from --harmonize or from recalibrating: "
                f"{problem} than there. Both must be measured and normalised alike: either as FPKM or as TPM, for "
                "example, and with the same logarithm."
            )
        return is_off

    def harmonize(self, features: pd.DataFrame, platform: Platform) -> pd.DataFrame:
        """Map each gene so that the cohort has the mean and standard deviation of its training samples."""
        target = self.target or platform.scale
        values = self.scale.standardize(features.to_numpy()) * target.deviations + target.means
        is_kept = (self.scale.means == target.means) & (self.scale.deviations == target.deviations)
        values[:, is_kept] = features.to_numpy()[:, is_kept]  # to the last bit
        mapped = pd.DataFrame(values, features.index, features.columns, copy=False)
        mapped.attrs = features.attrs
        return mapped


def _check_size(cohort: pd.DataFrame, is_unmeasured: np.ndarray) -> None:
    source = source_of(cohort)
    if len(cohort) < _FEWEST_SAMPLES:
        raise TableError(
            f"The reference cohort {source} has {len(cohort)} samples, and needs {_FEWEST_SAMPLES} or more from your "
            "platform. They need no responses, and may be public ones."
        )
    if len(sparse_genes := cohort.columns[is_unmeasured & cohort.notna().any()]):
        raise TableError(f"The reference cohort {source} has too few values for {name_some(sparse_genes)}.")


def _scale_of_its_tissues(cohort: pd.DataFrame, platform: Platform, tissues: pd.Series | None) -> GeneScale | None:
    """That of training samples with the cohort's mixture of tissues, if the model knows most of them."""
    if platform.tissues is None or tissues is None:
        return None
    counts = pd.Series(tissues_of(cohort.index, tissues)).value_counts()
    meant = {word: names for word in counts.index if (names := platform.tissues.meant_by(word))}
    if counts[list(meant)].sum() < _MOSTLY * len(cohort):
        return None
    pairs = "; ".join(f"{word!r} as {name_some(names)}" for word, names in meant.items())
    note(source_of(cohort), f"harmonised against the training samples of its tissues, taking {pairs}")
    return platform.tissues.mixture(counts, platform.scale)


def _check_variety(cohort: pd.DataFrame, platform: Platform, tissues: pd.Series | None) -> None:
    """Raise at a narrow cohort: mapped onto all training samples, it would lose what sets it apart."""
    known = [] if platform.tissues is None else platform.tissues.names
    tissue = None if tissues is None else main_tissue(tissues.reindex(cohort.index))
    # A small cohort of one tissue can look diverse by chance, so only stated tissues earn the benefit of the doubt.
    is_stated = tissues is not None and cohort.index.isin(tissues.index).mean() >= _MOSTLY
    least = _LEAST_VARIETY + (-0.5 / np.sqrt(len(cohort)) if is_stated else 4 / len(cohort))
    if tissue and (known or not platform.is_one_tissue):
        problem = f"its samples are mostly {tissue!r}, a tissue that the model does not know"
    elif (variety := platform.variety_of(cohort.to_numpy())) < least:
        problem = f"it shows {variety:.0%} of the main differences among the training samples"
        problem += "" if is_stated else f", and needs {least:.0%} unless its tissues are given"
    else:
        if np.isnan(variety) and not is_stated:
            warn(
                f"The model has too few genes to check that {source_of(cohort)} is as diverse as its training samples. "
                "If it is of one tissue, say which with --samples."
            )
        return
    advice = (
        f"Give its tissues with --samples, each as one of {name_some(known, 40)}, or as several joined by '+'"
        if known
        else f"Give its tissues with --samples. If it is one, fit with --samples and {FEWEST_PATIENTS} patients of it"
    )
    raise TableError(
        f"The reference cohort {source_of(cohort)} is too narrow: {problem}. Harmonising against all training samples "
        f"would erase what sets it apart. {advice}. Or give a reference of many tissues from the same platform."
    )
