import os
import pickle
import signal
from contextlib import ExitStack
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge

from gpuforest import (
    DeviceError,
    ExtraTreesRegressor,
    FunctionalForest,
    HierarchicalForest,
    JointForest,
    RandomForestClassifier,
    RandomForestRegressor,
    distributed,
)
from gpuforest.distributed import forests
from gpuforest.engine.devices import why_no_gpu
from gpuforest.engine.growing import binning
from gpuforest.estimators import to_document
from tests.support.clusters import bytes_received, first_to_claim, stand_in_on

rng = np.random.default_rng(0)
X = rng.random((300, 6))
y = X[:, 0] + rng.normal(0, 0.1, len(X))
Y = np.column_stack([y, y + X[:, 1], X[:, 2], X[:, 3] - y])
CLASSES = np.where(y > 0.7, "resistant", "sensitive")
WEIGHTS = {"sample_weight": rng.integers(0, 4, len(X)) * 0.7}
WITH_GAPS = pd.DataFrame(np.where(rng.random(X.shape) < 0.1, np.nan, X), columns=list("abcdef"), dtype="f4")
MIXED = np.where(np.arange(6) % 2, X, X.round(1))  # workers need the values of every second column only

CASES = {
    "regressor": (RandomForestRegressor(oob_score=True), WITH_GAPS, Y, WEIGHTS),
    "sparse": (RandomForestRegressor(max_samples=0.8), sparse.csr_array(X * (X > 0.5)), y, {}),
    "sparse, few bins": (RandomForestRegressor(max_bins=4), sparse.csr_array(MIXED * (X > 0.3)), y, WEIGHTS),
    "some columns binned": (RandomForestRegressor(max_bins=16), MIXED, y, {}),
    "some columns binned, Fortran": (RandomForestRegressor(max_bins=16), np.asfortranarray(MIXED, "f4"), y, {}),
    "whole numbers": (RandomForestRegressor(max_bins=16), (MIXED * 2**30).astype(int), y, {}),
    "huge features": (RandomForestRegressor(), X * 1e300, y, {}),
    "pruned": (RandomForestRegressor(max_leaf_nodes=12, ccp_alpha=1e-4), X, y, WEIGHTS),
    "extra trees": (ExtraTreesRegressor(max_bins=16), MIXED, y, {}),
    "classifier": (RandomForestClassifier(class_weight="balanced_subsample", oob_score=True), X, CLASSES, WEIGHTS),
    "upsampled": (JointForest(thresholds=[0.8], upsampling="simple", oob_score=True), X, y, {}),
    "whitened": (JointForest(criterion="mahalanobis"), X, Y, {"labels": CLASSES} | WEIGHTS),
    "functional": (FunctionalForest(doses=[1, 2, 4, 8], criterion="pca"), X, Y, {"summaries": y}),
    "hierarchical": (HierarchicalForest(), X, y, {"labels": CLASSES} | WEIGHTS),
}


def assert_same(spread, local):
    """Everything that a file would hold, to the last bit."""
    assert_equal(to_document(spread), to_document(local))


def assert_same_as_local(client, forest, X, y, **fit_params):
    local = clone(forest).set_params(device="cpu").fit(X, y, **fit_params)
    with mock.patch("gpuforest.estimators.fitting.grow_parts", side_effect=AssertionError("grown by the caller")):
        assert distributed.fit(forest, X, y, client=client, **fit_params) is forest
    assert_same(forest, local)


@pytest.fixture
def one_tree_a_task(monkeypatch):
    monkeypatch.setattr(forests, "_TASK_CELLS", (1, 1))


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")  # rows that have many copies
@pytest.mark.parametrize("case", CASES)
def test_every_forest_is_the_same_as_on_one_machine(client, case):
    forest, X, y, fit_params = CASES[case]
    assert_same_as_local(client, clone(forest).set_params(n_estimators=70, random_state=1), X, y, **fit_params)


def test_a_warm_start_adds_the_same_trees(client):
    spread, local = (RandomForestRegressor(30, warm_start=True, oob_score=True, random_state=2) for _ in range(2))
    for n_trees, rows in (30, slice(200)), (70, slice(100, None)):
        distributed.fit(spread.set_params(n_estimators=n_trees), X[rows], y[rows], client=client)
        local.set_params(n_estimators=n_trees).fit(X[rows], y[rows])
    with pytest.warns(UserWarning, match="does not fit new trees"):
        distributed.fit(spread, X[rows], y[rows], client=client)
    assert_same(spread, local)


def test_the_result_is_an_ordinary_estimator(client):
    forest = distributed.fit(RandomForestRegressor(5, random_state=0), X, y, client=client)
    assert pickle.dumps(forest).count(b"distributed") == 0
    with mock.patch.object(forests, "map_jobs", side_effect=AssertionError("sent to the cluster")):
        assert_same(forest, clone(forest).fit(X, y))


@pytest.mark.parametrize(("n_features", "n_fine"), [(50, 50), (100, 10)])
def test_a_tall_table_travels_once_with_only_the_values_that_its_bins_lose(client, n_features, n_fine):
    tall = np.random.default_rng(1).random((45_000, n_features), np.float32)
    tall[:, n_fine:] = tall[:, n_fine:].round(1)
    before = sum(bytes_received(client).values())
    assert_same_as_local(client, RandomForestRegressor(12, max_depth=2, random_state=0), tall, tall[:, 0])
    per_row = n_features + 4 * n_fine + 3 * 8  # codes, values, and a target, a channel and a weight
    assert sum(bytes_received(client).values()) - before == pytest.approx(len(tall) * per_row, rel=0.01)


def test_workers_do_no_whitening(client):
    def forbid(dask_worker):
        dask_worker.patches = ExitStack()
        dask_worker.patches.enter_context(mock.patch("numpy.linalg.cholesky", side_effect=AssertionError))

    client.run(forbid)
    try:
        assert_same_as_local(client, JointForest(40, criterion="mahalanobis", random_state=0), X, Y, labels=CLASSES)
    finally:
        client.run(lambda dask_worker: dask_worker.patches.close())


@pytest.mark.parametrize("tall", [False, True])
def test_a_gpu_worker_and_a_cpu_worker_grow_one_forest(needs_stand_in, client, one_tree_a_task, monkeypatch, tall):
    def take_any_gpu(dask_worker):
        dask_worker.patches = ExitStack()
        dask_worker.patches.enter_context(mock.patch("gpuforest.engine.placement.costs._FIT_CALL", 0))

    if tall:
        monkeypatch.setattr(binning, "_TALL_ROWS", 0)
        monkeypatch.setattr(binning, "_TALL_CELLS", 0)
    forest = JointForest(4, criterion="mahalanobis", max_depth=2, random_state=0)
    with stand_in_on(client, next(iter(client.nthreads()))) as count_kernels:
        assert_same_as_local(client, clone(forest).set_params(device="cpu"), X[:14], Y[:14, :2], labels=CLASSES[:14])
        assert_same_as_local(client, forest, X[:14], Y[:14, :2], labels=CLASSES[:14])
        assert count_kernels() == 0  # the work is too small for "auto"
        client.run(take_any_gpu)
        try:
            assert_same_as_local(client, forest, X[:14], Y[:14, :2], labels=CLASSES[:14])
        finally:
            client.run(lambda dask_worker: dask_worker.patches.close())
        assert count_kernels() > 1  # the test of the GPU is one


def test_cuda_is_asked_of_the_workers_and_not_of_the_caller(needs_stand_in, client):
    forest = RandomForestRegressor(2, max_depth=1, device="cuda", random_state=0)
    with ExitStack() as gpus:
        for address in client.nthreads():
            gpus.enter_context(stand_in_on(client, address))
        assert_same_as_local(client, forest, X[:10], y[:10])
    if why_no_gpu():
        fitted = to_document(forest)
        with pytest.raises(DeviceError, match="cannot be used"):
            distributed.fit(forest, X, y, client=client)
        assert_equal(to_document(forest), fitted)


def test_wrong_arguments_are_named(client):
    with pytest.raises(TypeError, match="not a Ridge"):
        distributed.fit(Ridge(), X, y, client=client)
    with pytest.raises(TypeError, match="Client, not str"):
        distributed.fit(RandomForestRegressor(), X, y, client=client.scheduler.address)
    with pytest.raises(TypeError, match="labels"):
        distributed.fit(RandomForestRegressor(), X, y, client=client, labels=CLASSES)


def test_a_worker_killed_mid_run_loses_nothing(client, one_tree_a_task, monkeypatch, tmp_path):
    def grow_or_die(shared, task, threads):
        if task.parts[0].start == 15 and first_to_claim(tmp_path / "killed"):
            os.kill(os.getpid(), signal.SIGKILL)
        return forests._grow_task(shared, task, threads)  # the worker's own, which is not patched

    monkeypatch.setattr(forests, "_grow_task", grow_or_die)
    assert_same_as_local(client, RandomForestRegressor(30, random_state=0), X, y)
    assert (tmp_path / "killed").exists()
