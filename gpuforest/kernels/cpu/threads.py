"""Running kernels on ordinary threads, which survive a fork where Numba's own do not."""

from collections.abc import Callable, Generator, Iterator, Sequence
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_on_threads(function: Callable[[Item], Result], items: Sequence[Item], threads: int) -> Iterator[Result]:
    """Yield the results of short calls, in order."""
    if threads == 1 or len(items) <= 1:
        return map(function, items)
    return map_in_background(function, items, threads, lambda: None)


def map_in_background(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int, cancel: Callable[[], None]
) -> Generator[Result, None, None]:
    """Yield results in order. After an error or Ctrl-C, `cancel` tells the running calls to stop."""
    # Ctrl-C can strike inside an executor's locks and leave them held. These queues are atomic.
    todo: SimpleQueue[int | None] = SimpleQueue()
    done: SimpleQueue[tuple[int, Any, BaseException | None]] = SimpleQueue()
    stopped = False

    def work() -> None:
        while (number := todo.get()) is not None and not stopped:
            try:
                done.put((number, function(items[number]), None))
            except BaseException as error:
                done.put((number, None, error))

    workers = [Thread(target=work, daemon=True) for _ in range(min(threads, len(items)))]
    try:
        for worker in workers:
            worker.start()
        for number in range(len(items)):
            todo.put(number)
        ready: dict[int, Result] = {}
        for wanted in range(len(items)):
            while wanted not in ready:
                number, ready[number], error = done.get()
                if error is not None:
                    raise error
            yield ready.pop(wanted)
    finally:
        stopped = True
        cancel()
        for _ in workers:
            todo.put(None)
        for worker in filter(Thread.is_alive, workers):
            worker.join()
