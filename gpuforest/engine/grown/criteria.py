"""Split criteria, as weighted sums of terms on the columns of a table."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gpuforest.engine.arithmetic import binary_exponent
from gpuforest.kernels.layout import Channels
from gpuforest.kernels.rules.fixed_point import LEAST_COUNT
from gpuforest.kernels.rules.scores import ENTROPY, GAUSSIAN, HELLINGER, POISSON, QUADRATIC

Impurity = Literal["squared_error", "mahalanobis", "poisson", "gini", "entropy", "hellinger", "gaussian"]

_SCORES = {"entropy": ENTROPY, "hellinger": HELLINGER, "gaussian": GAUSSIAN, "poisson": POISSON}


class Term(NamedTuple):
    """What the columns hold:

    - squared_error, mahalanobis: responses.
    - poisson: responses that are not negative. This term stands alone, and is not `root_scaled`.
    - gini, entropy: each class's indicator. Entropy on the masses of a distribution's bins is KL divergence.
    - hellinger: pairs of a bin's mass and its square root.
    - gaussian: pairs of a first and a second moment, both from 0 to 1.
    """

    impurity: Impurity
    columns: range
    share: float


class ChannelMap(NamedTuple):
    """What a forest keeps of its criterion, to work out the gains of its splits."""

    columns: np.ndarray  # channel c is `table[:, columns[c]] * 2 ** exponents[c]`
    exponents: np.ndarray
    n_quadratic: int
    score: int
    n_whitened: int
    values: np.ndarray  # (training rows, channels), or empty if the leaves' values give their means

    def apply(self, table: np.ndarray) -> np.ndarray:
        if self.exponents.any() or not np.array_equal(self.columns, np.arange(table.shape[1])):
            table = np.ldexp(table.take(self.columns, axis=1), self.exponents)
        if self.score == POISSON:
            table = np.where(table < LEAST_COUNT, 0.0, table)
        return np.require(table, np.float64, ["C", "W"])


def _safe_exponent(responses: np.ndarray) -> int:
    """An exact change of unit that keeps squares in range. Ordinary responses need none, and so no copy."""
    size = int(binary_exponent(responses))
    return -size if abs(size) > 20 else 0


@dataclass(frozen=True, eq=False)
class Criterion:
    """With `root_scaled`, each term is divided by its impurity in each tree's bootstrap sample.

    Without it, all terms must be of one kind. Terms on pairs stand alone, and a term on responses comes first.
    """

    terms: tuple[Term, ...]
    root_scaled: bool = False
    table: np.ndarray | None = None  # (rows, columns) that the terms read, if not the targets

    @property
    def score(self) -> int:
        """That of `rules.scores` for the channels that are not quadratic, if there are any."""
        return max((_SCORES.get(term.impurity, QUADRATIC) for term in self.terms if term.share > 0), default=QUADRATIC)

    def channels(self, targets: np.ndarray, rows: np.ndarray | slice) -> tuple[Channels, ChannelMap]:
        """The channels of the rows in use."""
        table = (targets if self.table is None else self.table)[rows]
        columns: list[int] = []
        exponents, factors, term_ids = [], [], []
        n_quadratic = n_whitened = 0
        for number, (impurity, used, share) in enumerate(term for term in self.terms if term.share > 0):
            exponent = 0
            if impurity in ("squared_error", "mahalanobis", "poisson"):
                exponent = _safe_exponent(table[:, used.start : used.stop])
            elif impurity == "gini" and len(used) == 2:  # two indicators vary alike, so one does for both
                used, share = used[1:], share if self.root_scaled else 2 * share
            columns += used
            exponents += [exponent] * len(used)
            factors += [share] * len(used)
            term_ids += [number if self.root_scaled else -1] * len(used)
            n_quadratic += len(used) * (impurity not in _SCORES)
            n_whitened += len(used) * (impurity == "mahalanobis")

        form = n_quadratic, self.score, n_whitened
        mapping = ChannelMap(np.array(columns, np.int64), np.array(exponents, np.int32), *form, np.empty((0, 0)))
        values = mapping.apply(table)
        if self.table is not None or n_whitened:
            mapping = mapping._replace(values=np.zeros((len(targets), len(columns))))
            mapping.values[rows] = values
        return Channels(values[None], np.array(factors, np.float64), np.array(term_ids, np.int32), *form), mapping

    def in_channel_units(self, impurity: float, mapping: ChannelMap) -> float:
        if self.root_scaled or mapping.n_whitened:
            return impurity
        with np.errstate(over="ignore"):
            return float(np.ldexp(impurity, (1 if mapping.score == POISSON else 2) * mapping.exponents[0]))
