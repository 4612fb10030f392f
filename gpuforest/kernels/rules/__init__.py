"""The arithmetic that decides and reads a tree, written once and compiled for both devices.

Rules are plain Python in the dialect that Numba and `cupyx.jit` share:

- Cast every literal and result whose width matters: a bare literal has 64 bits in Numba and 32 in CuPy.
- Never assign a variable a second type.
- No local arrays, keyword arguments or chained comparisons.
"""

from gpuforest.kernels.rules import (
    bins,
    draws,
    fixed_point,
    leaves,
    random_cuts,
    roots,
    scalars,
    scores,
    splits,
    sums,
    zooming,
)

MODULES = (bins, draws, fixed_point, leaves, random_cuts, roots, scalars, scores, splits, sums, zooming)
