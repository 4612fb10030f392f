"""Writing results without harming the user's files or spreadsheet."""

import gzip
import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuforest.engine.atomic import atomic_write
from gpuforest.io.files.opening import file_of

# A spreadsheet runs a cell that starts like this, unless all of it is a number.
_FORMULA = re.compile(r"(?![-+]\d*\.?\d+\Z)\s*[-+=@]")


def check_output(path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Raise now, before any long computation, if `path` is one of `inputs` or cannot be written."""
    target = Path(path).resolve()
    if target.exists():
        if any(source.exists() and target.samefile(source) for source in map(file_of, inputs)):
            raise ValueError(f"Cannot write {path}: it is also an input. Choose another name.")
        if not (target.is_file() and os.access(target, os.W_OK)):
            raise OSError(f"Cannot write {path}: it exists and is not a writable file.")
    try:
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise OSError(f"Cannot write {path} in the folder {target.parent}: {error.strerror}.") from None


def check_can_be_folder(path: str | os.PathLike[str]) -> None:
    if Path(path).exists() and not Path(path).is_dir():
        raise FileExistsError(f"{path} is a file, and a folder is needed.")


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write the columns of `table` atomically as CSV, or as its name says: `.tsv`, `.gz`, `.xlsx`, `.parquet`.

    In CSV and TSV, text that a spreadsheet would run as a formula gets an apostrophe in front.

    Parameters
    ----------
    table : DataFrame
        Its index is not written.
    path : str or path
        The file to write.

    Examples
    --------
    >>> from gpuforest.io import write_table
    >>> import pandas as pd
    >>> write_table(pd.DataFrame({"sample": ["A"], "prediction": [0.2]}), "out.csv")
    >>> pd.read_csv("out.csv").shape
    (1, 2)
    """
    write_blocks([table], path)


def write_blocks(blocks: Iterable[pd.DataFrame], path: str | os.PathLike[str]) -> None:
    """As `write_table`, for a table that comes as one or more blocks of rows, which are never all in memory."""
    name, blocks = Path(path).name.lower(), iter(blocks)
    first = next(blocks)
    with atomic_write(path) as file:
        if name.endswith(".xlsx"):
            from gpuforest.io.files.workbooks import write_workbook

            write_workbook(chain([first], blocks), file, os.fspath(path))
        elif name.endswith((".parquet", ".pq")):
            from gpuforest.io.files.parquet import write_parquet

            write_parquet(first, blocks, file)
        else:
            separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
            with gzip.GzipFile("", "wb", 4, file, mtime=0) if name.endswith(".gz") else nullcontext(file) as text:
                text.write(
                    (separator.join(text_field(heading, separator) for heading in first.columns) + "\n").encode()
                )
                for block in chain([first], blocks):
                    text.write(_delimited(block, separator))


def _delimited(table: pd.DataFrame, separator: str) -> bytes:
    """Join the fields in Arrow. Its own writer would quote all text, and that of pandas is several times slower."""
    columns = [_fields(column, separator) for _, column in table.items()]
    rows = pc.binary_join_element_wise(*columns, separator, null_handling="replace").to_pylist() if columns else []
    return "\n".join([*(row or '""' for row in rows), ""]).encode()


def _fields(column: pd.Series, separator: str) -> pa.Array:
    if column.dtype.kind in "iuf":
        text = pa.array(column, from_pandas=True).cast(pa.string())
        if column.dtype.kind == "f":  # a column of whole floats must not come back as integers
            is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
            text = pc.if_else(is_whole, pc.binary_join_element_wise(text, ".0", ""), text)
        return text
    if pd.api.types.infer_dtype(column).startswith("mixed"):
        codes, cells = np.where(column.isna(), -1, np.arange(len(column))), column
    else:
        codes, cells = pd.factorize(column)
    return pa.array([text_field(cell, separator) for cell in cells], pa.string()).take(pa.array(codes, mask=codes < 0))


def text_field(cell: object, separator: str) -> str:
    text = f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else str(cell)
    needs_quotes = separator in text or '"' in text or "\n" in text or "\r" in text
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text
