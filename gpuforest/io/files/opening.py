"""Finding the tables in a file, by the ending of its name."""

import io
import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path, PurePath

from gpuforest.io.files.delimited import Text, read_text
from gpuforest.io.files.grid import Grid, TextGrid
from gpuforest.io.files.unpacking import DECOMPRESSORS, check_size, decompress, zip_members
from gpuforest.io.frames import TableError, name_some, note
from gpuforest.io.options import ReadOptions

FilePath = str | os.PathLike[str]
FilePaths = FilePath | Sequence[FilePath]
Content = Text | Grid  # Parquet has its header, and in text it is still to be found
_NO_TABLE = re.compile(r"read.?me|licen[cs]e|\.(pdf|md|docx?)$", re.I)


def as_paths(given: FilePaths) -> list[FilePath]:
    paths = [given] if isinstance(given, str | os.PathLike) else list(given)
    if not paths:
        raise ValueError("At least one table is needed.")
    if repeated := [
        path for path in paths if sum(Path(path).resolve() == Path(other).resolve() for other in paths) > 1
    ]:
        raise TableError(f"{repeated[0]} is given twice.")
    return paths


def file_of(path: FilePath) -> Path:
    """The file itself, where a path such as `book.xlsx/Sheet2` goes on to a table inside it."""
    return next((parent for parent in Path(path).parents if parent.is_file()), Path(path))


def open_grid(path: FilePath, options: ReadOptions | None = None, suits: Callable[[Grid], bool] | None = None) -> Grid:
    """The file's table. Of several, the one that is named, or else the only one that `suits`."""
    tables = _tables_at(path, options)
    if len(tables) == 1 or suits is None:
        return as_grid(_only(tables, path))
    grids = {}
    for name, read in tables.items():
        try:
            if suits(grid := as_grid(read())):
                grids[name] = grid
        except TableError:  # a damaged table may be the one that is meant
            raise _ambiguous(path, list(tables)) from None
    if len(grids) != 1:
        raise _ambiguous(path, list(grids or tables))
    ((name, grid),) = grids.items()
    note(os.fspath(path), f"read {name!r}, the only one of its {len(tables)} tables that fits")
    return grid


def read_content(path: FilePath, options: ReadOptions | None = None) -> Content:
    return _only(_tables_at(path, options), path)


def as_grid(content: Content) -> Grid:
    return content if isinstance(content, Grid) else TextGrid(content)


def _only(tables: dict[str, Callable[[], Content]], path: FilePath) -> Content:
    if len(tables) > 1:
        raise _ambiguous(path, list(tables))
    return next(iter(tables.values()))()


def _ambiguous(path: FilePath, names: list[str]) -> TableError:
    return TableError(
        f"{path} has the tables {name_some(names, 20)}. Choose one with --sheet, or give it as {path}/{names[0]}."
    )


def _tables_at(path: FilePath, options: ReadOptions | None) -> dict[str, Callable[[], Content]]:
    file = file_of(path)
    source = os.fspath(path if file == Path(path) else file)
    check_size(file.stat().st_size, source)
    tables = _tables_in(file, file.name, source)
    if not tables:
        raise TableError(f"{source} holds no table.")
    if file != Path(path):
        if (name := Path(path).relative_to(file).as_posix()) not in tables:
            raise TableError(f"{source} has no table {name!r}. It has {name_some(tables, 20)}.")
        return {name: tables[name]}
    if options and (chosen := options.pick("sheets", tables)):
        return {chosen: tables[chosen]}
    return {name: read for name, read in tables.items() if not _NO_TABLE.search(name)} or tables


def _tables_in(file: Path | bytes, name: str, source: str) -> dict[str, Callable[[], Content]]:
    suffix, stream = PurePath(name).suffix.lower(), file if isinstance(file, Path) else io.BytesIO(file)
    if suffix in (".parquet", ".pq"):
        from gpuforest.io.files.parquet import ParquetGrid

        return {"": partial(ParquetGrid, stream, source)}
    content = file.read_bytes() if isinstance(file, Path) else file
    if suffix in DECOMPRESSORS:
        return _tables_in(decompress(content, suffix, source), PurePath(name).stem, source)
    if suffix == ".zip":
        members = zip_members(content, source)
        return {
            member: partial(_read_member, unpack, member, f"{source}/{member}") for member, unpack in members.items()
        }
    if suffix in (".xlsx", ".xlsm"):
        from gpuforest.io.files.workbooks import sheets_of

        return dict(sheets_of(content, source))
    return {"": partial(read_text, content, source)}


def _read_member(unpack: Callable[[], bytes], name: str, source: str) -> Content:
    if name.lower().endswith(".zip"):
        raise TableError(f"{source} is an archive inside an archive. Unpack the outer one.")
    return _only(_tables_in(unpack(), name, source), source)
