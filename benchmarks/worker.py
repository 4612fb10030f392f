"""Measuring one contender on one case, in a process of its own."""

import multiprocessing
import signal
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks import memory
from benchmarks.cases import Case
from benchmarks.contenders import OURS, Contender, UnsupportedError
from benchmarks.operations import Operation, Trial
from benchmarks.results import Result
from benchmarks.timing import timed, wants_another_run
from benchmarks.workloads import Data

_WARM_UP_ROWS = 300
_WARM_UP_TREES = 2

# The server has imported the common libraries and run nothing, so its children start clean and at once.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload([__name__])


def measure(case: Case, contender: type[Contender], data: Data) -> list[Result]:
    """A row for each operation, up to the first that fails or runs out of time."""
    operations = tuple(operation for operation in case.operations if hasattr(contender, operation.needs))
    receiver, sender = _PROCESSES.Pipe(duplex=False)
    results: list[Result] = []
    with tempfile.TemporaryDirectory() as folder, receiver:
        job = replace(case, operations=operations, make=None), contender, data, Path(folder) / "model"
        # Not a daemon: in one, joblib would give scikit-learn a single thread.
        process = _PROCESSES.Process(target=_work, args=(sender, *job))
        process.start()
        sender.close()
        with suppress(EOFError):
            while True:
                results.append(receiver.recv())
        process.join()
    if process.exitcode and len(results) < len(operations):
        stopped = Result(case.name, operations[len(results)].name, contender.label)
        if process.exitcode == -signal.SIGALRM:
            stopped.seconds, stopped.timed_out = case.limit_seconds, True
        else:
            stopped.note = f"failed: exit status {process.exitcode}"
        results.append(stopped)
    return results


def _work(sender: Connection, case: Case, contender: type[Contender], data: Data, path: Path) -> None:
    pending = [operation.name for operation in case.operations]
    try:
        for result in _measure_operations(case, contender, data, path):
            sender.send(result)
            pending.pop(0)
    except Exception as error:  # one library's trouble must not end the run
        reason = str(error) if isinstance(error, UnsupportedError) else f"failed: {error!r}"
        sender.send(Result(case.name, pending[0], contender.label, note=" ".join(reason.split())[:200]))


def _measure_operations(case: Case, contender: type[Contender], data: Data, path: Path) -> Iterator[Result]:
    small = Trial(contender(replace(case.settings, trees=_WARM_UP_TREES)), data.copy(_WARM_UP_ROWS), path)
    # Unpickled arrays live in a bytes object; a copy is allocated as a user's arrays are.
    trial = Trial(contender(case.settings), data.copy(), path.with_suffix(".full"))
    limit = 0 if contender in OURS else case.limit_seconds
    for operation in case.operations:
        result = Result(case.name, operation.name, contender.label)
        result.warm_up_seconds = _run(operation, small, 0)[0]
        in_use = memory.reset_peak()
        result.first_run_seconds, answer = _run(operation, trial, limit)
        result.peak_mb = memory.peak_mb() - in_use
        if operation.score:
            result.metric, result.score = operation.score(trial, answer)
        del answer
        times = [result.first_run_seconds]
        while wants_another_run(times, case.repeat_seconds):
            times.append(_run(operation, trial, 0)[0])
        yield replace(result, seconds=min(times), runs=len(times))


def _run(operation: Operation, trial: Trial, limit_seconds: float) -> tuple[float, object]:
    if operation.prepare:
        operation.prepare(trial)
    signal.setitimer(signal.ITIMER_REAL, limit_seconds)  # the alarm ends the process, even in native code
    try:
        return timed(operation.run, trial)
    except ValueError:
        if limit_seconds and not signal.getitimer(signal.ITIMER_REAL)[0]:  # YDF turns the alarm into an error
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGALRM)
        raise
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
