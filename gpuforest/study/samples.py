"""Which samples a drug's model learns from, and which it is calibrated on."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from gpuforest.conformal import minimum_calibration_size
from gpuforest.io import TableError, name_some, source_of

_CALIBRATION_SHARE = 0.2
_FEWEST_TRAINING_SAMPLES = 20


@dataclass(frozen=True)
class SampleMatch:
    """The sorted ids of two tables, by what became of them."""

    matched: list[str]
    features_only: list[str]
    responses_only: list[str]
    without_genes: list[str]  # in both tables, but every feature is missing


def match_samples(features: pd.DataFrame, responses: pd.DataFrame) -> SampleMatch:
    with_features, with_responses = set(features.index), set(responses.index)
    in_both = with_features & with_responses
    if not in_both:
        raise TableError(_why_no_match(features, responses))
    without_genes = in_both & set(features.index[features.isna().all(axis=1)])
    if without_genes == in_both:
        raise TableError(f"{source_of(features)} has no values for the samples in {source_of(responses)}.")
    groups = in_both - without_genes, with_features - in_both, with_responses - in_both, without_genes
    return SampleMatch(*map(sorted, groups))


def _why_no_match(features: pd.DataFrame, responses: pd.DataFrame) -> str:
    problem = f"No sample id is in both {source_of(features)} and {source_of(responses)}."
    for table, other in (features, responses), (responses, features):
        if table.columns.isin(other.index).any():
            return f"{problem} {source_of(table)} has the samples as columns: transpose it."
    return (
        f"{problem} The first has {name_some(features.index, 3)}, the second "
        f"{name_some(responses.index, 3)}. Each needs one sample a row, with its id in the first column."
    )


def fewest_samples(alpha: float) -> int:
    """How many responses a drug needs for a forest and a finite interval."""
    calibration = minimum_calibration_size(alpha)
    return calibration + max(calibration, _FEWEST_TRAINING_SAMPLES)


def split_samples(samples: Collection[str], alpha: float, seed: int) -> tuple[list[str], list[str]]:
    """Sorted training and calibration ids.

    The draw is a hash of each id, so it ignores the order of rows, and drugs that were measured on the
    same samples set the same ones aside.
    """
    shuffled = sorted(samples, key=lambda sample: hashlib.sha256(f"{seed}:{sample}".encode()).digest())
    size = max(round(_CALIBRATION_SHARE * len(shuffled)), minimum_calibration_size(alpha))
    return sorted(shuffled[size:]), sorted(shuffled[:size])
