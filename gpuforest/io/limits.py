"""The limits of a screen: responses that are written as bounds, and the range of the tested doses."""

from functools import partial

import numpy as np
import pandas as pd

from gpuforest.io.files.numbers import number_column
from gpuforest.io.frames import TableError, count, name_some, note, place_of, source_of
from gpuforest.io.matching.names import first_named

Limits = dict[str, dict[str, float]]  # for each of `WIDEST`'s kinds, by drug
WIDEST = {"lower_bound": "max", "upper_bound": "min", "lowest_dose": "min", "highest_dose": "max"}
_MOST_BEYOND_PER_BOUND = 5
_DOSE = "(test(ed)?|screen(ing|ed)?|tolerated)?(dose|conc|concentration)"
_UNIT = "(in)?([nuμ]m|[nuμ]mol(/?l)?|(micro|nano)molar)?"
LOWEST_DOSE = f"((min(imum)?|lowest|bottom){_DOSE}|{_DOSE}min){_UNIT}"
HIGHEST_DOSE = f"((max(imum)?|highest|top){_DOSE}|{_DOSE}max){_UNIT}"
DOSE_LIST = f"(dose|concentration)s{_UNIT}"


def split_off_bounds(values: np.ndarray, sides: np.ndarray, drugs: pd.Series, source: str) -> tuple[np.ndarray, Limits]:
    """The limits that the bounds show, and the values without those few bounds that lie amid a drug's measurements.

    `drugs` names the rows of `values`. `sides` is -1 where a value was written with `<`, and 1 with `>`.
    """
    limits: Limits = {}
    if not sides.any():
        return values, limits
    note(source, f"{np.count_nonzero(sides):,} of the responses are bounds, written with < or >")
    values, strays = values.copy(), []
    for drug, rows in drugs.groupby(drugs.to_numpy()).indices.items():
        responses, written = values[rows], sides[rows]
        for kind, side in ("lower_bound", -1), ("upper_bound", 1):
            limit = _limit(side * responses[written == side], side * responses[written == 0])
            is_stray = (written == side) & (side * responses < limit)
            responses[is_stray] = np.nan
            strays += [drug] * is_stray.sum()
            if np.isfinite(limit):
                limits.setdefault(kind, {})[drug] = side * limit
        values[rows] = responses
    if strays:
        where = name_some(dict.fromkeys(strays), 3)
        note(source, f"left out {count(len(strays), 'bound')} of {where}, since many measured responses lie beyond")
    return values, limits


def _limit(bounds: np.ndarray, measured: np.ndarray) -> float:
    """The least upper bound that few measurements exceed. All beyond a limit is lost, so one cell must not set it."""
    levels, counts = np.unique(bounds, return_counts=True)
    is_limit = (measured > levels[:, None]).sum(axis=1) <= _MOST_BEYOND_PER_BOUND * counts.cumsum()
    return float(levels[is_limit].min(initial=np.inf))


def states_dose_range(name: str) -> bool:
    return bool(first_named([name], LOWEST_DOSE, HIGHEST_DOSE, DOSE_LIST))


def dose_range(table: pd.DataFrame, drugs: pd.Series) -> Limits:
    """From a table of text that has a column for either end, or lists each row's doses as CCLE does."""
    limits: Limits = {}
    for kind, pattern in ("lowest_dose", LOWEST_DOSE), ("highest_dose", HIGHEST_DOSE):
        if name := first_named(table, pattern) or next(filter(partial(_lists_doses, table), table), None):
            limits |= dose_limits(kind, table, name, drugs)
            note(source_of(table), f"each drug's {kind.replace('_', ' ')} from the column {name!r}")
    return limits


def dose_limits(kind: str, table: pd.DataFrame, name: str, drugs: pd.Series) -> Limits:
    """The lowest or highest of each drug's doses in the column `name`. A dose of 0 is a control's."""
    cells = pd.DataFrame({"drug": drugs, "dose": table[name]}).drop_duplicates()
    if _lists_doses(table, name):
        cells = cells.assign(dose=cells["dose"].str.split(",")).explode("dose")
    text = cells[["dose"]].set_axis([name], axis=1)
    text.attrs = table.attrs
    doses = number_column(text, name)
    if (doses < 0).any():
        raise TableError(
            f"{place_of(text, (doses < 0).argmax())}, column {name!r} has {doses[doses < 0].iloc[0]:g}, "
            "but must be a concentration, not its logarithm."
        )
    return _by_drug(kind, doses.mask(doses == 0), cells["drug"])


def _lists_doses(table: pd.DataFrame, name: str) -> bool:
    return bool(first_named([name], DOSE_LIST) and table[name].str.count(",").max() > 1)


def _by_drug(kind: str, values: pd.Series, drugs: pd.Series) -> Limits:
    widest = values.groupby(drugs.to_numpy()).agg(WIDEST[kind]).dropna()
    return {kind: widest.to_dict()} if len(widest) else {}
