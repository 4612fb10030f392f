import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from gpuforest.pharma import ReliefFSelector, relieff


def reference_scores(X, y, n_neighbors):
    X = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    X, y = X / np.ptp(X, axis=0), y / np.ptp(y)
    pairs = []
    for row in range(len(X)):
        others = sorted(set(range(len(X))) - {row}, key=lambda other: (abs(X[row] - X[other]).sum(), other))
        pairs += [(abs(X[row] - X[other]), abs(y[row] - y[other])) for other in others[:n_neighbors]]
    differing = sum(a * b for a, b in pairs) / sum(b for _, b in pairs)
    return differing - sum(a * (1 - b) for a, b in pairs) / sum(1 - b for _, b in pairs)


@pytest.mark.parametrize("n_neighbors", [1, 10, 100])
@pytest.mark.parametrize("ties", [False, True])
def test_matches_the_reference_in_small_blocks(n_neighbors, ties, monkeypatch):
    monkeypatch.setattr(relieff, "_ROWS_AT_ONCE", 7)
    monkeypatch.setattr(relieff, "_BLOCK_CELLS", 500)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 7)) * np.logspace(-3, 3, 7), rng.normal(size=60)
    X[rng.random(X.shape) < 0.1] = np.nan
    X = (X > 0).astype(float) if ties else X
    selector, reference = ReliefFSelector(3, n_neighbors=n_neighbors).fit(X, y), reference_scores(X, y, n_neighbors)
    assert selector.scores_ == pytest.approx(reference)
    assert selector.selected_.tolist() == np.argsort(-reference)[:3].tolist()


def test_finds_genes_that_matter_only_together():
    X = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (300, 12))).add_prefix("gene")
    selector = ReliefFSelector(2).fit(X, X["gene3"] * X["gene8"])
    assert selector.get_feature_names_out().tolist() == ["gene3", "gene8"]


@pytest.mark.filterwarnings("error")
def test_constant_and_empty_columns_are_never_kept():
    x = np.arange(20.0)
    X = np.c_[np.ones(20), x, np.full(20, np.nan), x % 2]
    assert ReliefFSelector().fit(X, x).selected_.tolist() == [1, 3]
    assert np.isfinite(ReliefFSelector().fit(X, np.ones(20)).scores_).all()


def test_passes_the_checks_of_scikit_learn():
    results = check_estimator(ReliefFSelector(k=2), on_skip=None, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []
