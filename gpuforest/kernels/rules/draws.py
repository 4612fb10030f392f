"""Random draws, as hashes of a key and a counter, so that no order of work can change them."""

from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules.scalars import float64, int32, int64, uint32, uint64

_GOLDEN = uint64(0x9E3779B97F4A7C15)


def mix(key: int, counter: int) -> int:
    """Number `counter` of the SplitMix64 stream that starts at `key`."""
    x = uint64(key) + (uint64(counter) + uint64(1)) * _GOLDEN
    x = (x ^ (x >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> uint64(27))) * uint64(0x94D049BB133111EB)
    return x ^ (x >> uint64(31))


def child_key(node_key: int, side: int) -> int:
    return mix(node_key, side)


def feature_key(node_key: int) -> int:
    return mix(node_key, 2)


def bag_key(tree_key: int) -> int:
    return mix(tree_key, 3)


def cut_key(node_key: int) -> int:
    return mix(node_key, 4)


def uniform(key: int, draw: int) -> float:
    return float64(int64(mix(key, draw) >> uint64(11))) * float64(2.0**-53)


def draw_row(key: int, draw: int, n_rows: int) -> int:
    return int64(uniform(key, draw) * float64(n_rows))


def draw_row_by_odds(key: int, draw: int, odds: Array, first: int, n_rows: int) -> int:
    """Draw in proportion to the chances whose running sum starts at `odds[first]`."""
    target = uniform(key, draw) * odds[first + n_rows - 1]
    row = int64(0)
    width = int64(n_rows)
    while width > 1:
        half = width >> 1
        row += half * int64(odds[first + row + half - 1] <= target)
        width -= half
    return row


def low_bits_for(n_features: int) -> int:
    """The width of the low half of a feature's number. Narrower halves than two bits shuffle unfairly."""
    bits = int32(2)
    while (int64(4) << int64(2 * bits)) <= n_features:
        bits += int32(1)
    return bits


def _scramble(key: int, value: int) -> int:
    x = uint32(uint32(key + value) * uint32(0x7FEB352D))
    x = uint32(uint32(x ^ (x >> uint32(15))) * uint32(0x846CA68B))
    return uint32(x >> uint32(16))


def n_rounds(low_bits: int) -> int:
    """Two numbers keep their distance through a round once in 2**low_bits, so short halves need more."""
    return max(int32(3), int32(8 - low_bits))


def shuffle_round(key: int, turn: int, number: int, n_features: int, low_bits: int) -> int:
    """Two additive Feistel steps, one for each half of the number."""
    bits = uint32(uint32(low_bits) & uint32(15))  # a known bound lets the CPU shift in 32-bit lanes
    n_low = uint32(uint32(1) << bits)
    mask = uint32(n_low - uint32(1))
    n_high = uint32(max(uint32((uint32(n_features) + mask) >> bits), uint32(4)))
    low = uint32(uint32(number) & mask)
    high = uint32(uint32(number) >> bits)
    keys = mix(key, turn)
    high = uint32(high + (uint32(_scramble(uint32(keys), low) * n_high) >> uint32(16)))
    high = min(high, uint32(high - n_high))  # modulo n_high: the difference wraps if it is negative
    low = uint32(low + (uint32(_scramble(uint32(keys >> uint64(32)), high) * n_low) >> uint32(16)))
    return int32(uint32(high * n_low) | uint32(low & mask))


def shuffle(key: int, number: int, n_features: int, low_bits: int) -> int:
    """Permute a range a little longer than `n_features`."""
    shuffled = int32(number)
    for turn in range(n_rounds(low_bits)):
        shuffled = shuffle_round(key, turn, shuffled, n_features, low_bits)
    return shuffled


def shuffle_into_range(key: int, shuffled: int, n_features: int, low_bits: int) -> int:
    """Shuffle on until the number is a feature, then rotate, which makes all features equally likely."""
    number = int32(shuffled)
    while number >= n_features:
        number = shuffle(key, number, n_features, low_bits)
    feature = int32(number + int32(((key >> uint64(32)) * uint64(n_features)) >> uint64(32)))
    return int32(feature - n_features) if feature >= n_features else feature


def draw_feature(key: int, draw: int, n_features: int, low_bits: int) -> int:
    """Element `draw` of a node's own permutation of the features."""
    return shuffle_into_range(key, shuffle(key, draw, n_features, low_bits), n_features, low_bits)
