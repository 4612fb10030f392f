"""Timing whole processes: the commands, and start-up. Their peak memory includes the interpreter's."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.contenders import OURS, ScikitLearn
from benchmarks.machine import Machine
from benchmarks.results import Result
from benchmarks.timing import timed, wants_another_run
from gpuforest.datasets import make_screen

_REPEAT_SECONDS = 5
# The child reports its own peak, because the one that the system keeps starts from its parent's.
_REPORT_PEAK = "import atexit, benchmarks.memory as memory; atexit.register(lambda: print(memory.peak_mb()))"
_FIRST_FIT = """
import numpy
from {module} import RandomForestRegressor
X = numpy.random.default_rng(0).random((200, 10))
RandomForestRegressor(10, {options}).fit(X, X[:, 0]).predict(X)
"""


def commands(machine: Machine, scale: float) -> tuple[str, list[Result]]:
    samples, genes, trees = max(200, round(1_000 * scale)), 2_000, max(2, round(500 * scale))
    screen, results = make_screen(samples, genes), []
    with tempfile.TemporaryDirectory() as folder:
        names = "features.csv", "responses.csv", "model.gpf", "predictions.csv"
        features, responses, model, predictions = (str(Path(folder) / name) for name in names)
        screen.features.to_csv(features)
        screen.responses.to_csv(responses)
        fit_options = ["--measure", "viability", "--threshold", "0.5", "--trees", str(trees)]
        for arguments in (
            ["demo"],
            ["fit", "--features", features, "--responses", responses, *fit_options, "--out", model],
            ["predict", model, "--features", features, "--out", predictions],
        ):
            for ours in (contender for contender in OURS if contender in machine.contenders):
                code = f"from gpuforest.cli import app; app({[*arguments, '--device', ours.device]!r})"
                results.append(_time(Result("commands", f"gpuforest {arguments[0]}", ours.label), code))
    drugs = screen.responses.shape[1]
    return f"{samples:,} samples of {genes:,} genes, {drugs} drugs, {trees} trees; the demo as it is", results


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
    if sys.dont_write_bytecode:
        description += ". Python is set not to cache bytecode, which may slow every import"
    return description, [importing, *warm, *cold]


def _time(result: Result, code: str, environment: dict[str, str] | None = None, once: bool = False) -> Result:
    def run() -> float:
        finished = subprocess.run(
            [sys.executable, "-c", f"{_REPORT_PEAK}\n{code}"],
            cwd=Path(__file__).parent.parent,
            env=os.environ | (environment or {}),
            capture_output=True,
            text=True,
            check=True,
        )
        return float(finished.stdout.split()[-1])

    print(f"{result.operation}: {result.contender}", file=sys.stderr)
    try:
        if not once:
            result.warm_up_seconds, _ = timed(run)
        result.first_run_seconds, result.peak_mb = timed(run)
        times = [result.first_run_seconds]
        while not once and wants_another_run(times, _REPEAT_SECONDS):
            times.append(timed(run)[0])
        result.seconds, result.runs = min(times), len(times)
    except subprocess.CalledProcessError as error:
        result.note = f"failed: {' '.join(error.stderr.split())[-200:]}"
    return result


PROGRAMS: dict[str, Callable[[Machine, float], tuple[str, list[Result]]]] = {"commands": commands, "startup": startup}
