"""The warnings that travel with a model or a prediction."""

from collections.abc import Iterable
from enum import StrEnum

import pandas as pd


class Flag(StrEnum):
    ONE_CLASS = "one_class"
    RARE_CLASS = "rare_class"
    CONSTANT_MODEL = "constant_model"
    NO_SKILL = "no_skill"
    CAPPED = "capped"
    UNLOGGED = "unlogged"
    BIASED = "biased"
    ONLY_RELATIVE = "only_relative"
    WORSE_THAN_MEAN = "worse_than_mean"
    NOT_RECALIBRATED = "not_recalibrated"
    TISSUE_NOT_CALIBRATED = "tissue_not_calibrated"
    MISSING_GENES = "missing_genes"
    NOT_PREDICTED = "not_predicted"
    OUTLYING = "outlying"
    SEEN_IN_FITTING = "seen_in_fitting"
    MEASURED = "measured"
    COMPOUND_MEASURED = "compound_measured"
    NO_EFFECTIVE_DRUG = "no_effective_drug"

    @property
    def bit(self) -> int:
        """Until they are written, a row's flags are the sum of their bits."""
        return 1 << list(Flag).index(self)


SAMPLE_FLAGS = frozenset(list(Flag)[list(Flag).index(Flag.TISSUE_NOT_CALIBRATED) :])  # the others describe a drug

MEANINGS = {
    Flag.ONE_CLASS: "all training samples lie on one side of the threshold, so every sample gets that class",
    Flag.RARE_CLASS: "one class has very few training samples, so it is seldom called; read the probability",
    Flag.CONSTANT_MODEL: "the responses are too few or all equal, so every sample gets the same prediction",
    Flag.NO_SKILL: "on held-out samples, the predictions were not clearly better than the drug's mean response",
    Flag.CAPPED: "many responses are bounds, such as the top dose, so a prediction near it stands for any value beyond",
    Flag.UNLOGGED: "the responses look like IC50s, not their logarithms, which the measure ln_ic50 calls for",
    Flag.BIASED: "predictions near the threshold mostly err to one side, so go by the probability and not the class",
    Flag.ONLY_RELATIVE: "'sensitive' only means more so than other samples, perhaps at no usable dose. For IC50s, "
    "fit with --dose-limits",
    Flag.WORSE_THAN_MEAN: "on the samples that recalibrated it, the model erred more than their own mean response did",
    Flag.NOT_RECALIBRATED: "the drug had too few new samples to be calibrated again, so its coverage may not hold",
    Flag.TISSUE_NOT_CALIBRATED: "the sample's tissue is unknown or too small to calibrate, so all tissues stand in",
    Flag.MISSING_GENES: "the sample lacks a value for some of the drug's genes",
    Flag.NOT_PREDICTED: "the sample lacks too many of the drug's genes for the calibration to hold",
    Flag.OUTLYING: "the sample's features are far from those of the training samples, so do not trust its answers",
    Flag.SEEN_IN_FITTING: "the model was fitted or calibrated on this sample, so its answers flatter the model",
    Flag.MEASURED: "the drug was measured on this sample, so its row gives that measurement and is never scored",
    Flag.COMPOUND_MEASURED: "another screen of this compound was measured, so this one is neither scored nor listed",
    Flag.NO_EFFECTIVE_DRUG: "no drug is likely enough to work on this sample",
}


def spell_flags(bits: int) -> str:
    return "|".join(flag for flag in Flag if bits & flag.bit)


def has_flag(flags: pd.Series, flag: Flag) -> pd.Series:
    return flags.isin([cell for cell in flags.unique() if flag in cell.split("|")])


def with_flag(flags: pd.Series, flag: Flag, is_raised: bool) -> pd.Series:
    """The column with this flag in every cell, or in none."""
    bits = {cell: sum(other.bit for other in flags_in([cell]) if other != flag) for cell in flags.unique()}
    return flags.map({cell: spell_flags(others + flag.bit * is_raised) for cell, others in bits.items()})


def flags_in(cells: Iterable[str]) -> list[Flag]:
    """The flags that occur anywhere in a column of flags."""
    words = {word for cell in set(cells) for word in cell.split("|")}
    return [flag for flag in Flag if flag in words]


def meanings_in(cells: Iterable[str]) -> dict[Flag, str]:
    return {flag: MEANINGS[flag] for flag in flags_in(cells)}
