"""Start-up: importing, and the first fit with and without compiled kernels."""

import subprocess
import sys
import tempfile
from functools import partial

from benchmarks.contenders import OURS, ScikitLearn
from benchmarks.machine import Machine
from benchmarks.processes import run_python
from benchmarks.results import Result
from benchmarks.timing import wants_another_run

_REPEAT_SECONDS = 5
_FIRST_FIT = """
import numpy
from {module} import RandomForestRegressor
X = numpy.random.default_rng(0).random((200, 10))
RandomForestRegressor(10, {options}).fit(X, X[:, 0]).predict(X)
"""


def startup(machine: Machine, scale: float) -> tuple[str, list[Result]]:
    importing = _time(Result("startup", "import", ScikitLearn.label), "import sklearn.ensemble")
    cold, warm = [], []
    for ours in (contender for contender in OURS if contender in machine.contenders):
        code = _FIRST_FIT.format(module="gpuforest", options=f"device={ours.device!r}")
        with tempfile.TemporaryDirectory() as cache:
            caches = dict.fromkeys(["NUMBA_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH"], cache)
            cold.append(_time(Result("startup", "cold cache", ours.label), code, caches, once=True))
            warm.append(row := _time(Result("startup", "warm cache", ours.label), code, caches))
        row.note = row.note or f"{row.seconds - importing.seconds:+.2f} s on importing scikit-learn's forests"
    code = _FIRST_FIT.format(module="sklearn.ensemble", options="")
    warm.append(_time(Result("startup", "warm cache", ScikitLearn.label), code))
    description = "start Python, import, fit 10 trees on 200 rows and predict"
    return description, [importing, *warm, *cold]


def _time(result: Result, code: str, environment: dict[str, str] | None = None, once: bool = False) -> Result:
    run = partial(run_python, code, environment=environment)
    print(f"{result.operation}: {result.contender}", file=sys.stderr)
    try:
        if not once:
            result.warm_up_seconds = run().seconds
        result.first_run_seconds, _, result.peak_mb = run()
        times = [result.first_run_seconds]
        while not once and wants_another_run(times, _REPEAT_SECONDS):
            times.append(run().seconds)
        result.seconds, result.runs = min(times), len(times)
    except subprocess.CalledProcessError as error:
        result.note = f"failed: {' '.join(error.stderr.split())[-200:]}"
    return result
