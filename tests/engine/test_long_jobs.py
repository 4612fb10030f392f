"""Fits that are too long to wait for, or too large to index in 32 bits."""

import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from gpuforest import RandomForestRegressor
from gpuforest.engine.devices import choose_device
from gpuforest.engine.growing import batches
from gpuforest.engine.growing.binning import bin_features
from gpuforest.engine.growing.unbinned_values import values_on
from gpuforest.kernels import cpu
from gpuforest.kernels.layout import Table
from tests.support import reference
from tests.support.recipes import assert_same_forest, grow, make_recipe


@pytest.fixture
def press_ctrl_c():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    yield lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize(
    ("options", "all_draws"),
    [
        ({"n_estimators": 100_000, "n_jobs": 1}, 2e8),
        ({"n_estimators": 100_000, "n_jobs": 2, "warm_start": True}, 2e8),
        ({"n_estimators": 200, "n_jobs": 2, "max_samples": 3_000_000}, 6e8),
    ],
)
def test_ctrl_c_stops_a_fit_and_leaves_the_estimator_as_it_was(monkeypatch, press_ctrl_c, options, all_draws):
    recipe = make_recipe(2000, 10)
    X, y = recipe.X, recipe.targets[:, 0]
    forest = RandomForestRegressor(3, device="cpu").fit(X, y)
    predicted, before = forest.predict(X), dict(vars(forest.set_params(**options)))
    draws_begun, one_at_a_time, threads = [], threading.Lock(), threading.active_count()

    def interrupt_and_grow(job, *arguments, original=cpu.grow):
        with one_at_a_time:
            if not draws_begun:
                time.sleep(0.5)  # lets the caller settle down to wait, as in any long fit
                press_ctrl_c()
            draws_begun.append(len(job.keys) * job.limits.n_draws)
        return original(job, *arguments)

    monkeypatch.setattr(cpu, "grow", interrupt_and_grow)
    with pytest.raises(KeyboardInterrupt):
        forest.fit(X, -y)
    assert sum(draws_begun) < all_draws / 2
    assert max(draws_begun) <= 3_000_000  # drawing cannot be cancelled, so a task must hold little of it
    assert threading.active_count() == threads
    assert vars(forest).keys() == before.keys()
    assert all(vars(forest)[name] is value for name, value in before.items())
    assert np.array_equal(forest.predict(X), predicted)


_EARLY_INTERRUPTS = """
import signal, threading
from gpuforest.engine.devices import choose_device

signal.signal(signal.SIGINT, signal.default_int_handler)
for attempt in range(100):
    def work(item):
        if item == attempt:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    try:
        list(choose_device("cpu", 2).map(work, range(20_000)))
    except KeyboardInterrupt:
        print(threading.active_count(), end=" ")
"""


def test_ctrl_c_while_work_is_handed_out_neither_hangs_nor_leaves_a_thread():
    printed = subprocess.check_output([sys.executable, "-c", _EARLY_INTERRUPTS], text=True, timeout=60)
    assert printed.split() == ["1"] * 100


@pytest.mark.parametrize("bag_share", [6e-5, 2e-2], ids=["read by row", "read by feature"])
def test_codes_past_two_to_the_31_are_found(fast_device, monkeypatch, bag_share):
    """Only the last feature varies. The rest stay untouched zeros, which take no memory."""
    n_rows, n_features = 2**19, 2**12 + 2**10
    narrow = make_recipe(n_rows, 1, n_trees=1, bag_share=bag_share, max_depth=1, missing=0)
    last, bag = bin_features(narrow.X, None, 255, choose_device("cpu")), reference.bag(narrow, 0)[0] > 0
    codes, by_row = np.zeros((n_features, n_rows), np.uint8), np.zeros((0, n_features), np.uint8)
    codes[-1] = last.codes[0]
    if bag.sum() < 100:
        by_row = np.zeros((n_rows, n_features), np.uint8)
        by_row[bag, -1] = last.codes[0, bag]
    zoom_octets, at_zero = np.zeros(n_features, np.uint8), np.zeros(n_features + 1, np.int64)
    zoom_octets[-1] = last.zoom_octets[0]
    arrays, values = (codes, by_row, last.levels, at_zero[1:], zoom_octets), last.values._replace(first=at_zero)

    def bin_wide_features(X, rows, max_bins, device):
        return Table(*map(device.put, arrays), values_on(device, values))

    expected = grow(narrow)
    expected.trees.feature[0] = n_features - 1
    monkeypatch.setattr(batches, "bin_features", bin_wide_features)
    assert len(expected.trees.left) == 3
    assert_same_forest(grow(replace(narrow, X=codes.T), fast_device), expected)
