"""Rows that belong together, such as a patient's samples, arranged for array operations."""

import numpy as np


def rows_by_group(groups: np.ndarray) -> list[np.ndarray]:
    """For each size that a group has, the (groups, size) rows of those groups."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    return [order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes)]
