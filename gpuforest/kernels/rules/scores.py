"""What one channel adds to the score of a cut, from integer sums.

A score is the gain times the node's weight, in float32. Channels are added up in order.
"""

from numpy import sqrt

from gpuforest.kernels.rules.scalars import float32, int32, split_exponent

QUADRATIC, ENTROPY, HELLINGER, GAUSSIAN, POISSON = range(5)  # Hellinger and Gaussian read channels in pairs

BARRED = float32(-(2.0**100))  # one channel forbids the cut; the others' scores vanish beside this
LEAST_VARIANCE = float32(2.0**-22)  # below this, a variance is rounding error
_LN_2 = 0.6931471805599453
_C1, _C3, _C5, _C7 = (float32(2 / (power * _LN_2)) for power in (1, 3, 5, 7))


def partner_of(channel: int, score: int) -> int:
    """The other channel of a pair, or the channel itself."""
    return channel ^ int32((score == HELLINGER) | (score == GAUSSIAN))


def _at_least_one(count: int) -> float:
    return float32(max(int32(count), int32(1)))  # a light side of a huge node can be shifted to nothing


def quadratic_score(w_left: int, s_left: int, w_total: int, s_total: int, share: float) -> float:
    """Squared error, Gini and their relatives. The gap between the means needs no parent term to cancel."""
    left = _at_least_one(w_left)
    right = _at_least_one(w_total - w_left)
    gap = float32(s_left) * right - float32(int32(s_total - s_left)) * left
    return (gap * (float32(1) / (left * right))) * (gap * share)


def log2(x: float) -> float:
    """A float32 logarithm for 2**-32 <= x <= 2**31. The devices' own disagree in the last bit."""
    mantissa, exponent = split_exponent(x)
    s = (mantissa - float32(1)) / (mantissa + float32(1))
    square = s * s
    series = _C1 + square * (_C3 + square * (_C5 + square * _C7))
    return float32(exponent) + s * series


def _side_information(w_side: int, s_side: int, inverse_share: float) -> float:
    return float32(int32(s_side)) * log2(_at_least_one(s_side) / _at_least_one(w_side) * inverse_share)


def entropy_score(w_left: int, s_left: int, w_total: int, s_total: int, share: float) -> float:
    """One class's part of the information gain, in bits."""
    inverse_share = float32(w_total) / _at_least_one(s_total)
    bits = _side_information(w_left, s_left, inverse_share) + _side_information(
        w_total - w_left, s_total - s_left, inverse_share
    )
    return bits * float32(w_total) * share


def _overlap(weight: int, mass: int, root_mass: int) -> float:
    return float32(int32(root_mass)) * sqrt(float32(int32(mass)) / _at_least_one(weight))


def hellinger_score(w_left: int, s_left: int, r_left: int, w_total: int, s_total: int, r_total: int) -> float:
    """From the sums of a bin's masses and of their roots.

    A gain can be negative here, so the parent's term, which is the same for every cut, is left out.
    """
    both = _overlap(w_left, s_left, r_left) + _overlap(w_total - w_left, s_total - s_left, r_total - r_left)
    return both * float32(w_total)


def _variance(weight: int, values: int, squares: int) -> float:
    mean = float32(int32(values)) / _at_least_one(weight)
    return max(float32(int32(squares)) / _at_least_one(weight) - mean * mean, LEAST_VARIANCE)


def _log_variance_ratio(weight: int, values: int, squares: int, parent: float) -> float:
    return float32(int32(weight)) * log2(parent / _variance(weight, values, squares))


def gaussian_score(w_left: int, s_left: int, q_left: int, w_total: int, s_total: int, q_total: int) -> float:
    """From the sums of the first and second moments: how much narrower the sides' Gaussians are, in bits."""
    parent = _variance(w_total, s_total, q_total)
    right = _log_variance_ratio(w_total - w_left, s_total - s_left, q_total - q_left, parent)
    return (_log_variance_ratio(w_left, s_left, q_left, parent) + right) * float32(w_total)


def _deviance_per_square(ratio: float) -> float:
    """(r ln r - r + 1) / (r - 1)**2. Near 1, the terms that would cancel are left out of the logarithm's series."""
    r = min(max(ratio, float32(2.0**-32)), float32(2.0**31))
    mantissa, exponent = split_exponent(r)
    inverse = float32(1) / (mantissa + float32(1))
    s = (mantissa - float32(1)) * inverse
    square = s * s
    tail = s * (float32(2 / 3) + square * (float32(2 / 5) + square * float32(2 / 7)))
    logarithm = float32(exponent) * float32(_LN_2) + (s + s + square * tail)
    excess = r - float32(1)
    return inverse + r * tail * inverse * inverse if exponent == 0 else (r * logarithm - excess) / (excess * excess)


def poisson_score(w_left: int, s_left: int, w_total: int, s_total: int, share: float, base: float) -> float:
    """Half the Poisson deviance. A count over the node's highest is `base + (1 - base) * channel`.

    Like the quadratic score it starts from the gap between the means, so large counts that differ little lose nothing.
    """
    left = _at_least_one(w_left)
    right = _at_least_one(w_total - w_left)
    s_right = int32(s_total - s_left)
    per_left = float32(1) / left
    per_right = float32(1) / right
    slope = float32(1) - base
    per_sum = float32(1) / (base * float32(w_total) + slope * _at_least_one(s_total))
    per_mean = per_sum * float32(w_total)
    on_left = _deviance_per_square((base + slope * float32(s_left) * per_left) * per_mean) * per_left
    on_right = _deviance_per_square((base + slope * float32(s_right) * per_right) * per_mean) * per_right
    gap = float32(s_left) * right - float32(s_right) * left
    score = (gap * per_sum) * (gap * (on_left + on_right)) * share
    return score if (base > float32(0)) | ((s_left > 0) & (s_right > 0)) else BARRED
