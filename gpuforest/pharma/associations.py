"""Testing every gene against every drug by matrix products, within groups of samples such as tissues.

Rows are independent samples, and NaN is not measured. The statistic sums a gene's products with the normal scores of a
response's ranks. Its chance distribution takes the gene as given and draws each score from its own group, so it holds
for skewed genes, heavy tails and groups of unequal spread. Genes are not ranked, as that would hide an amplification.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from scipy.stats import false_discovery_control
from threadpoolctl import threadpool_limits

from gpuforest.engine.arithmetic import ratio
from gpuforest.engine.placement.scheduling import map_on_host

Result = TypeVar("Result")

_BLOCK_CELLS = 2**19
_EXTREMES = 2  # at each end of a gene: one wrong value must not drown the others
_PARTS, _HALVES = 40, 100  # a half of the samples is half of the parts
_LEADERS, _MOST_LEADING = 20, 0.1  # the genes that lead in a half: a count, and at most a share of all
_TINY = 1e-12


def _map_blocks(function: Callable[[slice], Result], count: int, cells_each: int, n_jobs: int | None) -> list[Result]:
    """A thread for each block beats BLAS's own threads, as much of the work is not in the products."""
    size = max(1, _BLOCK_CELLS // max(1, cells_each))
    with threadpool_limits(1):
        return map_on_host(function, [slice(start, start + size) for start in range(0, count, size)], "cpu", n_jobs)


def centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each column less its mean in the row's group. A gap becomes 0."""
    is_known = ~np.isnan(values)
    filled = np.where(is_known, values, 0)
    return (filled - _group_means(filled, is_known, groups)) * is_known


def _group_means(filled: np.ndarray, is_known: np.ndarray, groups: np.ndarray, less: int = 0) -> np.ndarray:
    """For each row, its group's sum over its count of known values, `less` some degrees of freedom."""
    names, codes = np.unique(groups, return_inverse=True)
    members = (codes == np.arange(len(names))[:, None]).astype(float)
    return (members @ filled / np.maximum(members @ is_known - less, 1))[codes]


def normal_scores(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each column's ranks within a group, as `centred` quantiles of a normal distribution."""
    by_group = pd.DataFrame(values).groupby(groups)
    return centred(ndtri((by_group.rank() / (by_group.transform("count") + 1)).to_numpy(float)), groups)


def _without_extremes(genes: np.ndarray) -> np.ndarray:
    """From 0 to 1, with each gene's few most extreme values moved in to the next. NaN for a constant gene."""
    place = min(_EXTREMES, len(genes) - 1)
    by_gene = np.ascontiguousarray(genes.T)
    low, high = (sign * np.partition(sign * by_gene, place)[:, place] for sign in (1, -1))
    return (genes.clip(low, high) - low) / np.where(high > low, high - low, np.nan)


class Associations:
    """Of genes with responses, which both have a row for each sample. `z_scores` is NaN where either is constant."""

    def __init__(self, genes: np.ndarray, responses: np.ndarray, groups: np.ndarray, n_jobs: int | None = 1) -> None:
        self.n_jobs = n_jobs
        self.groups, self.is_measured, self.has_gene = groups, ~np.isnan(responses), ~np.isnan(genes)
        self.genes: np.ndarray = np.empty(genes.shape)
        self.responses = normal_scores(responses, groups)
        self.deviations, self.z_scores = np.empty((2, responses.shape[1], genes.shape[1]))  # (drugs, genes)
        cumulants = self._cumulants()

        def test(columns: slice) -> None:
            self.genes[:, columns] = X = centred(_without_extremes(genes[:, columns]), groups)
            squares = X * X
            powers = squares, squares * X, squares * squares
            second, third, fourth = (cumulant.T @ power for cumulant, power in zip(cumulants, powers, strict=True))
            second[second < _TINY] = np.nan
            self.deviations[:, columns] = deviations = np.sqrt(second)
            z = self.responses.T @ X / deviations
            self.z_scores[:, columns] = _unskewed(z, third / (second * deviations), fourth / second**2)

        _map_blocks(test, genes.shape[1], max(responses.shape), n_jobs)

    def _cumulants(self) -> list[np.ndarray]:
        """The second to fourth, of each measured response if it were drawn from its group."""
        y, is_measured, groups = self.responses, self.is_measured, self.groups
        second, third, fourth = (_group_means(y**power, is_measured, groups, less=1) for power in (2, 3, 4))
        return [cumulant * is_measured for cumulant in (second, third, np.maximum(fourth - 3 * second**2, 0))]

    def q_values(self, drug: int) -> np.ndarray:
        """Two-sided, over all the genes that have a test. Benjamini and Yekutieli's allow any correlation."""
        z = self.z_scores[drug]
        q, is_tested = np.full(len(z), np.nan), ~np.isnan(z)
        q[is_tested] = false_discovery_control(2 * ndtr(-np.abs(z[is_tested])), method="by")
        return q

    def effects(self, y: np.ndarray, genes: np.ndarray) -> np.ndarray:
        """The least-squares slope of a response on each of these genes, per standard deviation within the groups."""
        is_known = self.has_gene[:, genes] & ~np.isnan(y)[:, None]
        X = centred(np.where(is_known, self.genes[:, genes], np.nan), self.groups)
        return ratio(np.nan_to_num(y) @ X, np.sqrt(is_known.sum(axis=0) * np.einsum("ij,ij->j", X, X)), np.nan)

    def stabilities(self, chosen: list[np.ndarray], seed: int) -> list[np.ndarray]:
        """For each drug's chosen genes, the share of random halves of the samples in which they lead.

        The samples are dealt into parts, so that a half's sums are sums of its parts' and need no pass over the genes.
        """
        random, n_genes = np.random.default_rng(seed), self.genes.shape[1]
        parts = np.array_split(random.permutation(len(self.genes)), _PARTS)
        halves = random.permuted(np.tile(np.arange(_PARTS) % 2.0, (_HALVES // 2, 1)), axis=1)
        halves = np.vstack([halves, 1 - halves])
        n_leaders = min(_LEADERS, int(np.ceil(_MOST_LEADING * n_genes)))

        def shares_of(drugs: slice) -> list[np.ndarray]:
            weights, shares = np.nan_to_num(1 / self.deviations[drugs]), []
            sums = np.empty((_PARTS, *weights.shape))
            for rows, part_sums in zip(parts, sums, strict=True):
                np.matmul(self.responses[rows, drugs].T, self.genes[rows], out=part_sums)
            for drug, genes in enumerate(chosen[drugs]):
                sizes = np.abs(halves @ (sums[:, drug] * weights[drug]), dtype=np.float32)
                least = np.partition(sizes, -n_leaders, axis=1)[:, -n_leaders, None]
                shares.append((sizes[:, genes] >= np.maximum(least, _TINY)).mean(axis=0))
            return shares

        blocks = _map_blocks(shares_of, len(chosen), _PARTS * n_genes // 8, self.n_jobs)
        return [shares for block in blocks for shares in block]


def _unskewed(z: np.ndarray, skewness: np.ndarray, kurtosis: np.ndarray) -> np.ndarray:
    """Shrink z scores whose chance distribution has a long tail, as for a rare mutation and few responders.

    The tail is taken to be that of a gamma distribution with at least this skewness and excess kurtosis, which Wilson
    and Hilferty's cube root turns into a normal one.
    """
    skewness = np.maximum(np.maximum(np.sign(z) * skewness, np.sqrt(kurtosis / 1.5)), 1e-6)
    return np.sign(z) * 6 / skewness * (np.cbrt(1 + skewness * np.abs(z) / 2) - 1)
