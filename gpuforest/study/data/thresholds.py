"""Each drug's thresholds: as the user gives them, or by a rule from the training responses."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from gpuforest.io.frames import name_some
from gpuforest.measures import Measure
from gpuforest.pharma.thresholds import ic50_threshold, pam_thresholds
from gpuforest.study.data.limits import Limits
from gpuforest.study.data.plausibility import check_threshold, check_viabilities
from gpuforest.study.data.screen import Screen
from gpuforest.study.data.settings import RULES

Thresholds = tuple[float, ...]  # one or two, rising, in the user's unit
Given: TypeAlias = float | Sequence[float] | Mapping[str, Any] | pd.Series | str | None
Rule = str | dict[str, Thresholds]


class NoThreshold(Exception):
    """Why a drug has none."""


def threshold_rule(given: Given, screen: Screen) -> Rule:
    """Check what the user asked for, and return one of `RULES` or a table."""
    measure = screen.measure
    given = measure.threshold_rule if given is None else given
    if measure.is_share_alive and isinstance(given, str):
        check_viabilities(screen.responses)
    if isinstance(given, str):
        if given not in RULES:
            raise ValueError(f"threshold must be a number, a table or one of {', '.join(RULES)}; but got {given!r}.")
        if given == "ic50" and not measure.is_log_dose:
            raise ValueError(f"The threshold rule ic50 is made for IC50s, not the measure {measure.name}. Use pam.")
        return given
    if isinstance(given, Mapping | pd.Series):
        return _from_table(dict(given.items()), measure, screen)
    for threshold in (shared := _rising(given, measure)):
        check_threshold(threshold, measure, screen.responses, screen.drugs)
    return dict.fromkeys(screen.drugs, shared)


def _from_table(given: dict[str, Any], measure: Measure, screen: Screen) -> dict[str, Thresholds]:
    stated = screen.entries_by_drug(given)
    table = {drug: _rising(value, measure) for drug, value in stated.items() if not pd.isna(np.atleast_1d(value)).all()}
    if not table:
        raise ValueError(f"The thresholds are for {name_some(given, 3)}, and none for {name_some(screen.drugs, 3)}.")
    if len({len(thresholds) for thresholds in table.values()}) > 1:
        raise ValueError("Some drugs have one threshold and others two. Give all the same number.")
    if measure.is_share_alive:
        for drug, thresholds in table.items():
            for threshold in thresholds:
                check_threshold(threshold, measure, screen.responses, [drug])
    else:  # one drug may lie wholly on one side, but a table of which none is in range is in another unit
        values = np.concatenate(list(table.values()))
        low, high = screen.responses.min(axis=None), screen.responses.max(axis=None)
        if not ((low <= values) & (values <= high)).any():
            check_threshold(values[0], measure, screen.responses, screen.drugs)
    return table


def _rising(values: Any, measure: Measure) -> Thresholds:
    thresholds = np.atleast_1d(np.asarray(values, float))
    if thresholds.shape not in ((1,), (2,)) or not np.isfinite(thresholds).all() or 0 in np.diff(thresholds):
        raise ValueError(f"threshold must be a finite number, or two for three classes; but got {values}.")
    return tuple(measure.modelled(np.sort(thresholds)).tolist())


def threshold_finder(
    rule: Rule, measure: Measure, training: Mapping[str, np.ndarray], pooled: np.ndarray, limits: Mapping[str, Limits]
) -> Callable[[str], np.ndarray]:
    """A function from a drug to its signed thresholds, given the training responses by drug, and of all drugs together.

    Rules do not read how far a response lies beyond a limit, since that is extrapolated.
    """
    n_classes = 3 if rule == "pam3" else 2

    def by_rule(values: np.ndarray) -> Thresholds:
        if len(np.unique(values)) < n_classes:
            raise NoThreshold(f"has too few distinct responses for {n_classes} classes")
        return (ic50_threshold(values),) if rule == "ic50" else pam_thresholds(values, n_classes)

    shared = cache(lambda: by_rule(pooled))

    @cache
    def find(drug: str) -> np.ndarray:
        drug_limits, y = limits[drug], measure.signed(training[drug])
        if not isinstance(rule, str):
            if drug not in rule:
                raise NoThreshold("is not in the table of thresholds")
            thresholds = measure.signed(np.array(rule[drug]))
        elif measure.is_share_alive:
            thresholds = measure.signed(np.array(shared()))
        elif abs(drug_limits.sides(y).sum()) == len(y):  # all are beyond one limit
            thresholds = np.full(n_classes - 1, drug_limits.clip(y[0]))
        else:  # the rule ic50 looks for a peak, which must not be a pile of bounds
            values = drug_limits.spread_out(y) if rule == "ic50" else drug_limits.clip(y)
            thresholds = drug_limits.clip(measure.signed(np.array(by_rule(measure.signed(values)))))
        return drug_limits.place(np.sort(thresholds), y)

    return find
