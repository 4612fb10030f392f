"""Numbers that stand for a missing value, such as -999."""

import numpy as np

from gpuforest.io.piles import is_pile
from gpuforest.measures import HIGHEST_FRACTION, Measure

_NINES = np.array([nines + tenths for nines in 10.0 ** np.arange(2, 10) - 1 for tenths in (0, 0.9, 0.99)])
_LARGE_CODES = np.concatenate([_NINES, -_NINES, [-1000, -10000]]).round(2)
_SMALL_CODES = np.array([-9, -1, 9])
FEWEST_LEVELS = 10  # fewer distinct values are grades, among which a code cannot be told


def feature_codes(values: np.ndarray) -> list[float]:
    """Each end of the table's range that is written like a code, and lies far from all other values."""
    ends = [extreme.reduce(values, axis=None, initial=np.nan) for extreme in (np.fmin, np.fmax)]
    if not (codes := [end for end in ends if end in _LARGE_CODES]):
        return []
    is_rest = ~np.isin(values, codes)
    low, high = (extreme.reduce(values, axis=None, initial=np.nan, where=is_rest) for extreme in (np.fmin, np.fmax))
    return [code for code in codes if max(low - code, code - high) > high - low or code < 0 <= low]


def response_codes(values: np.ndarray, measure: Measure) -> list[float]:
    """Values that are written like codes, and lie apart from the others or pile up among them.

    Doses are round numbers, so a pile at a limit of the doses is not written like a code.
    """
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_like_code = np.isin(levels, _LARGE_CODES) | np.isin(levels, _SMALL_CODES)
    rest, codes = levels[~is_like_code], []
    for code in levels[is_like_code] if len(rest) > 1 else ():
        gap, is_piled = max(rest[0] - code, code - rest[-1]) / np.ptp(rest), is_pile(code, levels, counts)
        is_fine, is_negative, is_whole = len(rest) >= FEWEST_LEVELS, code < 0 <= rest[0], not (rest % 1).any()
        if code in _LARGE_CODES:  # among whole numbers, a measurement is often written like a code
            is_percentage = measure.is_share and rest[-1] > HIGHEST_FRACTION and 0 < code < 100
            is_apart = gap > (2 if is_whole else 0.5) and not (is_percentage and is_whole)
            is_code = is_apart or is_negative or (is_fine and is_piled)
        else:  # no dose has such a natural logarithm, but in an unknown unit one may
            is_negative &= is_piled or code < -1 or gap > 0.1 or not is_whole  # noise takes a percentage to -1
            is_code = is_fine and (gap > 2 or is_negative or (is_piled and measure.name == "ln_ic50"))
        codes += [float(code)] * bool(is_code)
    return codes


def are_zeros_doubtful(values: np.ndarray) -> bool:
    """Whether one drug's zeros pile up amid its responses or far below them, as no limit of the doses would."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(rest := levels[levels != 0]) < FEWEST_LEVELS or not is_pile(0, levels, counts):
        return False
    return bool(rest[0] < 0 < rest[-1] or rest[0] > np.ptp(rest) / 4)
