"""Recognising the samples that a panel has seen, by salted hashes of their ids and their patients' ids."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
import pandas as pd

from gpuforest.io import TableError
from gpuforest.io.frames import name_some
from gpuforest.io.matching.samples import ids_as_text
from gpuforest.study.data.arrays import components

_FEWEST_MATCHES = 5  # with fewer, a column of an id map matches by chance, as line 697 does among numeric ids


@dataclass(frozen=True, eq=False)
class SeenSamples:
    salt: str
    hashes: np.ndarray  # sorted, of every sample in the tables of fitting or calibrating
    by_drug: np.ndarray  # (drugs, hashes): whether the drug's model has seen the sample
    links: np.ndarray  # (links, 2): the hashes of a sample and its patient

    @classmethod
    def of(cls, salt: str, ids: Collection[str], by_drug: Sequence[pd.Index], patients: pd.Series) -> Self:
        empty = np.empty(0, np.uint64)
        return cls(salt, empty, np.zeros((len(by_drug), 0), bool), empty.reshape(0, 2)).adding(ids, by_drug, patients)

    def adding(self, ids: Collection[str], by_drug: Sequence[pd.Index], patients: pd.Series) -> Self:
        """With more samples, of which each drug has seen some."""
        names, new = pd.Index(ids, dtype=object), self._hash(ids)
        hashes = np.union1d(self.hashes, new)
        seen, places = np.zeros((len(by_drug), len(hashes)), bool), np.searchsorted(hashes, new)
        seen[:, np.searchsorted(hashes, self.hashes)] = self.by_drug
        for row, samples in zip(seen, by_drug, strict=True):
            row[places[names.get_indexer(samples)]] = True
        return replace(self, hashes=hashes, by_drug=seen, links=self._links_with(patients))

    def _hash(self, names: Iterable[str], kind: str = "sample") -> np.ndarray:
        texts = (ascii([self.salt, kind, str(name)]).encode() for name in names)
        return np.frombuffer(b"".join(hashlib.sha256(text).digest()[:8] for text in texts), "<u8").copy()

    def _links_with(self, patients: pd.Series) -> np.ndarray:
        new = np.column_stack([self._hash(patients.index), self._hash(patients, "patient")])
        return np.unique(np.vstack([self.links, new]), axis=0)

    def find(self, ids: pd.Index, patients: pd.Series, id_map: pd.DataFrame | None, originals: pd.Series) -> np.ndarray:
        """(drugs, ids): whether the drug's model has seen the sample or its patient, under any id in `id_map`.

        `originals` gives the ids of the seen samples that each new one duplicates.
        """
        new = self._hash(ids)
        links = np.vstack([self._links_with(patients), np.c_[self._hash(originals.index), self._hash(originals)]])
        if id_map is not None:
            links = np.vstack([links, self._links_of(id_map, ids)])
        names, nodes = np.unique(np.concatenate([self.hashes, new, links.ravel()]), return_inverse=True)
        known, asked, ends = np.split(nodes, [len(self.hashes), len(self.hashes) + len(new)])
        source = components(ends.reshape(-1, 2), len(names))
        return np.array([np.isin(source[asked], source[known[has_seen]], kind="table") for has_seen in self.by_drug])

    def _links_of(self, id_map: pd.DataFrame, ids: pd.Index) -> np.ndarray:
        """From the columns that hold the new ids to those that hold the model's, within each row.

        Raises at a map that misses either side, as it would let every seen sample through.
        """
        columns = [ids_as_text(column) for _, column in id_map.items()]
        hashes = np.array([self._hash(column) for column in columns])
        sides = {f"new samples' ids, such as {name_some(ids, 3)}": self._hash(ids), "model's samples' ids": self.hashes}
        ends = []
        for side, wanted in sides.items():
            is_wanted = np.isin(hashes, wanted)
            if not (hits := is_wanted.sum(axis=1)).any():
                shown = name_some([column.iloc[0] for column in columns if len(column)], 4)
                raise TableError(f"The id map holds none of the {side}. It has {shown}.")
            is_matching = hits >= min(hits.max(), _FEWEST_MATCHES)
            ends.append(list(zip(hashes[is_matching], is_wanted[is_matching], strict=True)))
        return np.vstack([np.c_[new, old][is_new & is_old] for (new, is_new), (old, is_old) in product(*ends)])
