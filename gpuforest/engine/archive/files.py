"""Writing and opening model files, and telling why one cannot be opened.

model.json      the format's version, and the kind of model
document.json   the document, with a reference into a pool in place of each array
pools.json      each pool's type and length, and the sizes of its compressed planes
pools.bin       those planes, one after another
"""

import json
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from gpuforest.engine.archive import old_formats, pools
from gpuforest.engine.atomic import atomic_write

FORMAT_VERSION = 3
_HEADER, _DOCUMENT, _POOL_INDEX, _POOL_BYTES = "model.json", "document.json", "pools.json", "pools.bin"

Document = dict[str, Any]
Migrations = Mapping[int, Callable[[Document], Document]]  # from each format to the next, where the document changed
Model = TypeVar("Model")


class ModelFileError(ValueError):
    """A file that is not a model this version can open."""


def write_archive(path: str | os.PathLike[str], kind: str, document: Document) -> None:
    """Save `document`, a tree of JSON values and NumPy arrays, atomically."""
    write_archives([(path, kind, document)])


def write_archives(archives: Iterable[tuple[str | os.PathLike[str], str, Document]]) -> None:
    """Save files that belong together, each from its path, kind and document.

    None replaces an earlier file until all are written. The first does so last, and no other is open to more users.
    """
    with ExitStack() as stack:
        modes = []
        for path, kind, document in archives:
            file = stack.enter_context(atomic_write(path))
            modes.append(Path(file.name).stat().st_mode)
            if wider := modes[-1] & ~modes[0] & (stat.S_IRWXG | stat.S_IRWXO):
                Path(file.name).chmod(modes[-1] & ~wider)
            _write_zip(file, kind, document)
            file.flush()  # so that a full disk shows before any file is replaced


def _write_zip(file: BinaryIO, kind: str, document: Document) -> None:
    outline, pooled = pools.set_arrays_aside(document)
    with ZipFile(file, "w") as archive:
        _write_json(archive, _HEADER, {"format": FORMAT_VERSION, "kind": kind})
        _write_json(archive, _DOCUMENT, outline)
        with archive.open(_POOL_BYTES, "w", force_zip64=True) as member:
            index = [pool.write(member) for pool in pooled]
        _write_json(archive, _POOL_INDEX, index)


def _write_json(archive: ZipFile, name: str, content: Any) -> None:
    member = ZipInfo(name)  # no timestamp: equal models give equal files
    archive.writestr(member, json.dumps(content, separators=(",", ":")), ZIP_DEFLATED, compresslevel=1)


def read_kind(path: str | os.PathLike[str]) -> str:
    """The kind of model in a file, without reading its arrays."""
    with _opened(path) as (_, _, kind):
        return kind


def read_archive(path: str | os.PathLike[str]) -> tuple[str, Document]:
    """The kind and the document as they were saved. Only `load_archive` lifts an old document to today's form."""
    with _opened(path) as (archive, version, kind):
        return kind, _read_document(archive, version)


def load_archive(
    path: str | os.PathLike[str],
    kind: str,
    described: str,
    restore: Callable[[Document], Model],
    migrations: Migrations | None = None,
    part: Callable[[Document], Document] | None = None,
) -> Model:
    """Restore a file that must be of one `kind`, which is `described` in the error if it is not.

    `restore` gets today's form: the document first passes the `migrations` of its own format and each later one.
    `part` takes what is wanted from a document that still lacks its arrays, so that the others need no unpacking.
    """
    with _opened(path) as (archive, version, saved_kind):
        if saved_kind != kind:
            raise ModelFileError(f"{path} holds a {saved_kind!r} model, not {described}.")
        document = _read_document(archive, version, part)
        for older in range(version, FORMAT_VERSION):
            if migrations and older in migrations:
                document = migrations[older](document)
        return restore(document)


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[tuple[ZipFile, int, str]]:
    """The zip, its format and its kind. Whatever fails within the block is reported as damage."""
    with open(path, "rb") as file, reporting_damage(path), ZipFile(file) as archive:  # noqa: PTH123
        header = json.loads(archive.read(_HEADER))
        version = header["format"]
        if version > FORMAT_VERSION:
            raise ModelFileError(
                f"{path} has model format {version}, and this gpuforest reads up to format "
                f"{FORMAT_VERSION}. Upgrade gpuforest to open it."
            )
        if version not in range(1, FORMAT_VERSION + 1):
            raise ValueError(f"there is no format {version}")
        yield archive, version, header["kind"]


def _read_document(archive: ZipFile, version: int, part: Callable[[Document], Document] | None = None) -> Document:
    if version in old_formats.WITH_NPY_MEMBERS:
        return old_formats.read_with_npy_members(archive)
    outline, index = archive.read(_DOCUMENT), json.loads(archive.read(_POOL_INDEX))
    wanted = set(range(len(index)))
    if part:
        wanted = pools.pools_in(outline := json.dumps(part(json.loads(outline))).encode())
    with archive.open(_POOL_BYTES) as member:
        pooled = [
            (pools.read_pool if number in wanted else pools.skip_pool)(entry, member)
            for number, entry in enumerate(index)
        ]
        if member.read(1):  # reaching the end is what verifies the checksum
            raise ValueError(f"{_POOL_BYTES} is longer than its arrays")
    return pools.put_arrays_back(outline, pooled)


@contextmanager
def reporting_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn whatever a malformed file provokes into one error that names the file."""
    try:
        yield
    except ModelFileError:
        raise
    except MemoryError as error:  # a sound file may be too large for this machine
        raise MemoryError(f"There is not enough memory to open {path}.") from error
    except Exception as error:
        raise ModelFileError(f"{path} is not a gpuforest model, or is damaged ({error}).") from error
