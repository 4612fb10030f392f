"""Extra trees: a drawn feature offers one cut, drawn evenly between the node's lowest and highest value.

The rows get new codes for that feature, 0 on the left of the cut and 1 on its right. Nothing is zoomed or refined.
As in scikit-learn, a node draws more than `max_features` features only while all have been constant. So it becomes a
leaf if its cuts divide the rows, but none is allowed.
"""

from typing import NamedTuple

from gpuforest.kernels.rules.draws import cut_key, mix, uniform
from gpuforest.kernels.rules.scalars import INFINITY, float64, int32, uint64
from gpuforest.kernels.rules.splits import MISSING_LEFT
from gpuforest.kernels.rules.zooming import Window


class RandomCut(NamedTuple):
    threshold: float
    missing_left: bool


def draw_cut(node_key: int, feature: int, window: Window) -> RandomCut:
    """If the rows have one value and NaN, the cut parts NaN from all numbers, as a searched cut does.

    A cut at the value itself would send it the way of NaN in any tool that rounds it up to float32.
    """
    share = uniform(cut_key(node_key), feature)
    drawn = window.low * (float64(1) - share) + window.high * share  # the ends' difference could overflow
    lowest = window.low if window.low < window.high else INFINITY
    threshold = drawn if (window.low < drawn) & (drawn < window.high) else lowest
    is_heads = mix(cut_key(node_key), feature) & uint64(1) > uint64(0)  # a bit that `uniform` leaves out
    return RandomCut(threshold + float64(0), is_heads & (window.low < window.high))  # never -0, as on the GPU


def side_of(value: float, cut: RandomCut) -> int:
    return int32(value > cut.threshold if value == value else not cut.missing_left)


def name_of(cut: RandomCut) -> int:
    """As a cut of `rules.splits`, in the new codes."""
    return int32(MISSING_LEFT * int32(cut.missing_left))
