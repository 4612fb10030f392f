"""Casts and constants that mean the same on both devices."""

from typing import Any

import numpy as np

# Typed loosely, so that kernels can be annotated with `int` and `float` whatever the width.
uint8: Any = np.uint8
int32: Any = np.int32
int64: Any = np.int64
uint32: Any = np.uint32
uint64: Any = np.uint64
float32: Any = np.float32
float64: Any = np.float64

INFINITY = float64(np.inf)
_LARGEST = float32(2.0**127)


def rounded(product: float) -> float:
    """Keep a product's rounding. The GPU would fuse it with a following sum, and differ in the last bit."""
    return min(product, _LARGEST)


def rounded_wide(product: float) -> float:
    """`rounded`, for float64 beyond the range of float32."""
    return min(product, float64(1e308))
