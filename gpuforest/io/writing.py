"""Writing results without harming the user's files or spreadsheet."""

import gzip
import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gpuforest.engine.atomic import atomic_write

# A spreadsheet runs a cell that starts like this, unless all of it is a number.
_FORMULA = re.compile(r"(?![-+]\d*\.?\d+\Z)\s*[-+=@]")


def check_output(path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Raise now, before any long computation, if `path` is one of `inputs` or cannot be written."""
    target = Path(path).resolve()
    if target.exists():
        if any(Path(source).exists() and target.samefile(source) for source in inputs):
            raise ValueError(f"Cannot write {path}: it is also an input. Choose another name.")
        if not (target.is_file() and os.access(target, os.W_OK)):
            raise OSError(f"Cannot write {path}: it exists and is not a writable file.")
    try:
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise OSError(f"Cannot write {path} in the folder {target.parent}: {error.strerror}.") from None


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the columns of `table` atomically as CSV, or as its name says: `.tsv`, `.gz`.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    safe = table.copy()
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].map(_as_text)
    name = Path(path).name.lower()
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    content = safe.rename(columns=_as_text).to_csv(sep=separator, index=False, lineterminator="\n").encode()
    with atomic_write(path) as file:
        file.write(gzip.compress(content, mtime=0) if name.endswith(".gz") else content)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
