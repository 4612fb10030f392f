"""Whitening responses in each tree's bag, which turns the Mahalanobis cost into the squared error.

This runs on the host for both devices, because their linear algebra differs in the last bits.
"""

import numpy as np

_LEAST_SHRINKAGE = 1e-8  # a bag of two distinct rows estimates none, and its covariance is singular


def whiten(values: np.ndarray, n_columns: int, draws: np.ndarray, row_weight: np.ndarray) -> np.ndarray:
    """(trees, rows, channels): `values` with their first columns whitened by each bag's weighted covariance.

    The covariance is shrunk towards a scaled identity as Ledoit and Wolf prescribe, each draw counting as a
    sample. `draws` is (trees, rows), and `row_weight` that or (1, rows).
    """
    draw_share = row_weight / (draws * row_weight).sum(axis=1, keepdims=True)
    shares = draws * draw_share
    # Moving the origin to a row of the bag first keeps a constant response exactly constant.
    centred = values[:, :n_columns] - values[shares.argmax(axis=1), None, :n_columns]
    centred -= shares[:, None] @ centred
    reach = (np.abs(centred).max(axis=2) * (draws > 0)).max(axis=1)[:, None, None]
    centred = np.clip(centred, -reach, reach) / np.where(reach > 0, reach, 1)  # clips rows outside the bag only
    covariance = (centred * shares[..., None]).transpose(0, 2, 1) @ centred

    level, size = np.trace(covariance, axis1=1, axis2=2) / n_columns, (covariance**2).sum(axis=(1, 2))
    distance = size - n_columns * level**2  # squared, from the scaled identity
    misses = (centred**2).sum(axis=2) ** 2 - 2 * ((centred @ covariance) * centred).sum(axis=2) + size[:, None]
    noise = (shares * draw_share * misses).sum(axis=1)
    shrinkage = np.divide(noise, distance, out=np.ones_like(noise), where=distance > 0).clip(_LEAST_SHRINKAGE, 1)
    covariance *= (1 - shrinkage)[:, None, None]
    covariance += np.where(level > 0, shrinkage * level, 1)[:, None, None] * np.eye(n_columns)

    whitened = np.repeat(values[None], len(draws), axis=0)
    turned = centred @ np.linalg.inv(np.linalg.cholesky(covariance)).transpose(0, 2, 1)
    # BLAS may round equal rows differently, and a node of equal responses must stay pure.
    _, first, kind = np.unique(values[:, :n_columns], axis=0, return_index=True, return_inverse=True)
    whitened[..., :n_columns] = turned[:, first[kind.ravel()]]
    return whitened
