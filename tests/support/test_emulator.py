"""The emulator must catch the mistakes that a GPU would punish."""

import importlib

import numpy as np
import pytest

from tests.support.recipes import assert_same_forest, grow, make_recipe


def launch(emulator, function, n_threads, *arguments):
    emulator.jit.rawkernel(device=False)(function)[1, n_threads](*arguments)


@pytest.mark.parametrize("barrier", [True, False])
def test_a_missing_barrier_gives_a_wrong_answer(emulator, barrier):
    jit, out = emulator.jit, emulator.cupy.zeros(64, int)

    def reverse(out):
        shared = jit.shared_memory(np.int64, 64)
        shared[jit.threadIdx.x] = jit.threadIdx.x
        if barrier:
            jit.syncthreads()
        out[jit.threadIdx.x] = shared[63 - jit.threadIdx.x]

    launch(emulator, reverse, 64, out)
    assert (out.tolist() == list(range(64))[::-1]) == barrier


def test_the_grower_goes_wrong_without_its_barriers(emulator):
    importlib.import_module("gpuforest.kernels.cuda")
    emulator.jit.syncthreads = lambda: None
    recipe = make_recipe(20, 2, n_trees=1, max_depth=1)
    with pytest.raises((AssertionError, IndexError, RuntimeError)):
        assert_same_forest(grow(recipe, "cuda"), grow(recipe))


def test_a_barrier_that_some_threads_skip_is_a_deadlock(emulator):
    with pytest.raises(RuntimeError, match="Deadlock"):
        launch(emulator, lambda: emulator.jit.threadIdx.x and emulator.jit.syncthreads(), 32)


@pytest.mark.parametrize("index", [-1, 4])
def test_an_index_outside_an_array_is_an_error(emulator, index):
    with pytest.raises(IndexError):
        launch(emulator, lambda array: array[index], 32, emulator.cupy.zeros(4))


@pytest.mark.parametrize(
    "mix",
    [
        lambda emulator, device, host: launch(emulator, lambda array: None, 32, host),
        lambda emulator, device, host: device + host,
        lambda emulator, device, host: host + device,
        lambda emulator, device, host: emulator.cupy.concatenate([device, host]),
        lambda emulator, device, host: device.__setitem__(slice(None), host),
        lambda emulator, device, host: np.asarray(device),
    ],
)
def test_host_and_device_arrays_do_not_mix(emulator, mix):
    with pytest.raises(TypeError, match=r"host array|Implicit conversion"):
        mix(emulator, emulator.cupy.zeros(4), np.zeros(4))
