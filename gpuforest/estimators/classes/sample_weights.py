"""SAURON-RF's sample weights and upsampling, which give a rare class its say.

Classes are numbered by level: 0 holds the highest responses, and each threshold passed downwards adds 1.
"""

import numpy as np


def level_of(y: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The number of the rising `thresholds` that lie above each response."""
    return len(thresholds) - np.searchsorted(thresholds, y, side="right")


def simple_weights(classes: np.ndarray) -> np.ndarray:
    """The size of the largest class over the size of the row's own."""
    sizes = np.bincount(classes)
    return sizes.max() / sizes[classes]


def distance_weights(y: np.ndarray, levels: np.ndarray, thresholds: np.ndarray, power: int) -> np.ndarray:
    """Equal weight for each class, shared out by the rows' distances to the thresholds that bound it."""
    n_classes, weights = len(thresholds) + 1, np.empty(len(y))
    for level in np.unique(levels):
        rows, above = levels == level, len(thresholds) - level
        gaps = np.abs(y[rows, None] - thresholds[max(above - 1, 0) : above + 1])
        distances = ((gaps / gaps.max()) ** power).sum(axis=1) if gaps.any() else np.ones(len(gaps))
        weights[rows] = distances / (n_classes * distances.sum())
    return weights


def random_copies(classes: np.ndarray, seed: int) -> np.ndarray:
    """Each row once, and more drawn with replacement until its class is as large as the largest."""
    sizes, random = np.bincount(classes), np.random.default_rng(seed)
    extra = [
        random.choice(np.flatnonzero(classes == label), sizes.max() - sizes[label]) for label in np.unique(classes)
    ]
    return 1 + np.bincount(np.concatenate(extra), minlength=len(classes))


def proportional_copies(classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each smaller class fills the size of the largest, in proportion to the weights, and keeps every row."""
    sizes = np.bincount(classes)
    wanted = np.rint(sizes.max() * weights / np.bincount(classes, weights)[classes]).astype(np.int64)
    return np.where(sizes[classes] < sizes.max(), np.maximum(wanted, 1), 1)
