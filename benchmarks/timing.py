"""The stopwatch, and the rule for repeating a call."""

import time
from collections.abc import Callable
from typing import Any

_RUNS = 5
_NOISY_SECONDS = 0.2


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = function(*arguments)
    return time.perf_counter() - start, answer


def wants_another_run(times: list[float], budget_seconds: float) -> bool:
    """Five runs if they fit the budget, and more of a very short call."""
    spent = sum(times)
    return spent + min(times) < budget_seconds and (len(times) < _RUNS or spent < _NOISY_SECONDS)
