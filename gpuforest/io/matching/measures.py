"""Which measure a column's name states, and which column holds the one that is asked for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gpuforest.io.frames import TableError, name_some
from gpuforest.io.matching.names import find_name
from gpuforest.measures import Measure


class _Stated(NamedTuple):
    words: str
    label: str
    measure: str  # the one to ask for
    sign: int


_DOSE = "(ic|ec|gi|gr|ld|lc) ?50"
_STATED = [
    _Stated("aac|aoc|act(ivity)? ?area|area (above|over)", "an area above the curve", "act_area", -1),
    _Stated(f"(p|neg(ative)? ?log ?(10)?) ?{_DOSE}|inhibition|s?dss", "an effect", "high", -1),
    _Stated("auc|area under", "an area under the curve", "auc", 1),
    _Stated("viability", "a viability", "viability", 1),
    _Stated("(ln|log ?e?) ?ic ?50(?! log)|ic ?50 ln", "an ln IC50", "ln_ic50", 1),
    _Stated(f"log ?(2|10)? ?{_DOSE}|{_DOSE} log ?(2|10)", "a logarithm that is no ln IC50", "low", 1),
    _Stated("ic ?50", "an IC50 that is not logged", "ic50", 1),
    _Stated(_DOSE, "a concentration", "low", 1),
]
_PLAIN_IC50 = _STATED[-2]
_SPREAD = re.compile(r"\b(sd|se|std|stdev|sem|ci|err|error|conf)\b")


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.casefold())


def _stated(name: str) -> _Stated | None:
    return next((stated for stated in _STATED if re.search(rf"\b({stated.words})\b", _words(name))), None)


def states_measure(name: str) -> bool:
    return _stated(name) is not None


def columns_of_measure(names: Iterable[str], measure: Measure) -> list[str]:
    """Those that are named for it. GDSC's portal calls its ln IC50 `IC50`."""
    names = [name for name in names if not _SPREAD.search(_words(name))]
    if exact := find_name(names, *measure.columns, "response"):
        return [exact]
    stated = {name: statement for name in names if measure.columns and (statement := _stated(name))}
    matching = [name for name in stated if stated[name].measure == measure.name]
    return matching or [name for name in stated if measure.is_log_dose and stated[name] is _PLAIN_IC50]


def check_stated(names: Iterable[str], values: np.ndarray, measure: Measure, source: str, is_asked: bool) -> None:
    """Refuse columns whose names say another measure or direction. `is_asked` if the user named the column."""
    may_be_logs = measure.is_log_dose and (values < 0).any()
    for name in names:
        stated = _stated(name)
        if stated is None or stated.measure == measure.name or (stated is _PLAIN_IC50 and may_be_logs):
            continue
        either_way = is_asked and stated.measure == "auc"  # some databases call the area above the curve AUC
        if measure.columns or not (stated.sign == measure.sign or either_way):
            raise TableError(
                f"{source} has its responses in {name!r}, which is {stated.label}, with "
                f"{'low' if stated.sign > 0 else 'high'} values sensitive, but the measure is {measure.name}. "
                f"Use the measure {stated.measure}, or rename the column if its name is wrong."
            )


def no_clear_column(source: str, candidates: list[str], measure: Measure) -> TableError:
    choices = f"Its columns of numbers are {name_some(candidates, 25)}" if candidates else "It has no column of numbers"
    return TableError(
        f"{source} has no column that clearly holds the measure {measure.name}. {choices}. "
        "Choose one with --response-column."
    )
