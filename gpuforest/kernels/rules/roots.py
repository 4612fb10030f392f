"""Totals over a tree's bag, `members[start:stop]`. They are summed in row order on both devices."""

from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.leaves import member_weight, total_weight, weighted_mean
from gpuforest.kernels.rules.scalars import float32, float64, int32, rounded
from gpuforest.kernels.rules.scores import log2

_LEAST_IMPURITY = float64(2.0**-1000)


def scale_by_root_impurity(
    factors: Array,
    terms: Array,
    n_quadratic: int,
    channels: Array,
    members: Array,
    start: int,
    stop: int,
    row_weight: Array,
) -> None:
    """Divide each term's factors by its impurity at the root. A term that is pure there is dropped."""
    n_channels = int32(len(factors))
    weight = total_weight(members, start, stop, row_weight)
    first = int32(0)
    impurity = float64(0)
    for channel in range(n_channels):
        mean = weighted_mean(channels, channel, members, start, stop, row_weight, weight)
        if channel < n_quadratic:
            squares = float64(0)
            for i in range(start, stop):
                deviation = channels[members[i, 0], channel] - mean
                squares += rounded(member_weight(members, i, row_weight) * deviation * deviation)
            impurity += squares / weight
        else:
            impurity -= rounded(mean * float64(log2(float32(max(mean, float64(2.0**-32))))))
        if channel + 1 == n_channels or terms[channel + 1] != terms[channel]:
            for scaled in range(first, channel + 1):
                factors[scaled] = factors[scaled] / impurity if impurity > _LEAST_IMPURITY else float64(0)
            first = int32(channel + 1)
            impurity = float64(0)
