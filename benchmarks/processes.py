"""The cost of a whole process. Its peak memory includes the interpreter's."""

import os
import resource
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import timed

ROOT = Path(__file__).parent.parent
COMMAND = "from gpuforest.cli import main; main()"
# The child reports its own peak, because the one that the system keeps starts from its parent's.
_REPORT_PEAK = "import atexit, benchmarks.memory as memory; atexit.register(lambda: print(memory.peak_mb()))"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def run_python(code: str, *arguments: object, source: Path = ROOT, environment: dict[str, str] | None = None) -> Cost:
    """With gpuforest from the folder `source`. A failure is a `CalledProcessError`, with the child's errors."""
    line = [sys.executable, "-c", f"{_REPORT_PEAK}\n{code}", *map(str, arguments)]
    # An installed package has its bytecode cached, and so should these sources.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | (environment or {})
    before = _children_seconds()
    seconds, done = timed(partial(subprocess.run, line, cwd=source, env=variables, capture_output=True, text=True))
    if done.returncode:
        print(done.stderr, file=sys.stderr)
    done.check_returncode()
    return Cost(seconds, _children_seconds() - before, float(done.stdout.split()[-1]))


def _children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
