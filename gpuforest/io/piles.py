"""Telling a pile of equal values from the ties that rounding makes."""

import numpy as np
from scipy.special import pdtrc

_NEIGHBOURS = 10
_FEWEST_TIES = 0.2  # expected even of unrounded values, so that a pile takes five
_OVER_ADJACENT = 3
_CHANCE = 1e-5  # a table has hundreds of drugs
_FINEST = 1e-6


def rounding_step(values: np.ndarray) -> float:
    """The largest number of which all are multiples, such as 0.1 or 25. It is tiny if they are not rounded."""
    steps = np.rint(values[np.abs(values) < 1e9] / _FINEST).astype(np.int64)
    return float(max(np.gcd.reduce(steps), 1) * _FINEST)


def is_pile(value: float, levels: np.ndarray, counts: np.ndarray) -> bool:
    """Whether `value` is far commoner than the values around it. The others are as `np.unique` gives them."""
    distances = np.abs(levels - value)
    size, is_other = counts[distances == 0].sum(), distances > 0
    nearest = counts[is_other][np.argsort(distances[is_other])[:_NEIGHBOURS]]
    nearest = np.sort(nearest)[:-1]  # the commonest may be a second pile, at another top dose
    # Values that never occur are not among the counts. So where ties are rare, the mean shows only half of them.
    ties = _FEWEST_TIES + 2 * (nearest - 1).sum() / _NEIGHBOURS
    adjacent = counts[is_other & (distances < 1.5 * rounding_step(levels))].max(initial=0)
    return bool(size > _OVER_ADJACENT * adjacent and pdtrc(size - 1, ties) < _CHANCE)
