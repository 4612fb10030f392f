"""The work of `gpuforest predict --curves`."""

from pathlib import Path

import numpy as np

from gpuforest.cli.terminal import progress_bars, say
from gpuforest.io.frames import name_some
from gpuforest.io.writing import check_output, write_blocks
from gpuforest.study import Panel
from gpuforest.study.applying.curves import check_has_curves, curve_blocks
from gpuforest.study.model.new_samples.cohort import Cohort


def check_curves_output(panel: Panel, path: Path | None, out: Path, inputs: list[Path]) -> None:
    if path:
        check_has_curves(panel)
        check_output(path, inputs)
        if path.resolve() == out.resolve():
            raise ValueError(f"--out and --curves both write {path}. Choose two names.")


def write_predicted_curves(panel: Panel, cohort: Cohort, path: Path | None, device: str, jobs: int | None) -> None:
    """Write the curves if `path` is given. Either way, say why any of their columns is empty."""
    by_drug = {drug: model.curves for drug, model in panel.models.items() if model.curves}
    if path:
        with progress_bars() as progress:
            write_blocks(curve_blocks(panel, cohort, device, jobs, progress), path)
        say(f"Wrote their curves to {path}.")
    elif by_drug:
        say("Add --curves TABLE to get the whole curves, with their bands.")
    if any(np.isnan(curves.ends).any() for curves in by_drug.values()):
        say("There is no IC50 or AUC: they need a model of viabilities, or of effects in percent.", "yellow")
    if bare := [drug for drug, curves in by_drug.items() if np.isnan(curves.cutoff)]:
        say(f"There is no band for {name_some(bare)}: recalibrate on curves that have the model's doses.", "yellow")
