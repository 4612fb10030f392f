"""From calibration scores to the cut-off that a new score stays within at the promised rate."""

import math
import warnings
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from gpuforest.conformal.glossary import documented


class CalibrationWarning(UserWarning):
    """Too few calibration rows: the promised coverage holds only for an answer that excludes nothing."""


def error_rate(alpha: float) -> Fraction:
    """Check `alpha`, and return it in a form that ranks can be computed from without rounding."""
    if not (isinstance(alpha, Real) and 0 < alpha < 1):
        raise ValueError(
            f"alpha is the allowed error rate, a number strictly between 0 and 1 "
            f"(0.1 gives 90% coverage), but got {alpha!r}."
        )
    # The floats 0.18 and 1 - 0.9 lie just under the rates that they stand for, which would cost a rank.
    return Fraction(float(alpha)) * (1 + Fraction(1, 10**11))


@documented
def minimum_calibration_size(alpha: float) -> int:
    """The fewest calibration rows (of each class, for the Mondrian score) that give a finite cut-off.

    Returns
    -------
    int
        The number of rows.

    Examples
    --------
    >>> from gpuforest.conformal import minimum_calibration_size
    >>> minimum_calibration_size(0.1)
    9
    """
    return max(1, math.ceil(1 / error_rate(alpha)) - 1)


def conformal_cutoff(scores: np.ndarray, alpha: float) -> Any:
    """The k-th smallest of the n scores on the first axis, where k = ceil((n + 1)(1 - alpha)); infinite when k > n."""
    rank = max(1, math.ceil((len(scores) + 1) * (1 - error_rate(alpha))))
    if rank > len(scores):
        return np.full(np.shape(scores)[1:], math.inf)[()]
    return np.partition(scores, rank - 1, axis=0)[rank - 1]


def warn_too_few_rows(alpha: float, available: str, consequence: str) -> None:
    warnings.warn(
        f"alpha={alpha} needs at least {minimum_calibration_size(alpha)} calibration rows, but {available}, "
        f"so {consequence}. Calibrate on more rows, or raise alpha.",
        CalibrationWarning,
        stacklevel=3,
    )
