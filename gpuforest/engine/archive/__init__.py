"""The model file: a tree of JSON values and NumPy arrays, in a zip that holds no code."""

from gpuforest.engine.archive.files import (
    FORMAT_VERSION,
    Document,
    Migrations,
    ModelFileError,
    load_archive,
    read_archive,
    read_kind,
    reporting_damage,
    write_archive,
    write_archives,
)

__all__ = [
    "FORMAT_VERSION",
    "Document",
    "Migrations",
    "ModelFileError",
    "load_archive",
    "read_archive",
    "read_kind",
    "reporting_damage",
    "write_archive",
    "write_archives",
]
