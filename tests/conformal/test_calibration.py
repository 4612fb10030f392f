import numpy as np
import pytest

from gpuforest.conformal import minimum_calibration_size
from gpuforest.conformal.calibration import conformal_cutoff


def test_the_rank_matches_integer_arithmetic_for_every_whole_percentage():
    for n in [*range(60), 99, 149, 199, 999]:
        scores = np.arange(n, 0.0, -1)
        for percent in range(1, 100):
            rank = -(-(n + 1) * (100 - percent) // 100)
            expected = rank if rank <= n else np.inf
            assert conformal_cutoff(scores, percent / 100) == expected
            assert conformal_cutoff(scores, 1 - (100 - percent) / 100) == expected


@pytest.mark.parametrize(
    ("alpha", "size"),
    [(0.1, 9), (1 - 0.9, 9), (0.0999, 10), (0.05, 19), (0.001, 999), (1 / 3, 2), (0.3, 3), (1 - 1e-15, 1)],
)
def test_the_minimum_size_is_the_first_with_a_finite_cutoff(alpha, size):
    assert minimum_calibration_size(alpha) == size
    assert conformal_cutoff(np.zeros(size), alpha) == 0
    assert conformal_cutoff(np.zeros(size - 1), alpha) == np.inf
