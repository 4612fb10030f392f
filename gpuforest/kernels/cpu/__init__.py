"""The kernels for the CPU, compiled by Numba. `cuda` has the same names."""

import numpy as xp

from gpuforest.kernels.cpu.binning import cut_columns, encode_columns, transpose
from gpuforest.kernels.cpu.growing import grow
from gpuforest.kernels.cpu.reading import average, find_quantiles, route, spread_weights

__all__ = [
    "average",
    "cut_columns",
    "encode_columns",
    "find_quantiles",
    "grow",
    "route",
    "spread_weights",
    "transpose",
    "xp",
]
