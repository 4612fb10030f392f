"""How each large tissue of the training samples differs from all of them, and which of these a lab's word means."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from gpuforest.study.data.gene_scale import GeneScale
from gpuforest.study.data.samples import UNKNOWN_TISSUE

FEWEST_PATIENTS = 20  # so that a summary hides each of them
_STEPS = 16  # to a standard deviation. Rounding keeps the file small, and blurs what one sample adds
_FILLERS = {"and", "cancer", "carcinoma", "cell", "cells", "line", "lines", "of", "system", "tissue", "tumor", "tumour"}
_SYNONYMS = {"hematopoietic": "blood", "lymphoid": "blood", "colorectal": "colon", "cns": "central nervous"}
_PARTS = {"leukemia": "blood", "lymphoma": "blood", "myeloma": "blood", "melanoma": "skin", "colon": "large intestine"}


@dataclass(frozen=True, eq=False)
class Tissues:
    names: list[str]
    sizes: np.ndarray
    steps: np.ndarray  # (tissues, 2, genes): means and standard deviations, on the scale of all training samples

    @classmethod
    def of(cls, values: np.ndarray, scale: GeneScale, tissues: pd.Series, patients: pd.Series) -> Self:
        patients = patients.where(patients.notna(), "sample " + patients.index)
        counts = patients.groupby(tissues).nunique().drop(UNKNOWN_TISSUE, errors="ignore")
        counts = counts[counts >= FEWEST_PATIENTS]
        if len(counts) and 0 < patients[~tissues.isin(counts.index)].nunique() < FEWEST_PATIENTS:
            if len(counts) == 1:  # it is most of the samples, and they stand for it
                return cls(
                    list(counts.index), counts.to_numpy(), np.tile(_steps(0, 1)[:, None], (1, 1, len(scale.means)))
                )
            counts = counts.drop(counts.idxmin())  # or else the few others would follow by subtraction
        steps = np.zeros((len(counts), 2, values.shape[1]), np.int8)
        for row, name in zip(steps, counts.index, strict=True):
            scores = scale.standardize(values[(tissues == name).to_numpy()])
            tissue, has_enough = GeneScale.of(scores), (~np.isnan(scores)).sum(axis=0) >= FEWEST_PATIENTS
            row[:] = _steps(np.where(has_enough, tissue.means, 0), np.where(has_enough, tissue.deviations, 1))
        return cls(list(counts.index), counts.to_numpy(), steps)

    def meant_by(self, word: str) -> list[str]:
        """The tissues that are kinds of it, or else the narrowest that it is a kind of. A `+` joins several words."""
        if "+" in word and word not in self.names:
            parts = [self.meant_by(part) for part in word.split("+")]
            return sorted(set().union(*parts)) if all(parts) else []
        asked, known = _words(word), {name: _words(name) for name in self.names}
        wider = [name for name, words in known.items() if words <= asked]
        narrowest = [name for name in wider if not any(known[name] < known[other] for other in wider)]
        return [name for name, words in known.items() if asked <= words] or narrowest

    def mixture(self, counts: pd.Series, scale: GeneScale) -> GeneScale:
        """That of a cohort with these numbers of samples, by the lab's words. Others count as average samples."""
        shares = np.zeros(len(self.names))
        for word, share in (counts / counts.sum()).items():
            sizes = self.sizes * np.isin(self.names, self.meant_by(word))
            shares += share * sizes / max(1, sizes.sum())
        means, deviations = self.steps.transpose(1, 0, 2) / _STEPS
        mean = shares @ means
        variance = shares @ (means**2 + deviations**2) + (1 - shares.sum()) - mean**2
        return GeneScale(scale.means + mean * scale.deviations, np.sqrt(variance.clip(0)) * scale.deviations)


def _steps(means: np.ndarray | float, deviations: np.ndarray | float) -> np.ndarray:
    return np.rint(_STEPS * np.array([means, deviations])).clip(-127, 127).astype(np.int8)


def _words(name: str) -> frozenset[str]:
    words = re.findall(r"[^\W_]+", name.casefold().replace("ae", "e"))
    words = " ".join(_SYNONYMS.get(word, word) for word in words).split()
    words += " ".join(_PARTS.get(word, "") for word in words).split()
    return frozenset(words) - _FILLERS or frozenset([name])
