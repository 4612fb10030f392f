"""Rows as integers, scaled afresh in each node, so that sums are exact in any order.

A row's weight w becomes about w * scale, and a channel z becomes w * scale * (z - low) / (high - low).
Any `CHUNK_ROWS` rows of a node sum to less than 2**31. Where the whole node does not, it is summed in
64 bits and shifted right before it is scored.
"""

from gpuforest.kernels.rules.scalars import float32, float64, int32, int64, power_of_two_within
from gpuforest.kernels.rules.scores import POISSON

CHUNK_ROWS = 8192
_BUDGET = float64(2.0**30)
_UNITS = float64(2.0**22)
_LEAST_SPAN = float64(2.0**-480)  # its square is still a normal number
LEAST_COUNT = 2.0**-400  # a Poisson channel is 0 or at least this, so any two values have a span
_LEAST_BASE = float64(2.0**-40)
_LEAST_MASS = float64(2.0**-20)  # a bin of a distribution that holds less in every row is empty
_LEAST_SHARE = float64(2.0**-30)  # keeps scores clear of denormals, which the GPU flushes to zero


def weight_units(weight: float) -> int:
    """An integer bound on a weight. Unlike the weight, it sums to the same in any order."""
    return int64(weight * _UNITS) + 1


def weight_scale(units: int, heaviest: float, n_rows: int) -> float:
    """A power of two, so that whole weights stay exact."""
    return power_of_two_within(_BUDGET / min(float64(units) / _UNITS, float64(min(n_rows, CHUNK_ROWS)) * heaviest))


def narrowing_shift(total_weight: int) -> int:
    """How far a node's sums are shifted right to fit 31 bits."""
    shift = int32(0)
    while (int64(total_weight) >> int64(shift)) > int64(2**31 - 1):
        shift += int32(1)
    return shift


def _nearest(x: float) -> int:
    return int32(x + float64(0.5))


def fixed_weight(scaled_weight: float) -> int:
    return max(_nearest(scaled_weight), int32(1))


def fixed_channel(scaled_weight: float, z: float, origin: float, stretch: float) -> int:
    return _nearest(scaled_weight * ((z - origin) * stretch))


def fixed_count(scaled_weight: float, z: float, origin: float, stretch: float) -> int:
    """`fixed_channel` for Poisson, where a sum may be zero only if all its rows are."""
    return max(fixed_channel(scaled_weight, z, origin, stretch), int32(scaled_weight * (z - origin) > 0))


def has_own_range(channel: int, n_quadratic: int, score: int) -> bool:
    """Whether fixed point covers the channel's range in the node, and not 0 to 1."""
    return (channel < n_quadratic) | (score == POISSON)


def channel_origin(low: float, own_range: bool) -> float:
    return low if own_range else float64(0)


def channel_span(low: float, high: float, own_range: bool) -> float:
    """The range that fixed point must cover, or 0 for a channel that is constant in the node."""
    if high - low < _LEAST_SPAN or (not own_range and high < _LEAST_MASS):
        return float64(0)
    return high - low if own_range else float64(1)


def channel_base(origin: float, span: float) -> float:
    """For `scores.poisson_score`."""
    return float32(max(origin / (origin + span), _LEAST_BASE)) if origin > 0 else float32(0)


def inverse_span(span: float) -> float:
    return float64(1) / span if span > 0 else float64(1)


def score_unit(origin: float, span: float, factor: float, score: int) -> float:
    """What one unit of a channel's fixed-point score is worth in the criterion."""
    if score == POISSON and span > 0:
        return span / (origin + span) * span * factor
    return span * span * factor


def channel_share(unit: float, largest_unit: float, score: int) -> float:
    """0 leaves the channel out. A Poisson channel stays however small it is, as it may forbid cuts."""
    share = unit / largest_unit
    least = float32(_LEAST_SHARE) * float32(int32((score == POISSON) & (unit > 0)))
    return float32(share) if share >= _LEAST_SHARE else least
