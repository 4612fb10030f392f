"""Which device does the work, and what happens when the GPU cannot."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest import mock

import pytest
from numpy.testing import assert_array_equal

from gpuforest import DeviceError, JointForest, RandomForestRegressor, fit_together
from gpuforest.engine.devices import choose_device, gpu_lock, on_current_gpu
from gpuforest.engine.placement import choosing, costs
from gpuforest.engine.placement.first_use_forests import sample_data
from gpuforest.explain import contributions, edge_counts
from tests.support.recipes import assert_same_forest

X, Y = sample_data(200, 6)
ILLEGAL_ADDRESS = 700

QUESTIONS = {
    "predict": lambda forest: forest.predict(X[:9]),
    "predict_proba": lambda forest: forest.predict_proba(X[:9]),
    "predict_quantiles": lambda forest: forest.predict_quantiles(X[:9], [0.1, 0.9]),
    "predict_variance": lambda forest: forest.predict_variance(X[:9]),
    "apply": lambda forest: forest.apply(X[:9]),
    "forest_weights": lambda forest: forest.forest_weights(X[:9]).toarray(),
    "contributions": lambda forest: contributions(forest, X[:9]).values,
    "edge_counts": lambda forest: edge_counts(forest, X[:9]).counts.toarray(),
}


def regressor(device="auto", n_trees=4, n_jobs=1):
    return RandomForestRegressor(n_trees, min_samples_leaf=20, random_state=0, device=device, n_jobs=n_jobs)


def assert_as_on_cpu(forest):
    assert_same_forest(forest._forest, regressor("cpu", forest.n_estimators).fit(X, Y)._forest)


@pytest.fixture
def eager(stand_in, monkeypatch):
    """A GPU that "auto" takes for any work."""
    for name in "_FIT_CALL", "_FURTHER_TABLE", "_READ_CALL", "_COPYING":
        monkeypatch.setattr(costs, name, 0)
    assert choosing.why_not_gpu() is None
    stand_in.reset_counts()
    return stand_in


def break_kernels(card):
    from cupy.cuda.runtime import CUDARuntimeError

    def fail(launch, arguments):
        raise CUDARuntimeError(ILLEGAL_ADDRESS)

    card.runner = fail


def test_small_work_never_imports_cupy():
    script = """
import sys, numpy as np, gpuforest
from gpuforest.datasets import make_screen
from gpuforest.study import fit_panel

sys.modules["cupy"] = None  # so that trying shows, with or without CuPy
X = np.random.default_rng(0).normal(size=(600, 100))
gpuforest.RandomForestRegressor(max_features="sqrt", oob_score=True).fit(X, X[:, 0]).predict_quantiles(X, 0.5)
screen = make_screen(n_samples=150, n_genes=60)
fit_panel(screen.features, screen.responses, measure="viability", trees=20).predict(screen.features)
print(gpuforest.engine.devices.gpu_was_probed())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_small_work_stays_on_the_cpu_after_cuda_has_started(stand_in):
    regressor("cuda").fit(X, Y)
    stand_in.reset_counts()
    regressor().fit(X, Y).predict(X)
    assert not stand_in.launches


def test_cuda_takes_the_gpu_however_small_the_work(stand_in):
    forest = regressor("cuda").fit(X, Y)
    assert not forest._forest.is_on_host
    stand_in.reset_counts()
    forest.predict(X[:1])
    assert stand_in.launches


def test_cuda_starts_once_the_time_that_it_would_have_saved_exceeds_its_start(stand_in, monkeypatch):
    monkeypatch.setattr(choosing, "_history", choosing._History())
    monkeypatch.setattr(choosing.verdicts, "fault_of", lambda gpu: None)
    medium, small = costs.Estimate(0.4 * costs.CUDA_START, 0), costs.Estimate(0.001, 0.002)
    chosen = [choosing.place("auto", 1, lambda _, work=work: work).name for work in [medium, small] * 4]
    assert chosen == ["cpu", "cpu", "cpu", "cpu", "cuda", "cpu", "cuda", "cpu"]


def test_more_threads_favour_the_cpu_and_data_on_the_gpu_favour_it(stand_in):
    def estimate(features, threads):
        return costs.estimate_fit([regressor(n_trees=500)._plan(features, Y)], threads)

    assert estimate(X, 1).saving > 0 > estimate(X, 64).saving
    there = estimate(choose_device("cuda").put(X), 1)
    assert there.saving > estimate(X, 1).saving
    assert there.starts_on_gpu


def test_a_forest_is_uploaded_once_its_readings_have_paid_for_that(eager, monkeypatch):
    forest = regressor("cpu").fit(X, Y).set_params(device="auto")
    saving = costs.estimate_reading(forest._forest, X, 1, 1).saving
    monkeypatch.setattr(costs, "copying_seconds", lambda n_bytes: 2.5 * saving * (n_bytes != X.nbytes))
    on_gpu = []
    for _ in range(4):
        forest.predict(X)
        on_gpu.append(forest._forest.is_on_gpu)
    assert on_gpu == [False, False, True, True]


def test_a_small_question_does_not_download_a_forest(stand_in, monkeypatch):
    forest = regressor("cuda").fit(X, Y).set_params(device="auto")
    monkeypatch.setattr(costs, "_COPYING", 1e-6)  # as if the forest were large
    forest.predict(X[:1])
    assert not forest._forest.is_on_host


@pytest.mark.parametrize("device", ["auto", "cpu", "cuda"])
def test_features_on_the_gpu_get_their_answers_there(stand_in, device):
    features = choose_device("cuda").put(X)
    forest = regressor(device).fit(features, Y)
    assert_array_equal(forest.predict(features).get(), regressor("cpu").fit(X, Y).predict(X))


@pytest.mark.parametrize("largest", [1000, 30_000], ids=["binning", "growing"])
def test_a_fit_that_runs_out_of_gpu_memory_moves_to_the_cpu_with_one_notice(eager, capsys, monkeypatch, largest):
    def no_room(jobs):
        raise MemoryError

    eager.largest_allocation = largest
    monkeypatch.setattr("gpuforest.kernels.cuda.grow", no_room)
    for _ in range(2):
        assert_as_on_cpu(regressor().fit(X, Y))
    assert capsys.readouterr().err.count("short of memory") == 1
    with pytest.raises(MemoryError, match=r"200 rows by 6 features.*device='cpu'"):
        regressor("cuda").fit(X, Y)


@pytest.mark.parametrize("device", ["auto", "cuda"])
@pytest.mark.parametrize("question", QUESTIONS)
def test_a_reading_that_runs_out_of_gpu_memory_moves_to_the_cpu(eager, capsys, question, device):
    forest = JointForest(40, thresholds=[0], max_depth=2, tree_weighting="majority", device="cpu", n_jobs=1).fit(X, Y)
    expected = QUESTIONS[question](forest)
    eager.largest_allocation = 100
    assert_array_equal(QUESTIONS[question](forest.set_params(device=device)), expected)
    assert "short of memory" in capsys.readouterr().err


def test_the_gpu_is_used_again_once_it_has_room(eager):
    room, eager.largest_allocation = eager.largest_allocation, 100
    assert regressor().fit(X, Y)._forest.is_on_host
    eager.largest_allocation = room
    assert not regressor().fit(X, Y)._forest.is_on_host


def test_forests_on_the_gpu_make_room_for_new_work(eager, monkeypatch):
    kernels, earlier = choose_device("cuda").kernels, regressor("cuda").fit(X, Y)

    def grow_if_empty(jobs, grow=kernels.grow):
        if earlier._forest.is_on_gpu:
            raise MemoryError
        return grow(jobs)

    monkeypatch.setattr(kernels, "grow", grow_if_empty)
    assert regressor("cuda").fit(X, Y)._forest.is_on_gpu
    assert_as_on_cpu(earlier)


def test_after_a_cuda_error_auto_says_so_once_and_keeps_to_the_cpu(eager, capsys):
    break_kernels(eager)
    assert_as_on_cpu(regressor().fit(X, Y))
    eager.runner = None
    eager.reset_counts()
    regressor().fit(X, Y).predict(X)
    assert not eager.launches
    assert capsys.readouterr().err.count("cudaErrorIllegalAddress") == 1
    with pytest.raises(DeviceError, match="failed earlier"):
        regressor("cuda").fit(X, Y)


def test_a_cuda_error_in_a_reading_moves_it_to_the_cpu(eager):
    forest = regressor().fit(X, Y)
    break_kernels(eager)
    assert_array_equal(forest.predict(X), regressor("cpu").fit(X, Y).predict(X))


def test_an_error_of_the_last_kernel_still_moves_the_fit(eager, monkeypatch):
    from cupy.cuda.runtime import CUDARuntimeError

    stream = mock.Mock(**{"synchronize.side_effect": CUDARuntimeError(ILLEGAL_ADDRESS)})
    monkeypatch.setattr("cupy.cuda.get_current_stream", lambda: stream)
    assert regressor().fit(X, Y)._forest.is_on_host
    assert "failed earlier" in choosing.why_not_gpu()


def test_cuda_raises_the_gpus_own_error(eager):
    break_kernels(eager)
    with pytest.raises(RuntimeError, match="cudaErrorIllegalAddress"):
        regressor("cuda").fit(X, Y)


def test_a_forest_that_was_only_on_a_failed_gpu_says_so(eager, monkeypatch):
    def fail(array):
        raise RuntimeError("an illegal memory access")

    forest = regressor().fit(X, Y)
    break_kernels(eager)
    with monkeypatch.context() as patch, pytest.raises(DeviceError, match="Fit it again"):
        patch.setattr("gpuforest.kernels.cuda.download", fail)
        forest.predict(X)


def test_the_callers_errors_are_not_blamed_on_the_gpu(eager):
    def stop(n_trees):
        raise RuntimeError("enough")

    with pytest.raises(RuntimeError, match="enough"):
        fit_together([regressor()], [X], [Y], progress=stop)
    assert choosing.why_not_gpu() is None


def test_progress_counts_each_tree_once_when_a_fit_moves(eager):
    done = []

    def note(n_trees):
        done.append(n_trees)
        break_kernels(eager)

    fit_together([regressor(), JointForest(3, thresholds=[0])], [X, X], [Y, Y], progress=note)
    assert done == [4, 3]
    assert "failed earlier" in choosing.why_not_gpu()


@pytest.fixture
def pool(cuda, monkeypatch):
    """CuPy's pool, empty, where all idle memory counts as too much."""
    monkeypatch.setattr("gpuforest.kernels.cuda.memory_pool._MOST_IDLE_BYTES", 0)
    assert choosing.why_not_gpu() is None
    pool = choose_device(cuda).xp.get_default_memory_pool()
    pool.free_all_blocks()
    return pool


def test_memory_goes_back_to_the_driver_while_the_forest_stays_on_the_gpu(pool):
    before = pool.total_bytes()
    forest = regressor("cuda", 40).fit(X, Y)
    assert pool.total_bytes() <= before
    assert not forest._forest.is_on_host
    assert_as_on_cpu(forest)


def test_idle_memory_of_the_callers_own_stays_in_the_pool(pool):
    pool.malloc(2**28)
    before = pool.total_bytes()
    regressor("cuda").fit(X, Y)
    assert pool.total_bytes() == before
    pool.free_all_blocks()


@pytest.mark.usefixtures("many_cores")
def test_the_host_keeps_its_threads_beside_a_gpu(cuda):
    gpu = choose_device(cuda, 5)
    assert gpu.threads == 5
    assert set(gpu.map(lambda _: threading.current_thread(), range(9))) == {threading.current_thread()}


def test_threads_take_turns_on_the_gpu(stand_in):
    assert choosing.why_not_gpu() is None
    locked = []
    stand_in.runner = lambda *launch: locked.append(gpu_lock._is_owned()) or NotImplemented
    with ThreadPoolExecutor(3) as threads:
        answers = list(threads.map(lambda _: regressor("cuda").fit(X, Y).predict(X), range(6)))
    assert set(locked) == {True}
    assert_array_equal(answers, [regressor("cpu").fit(X, Y).predict(X)] * 6)


def test_other_threads_use_the_callers_gpu(stand_in, monkeypatch):
    current = threading.local()

    def gpu(number):
        return SimpleNamespace(use=lambda: setattr(current, "number", number))

    monkeypatch.setattr("cupy.cuda.runtime.getDevice", lambda: getattr(current, "number", 0))
    monkeypatch.setattr("cupy.cuda.Device", gpu)
    gpu(3).use()
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(on_current_gpu(lambda _: current.number, "auto"), 0).result() == 3
