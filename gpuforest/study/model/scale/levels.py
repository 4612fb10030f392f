"""Whether all genes have moved the same way, as they do between two normalisations and not between two tissues."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from gpuforest.study.data.arrays import thinned
from gpuforest.study.data.gene_scale import GeneScale

_FEWEST_GENES, _MOST_GENES = 15, 500
_FEWEST_SAMPLES = 5
_FAR = 4  # standard deviations of the levels. In GDSC and CCLE, tissues reach 1.4, and FPKM against TPM 1.5 to 4.5
_AGREEING = 0.85  # of the genes


@dataclass(frozen=True, eq=False)
class Levels:
    """A cohort's distribution of levels. A sample's level is the median z-score of its genes."""

    columns: np.ndarray  # of the genes that are read
    centre: float
    spread: float

    @classmethod
    def of(cls, values: np.ndarray, scale: GeneScale, is_judged: np.ndarray) -> Self | None:
        columns = np.flatnonzero(is_judged & (scale.deviations > 0))
        if len(columns) < _FEWEST_GENES:
            return None
        columns = thinned(columns, _MOST_GENES)
        levels = _scores(values, scale, columns).median(axis=1)
        return cls(columns, round(float(levels.mean()), 4), round(float(np.fmax(levels.std(), 0.05)), 4))

    def compare(self, values: np.ndarray, scale: GeneScale) -> tuple[np.ndarray, str]:
        """Which of these samples are far off, and in words what is wrong if they are off as a whole."""
        scores = _scores(values, scale, self.columns)
        gaps, shifts = (scores.median(axis=1) - self.centre) / self.spread, scores.median().dropna() - self.centre
        is_shifted = len(gaps) >= _FEWEST_SAMPLES and abs(gaps.median()) > 1 + (_FAR - 1) / np.sqrt(len(gaps))
        agreeing, side = (shifts * gaps.median() > 0).mean(), "higher" if gaps.median() > 0 else "lower"
        problem = f"{agreeing:.0%} of its genes are {side}" if is_shifted and agreeing > _AGREEING else ""
        return (gaps.abs() > _FAR).to_numpy(), problem


def _scores(values: np.ndarray, scale: GeneScale, columns: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(GeneScale(scale.means[columns], scale.deviations[columns]).standardize(values[:, columns]))
