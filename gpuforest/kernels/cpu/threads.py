"""Running kernels on ordinary threads, which survive a fork where Numba's own do not."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_on_threads(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    threads: int,
    cancel: Callable[[], None] = lambda: None,
) -> Iterator[Result]:
    """Yield results in order. After an error or Ctrl-C, `cancel` tells running calls to stop."""
    if threads == 1 or len(items) <= 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(min(threads, len(items)))
    try:
        yield from pool.map(function, items)
    finally:
        cancel()
        pool.shutdown(cancel_futures=True)
