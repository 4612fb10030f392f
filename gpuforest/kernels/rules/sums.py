"""Weighted sums over a leaf or a bag.

A float sum depends on its order, so both devices keep to one: each stretch of `STRETCH` members is summed from the
left, and then the stretches are. The GPU can give each stretch a thread.

`values` is a flat table of `width` columns.
"""

from typing import NamedTuple

from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.leaves import member_weight
from gpuforest.kernels.rules.scalars import INFINITY, float64, int64

STRETCH = 64


class Rows(NamedTuple):
    """The rows in `members[start:stop]`."""

    members: Array
    start: int
    stop: int
    row_weight: Array


class Moments(NamedTuple):
    weight: float
    total: float
    squares: float  # of the distances from a centre
    low: float
    high: float


def no_moments() -> Moments:
    return Moments(float64(0), float64(0), float64(0), INFINITY, -INFINITY)


def joined(a: Moments, b: Moments) -> Moments:
    low = min(a.low, b.low)
    return Moments(a.weight + b.weight, a.total + b.total, a.squares + b.squares, low, max(a.high, b.high))


def stretch_moments(rows: Rows, start: int, values: Array, width: int, column: int, centre: float) -> Moments:
    accumulated = no_moments()
    for i in range(start, min(start + STRETCH, rows.stop)):
        weight = member_weight(rows.members, i, rows.row_weight)
        value = values[int64(rows.members[i, 0]) * width + column]
        distance = value - centre
        accumulated = joined(accumulated, Moments(weight, weight * value, weight * distance * distance, value, value))
    return accumulated


def moments(rows: Rows, values: Array, width: int, column: int, centre: float) -> Moments:
    accumulated = no_moments()
    for start in range(rows.start, rows.stop, STRETCH):
        accumulated = joined(accumulated, stretch_moments(rows, start, values, width, column, centre))
    return accumulated


def weight_and_mean(rows: Rows, values: Array, width: int, column: int) -> tuple[float, float]:
    """The mean is held inside the column's range, so that equal values give exactly that value."""
    summed = moments(rows, values, width, column, float64(0))
    return summed.weight, min(max(summed.total / summed.weight, summed.low), summed.high)
