"""Making the terms of a joint criterion comparable, in each tree's bag."""

from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.scalars import float32, float64, int64
from gpuforest.kernels.rules.scores import log2
from gpuforest.kernels.rules.sums import Rows, moments, weight_and_mean

_LEAST_IMPURITY = float64(2.0**-1000)


def scale_by_root_impurity(
    bag: Rows, channels: Array, terms: Array, n_quadratic: int, factors: Array, scaled: Array
) -> None:
    """Fill `scaled` with each term's factors over its impurity at the root. A term that is pure there is dropped."""
    n_channels = len(terms)
    first = int64(0)
    impurity = float64(0)
    for channel in range(n_channels):
        weight, mean = weight_and_mean(bag, channels, n_channels, channel)
        if channel < n_quadratic:
            impurity += moments(bag, channels, n_channels, channel, mean).squares / weight
        else:
            impurity -= mean * float64(log2(float32(max(mean, float64(2.0**-32)))))
        if channel + 1 == n_channels or terms[channel + 1] != terms[channel]:
            for term_channel in range(first, channel + 1):
                scaled[term_channel] = factors[term_channel] / impurity if impurity > _LEAST_IMPURITY else float64(0)
            first = channel + 1
            impurity = float64(0)
