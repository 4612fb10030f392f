"""The cells of a Parquet file."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gpuforest.io.files.delimited import Positions
from gpuforest.io.files.grid import Grid
from gpuforest.io.files.unpacking import check_size, naming_damage
from gpuforest.io.frames import TableError, composed, unique_labels
from gpuforest.io.matching.names import GENE_COLUMN, ID_COLUMN


class ParquetGrid(Grid):
    """Only the columns that are asked for are read."""

    def __init__(self, file: Path | BinaryIO, source: str) -> None:
        with naming_damage(source, "Parquet file", pa.ArrowException):
            self._file = pq.ParquetFile(file)
            self._schema, size = self._file.schema_arrow, self._file.metadata.num_rows
        check_size(8 * size * len(self._schema), source)
        if not size or not len(self._schema):
            raise TableError(f"{source} has no samples. It needs a row for each.")
        unique_labels(pd.Index(list(filter(None, self._schema.names))), "column name", source)
        names, self._stored = zip(*_index_first(self._schema, size), strict=True)
        rows = pd.RangeIndex(1, size + 1, name="row")
        super().__init__(source, [[composed(name.strip()) for name in names]], rows, source, ",")

    def probe(self, rows: Positions) -> np.ndarray:
        """The file's statistics show one value of each column of numbers."""
        group = self._file.metadata.row_group(0)
        largest = {field.name: "0" for field in self._schema if _is_numeric(field.type)}
        for chunk in map(group.column, range(group.num_columns)):
            if chunk.path_in_schema in largest and chunk.is_stats_set and chunk.statistics.has_min_max:
                largest[chunk.path_in_schema] = str(chunk.statistics.max)
        cells = [str(stored[0]) if isinstance(stored, range) else largest.get(stored, "") for stored in self._stored]
        return np.tile(np.array(cells, object), (len(rows), 1))

    def _read(self, rows: Positions, columns: Positions, kind: pa.DataType) -> pa.Table:
        stored = [self._stored[column] for column in columns]
        with naming_damage(self.source, "Parquet file", pa.ArrowException):
            loaded = self._file.read([name for name in stored if isinstance(name, str)])
        by_name = dict(zip(loaded.column_names, loaded.columns, strict=True))
        arrays = (pa.chunked_array([origin]) if isinstance(origin, range) else by_name[origin] for origin in stored)
        table = pa.table(list(map(partial(self._cast, kind), columns, arrays)), list(map(str, columns)))
        return table if np.array_equal(rows, np.arange(len(table))) else table.take(np.asarray(rows))

    def _cast(self, kind: pa.DataType, column: int, array: pa.ChunkedArray) -> pa.ChunkedArray:
        if pa.types.is_floating(array.type) and kind != pa.float64():
            array = pc.if_else(pc.is_nan(array), None, array)
        try:
            return array.cast(kind, safe=False) if kind == pa.float64() else array.cast(kind).fill_null("")
        except pa.ArrowNotImplementedError:
            raise TableError(
                f"{self.source}, column {self.names[column]!r} holds {array.type}, which is neither text nor numbers."
            ) from None


def _index_first(schema: pa.Schema, size: int) -> list[tuple[str, str | range]]:
    """Each column's name and where it is stored, after pandas's index unless that only numbers the rows."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    names = [name for name in schema.names if name not in index]
    if not names:
        return [(name, name) for name in schema.names]
    names_ids = ID_COLUMN.fullmatch(names[0]) or GENE_COLUMN.fullmatch(names[0])
    starts_with_numbers = _is_numeric(schema.field(names[0]).type)
    levels: list[tuple[str, str | range]] = []
    for level in index:
        if isinstance(level, str) and level in schema.names:
            name = "" if level.startswith("__index_level_") else level
            if name or not (names_ids and pa.types.is_integer(schema.field(level).type)):
                levels.append((name, level))
        elif isinstance(level, dict) and (level["name"] or (starts_with_numbers and not names_ids)):
            ids = range(level["start"], level["stop"], level["step"])  # described, not stored
            if len(ids) == size:  # the description outlives a change to the rows
                levels.append((str(level["name"] or ""), ids))
    return levels + [(name, name) for name in names]


def _is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)


def write_parquet(first: pd.DataFrame, others: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    """The first block sets the columns' types."""
    table = pa.Table.from_pandas(first.rename(columns=str), preserve_index=False)
    with pq.ParquetWriter(file, table.schema) as writer:
        writer.write_table(table)
        for block in others:
            writer.write_table(pa.Table.from_pandas(block.rename(columns=str), table.schema, preserve_index=False))
