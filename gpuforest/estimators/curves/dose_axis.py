"""The axis that curves run along, and curves between its doses."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline

from gpuforest.engine.arrays import to_host
from gpuforest.estimators.checks import parameters

_USUAL_BASIS = 6
_ROUNDING = 1e-6  # of a dose that was typed again, or passed through float32
_WORST_CONDITION = 1e4  # beyond it, a spline swings wildly between the doses


def _as_doses(values: Any, name: str, logarithmic: bool) -> np.ndarray:
    doses = np.atleast_1d(to_host(values))
    if doses.dtype.kind not in "iuf" or doses.ndim > 1 or not doses.size or not np.isfinite(doses).all():
        raise parameters.refuse(name, values, "a list of finite numbers")
    if logarithmic and doses.min() <= 0:
        raise ValueError(f"{name} must be above 0 on a logarithmic scale, but one is {doses.min():g}.")
    return doses.astype(np.float64)


def multiply_row_by_row(curves: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`curves @ matrix`. BLAS may round equal rows differently, and a node of equal curves must stay pure."""
    return np.einsum("ij,jk->ik", np.ascontiguousarray(curves), matrix)


@dataclass(frozen=True, eq=False)
class DoseAxis:
    doses: np.ndarray
    logarithmic: bool = True

    @classmethod
    def checked(cls, doses: Any, n_points: int, logarithmic: bool = True) -> Self:
        """Without `doses`, `n_points` are spaced evenly from 1 to 10."""
        if doses is None:
            return cls((np.geomspace if logarithmic else np.linspace)(1.0, 10.0, n_points), logarithmic)
        axis = cls(_as_doses(doses, "doses", logarithmic), logarithmic)
        if (np.diff(axis.positions) <= 0).any():
            raise parameters.refuse("doses", doses, "distinct and in rising order")
        return axis

    @property
    def positions(self) -> np.ndarray:
        return self._scaled(self.doses)

    def _scaled(self, doses: np.ndarray) -> np.ndarray:
        return np.log(doses) if self.logarithmic else doses

    def columns_of(self, doses: Any, name: str) -> np.ndarray:
        """Where some of the axis's own doses are."""
        wanted = _as_doses(doses, name, self.logarithmic)
        columns = np.abs(wanted[:, None] - self.doses).argmin(axis=1)
        is_unknown = ~np.isclose(wanted, self.doses[columns], rtol=_ROUNDING, atol=0)
        if is_unknown.any():
            raise ValueError(f"{name} holds {wanted[is_unknown][0]:g}, which is not one of the doses.")
        if len(np.unique(columns)) < len(columns):
            raise ValueError(f"{name} holds a dose twice.")
        return np.sort(columns)

    def basis(self, size: int | None) -> BSpline:
        """B-splines on even knots: cubic, unless there are fewer than four."""
        n_doses = len(self.doses)
        size = min(_USUAL_BASIS, n_doses) if size is None else parameters.count("n_basis", size, 1, n_doses)
        degree, (first, last) = min(3, size - 1), self.positions[[0, -1]]
        knots = np.linspace(first, last if n_doses > 1 else first + 1, size - degree + 1)
        basis = BSpline(np.pad(knots, degree, mode="edge"), np.eye(size), degree)
        if np.linalg.cond(basis(self.positions)) > _WORST_CONDITION:
            raise ValueError(f"The doses are too few or too uneven for a spline of {size} functions. Lower n_basis.")
        return basis

    def coefficients(self, curves: np.ndarray, basis: BSpline) -> np.ndarray:
        """The coefficients of each curve's least-squares spline."""
        return multiply_row_by_row(curves, np.linalg.pinv(basis(self.positions)).T)

    def resample(self, curves: np.ndarray, doses: Any, basis: BSpline | None) -> np.ndarray:
        """Curves at other doses in the range: on their splines, or without a basis on straight lines."""
        wanted, (first, last) = _as_doses(doses, "doses", self.logarithmic), self.doses[[0, -1]]
        inside = wanted.clip(first, last)
        if (outside := ~np.isclose(wanted, inside, rtol=_ROUNDING, atol=0)).any():
            raise ValueError(f"The dose {wanted[outside][0]:g} lies outside the fitted range, {first:g} to {last:g}.")
        if basis is not None:
            return multiply_row_by_row(self.coefficients(curves, basis), basis(self._scaled(inside)).T)
        if len(self.doses) == 1:
            return np.repeat(curves, len(inside), axis=1)
        lines = make_interp_spline(self.positions, np.eye(len(self.doses)), k=1)
        return multiply_row_by_row(curves, lines(self._scaled(inside)).T)
