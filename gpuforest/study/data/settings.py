"""The choices that, with the data, decide a panel. The command's help reads them, so nothing here is slow to import."""

from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Literal, get_args

from gpuforest.measures import Measure, MeasureName, measure_named

SetScore = Literal["true_class", "mondrian", "summation"]
CalibrationScheme = Literal["split", "out_of_bag"]
Calls = Literal["likeliest", "balanced"]
Order = Literal["viability", "probability", "selectivity"]
Listing = Literal["probability", "sets"]

RULES = "pam", "pam3", "ic50"  # for thresholds
SPLITS = "holdout", "cv", "tissue"

_MOST_TREES = 100_000  # about a gigabyte for each drug
_GENES = "How many genes each drug's forest reads. The ridge regression of auto reads all."
_SCORE = (
    "How classes are ruled out for the column set. true_class rules out the most, mondrian keeps the error rate "
    "within each class, and summation is the most cautious."
)
_CALLS = (
    "likeliest calls the class in which the prediction lies. balanced finds more of the smaller class, at the cost of "
    "more false calls."
)
_CALIBRATION = (
    "How the model measures its own errors. out_of_bag predicts each fifth of the samples from the others. split "
    "keeps a fifth out of training, which strictly guarantees the error rate."
)


def _option(help: str, shown: str | bool = True) -> dict[str, Any]:
    """Makes a setting an option of the commands."""
    return {"help": help, "show_default": shown}


@dataclass(frozen=True)
class Settings:
    """The options that a panel or study was fitted with.

    All but `measure` and `method` are optional keywords of `fit_panel` and `run_study`. None leaves a choice to the
    method, and a fitted panel's settings hold what it chose.

    Parameters
    ----------
    measure : {"viability", "ln_ic50", "ic50", "auc", "act_area", "low", "high"}
        What the responses are. High ones are sensitive for "act_area" and "high", and low ones otherwise.
    method : str, default="auto"
        How each drug is modelled.
    genes : int, optional
        How many genes each drug's forest reads: 10 under "auto", and otherwise 50.
    trees : int, optional
        How many trees it has: 100 under "auto", and otherwise 500.
    alpha : float, default=0.1
        The error rate of intervals and sets.
    score : {"true_class", "mondrian", "summation"}, default="true_class"
        How sets are built, as in `ConformalClassifier`.
    seed : int, default=0
        Decides the forests, the folds and which samples are set aside.
    calibrate_by_tissue : bool, default=False
        Whether each tissue gets its own calibration.
    calibration : {"split", "out_of_bag"}, optional
        Whether to set a fifth of the samples aside, or to predict each fifth from the others. "auto" takes the
        second, and the other methods the first.
    calls : {"likeliest", "balanced"}, optional
        Whether the call is the class in which the prediction lies, or favours the smaller class. Left open, a method
        whose trees vote on the class keeps that vote, and the others take the first.
    """

    measure: MeasureName
    method: str = "auto"
    genes: int | None = field(default=None, metadata=_option(_GENES, "10 for auto, else 50"))
    trees: int | None = field(default=None, metadata=_option("Trees per drug.", "100 for auto, else 500"))
    alpha: float = field(default=0.1, metadata=_option("How often an interval or set may miss: 0.1 is 10%."))
    score: SetScore = field(default="true_class", metadata=_option(_SCORE))
    seed: int = field(default=0, metadata=_option("The same seed gives the same result, on any device."))
    calibrate_by_tissue: bool = field(default=False, metadata=_option("Set the intervals for each tissue separately."))
    calibration: CalibrationScheme | None = field(
        default=None, metadata=_option(_CALIBRATION, "out_of_bag for auto, else split")
    )
    calls: Calls | None = field(default=None, metadata=_option(_CALLS, "likeliest, or the vote of a paper's method"))

    def __post_init__(self) -> None:
        measure_named(self.measure)
        check_literal("score", self.score, SetScore)
        for name, literal in ("calibration", CalibrationScheme), ("calls", Calls):
            if getattr(self, name) is not None:
                check_literal(name, getattr(self, name), literal)
        for name, least, most in ("genes", 1, 2**32 - 1), ("trees", 1, _MOST_TREES), ("seed", 0, 2**32 - 1):
            value = getattr(self, name)
            is_left_open = value is None and name != "seed"
            if not (is_left_open or (isinstance(value, Integral) and least <= int(value) <= most)):
                raise ValueError(f"{name} must be a whole number from {least} to {most:,}, but got {value!r}.")
        if not (isinstance(self.alpha, Real) and 0 < self.alpha < 1):
            raise ValueError(f"alpha must lie between 0 and 1 (0.1 gives 90% coverage), but got {self.alpha!r}.")

    @property
    def response(self) -> Measure:
        """The measure's direction, range and label."""
        return measure_named(self.measure)

    @property
    def sign(self) -> int:
        """1 if low responses are sensitive, and -1 if high ones are. Forests learn the response times this."""
        return self.response.sign


def settings_for_fitting(measure: MeasureName, **given: Any) -> Settings:
    """With the checks that a saved model's settings need not pass."""
    settings = Settings(measure, **given)
    if (alpha := settings.alpha) > 0.5:
        raise ValueError(
            f"alpha is the error rate, so {alpha:g} gives {1 - alpha:.0%} coverage. Did you mean {1 - alpha:g}?"
        )
    return settings


def check_literal(name: str, value: object, literal: object) -> None:
    if value not in get_args(literal):
        raise ValueError(f"{name} must be one of {', '.join(get_args(literal))}, but got {value!r}.")
