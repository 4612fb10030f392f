"""Fitting ridges, each with the penalty and the markers that best predict a left-out patient.

Leaving a column f unpenalised turns R into R - (R f)(R f)' / (f' R f). That serves for a marker gene, and also for a
sample on which the drug was not measured: a free column that is 1 for it alone takes it out of the fit.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from gpuforest.engine.groups import rows_by_group
from gpuforest.study.data.arrays import largest, rounded_to_bits
from gpuforest.study.methods.ridge.design import Design
from gpuforest.study.methods.ridge.model import Ridge

_PENALTIES = np.logspace(-2.5, 3, 12)  # times the number of genes
_FIRST_PENALTY = 5
_MOST_MARKERS, _CANDIDATES = 10, 8
_EVIDENCE = 2.5  # a gene stands out if it raises the log-likelihood by half this many times log(genes)
_LEAST_SLACK = 1e-5
_NUMBERS_AT_ONCE = 2**23


class Problem(NamedTuple):
    """Rows are rising positions in a design."""

    available: np.ndarray  # `rows` among others, with which it can share a basis
    rows: np.ndarray
    y: np.ndarray
    patients: np.ndarray


class Solution(NamedTuple):
    ridge: Ridge
    left_out: np.ndarray  # each row's prediction by the same ridge, fitted without its patient
    penalty: float
    markers: list[int]
    bent_genes: np.ndarray  # those whose distance from their mean explains the residuals, the clearest first


class _Candidates(NamedTuple):
    """Genes that may become markers."""

    genes: np.ndarray
    columns: np.ndarray  # (genes, rows of the basis)
    projected: np.ndarray  # (genes, eigenvectors)


def fit_ridges(design: Design, problems: Sequence[Problem]) -> Iterator[Solution]:
    """Several are fitted side by side, as one pass over the genes then serves them all."""
    for searches in _as_many_as_fit(_Search(design, problem) for problem in problems):
        slopes: dict[_Search, np.ndarray] = {}
        unfinished = searches
        while unfinished:
            latest = dict(zip(unfinished, np.array([search.duals() for search in unfinished]) @ design.Z, strict=True))
            slopes |= latest
            unfinished = [search for search, genes in _candidates(design, latest) if search.add_markers(genes)]
        duals = np.array([search.duals() for search in searches])
        for search, by_slopes, bends in zip(searches, design.predictions(duals), design.bends(duals), strict=True):
            yield search.solution(slopes[search] * design.weights, by_slopes, bends)


def _as_many_as_fit(searches: Iterable["_Search"]) -> Iterator[list["_Search"]]:
    group, size = [], 0
    for search in searches:
        group.append(search)
        if (size := size + search.n_numbers) > _NUMBERS_AT_ONCE:
            yield group
            group, size = [], 0
    if group:
        yield group


def _candidates(design: Design, slopes: dict["_Search", np.ndarray]) -> Iterator[tuple["_Search", _Candidates]]:
    """Each search with its genes of the largest slopes. Those of one basis are projected together."""
    for basis in dict.fromkeys(search.basis for search in slopes):
        searches = [search for search in slopes if search.basis is basis]
        steepest = [largest(np.abs(rounded_to_bits(slopes[search])), _CANDIDATES) for search in searches]
        genes, places = np.unique(steepest, return_inverse=True)
        columns = design.Z[np.ix_(basis.rows, genes)].T
        projected = basis.project(columns)
        for search, chosen in zip(searches, places, strict=True):
            yield search, _Candidates(genes[chosen], columns[chosen], projected[chosen])


def best_ridges(designs: Sequence[Design], problems: Sequence[Problem]) -> Iterator[Solution]:
    """Each problem's solution on the design with which it errs least. Ties go to the first."""
    for problem, *solutions in zip(problems, *(fit_ridges(design, problems) for design in designs), strict=True):
        errors = np.array([(solution.left_out - problem.y) / solution.ridge.unit for solution in solutions])
        yield solutions[np.square(errors).sum(axis=1).astype(np.float32).argmin()]


class _Fit(NamedTuple):
    """One penalty and some markers. Arrays run over the rows of the basis."""

    step: int  # the penalty's position
    markers: list[int]
    without_gaps: np.ndarray  # (gaps, rows): R has lost the outer product of each with itself
    without_markers: np.ndarray  # (markers, rows): the same
    residuals: np.ndarray
    blocks: list[np.ndarray]  # of R, for each size of patient: (patients, size, size)
    errors: np.ndarray = np.empty(0)  # when each row's patient is left out

    @property
    def loss(self) -> np.float32:
        return np.float32(self.errors @ self.errors)  # so that the last bits from BLAS decide nothing


class _Search:
    def __init__(self, design: Design, problem: Problem) -> None:
        self.design, self.problem, y = design, problem, problem.y
        self.basis = design.basis_for(problem.rows, problem.available)
        self.measured = np.searchsorted(self.basis.rows, problem.rows)
        self.gaps = np.delete(np.arange(len(self.basis.rows)), self.measured)
        self.mean, self.unit = float(np.clip(y.mean(), y.min(), y.max())), float(np.ptp(y)) or 1.0
        self.y = np.zeros(len(self.basis.rows))
        self.y[self.measured] = (y - self.mean) / self.unit
        self.projected = np.vstack([self.basis.project(self.y), self.basis.project_rows(self.gaps)])
        self.genes: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # each candidate's column, and its projection
        self.unmarked: dict[int, _Fit] = {}  # by step: new markers send the search over the same ones again

        by_patient = rows_by_group(problem.patients)
        if sum(map(len, by_patient)) < 3:  # too few to leave one out
            by_patient = [np.argsort(problem.patients, kind="stable")[:, None]]
        self.groups = [self.measured[rows] for rows in by_patient]
        self.gain_needed = max(design.Z.shape[1], 2) ** (-_EVIDENCE / sum(map(len, by_patient)))
        self._fit_without_markers(range(_FIRST_PENALTY - 1, _FIRST_PENALTY + 2))  # most searches need just these
        self.fit = self._at(_FIRST_PENALTY, [])
        self._tune_penalty()

    @property
    def n_numbers(self) -> int:
        """Roughly how many it holds, with its slopes, and with its basis if that may be its own."""
        n_series = 6 * len(self.projected) + (0 if len(self.gaps) else self.projected.shape[1])
        return n_series * len(self.y) + 3 * self.design.Z.shape[1]

    def _penalty(self, step: int) -> float:
        return float(self.design.n_penalised * _PENALTIES[step])

    def _tune_penalty(self) -> None:
        """Step from the present penalty to its neighbours for as long as the loss falls."""
        for direction in -1, 1:
            start = self.fit.step
            while 0 <= (step := self.fit.step + direction) < len(_PENALTIES):
                if not (trial := self._at(step, self.fit.markers)).loss < self.fit.loss:
                    break
                self.fit = trial
            if self.fit.step != start:
                return

    def _at(self, step: int, markers: list[int]) -> _Fit:
        if step not in self.unmarked:
            self.unmarked = {near: kept for near, kept in self.unmarked.items() if abs(near - step) <= 2}
            self._fit_without_markers([step])
        return reduce(self._freeing, markers, self.unmarked[step])

    def _fit_without_markers(self, steps: Sequence[int]) -> None:
        fitted = self.basis.fitted(self.projected, list(map(self._penalty, steps)))
        self.unmarked |= zip(steps, map(self._without_gaps, steps, fitted), strict=True)

    def _without_gaps(self, step: int, fitted: np.ndarray) -> _Fit:
        penalty = self._penalty(step)
        residuals, removed = np.vsplit(-fitted, [1])
        removed[np.arange(len(self.gaps)), self.gaps] += 1
        if len(removed):
            removed = np.linalg.inv(np.linalg.cholesky(removed[:, self.gaps])) @ removed
        squares = np.einsum("gi,gi->i", removed, removed)
        losses = [
            squares[groups, None] if groups.shape[1] == 1 else (rows := removed.T[groups]) @ rows.mT
            for groups in self.groups
        ]
        blocks = [self.basis.blocks(groups, penalty) - lost for groups, lost in zip(self.groups, losses, strict=True)]
        residuals = self.y + residuals[0] - (removed @ self.y) @ removed
        return self._scored(_Fit(step, [], removed, removed[:0], residuals, blocks))

    def _scored(self, fit: _Fit) -> _Fit:
        fit = fit._replace(errors=np.zeros(len(self.y)))
        for groups, blocks in zip(self.groups, fit.blocks, strict=True):
            # A row that is fitted by itself alone has no slack, and would otherwise get an error of 0 over 0.
            if groups.shape[1] == 1:
                slack = blocks[:, 0]
                fit.errors[groups] = np.where(slack > _LEAST_SLACK, fit.residuals[groups] / slack.clip(_LEAST_SLACK), 1)
            else:
                slack, axes = np.linalg.eigh(blocks)
                along = np.vecdot(axes.mT, fit.residuals[groups][:, None]) / slack.clip(_LEAST_SLACK)
                fit.errors[groups] = np.where(slack[:, :1] > _LEAST_SLACK, np.vecdot(axes, along[:, None]), 1)
        return fit

    def _freeing(self, fit: _Fit, gene: int) -> _Fit:
        (column, projected), earlier = self.genes[gene], np.vstack([fit.without_gaps, fit.without_markers])
        (fitted,) = self.basis.fitted(projected, [self._penalty(fit.step)])
        left = column - fitted - (earlier @ column) @ earlier
        direction = left / np.sqrt(max(column @ left, 1e-6))
        blocks = [
            block - direction[groups][:, :, None] * direction[groups][:, None]
            for groups, block in zip(self.groups, fit.blocks, strict=True)
        ]
        removed = np.vstack([fit.without_markers, direction])
        residuals = fit.residuals - direction * (self.y @ direction)
        return self._scored(_Fit(fit.step, [*fit.markers, gene], fit.without_gaps, removed, residuals, blocks))

    def duals(self) -> np.ndarray:
        """The weights of the design's rows, whose sum is the slopes."""
        weights = np.zeros(len(self.design.Z))
        weights[self.problem.rows] = self.fit.residuals[self.measured] / self._penalty(self.fit.step)
        return weights

    def add_markers(self, candidates: _Candidates) -> bool:
        """Free those of them that clearly help, and tell whether there were any."""
        (genes, columns, projected), before, penalty = candidates, len(self.fit.markers), self._penalty(self.fit.step)
        self.genes |= zip(genes.tolist(), zip(columns, projected, strict=True), strict=True)
        sizes = np.vecdot(columns, columns) - projected**2 @ self.basis.kept(penalty)
        sizes -= ((columns @ self.fit.without_gaps.T) ** 2).sum(axis=1)
        while len(self.fit.markers) < _MOST_MARKERS:
            left = sizes - ((columns @ self.fit.without_markers.T) ** 2).sum(axis=1)  # f' R f
            gains = ((columns @ self.fit.residuals) ** 2 / left.clip(1e-6) * (left > 1e-6)).astype(np.float32)
            trial = self._freeing(self.fit, int(genes[gains.argmax()])) if gains.any() else self.fit
            if not trial.loss < self.fit.loss * self.gain_needed:
                break
            self.fit = trial
        if len(self.fit.markers) > before:
            self._tune_penalty()
        return len(self.fit.markers) > before

    def solution(self, slopes: np.ndarray, by_slopes: np.ndarray, bends: np.ndarray) -> Solution:
        fit, rows, y = self.fit, self.problem.rows, self.y[self.measured]
        free = np.c_[np.ones(len(rows)), self.design.Z[np.ix_(rows, np.array(fit.markers, int))]]
        intercept, *of_markers = np.linalg.lstsq(free, y - fit.residuals[self.measured] - by_slopes[rows])[0]
        slopes[fit.markers] += of_markers
        slopes = rounded_to_bits(slopes * (np.abs(slopes) > 1e-12)).astype(np.float32)
        ridge = Ridge(self.design.input, self.mean + self.unit * round(intercept * 2**20) / 2**20, self.unit, slopes)
        left_out = self.mean + self.unit * rounded_to_bits(y - fit.errors[self.measured])
        bent = np.flatnonzero(bends > _EVIDENCE * np.log(len(bends)) + 4)
        bent = bent[np.argsort(-bends[bent], kind="stable")]
        return Solution(ridge, left_out, self._penalty(fit.step), fit.markers, bent)
