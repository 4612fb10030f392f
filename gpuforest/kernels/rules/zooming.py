"""Cuts as fine as the data: giving one node's rows new codes for one feature, from their values.

The new codes are then searched like any others, so histograms still do the work. There are two occasions:

- **Zoom.** A drawn feature whose codes in the node lie close together is also binned on the node's own values: by
  their ranks in a small node, and otherwise in equal parts of their range. Those bins' cuts compete with all others.
- **Refine.** The two bins on either side of the winning cut are each divided again, on their own rows' range of
  values. The cut moves to the best place among those, if that scores higher. NaN stays on its side.

Neither can win where each bin holds one value, so a grower may skip them wherever it knows that.
"""

from typing import NamedTuple

from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.bins import MISSING
from gpuforest.kernels.rules.scalars import INFINITY, NAN, float64, int32, int64

OCTET_BITS = 3  # closeness is measured in octets of bins, which the GPU's histograms give for nothing
MOST_RANKED_ROWS = 64  # equal parts would lump values that come in clumps, such as times of day

# The refined codes: all that was further left, the parts of the two bins, and all that was further right.
_PARTS = 126
FAR_LEFT, FIRST_LEFT_PART, FIRST_RIGHT_PART, FAR_RIGHT = 0, 1, 1 + _PARTS, 1 + 2 * _PARTS


class Column(NamedTuple):
    """Where one feature's values are. See `layout.Table` and `layout.Values`."""

    levels: Array  # from the feature's first on
    single: Array
    double: Array
    is_double: bool
    start: int  # in `single` or `double`
    stop: int  # only if sparse
    row_step: int  # 0 if sparse
    rows: Array


class Window(NamedTuple):
    """The lowest and highest value of some rows, without NaN. If there is none, they are infinity and its negative."""

    low: float
    high: float


def no_window() -> Window:
    return Window(INFINITY, -INFINITY)


def widened(window: Window, low: float, high: float) -> Window:
    """NaN changes nothing."""
    return Window(min(window.low, low), max(window.high, high))


def value_of(column: Column, row: int, code: int) -> float:
    """`code` is the row's in the table."""
    if code == MISSING:
        return NAN
    if column.levels[code] == column.levels[code]:
        return column.levels[code]
    at = column.start + int64(row) * column.row_step
    if column.row_step == 0:
        width = column.stop - column.start
        while width > 1:
            half = width >> 1
            at += half * int64(column.rows[at + half] <= row)
            width -= half
        if column.rows[at] != row:
            return float64(0)
    return column.double[at] if column.is_double else float64(column.single[at])


def is_narrow(lowest_octet: int, highest_octet: int, zoom_octets: int) -> bool:
    """Whether to zoom, from the octets of the node's lowest and highest code other than `MISSING`."""
    return highest_octet - lowest_octet < zoom_octets


def _part_of(value: float, window: Window, n_parts: int) -> int:
    """Equal parts of the window. Its two ends never share one."""
    if window.high == window.low:
        return int32(0)
    unit = float64(0.5) if window.high - window.low == INFINITY else float64(1)
    share = (value * unit - window.low * unit) / (window.high * unit - window.low * unit)
    return min(int32(share * float64(n_parts)), int32(n_parts - 1))


def zoomed_code(value: float, window: Window) -> int:
    return _part_of(value, window, MISSING) if value == value else int32(MISSING)


def ranked_code(value: float, values: Array, n_rows: int) -> int:
    """What replaces `zoomed_code` in a node of at most `MOST_RANKED_ROWS`, whose rows have these `values`."""
    n_lower = int32(0)
    for i in range(n_rows):
        n_lower = int32(n_lower + int32(values[i] < value))
    return n_lower if value == value else int32(MISSING)


def refined_code(value: float, is_right: bool, window: Window) -> int:
    """For a row in one of the two bins beside the cut. `window` is that bin's. NaN's is never one of the two."""
    return int32(int32(FIRST_RIGHT_PART if is_right else FIRST_LEFT_PART) + _part_of(value, window, _PARTS))


def threshold_between(below: float, above: float) -> float:
    """The middle of the gap between the node's values on either side. `above` is infinite if only NaN goes right."""
    if above == INFINITY:
        return INFINITY
    middle = (below + above) / float64(2)
    if middle == INFINITY or middle == -INFINITY:
        middle = below / float64(2) + above / float64(2)
    # On a grid, a new value can lie in the very middle. If that has over 37 bits, rounding would choose the value's
    # side, and float32 tools might choose the other. A slightly higher threshold sends it left in both.
    spread = middle * float64(2**16 + 1)
    if spread - (spread - middle) != middle:
        middle += (above / float64(2) - below / float64(2)) * float64(5e-8)  # a power of two could cancel its low bits
    return middle if middle < above else below
