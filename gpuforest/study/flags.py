"""The warnings that travel with a model or a prediction."""

from enum import StrEnum


class Flag(StrEnum):
    ONE_CLASS = "one_class"
    RARE_CLASS = "rare_class"
    CONSTANT_MODEL = "constant_model"
    RESISTANT_ALWAYS_IN_SET = "resistant_always_in_set"
    SENSITIVE_ALWAYS_IN_SET = "sensitive_always_in_set"
    MISSING_GENES = "missing_genes"
    NOT_PREDICTED = "not_predicted"


_ALWAYS_IN_SET = "every set holds '{}', as calibration cannot rule it out, so no set is '{}' alone"

MEANINGS = {
    Flag.ONE_CLASS: "all training samples lie on one side of the threshold, so every sample gets that class",
    Flag.RARE_CLASS: "one class has very few training samples, so calls and sets will often miss it",
    Flag.CONSTANT_MODEL: "the responses are too few or all equal, so every sample gets the same prediction",
    Flag.RESISTANT_ALWAYS_IN_SET: _ALWAYS_IN_SET.format("resistant", "sensitive"),
    Flag.SENSITIVE_ALWAYS_IN_SET: _ALWAYS_IN_SET.format("sensitive", "resistant"),
    Flag.MISSING_GENES: "the sample lacks a value for some of the drug's genes",
    Flag.NOT_PREDICTED: "the sample lacks too many of the drug's genes for the calibration to hold",
}
