"""How evenly a drug's samples fall into the two classes."""

from typing import NamedTuple

_RARE_SHARE = 0.05
_RARE_COUNT = 5
_FEWEST_TO_WEIGHT = 20


class ClassBalance(NamedTuple):
    resistant: int
    sensitive: int

    @property
    def rarer(self) -> int:
        return min(self)

    @property
    def has_rare_class(self) -> bool:
        return 0 < self.rarer < max(_RARE_COUNT, _RARE_SHARE * sum(self))

    @property
    def bears_weighting(self) -> bool:
        """Whether to weight the classes equally.

        A handful of samples with half of all the weight would drag every prediction towards them.
        """
        return not self.has_rare_class or self.rarer >= _FEWEST_TO_WEIGHT
