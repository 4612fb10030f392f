"""Split criteria, as weighted sums of terms on the columns of the targets."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gpuforest.kernels.layout import Channels

Impurity = Literal["squared_error", "gini", "entropy"]


class Term(NamedTuple):
    impurity: Impurity
    columns: range  # responses for the squared error; otherwise one indicator for each class
    share: float


class ChannelMap(NamedTuple):
    """Channel c is `targets[:, columns[c]] * 2 ** exponents[c]`."""

    columns: np.ndarray
    exponents: np.ndarray
    n_quadratic: int

    def apply(self, targets: np.ndarray) -> np.ndarray:
        return np.ldexp(targets.take(self.columns, axis=1), self.exponents)


@dataclass(frozen=True)
class Criterion:
    """With `root_scaled`, each term is divided by its impurity in each tree's bootstrap sample.

    Without it, all terms must be of one kind.
    """

    terms: tuple[Term, ...]
    root_scaled: bool = False

    def channels(self, targets: np.ndarray) -> tuple[Channels, ChannelMap]:
        columns: list[int] = []
        exponents, factors, term_ids, n_quadratic = [], [], [], 0
        terms = sorted(
            (term for term in self.terms if term.share > 0), key=lambda term: term.impurity == "entropy"
        )
        for number, (impurity, used, share) in enumerate(terms):
            exponent = 0
            if impurity == "squared_error":  # an exact change of unit, after which no square can overflow
                exponent = -int(np.frexp(np.abs(targets[:, used.start : used.stop]).max())[1])
            elif impurity == "gini" and len(used) == 2:  # two indicators vary alike, so one does for both
                used, share = used[1:], share if self.root_scaled else 2 * share
            columns += used
            exponents += [exponent] * len(used)
            factors += [share] * len(used)
            term_ids += [number if self.root_scaled else -1] * len(used)
            n_quadratic += len(used) * (impurity != "entropy")
        mapping = ChannelMap(np.array(columns, np.int64), np.array(exponents, np.int32), n_quadratic)
        values = np.ascontiguousarray(mapping.apply(targets))
        return Channels(
            values, np.array(factors, np.float64), np.array(term_ids, np.int32), n_quadratic
        ), mapping

    def in_channel_units(self, impurity: float, mapping: ChannelMap) -> float:
        with np.errstate(over="ignore"):
            return impurity if self.root_scaled else float(np.ldexp(impurity, 2 * mapping.exponents[0]))
