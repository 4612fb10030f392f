"""The measures of drug response. Nothing here is slow to import, as the command's help reads it."""

from dataclasses import dataclass
from typing import Any, Literal

MeasureName = Literal["viability", "ln_ic50", "ic50", "auc", "act_area", "low", "high"]
Control = Literal["auto", "NC-0", "NC-1"]  # the untreated wells that a viability is relative to

HIGHEST_FRACTION = 2  # noise takes a fraction past 1, but hardly a tenth of a drug's responses past this


@dataclass(frozen=True)
class Measure:
    """What a table's responses are."""

    name: MeasureName
    label: str  # in reports
    sign: int  # 1 if low responses are sensitive, and -1 if high ones are
    columns: tuple[str, ...] = ()  # its names in a long table
    natural_bounds: tuple[int, ...] = ()  # the ends of its range, in each unit that it comes in
    threshold_rule: str = "pam"  # the default
    is_share_alive: bool = False  # a fraction or percentage of the untreated cells, which compares across drugs
    is_log_dose: bool = False
    is_given_unlogged: bool = False  # models and their answers are of the logarithm
    may_be_dose: bool = False  # a plain concentration, whose upper tail can be very long
    doubts_zeros: bool = False  # many responses of exactly 0 are likelier to fill gaps than to be measured

    @property
    def is_given_logged(self) -> bool:
        """Whether the user takes the logarithms, and so may forget to, or take the wrong ones."""
        return self.is_log_dose and not self.is_given_unlogged

    @property
    def is_share(self) -> bool:
        """Whether it comes as a fraction or a percentage."""
        return 1 in self.natural_bounds

    def modelled(self, given: Any) -> Any:
        """Responses or thresholds as the user gives them, on the scale of the models and their answers."""
        if not self.is_given_unlogged:
            return given
        import numpy as np

        if (values := np.asarray(given, float))[values <= 0].size:
            raise ValueError(
                f"An IC50 is a concentration above 0, unlike {np.nanmin(values):g}. "
                "For logarithms, use the measure ln_ic50."
            )
        return np.log(given)

    def signed(self, responses: Any) -> Any:
        """Responses with low as sensitive, which is how models see them. Applied again, it gives the user's."""
        return self.sign * responses + 0.0  # no negative zero


MEASURES: dict[str, Measure] = {
    measure.name: measure
    for measure in [
        Measure("viability", "viability", 1, ("viability", "cmax_viability"), (0, 1, 100), is_share_alive=True),
        Measure(
            "ln_ic50",
            "ln IC50",
            1,
            ("ln_ic50", "ln_ic50_uM"),
            threshold_rule="ic50",
            is_log_dose=True,
            doubts_zeros=True,
        ),
        Measure(
            "ic50",
            "ln IC50",
            1,
            ("ic50",),
            threshold_rule="ic50",
            is_log_dose=True,
            is_given_unlogged=True,
            may_be_dose=True,
        ),
        Measure("auc", "AUC", 1, ("auc",), (0, 1, 100), doubts_zeros=True),
        Measure("act_area", "activity area", -1, ("act_area", "activity_area"), (0,)),
        Measure("low", "response", 1, natural_bounds=(0,), may_be_dose=True),
        Measure("high", "response", -1, natural_bounds=(0,)),
    ]
}


def measure_named(name: str) -> Measure:
    if name not in MEASURES:
        raise ValueError(f"measure must be one of {', '.join(MEASURES)}, but got {name!r}.")
    return MEASURES[name]
