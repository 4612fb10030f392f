"""Finding the samples whose features are equal or nearly so, which would pass for skill on two sides of a split.

Samples are duplicates if they lie so much closer to each other than to any other sample that chance cannot explain it.
Among samples that spread in m dimensions, the nearest is within a share r of the next one's distance with probability
r**m. So few genes need a closer match than many, and a tight cluster is judged by its own distances.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import linalg

from gpuforest.io.frames import count, name_some
from gpuforest.study.data.arrays import components, thinned
from gpuforest.study.data.features import Features
from gpuforest.study.data.gene_scale import GeneScale

_MOST_GENES, _MOST_SAMPLES_TO_LEARN = 512, 1000
_FEWEST_GENES_TO_LEVEL = 20  # with fewer, a sample's level is too much of what tells it from others
_SIZE_PER_PATTERN = 25
_MOST_PER_GENE = 4  # standard deviations
_ENOUGH_SHARED_GENES = 50
_ENOUGH_PAIRS = 10  # of equal rows, to show that they are no accident
_FALSE_SHARE, _FALSE_SHARE_OF_EQUAL = 0.005, 0.2  # of the pairs that are found
_MOST_LEVELS, _LINKED = 6, 0.6  # discrete genes with this correlation count as one
_BLOCK_CELLS = 2**22


class _Search(NamedTuple):
    most_patterns: int  # the main ones are taken out, as a batch or a tissue makes them
    largest_group: int  # anything larger is a kind of sample, unless its rows are equal
    fewest_groups: int
    largest_ratio: float  # of the distance within a group to that beyond it


_USUAL = _Search(8, 16, 10, 0.6)
_FEW_LINES = _Search(0, 32, 6, 0.55)  # with many replicates each, the main patterns are what tells the lines apart


@dataclass(frozen=True, eq=False)
class Profiles:
    """Some samples' values of their most variable genes."""

    ids: pd.Index
    genes: pd.Index
    values: np.ndarray

    @classmethod
    def of(cls, features: Features, genes: pd.Index | None = None) -> Self:
        some = features.part(thinned(np.arange(len(features)), _MOST_SAMPLES_TO_LEARN))
        genes = features.genes if genes is None else genes
        size, spreads = _BLOCK_CELLS // len(some), []
        for start in range(0, len(genes), size):
            values = some.values(genes[start : start + size])
            spreads.append(GeneScale.of(values).deviations * (~np.isnan(values)).mean(axis=0))
        genes = genes[np.sort(np.argsort(-np.concatenate(spreads), kind="stable")[:_MOST_GENES])]
        return cls(features.ids, genes, features.values(genes))

    def adding(self, features: Features, ids: Iterable[pd.Index]) -> Self:
        """With the samples in any of `ids`."""
        is_wanted = features.ids.isin(np.concatenate(list(ids)))
        new = features.part(np.flatnonzero(is_wanted & ~features.ids.isin(self.ids)))
        return replace(self, ids=self.ids.append(new.ids), values=np.vstack([self.values, new.values(self.genes)]))

    @cached_property
    def _space(self) -> "_Space":
        return _Space(self.values, _USUAL)

    def duplicates(self) -> list[list[str]]:
        """The ids in each group of duplicates."""
        space = self._space
        near = space.own_pairs()
        if len(space.points) <= _MOST_SAMPLES_TO_LEARN and space.varies.sum() >= _ENOUGH_SHARED_GENES:
            near = np.vstack([near, _Space(self.values, _FEW_LINES).own_pairs()])
        rows = np.flatnonzero(space.is_distinctive[space.point_of])
        groups = self.ids[rows].groupby(components(near, len(space.points))[space.point_of[rows]])
        return sorted(sorted(members) for members in groups.values() if len(members) > 1)

    def originals(self, features: Features) -> pd.Series:
        """For each of these other samples that duplicates any of the profiles, the id of each such profile."""
        if not len(features):
            return pd.Series(dtype=object)
        space = self._space
        new, known = space.pairs(space.place(features.values(self.genes)), is_own=False).T
        ids = pd.Series(self.ids, space.point_of)
        pairs = pd.DataFrame({"new": features.ids[new]}, known).join(ids.rename("known"))
        return pd.Series(pairs["known"].to_numpy(object), pairs["new"].to_numpy(object), dtype=object)


def describe_duplicates(duplicates: list[list[str]]) -> str:
    shown = "; ".join(name_some(group, 4) for group in duplicates[:3])
    return (
        f"{sum(map(len, duplicates)):,} samples have equal or nearly equal features, in "
        f"{count(len(duplicates), 'group')}: {shown}{'; and others' * (len(duplicates) > 3)}. "
        "Each group counts as one patient, and is held out together."
    )


def with_duplicates(patients: pd.Series, duplicates: list[list[str]]) -> pd.Series:
    """By sample id, its patient, and a made-up one that it shares with its duplicates. So an id may appear twice."""
    shared = {sample: f"duplicate of {group[0]}" for group in duplicates for sample in group}
    return pd.concat([patients, pd.Series(shared, dtype=object)]) if shared else patients


def joined_groups(patients: pd.Series) -> pd.Series:
    """One patient for each id. Patients that share a sample take the first of their names."""
    (samples, ids), (owners, names) = pd.factorize(patients.index), pd.factorize(patients)
    joined = components(np.c_[samples, len(ids) + owners], len(ids) + len(names))[samples]
    groups = patients.groupby(joined).transform("min") if len(ids) < len(patients) else patients
    return groups[~groups.index.duplicated()]


class _Space:
    """Distinct rows as points, without what a shift, a stretch, a batch or a tissue adds to a sample."""

    def __init__(self, values: np.ndarray, search: _Search) -> None:
        self.search = search
        rows = [np.where(np.isnan(row), np.nan, row + 0.0).tobytes() for row in values]  # one NaN and one zero
        self.point_of = pd.factorize(np.array(rows, object))[0]
        _, firsts, copies = np.unique(self.point_of, return_index=True, return_counts=True)
        self.is_distinctive = _are_distinctive(_surprise(values)[firsts], copies)
        values, n_genes = values[firsts], values.shape[1]
        self.scale, self.directions = GeneScale.of(values), np.empty((0, n_genes))
        self.varies = self.scale.deviations > 0
        if self.varies.sum() >= _FEWEST_GENES_TO_LEVEL:
            shift_and_stretch = GeneScale(np.zeros(n_genes), self.scale.deviations).standardize(
                np.stack([np.full(n_genes, self.scale.deviations.max()), self.scale.means])
            )
            self.directions = linalg.orth(shift_and_stretch.T).T
            points = np.nan_to_num(self.place(thinned(values, _MOST_SAMPLES_TO_LEARN)))
            if n_patterns := min(search.most_patterns, min(points.shape) // _SIZE_PER_PATTERN):
                patterns = np.zeros((n_patterns, n_genes))
                patterns[:, self.varies] = np.linalg.eigh(points.T @ points)[1][:, -n_patterns:].T
                self.directions = linalg.orth(np.vstack([self.directions, patterns]).T).T
        self.points = self.place(values)

    def place(self, values: np.ndarray) -> np.ndarray:
        points, directions = self.scale.standardize(values)[:, self.varies], self.directions[:, self.varies]
        if not len(directions):
            return points
        is_known = ~np.isnan(points)
        along = np.where(is_known, points, 0) @ directions.T
        if len(incomplete := np.flatnonzero(~is_known.all(axis=1))):  # least squares over each sample's own genes
            products = is_known[incomplete] @ (directions[:, None] * directions).reshape(-1, points.shape[1]).T
            inverses = np.linalg.pinv(products.reshape(-1, len(directions), len(directions)), 1e-6, hermitian=True)
            along[incomplete] = np.einsum("ijk,ik->ij", inverses, along[incomplete])
        points = (points - along @ directions).clip(-_MOST_PER_GENE, _MOST_PER_GENE)
        lengths = np.sqrt(np.nansum(points**2, axis=1) / is_known.sum(axis=1).clip(1))
        return (points / lengths.clip(1e-9)[:, None]).astype(np.float32)

    def own_pairs(self) -> np.ndarray:
        """The pairs of duplicates among its own points, where each of the two finds the other."""
        near, size = self.pairs(self.points, is_own=True), len(self.points)
        return near[np.isin(near @ [size, 1], near @ [1, size])]

    def pairs(self, points: np.ndarray, is_own: bool) -> np.ndarray:
        """(pairs, 2): the position of one of `points`, and of a known point that it duplicates."""
        n_known, n_genes = self.points.shape
        largest = min(self.search.largest_group, max(4, n_known // self.search.fewest_groups), n_known - 2) - 1
        if largest < 1 or not n_genes:
            return np.empty((0, 2), int)
        neighbours, distances, shared = _nearest(points, self.points, largest + 1, is_own)
        # Gaps leave a pair fewer dimensions to differ in.
        dimensions = np.minimum(self._dimension, shared[:, :-1] - len(self.directions)).clip(1)
        with np.errstate(invalid="ignore"):
            ratios = np.where(np.isfinite(distances[:, 1:]), distances[:, :-1] / distances[:, 1:], 1)
        chances = np.where(ratios < self.search.largest_ratio, ratios**dimensions, 1)
        # By Benjamini and Hochberg's rule, each duplicate makes the next more credible.
        levels = _FALSE_SHARE * np.arange(1, len(points) + 1) / max(len(points), n_known)
        is_gap = chances <= levels[np.sort(chances.min(axis=1)) <= levels].max(initial=-1)
        is_within = np.logical_or.accumulate(is_gap[:, ::-1], axis=1)[:, ::-1]
        rows, ranks = np.nonzero(is_within & self.is_distinctive[neighbours[:, :-1]])
        return np.c_[rows, neighbours[rows, ranks]]

    @cached_property
    def _dimension(self) -> float:
        """From how the number of neighbours grows with distance: it doubles from the k-th to the 2k-th."""
        far = min(4 * self.search.largest_group, len(self.points) - 1)
        some = thinned(self.points, 200)
        distances = _nearest(some, self.points, far + 1, is_own=False)[1]
        with np.errstate(all="ignore"):
            growth = np.log(distances[:, far] / distances[:, far // 2])
        return float(np.log(2) / np.median(np.nan_to_num(growth, nan=1, posinf=1)).clip(1e-3))


def _nearest(points: np.ndarray, known: np.ndarray, size: int, is_own: bool) -> list[np.ndarray]:
    """Each point's nearest known points, their distances, and the number of genes that each pair has."""
    (ours, our_genes), (theirs, their_genes) = (
        (np.nan_to_num(table), (~np.isnan(table)).astype(table.dtype)) for table in (points, known)
    )
    n_genes, has_gaps, squares, blocks = known.shape[1], not (our_genes.all() and their_genes.all()), theirs**2, []
    for rows in np.array_split(np.arange(len(points)), -(-len(points) * len(known) // _BLOCK_CELLS)):
        sums = -2 * ours[rows] @ theirs.T
        if has_gaps:
            shared = our_genes[rows] @ their_genes.T
            sums += ours[rows] ** 2 @ their_genes.T + our_genes[rows] @ squares.T
            sums = np.where(shared >= min(n_genes / 2, _ENOUGH_SHARED_GENES), sums * n_genes / shared.clip(1), np.inf)
        else:
            shared = np.broadcast_to(n_genes, sums.shape)
            sums += (ours[rows] ** 2).sum(axis=1, keepdims=True)
            sums += squares.sum(axis=1)
        if is_own:
            sums[np.arange(len(rows)), rows] = np.inf
        nearest = np.argpartition(sums, size - 1, axis=1)[:, :size]
        nearest = np.take_along_axis(nearest, np.take_along_axis(sums, nearest, 1).argsort(axis=1), 1)
        floor = 100 * n_genes * np.finfo(sums.dtype).eps  # smaller sums are rounding
        distances = np.sqrt(np.take_along_axis(sums, nearest, 1).clip(floor))
        blocks.append((nearest, distances, np.take_along_axis(shared, nearest, 1)))
    return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]


def _are_distinctive(surprise: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Which distinct rows are too rare to recur by chance, unlike a row with a mutation or two.

    Less rare ones count too in a table where such rows recur far more often than chance allows.
    """
    surprise, size = surprise - np.fmax(copies, 2), copies.sum()
    order = np.argsort(-surprise)
    by_chance, recurring = np.cumsum(size * np.exp(-surprise[order].clip(0))), np.cumsum(copies[order] > 1)
    is_credible = (recurring >= _ENOUGH_PAIRS) & (by_chance < _FALSE_SHARE_OF_EQUAL * recurring)
    return surprise >= surprise[order][is_credible].min(initial=2 * np.log(size))


def _surprise(values: np.ndarray) -> np.ndarray:
    """Minus the logarithm of the chance that an unrelated sample has a row's values."""
    some = thinned(values, _MOST_SAMPLES_TO_LEARN)
    scores = np.nan_to_num(GeneScale.of(some).standardize(some))
    alike = (np.abs(scores.T @ scores) > _LINKED * len(some)).sum(axis=0).clip(1)
    total = np.zeros(len(values))
    for gene, n_alike in zip(values.T, alike, strict=True):
        _, levels, counts = np.unique(gene, return_inverse=True, return_counts=True)
        chances = (counts - 1.5).clip(0.5) / len(gene)  # without the sample and its copy
        share = 1 / n_alike if len(counts) <= _MOST_LEVELS else 1  # neighbouring genes are lost together
        total -= np.where(np.isnan(gene), 0, share * np.log(chances)[levels])
    return total
