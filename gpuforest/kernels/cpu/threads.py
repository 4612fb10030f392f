"""Running kernels on ordinary threads, which survive a fork where Numba's own do not."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_on_threads(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """Yield the results of short calls, in order."""
    if threads == 1 or len(items) <= 1:
        return map(function, items)
    return map_in_background(function, items, threads, lambda: None)


def map_in_background(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int, cancel: Callable[[], None]
) -> Generator[Result, None, None]:
    """Yield results in order. After an error or Ctrl-C, `cancel` tells the running calls to stop."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(function, items)
    finally:
        cancel()
        pool.shutdown(cancel_futures=True)
