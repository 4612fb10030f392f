"""Output to the terminal. Names come from users' files, so nothing here is read as markup."""

import logging
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gpuforest.study.data.progress import Progress


def plain(text: str, style: str = "") -> Text:
    """Text shown as it is, with control characters spelled out so that the terminal does not obey them."""
    return Text("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text), style)


def say(text: str = "", style: str = "") -> None:
    Console().print(plain(text, style), soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[str] = ()) -> None:
    table = Table(box=box.SIMPLE_HEAD, padding=0, show_edge=False)
    for name in header:
        table.add_column(name, justify="right" if name in numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # a log has no edge, and a row on one line can be searched for
    console.print("", table, "")


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage that reports, on stderr and only in a terminal."""
    from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TimeElapsedColumn
    from rich.progress import Progress as Bars

    console = Console(stderr=True)
    console.quiet = not console.is_terminal  # older versions of Rich end even hidden bars with an empty line
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    tasks: dict[str, TaskID] = {}
    with Bars(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:

        def advance(stage: str, steps: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total)
            bars.advance(tasks[stage], steps)

        yield advance


@contextmanager
def showing_warnings(category: type[Warning]) -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("default", category)
        warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}", "yellow")
        yield


class _Sayer(logging.Handler):
    """Says each thing once, even if a command checks a table twice."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            say(message, "yellow" if record.levelno > logging.INFO else "dim")


@contextmanager
def showing_choices() -> Iterator[None]:
    """Print how each table was read."""
    log, handler = logging.getLogger("gpuforest.io"), _Sayer()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Turn bad input into one line on stderr and exit status 1."""
    from gpuforest.engine.devices import DeviceError

    try:
        yield
    except BrokenPipeError:
        raise  # the reader has left, which Typer handles quietly
    except (ValueError, OSError, ImportError, DeviceError, MemoryError) as error:
        message = " ".join(str(error).splitlines()) or "Out of memory."
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}."
        Console(stderr=True).print(Text("Error:", "bold red"), plain(message), soft_wrap=True)
        raise typer.Exit(1) from None
