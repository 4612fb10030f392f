"""Choosing, linking and rounding the entries of arrays."""

import math

import numpy as np
from scipy.sparse import coo_array, csgraph

from gpuforest.engine.arithmetic import binary_exponent


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the largest values, in falling order. Ties go to the first."""
    kept = np.flatnonzero(values >= np.partition(values, -min(count, len(values)))[-min(count, len(values))])
    return kept[np.argsort(-values[kept], kind="stable")[:count]]


def thinned(values: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the rows, evenly spaced."""
    return values[:: math.ceil(len(values) / most)]


def components(links: np.ndarray, size: int) -> np.ndarray:
    """For each of `size` nodes, a number that it shares with those that the (links, 2) join it to."""
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(size, size))
    return csgraph.connected_components(graph, directed=False)[1]


def rounded_to_bits(values: np.ndarray, bits: int = 16, axis: int | None = None) -> np.ndarray:
    """To so many bits of the largest, since the last bits from BLAS differ between machines and thread counts."""
    exponent = bits - binary_exponent(values, axis)
    return np.ldexp(np.rint(np.ldexp(values, exponent)), -exponent) + 0.0
