import numpy as np
from numba import njit

from gpuforest.kernels.rules.scores import log2


@njit
def logarithms(values):
    return [log2(value) for value in values]


def test_the_logarithm_is_right_to_a_few_ulps_over_its_whole_range():
    seams = np.exp2(np.arange(-63, 62) / 2).astype(np.float32)  # where the exponent steps
    spread = np.exp2(np.linspace(-32, 30.999, 100_000)), np.linspace(0.99, 1.01, 10_000)
    x = np.concatenate([*spread, seams, np.nextafter(seams, 0), np.nextafter(seams, np.inf)], dtype=np.float32)
    np.testing.assert_allclose(logarithms(x), np.log2(x.astype(np.float64)), rtol=2.0**-21)


def test_the_logarithm_of_a_power_of_two_is_exact():
    assert logarithms(np.ldexp(np.float32(1), np.arange(-32, 31))) == list(range(-32, 31))
