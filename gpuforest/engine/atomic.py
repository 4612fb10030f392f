"""Writing a file whole or not at all."""

import os
import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

# What `kill`, a job scheduler and a closed terminal send. By default they end Python without running any `finally`.
_STOP_SIGNALS = [stop for stop in signal.Signals if stop.name in ("SIGTERM", "SIGHUP")]
_partial_files: set[Path] = set()


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only if the block succeeds."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it exists and is not a regular file.")
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    with _naming_in_errors(path, partial), _removed_afterwards(partial):
        with partial.open("xb") as file:
            if target.exists():
                partial.chmod(target.stat().st_mode)  # a private file stays private
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)


@contextmanager
def _naming_in_errors(path: str | os.PathLike[str], partial: Path) -> Iterator[None]:
    """Put `path` into the system's errors, which name the hidden partial file, or none at all as on a full disk."""
    try:
        yield
    except OSError as error:
        if error.filename not in (None, str(partial)):
            raise
        if error.errno is None:
            raise OSError(f"Cannot write {path}: {error}") from error
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


@contextmanager
def _removed_afterwards(partial: Path) -> Iterator[None]:
    """Remove `partial` after the block, also if a signal stops the process.

    Only the main thread can handle signals, and a program's own handlers stay in place.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    unhandled = [stop for stop in _STOP_SIGNALS if is_main_thread and signal.getsignal(stop) == signal.SIG_DFL]
    try:
        _partial_files.add(partial)
        for stop in unhandled:
            signal.signal(stop, _remove_partial_files_and_stop)
        yield
    finally:
        with suppress(OSError):  # it was renamed or never made, and an error that is on its way says more
            partial.unlink()
        _partial_files.discard(partial)
        for stop in unhandled:
            signal.signal(stop, signal.SIG_DFL)


def _remove_partial_files_and_stop(number: int, frame: object) -> None:
    for partial in list(_partial_files):
        with suppress(OSError):
            partial.unlink()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    raise SystemExit(128 + number)  # a container's first process outlives its own signal
