"""A study's folder: the record of the run, the parts that are done so far, and the results."""

import json
import os
import platform
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from gpuforest.engine.archive import Document, ModelFileError, load_archive, write_archive
from gpuforest.engine.atomic import atomic_write
from gpuforest.io import write_table
from gpuforest.io.frames import name_some
from gpuforest.io.writing import check_can_be_folder, check_output
from gpuforest.study.evaluating.findings import Part, part_from_document, part_to_document
from gpuforest.study.evaluating.results import STUDY_FILE, Study

REPORT_FILE = "report.html"
TABLES = (
    *("metrics", "predictions", "summary", "tissue_metrics", "genes", "tuning", "edges", "silhouette_checks"),
    *("rankings", "sample_metrics", "ranking_metrics", "reliability"),
)

_RECORD_FILE, _PARTS = "run.json", "unfinished"
_OUTPUTS = STUDY_FILE, REPORT_FILE, _PARTS, *(f"{name}.csv" for name in TABLES)
_LIBRARIES = "gpuforest", "numpy", "numba", "scipy", "scikit-learn", "pandas"


def make_record(settings: dict[str, Any], inputs: dict[str, str]) -> dict[str, Any]:
    versions = {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()}
    if "smiles" in inputs:
        versions["rdkit"] = import_module("rdkit").__version__  # conda's build has no metadata to ask
    record = {"settings": settings, "inputs": inputs, "versions": versions}
    return json.loads(json.dumps(record, default=lambda number: number.item()))


def check_folder(folder: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Raise if a study's files would overwrite one of its inputs."""
    check_can_be_folder(folder)
    if Path(folder).is_dir():
        for name in _OUTPUTS:
            if name != _PARTS:
                check_output(Path(folder, name), inputs)


class Folder:
    """A run claims it with its first result, so that one which fails at a bad setting leaves it free."""

    def __init__(self, path: str | os.PathLike[str], record: dict[str, Any]) -> None:
        """Raise if the folder holds anything that the run would overwrite or mix with."""
        self.path, self._record, self._record_file = Path(path), record, Path(path, _RECORD_FILE)
        taken = [name for name in _OUTPUTS if os.path.lexists(self.path / name)]
        if self._record_file.exists():
            self._check_same_run()
        elif taken:
            raise FileExistsError(
                f"{path} already holds {name_some(taken)}, which are not from this run. Choose another folder."
            )
        else:
            self.path.mkdir(parents=True, exist_ok=True)
            check_output(self._record_file)

    def _claim(self) -> None:
        """Comes before every write, as another run may have been started into the same folder."""
        if not self._record_file.exists():
            with atomic_write(self._record_file) as file:
                file.write(json.dumps(self._record, indent=2).encode())
        self._check_same_run()

    def _check_same_run(self) -> None:
        record_file, record = self._record_file, self._record
        try:
            earlier = json.loads(record_file.read_bytes())
            # A finished study is only read, so it outlives an upgrade.
            sections = ["settings", "inputs"] if self.is_finished else ["settings", "inputs", "versions"]
            changed = [
                f"{name} ({section})"
                for section in sections
                for name in sorted({*earlier[section], *record[section]})
                if earlier[section].get(name) != record[section].get(name)
            ]
            release = earlier["versions"]["gpuforest"]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise FileExistsError(f"{record_file} is not the record of a study. Choose another folder.") from None
        if changed and release != record["versions"]["gpuforest"]:  # its settings differ even for the same command
            advice = (
                "gpuforest.study.Study.load still opens it" if self.is_finished else "Only that release can resume it"
            )
            raise FileExistsError(
                f"{self.path} holds a run of gpuforest {release}, and results are never mixed. {advice}. "
                "Choose another folder for this run."
            )
        if changed:
            raise FileExistsError(
                f"{self.path} holds a run that differs from this one in {', '.join(changed)}, and results are "
                "never mixed. Choose another folder, or delete that one."
            ) from None

    @property
    def is_finished(self) -> bool:
        return (self.path / STUDY_FILE).exists()

    def parts(self) -> Iterator[tuple[int, Part]]:
        """The findings so far, by task. Those of a damaged file, or of another run, will be worked out again."""
        for path in (self.path / _PARTS).glob("[0-9]*.part"):
            with suppress(ModelFileError):
                yield from load_archive(path, "part", "part of a study", self._own_parts)

    def _own_parts(self, document: Document) -> list[tuple[int, Part]]:
        is_ours = document["record"] == json.dumps(self._record)
        return [(number, part_from_document(part)) for number, part in document["tasks"] if is_ours]

    def keep_parts(self, parts: dict[int, Part]) -> None:
        self._claim()
        (self.path / _PARTS).mkdir(exist_ok=True)
        tasks = [[number, part_to_document(part)] for number, part in parts.items()]
        document = {"record": json.dumps(self._record), "tasks": tasks}
        write_archive(self.path / _PARTS / f"{min(parts)}.part", "part", document)

    def finish(self, study: Study) -> None:
        self._claim()
        if not self.is_finished:
            study.save(self.path / STUDY_FILE)
        for name in TABLES:
            if len(table := getattr(study, name)):
                write_table(table, self.path / f"{name}.csv")
        for pattern in "[0-9]*.part", ".*.partial":  # the second is what a kill during a write leaves
            for path in list((self.path / _PARTS).glob(pattern)):
                path.unlink(missing_ok=True)
        with suppress(OSError):  # it is gone, or the user has put something in it
            (self.path / _PARTS).rmdir()
