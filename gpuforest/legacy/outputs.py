"""The files of a run, which are all made and checked before the first is written."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gpuforest.engine.atomic import atomic_write
from gpuforest.io.writing import check_output, text_field
from gpuforest.legacy.config import Config, Tool


class Outputs:
    def __init__(self, config: Config) -> None:
        folder, self.analysis = config.text("output_dir"), config.text("analysis_name")
        self._inputs = config.inputs()
        self._in_folder = str(Path(folder, f"{self.analysis}_"))
        # The other two tools put nothing between the two, and users' scripts look for those names.
        self._prefix = self._in_folder if config.tool == Tool.CONFORMAL_SAURON else f"{folder}{self.analysis}_"
        self._texts: dict[Path, str] = {}

    def add_rows(self, name: str, header: Sequence[str], labels: Iterable[Any], rows: Iterable[Iterable[Any]]) -> None:
        """Each row starts with its label. Users' text may stand there and in the header, and nowhere else."""
        lines = [[text_field(heading, "\t") for heading in header]] if header else []
        cells = rows.tolist() if isinstance(rows, np.ndarray) else rows
        lines += ([text_field(label, "\t"), *map(str, row)] for label, row in zip(labels, cells, strict=True))
        self._texts[Path(f"{self._prefix}{name}.txt")] = "".join("\t".join(line) + "\n" for line in lines)

    def add_columns(self, name: str, id_heading: str | None, labels: Iterable[Any], columns: dict[str, Any]) -> None:
        """Without an `id_heading`, the header is one field short."""
        header = [*columns] if id_heading is None else [id_heading, *columns]
        self.add_rows(
            name, header, labels, zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
        )

    def add_graph(self, name: str, text: str) -> None:
        self._texts[Path(f"{self._in_folder}{name}.dot")] = text

    def write(self) -> list[Path]:
        for path in self._texts:
            path.parent.mkdir(parents=True, exist_ok=True)
            check_output(path, self._inputs)
        for path, text in self._texts.items():
            with atomic_write(path) as file:
                file.write(text.encode())
        return list(self._texts)
