"""A model file and its training records, as the commands open and write them."""

from pathlib import Path

from gpuforest.cli.terminal import showing_warnings
from gpuforest.io.frames import count
from gpuforest.io.writing import check_output
from gpuforest.study import Panel
from gpuforest.study.model.files.saving import RecordsWarning, WantedRecords, load_panel, records_path


def open_model(path: Path, records: WantedRecords) -> Panel:
    with showing_warnings(RecordsWarning):
        return Panel(**load_panel(path, records))


def check_model_output(out: Path, inputs: list[Path], records: bool) -> list[Path]:
    """Raise unless the model's files can be written, and return their paths."""
    paths = [out, records_path(out)] if records else [out]
    for path in paths:
        check_output(path, inputs)
    return paths


def save_model(panel: Panel, out: Path, records: bool) -> str:
    """Save it, and return what to tell the user."""
    panel.save(out, records=records)
    saved = f"Saved {count(len(panel.models), 'drug')} to {out}."
    if records and panel.has_records:
        return f"{saved} The training samples' ids, responses and features are in a second file, {records_path(out)}."
    return saved
