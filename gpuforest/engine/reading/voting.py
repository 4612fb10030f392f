"""How trees vote on a class, and how much each then counts in a prediction."""

from dataclasses import dataclass
from typing import Any, Literal

from gpuforest.kernels.layout import Array

_TIE = 1e-12  # shares this close differ by rounding only


@dataclass(frozen=True)
class Voting:
    first_column: int  # the leaves' class shares start at this column of their values
    hard: bool  # count trees' votes, or else average their shares
    rule: Literal["uniform", "binary", "majority", "purity"] = "uniform"
    uniform_for: tuple[int, ...] = ()  # forest classes for which the rule is set aside
    threshold: float | None = None  # of two classes, the second wins with more than this share

    @property
    def ballot(self) -> str:
        """The rule whose `class_support` the vote adds up."""
        return "binary" if self.hard else "majority"


def most_likely(shares: Array, xp: Any) -> Array:
    """Each row's class; ties go to the lowest."""
    return xp.argmax(shares >= shares.max(axis=1, keepdims=True) - _TIE, axis=1)


def forest_class(shares: Array, voting: Voting, xp: Any) -> Array:
    """Each row's class, from its shares of the vote."""
    if voting.threshold is None:
        return most_likely(shares, xp)
    return (shares[:, 1] > voting.threshold + _TIE).astype("int64")


def class_support(shares: Array, rule: str, xp: Any) -> Array:
    """What each leaf gives each class under a rule: its vote, its share, or for "purity" their product."""
    if rule == "majority":
        return xp.ascontiguousarray(shares)
    votes = (most_likely(shares, xp)[:, None] == xp.arange(shares.shape[1])).astype(xp.float64)
    return votes * shares if rule == "purity" else votes


def weigh_trees(support: Array, leaves: Array, classes: Array, voters: Array, voting: Voting, xp: Any) -> Array:
    """Weigh each tree by its leaf's `support` for the row's class. Where none has any, all count alike.

    `voters` is 1 for the trees that may take part, or empty if all may.
    """
    weights = support.ravel().take(leaves * support.shape[1] + classes)
    if len(voters):
        weights *= voters
    weighed = weights.any(axis=0)
    for exempt in voting.uniform_for:
        weighed &= classes != exempt
    return xp.where(weighed, weights, voters if len(voters) else 1.0)
