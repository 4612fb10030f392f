"""What one channel adds to the score of a cut, from integer sums.

A score is the gain times the node's weight, in float32. Channels are added up in order.
"""

from gpuforest.kernels.rules.scalars import float32, int32, rounded

_ROOT_HALF = float32(0.5**0.5)
_LN_2 = 0.6931471805599453
_C1, _C3, _C5, _C7 = (float32(2 / (power * _LN_2)) for power in (1, 3, 5, 7))


def _at_least_one(count: int) -> float:
    return float32(max(int32(count), int32(1)))  # a light side of a huge node can be shifted to nothing


def quadratic_score(w_left: int, s_left: int, w_total: int, s_total: int, share: float) -> float:
    """Squared error, Gini and their relatives. The gap between the means needs no parent term to cancel."""
    left = _at_least_one(w_left)
    right = _at_least_one(w_total - w_left)
    gap = rounded(float32(s_left) * right) - rounded(float32(int32(s_total - s_left)) * left)
    return rounded((gap * (float32(1) / (left * right))) * (gap * share))


def log2(x: float) -> float:
    """A float32 logarithm for 2**-32 <= x < 2**31. The devices' own disagree in the last bit."""
    small = x < _ROOT_HALF
    mantissa = x * float32(2.0**32) if small else x
    exponent = int32(-32) if small else int32(0)
    for level in range(5):
        bits = int32(16 >> level)
        power = float32(int32(1) << bits)
        large = mantissa >= power * _ROOT_HALF
        mantissa = mantissa / power if large else mantissa
        exponent = int32(exponent + bits) if large else exponent
    mantissa = rounded(mantissa)
    s = (mantissa - float32(1)) / (mantissa + float32(1))
    square = s * s
    series = _C1 + rounded(square * (_C3 + rounded(square * (_C5 + rounded(square * _C7)))))
    return float32(exponent) + rounded(s * series)


def _surprise(w_side: int, s_side: int, rarity: float) -> float:
    return rounded(float32(int32(s_side)) * log2(_at_least_one(s_side) / _at_least_one(w_side) * rarity))


def entropy_score(w_left: int, s_left: int, w_total: int, s_total: int, share: float) -> float:
    """One class's part of the information gain, in bits."""
    rarity = float32(w_total) / _at_least_one(s_total)
    bits = _surprise(w_left, s_left, rarity) + _surprise(w_total - w_left, s_total - s_left, rarity)
    return rounded(bits * float32(w_total) * share)
