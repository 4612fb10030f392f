"""Users' tables: reading, checking and writing them."""

from gpuforest.io.frames import TableError, name_some, numeric_table, source_of
from gpuforest.io.reading import read_table
from gpuforest.io.writing import check_output, write_table

__all__ = ["TableError", "check_output", "name_some", "numeric_table", "read_table", "source_of", "write_table"]
