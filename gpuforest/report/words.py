"""The names of scores and measures, and how their values are written."""

import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpuforest.measures import Measure


class Score(NamedTuple):
    label: str
    form: str
    meaning: str = ""


_SHARE, _CORRELATION, _AMOUNT = ".0%", ".2f", ".3g"

SCORES = {
    "samples": Score("Samples", ",.0f", "The test samples that have both a measurement and a prediction."),
    "pcc": Score(
        "Correlation (PCC)",
        _CORRELATION,
        "How closely the predicted responses follow the measured ones, by Pearson: 0 is chance, and 1 is perfect.",
    ),
    "mcc": Score(
        "Agreement of calls (MCC)",
        _CORRELATION,
        "How well calls of sensitive or resistant agree with the truth, by Matthews: 0 is chance, and 1 is perfect.",
    ),
    "auroc": Score(
        "Sensitive ranked first (AUROC)",
        _CORRELATION,
        "How often a sensitive sample gets a higher probability than another sample: 0.5 is chance, and 1 is perfect.",
    ),
    "average_precision": Score(
        "Average precision",
        _CORRELATION,
        "How many of the samples with the highest probabilities are sensitive. Chance gives the share that are.",
    ),
    "brier": Score("Brier score", ".3f", "The mean squared error of the probabilities. Lower is better."),
    "hit_rate_brier": Score(
        "Brier score without genes", ".3f", "The same, if the probability is how often the drug worked in training."
    ),
    "mcc_likeliest": Score(
        "MCC of likeliest calls", _CORRELATION, "The agreement with the truth if each call follows the prediction."
    ),
    "mcc_balanced": Score("MCC of balanced calls", _CORRELATION, "The same, if calls favour the rarer class."),
    "mse": Score("Squared error (MSE)", _AMOUNT, "The mean squared error of the predictions. Lower is better."),
    "mae": Score("MAE", _AMOUNT),
    "scc": Score("SCC", _CORRELATION),
    "mse_sensitive": Score("MSE of sensitive samples", _AMOUNT),
    "mse_resistant": Score("MSE of resistant samples", _AMOUNT),
    "gain_over_mean": Score(
        "Error removed",
        _SHARE,
        "How much smaller the squared error is than if every sample got the drug's average response in training. "
        "At 0% or less, the model adds nothing.",
    ),
    "sensitive_share": Score("Truly sensitive", _SHARE, "The share of the test samples that were measured sensitive."),
    "sensitivity": Score(
        "Sensitive ones found", _SHARE, "The sensitivity: the share of the sensitive samples that were called so."
    ),
    "specificity": Score(
        "Others ruled out", _SHARE, "The specificity: the share of the other samples that were not called sensitive."
    ),
    "coverage": Score(
        "Within the interval",
        _SHARE,
        "The coverage: the share of the measurements that fell within the range that was predicted for them.",
    ),
    "width": Score(
        "Interval width",
        _AMOUNT,
        "The mean distance between an interval's ends, on a logarithmic scale for IC50s. Narrower is better.",
    ),
    "relative_width": Score("Width over range", _SHARE),
    "set_coverage": Score(
        "Within the set", _SHARE, "The share of the samples whose true class was among those not ruled out."
    ),
    "efficiency": Score(
        "Sure calls", _SHARE, "The efficiency: the share of the samples for which every other class was ruled out."
    ),
    "tissue_mean_pcc": Score(
        "Correlation from tissue alone",
        _CORRELATION,
        "The correlation that comes from giving each sample its tissue's average response in training.",
    ),
    "pcc_within_tissues": Score(
        "Correlation within tissues",
        _CORRELATION,
        "The correlation that remains when the differences between tissues are taken out.",
    ),
}

RANKING_SCORES = {
    "top5_precision": Score("First five drugs that work", _SHARE),
    "scc_of_order": Score("Correlation of the order with the measured one", _CORRELATION),
    "mcc": Score("MCC of listed against working drugs", _CORRELATION),
    "list_size": Score("Drugs on a list", ".1f"),
    "list_empty": Score("Samples with an empty list", _SHARE),
    "expected_share": Score("Listed drugs expected to work", _SHARE),
    "real_share": Score("Listed drugs that did work", _SHARE),
    "list_precision": Score("A sample's listed drugs that work", _SHARE),
    "sensitivity": Score("Working drugs that are listed", _SHARE),
    "first_works": Score("First pick works", _SHARE),
    "first_true_rank": Score("First pick's measured rank (1 is best)", ".1f"),
    "first_is_close": Score("First pick is close to the best drug", _SHARE),
    "best_listed": Score("Best drug is listed", _SHARE),
    "same_top5": Score("Samples that share the commonest first five", _SHARE),
}


def label_of(column: str) -> str:
    score = SCORES.get(column) or RANKING_SCORES.get(column)
    return score.label if score else column.replace("_", " ")


def number(value: float, form: str = _CORRELATION) -> str:
    if math.isnan(value):
        return "\N{EN DASH}"
    return format(value, f"z{form}").replace("inf", "\N{INFINITY}").replace("-", "\N{MINUS SIGN}")


def rounded_chance(probability: Any) -> Any:
    """To whole percent. Rounding must not make it look certain, or lift it to the 50% from which a drug is listed."""
    return np.round(probability, 2).clip(0.01, np.where(probability < 0.5, 0.49, 0.99))


def chance(probability: float) -> str:
    return number(float(rounded_chance(probability)), _SHARE)


def sentence(clause: str) -> str:
    return re.sub(r"\w", lambda letter: letter[0].upper(), clause, count=1) + "."


@dataclass(frozen=True)
class Units:
    """A measure as its readers think of it. The logarithm of an IC50 becomes a concentration."""

    measure: Measure

    @property
    def name(self) -> str:
        return "IC50" if self.measure.is_log_dose else self.measure.label

    @property
    def suffix(self) -> str:
        """The field gives ln IC50s in µM. Plain IC50s come in any unit."""
        return "\N{NO-BREAK SPACE}\N{MICRO SIGN}M" * self.measure.is_given_logged

    @property
    def note(self) -> str:
        if not self.measure.is_log_dose:
            return ""
        unit = "µM, provided that training used logarithms of µM" if self.suffix else "the training table's unit"
        return f"The IC50 is the concentration that leaves half of the cells alive. It is given in {unit}."

    @property
    def bracketed(self) -> str:
        """What follows a heading."""
        return self.suffix and f" ({self.suffix.strip()})"

    @property
    def digits(self) -> int:
        return 2 if self.measure.is_log_dose else 3

    @property
    def sensitive_side(self) -> str:
        return "below" if self.measure.sign > 0 else "above"

    def value(self, responses: Any) -> Any:
        with np.errstate(over="ignore"):
            return np.exp(responses) if self.measure.is_log_dose else responses

    def written(self, response: float) -> str:
        """Without the suffix. Three decimals are enough for a share, however small it is."""
        value = round(response, 3) if self.measure.is_share else self.value(response)
        return number(float(f"{value:.{self.digits}g}"), ",.10g" if abs(value) < 1e10 else "g")

    def change(self, difference: float) -> str:
        """A difference between two responses, which for concentrations is a factor."""
        if self.measure.is_log_dose and not math.isnan(difference):
            return f"\N{MULTIPLICATION SIGN}{number(self.value(difference))}"
        return number(difference, ".2g")

    def amount(self, response: float) -> str:
        return self.written(response) + self.suffix
