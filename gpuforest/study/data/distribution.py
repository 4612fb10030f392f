"""A drug's training responses, summarised so that a model file need not hold them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpuforest.estimators.classes.sample_weights import level_of
from gpuforest.study.data.classes import ClassBalance
from gpuforest.study.data.metrics import standard_deviation

_GROUP_SIZE = 5


def group_means(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rising means and the sizes of runs of five or more sorted values. Equal values share a run."""
    ordered = np.sort(values)
    starts, next_start = [0], np.searchsorted(ordered, ordered, "right")[_GROUP_SIZE - 1 :].tolist()
    while starts[-1] < len(next_start) and next_start[starts[-1]] <= len(ordered) - _GROUP_SIZE:
        starts.append(next_start[starts[-1]])
    sizes, least = np.diff(starts, append=len(ordered)), ordered[starts]
    return least + np.add.reduceat(ordered - np.repeat(least, sizes), starts) / sizes, sizes


def rounded_to_groups(values: np.ndarray) -> np.ndarray:
    """Each value as the mean of its run."""
    return np.repeat(*group_means(values))[np.searchsorted(np.sort(values), values)]


@dataclass(frozen=True, eq=False)
class Distribution:
    """The distribution of a drug's signed responses."""

    means: np.ndarray  # of runs of five or more
    sizes: np.ndarray
    bounds: np.ndarray  # the least and the largest
    mean: float
    deviation: float
    class_sizes: list[int]

    @classmethod
    def of(cls, y: np.ndarray, thresholds: np.ndarray) -> Self:
        sizes = np.bincount(level_of(y, thresholds), minlength=len(thresholds) + 1).tolist()
        return cls(*group_means(y), np.array([y.min(), y.max()]), float(y.mean()), standard_deviation(y), sizes)

    @property
    def balance(self) -> ClassBalance:
        return ClassBalance(tuple(self.class_sizes))

    def percentiles(self, y: np.ndarray) -> np.ndarray:
        """The share of the responses below each of `y`, in percent, by straight lines between the runs."""
        knots, below = self.means, np.cumsum(self.sizes) - self.sizes / 2
        if self.bounds[0] < knots[0]:
            knots, below = np.r_[self.bounds[0], knots], np.r_[0.5, below]
        if self.bounds[1] > knots[-1]:
            knots, below = np.r_[knots, self.bounds[1]], np.r_[below, self.sizes.sum() - 0.5]
        return np.where(np.isnan(y), np.nan, np.interp(y, knots, 100 * below / self.sizes.sum(), left=0, right=100))
