"""Checking curves and their standard deviations, and filling the doses that a curve lacks."""

from typing import Any

import numpy as np

from gpuforest.engine.arrays import to_host
from gpuforest.estimators.checks.inputs import check_responses


def check_curves(y: Any, n_rows: int) -> np.ndarray:
    curves = check_responses(y, n_rows, allow_missing=True)
    if len(empty := np.flatnonzero(np.isnan(curves).all(axis=1))):
        raise ValueError(f"Row {empty[0]} of y is NaN at every dose. Leave out the rows that have no curve.")
    return curves


def check_sd(sd: Any, shape: tuple[int, ...]) -> np.ndarray:
    sd = to_host(sd)
    if np.shape(sd) not in ((), shape[1:], shape):
        raise ValueError(f"sd must be one number, or have the shape {shape[1:]} or {shape}, not {np.shape(sd)}.")
    sd = np.atleast_1d(sd) if np.ndim(sd) < 2 else sd
    values = check_responses(sd, len(sd), "sd", allow_missing=True)
    if (values < 0).any():
        raise ValueError("Negative values in sd are not allowed.")
    return np.broadcast_to(values if np.ndim(sd) == 2 else values.T, shape)


def fill_gaps(curves: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Each curve is filled from its own points alone: by straight lines, and level beyond its ends."""
    if len(empty := np.flatnonzero(np.isnan(curves).all(axis=0))):
        raise ValueError(f"Column {empty[0]} of y is NaN in every curve. Leave out the doses that were not measured.")
    is_measured = ~np.isnan(curves)
    filled = curves if is_measured.all() else curves.copy()
    for row in np.flatnonzero(~is_measured.all(axis=1)):
        has_point = is_measured[row]
        filled[row, ~has_point] = np.interp(positions[~has_point], positions[has_point], curves[row, has_point])
    return filled
