"""Numbers that stand for a missing value, such as -999."""

import numpy as np

from gpuforest.measures import Measure

_NINES = np.array([nines + tenths for nines in 10.0 ** np.arange(2, 10) - 1 for tenths in (0, 0.9, 0.99)])
_LARGE_CODES = np.concatenate([_NINES, -_NINES, [-1000, -10000]]).round(2)
_SMALL_CODES = np.array([-9, -1, 9])
FEWEST_LEVELS = 10  # fewer distinct values are grades, among which a code cannot be told
_PILE_OVER_TIES = 5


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
    rest, ties, codes = levels[~is_like_code], counts[~is_like_code], []
    for code, size in zip(levels[is_like_code], counts[is_like_code], strict=True) if len(rest) > 1 else ():
        gap, is_pile = max(rest[0] - code, code - rest[-1]) / np.ptp(rest), _is_pile(code, size, rest, ties)
        is_fine, is_negative = len(rest) >= FEWEST_LEVELS, code < 0 <= rest[0]
        if code in _LARGE_CODES:
            is_code = gap > 0.5 or is_negative or (is_fine and is_pile)
        else:  # no dose has such a natural logarithm, but in an unknown unit one may
            is_negative &= is_pile or code != rest[0] - 1 or bool((rest % 1).any())  # noise takes a percentage to -1
            is_code = is_fine and (gap > 2 or is_negative or (is_pile and measure.is_given_logged))
        codes += [float(code)] * bool(is_code)
    return codes


def are_zeros_doubtful(values: np.ndarray) -> bool:
    """Whether one drug's zeros pile up amid its responses or far below them, as no limit of the doses would."""
    levels, counts = np.unique(values[~np.isnan(values) & (values != 0)], return_counts=True)
    if len(levels) < FEWEST_LEVELS or not _is_pile(0, np.sum(values == 0), levels, counts):
        return False
    return bool(levels[0] < 0 < levels[-1] or levels[0] > np.ptp(levels) / 4)


def _is_pile(value: float, size: int, levels: np.ndarray, counts: np.ndarray) -> bool:
    """`levels` are the other values, sorted."""
    place = np.searchsorted(levels, value)
    return size >= _PILE_OVER_TIES * counts[max(0, place - 3) : place + 3].max()
