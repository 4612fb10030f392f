"""The work of `gpuforest curves`."""

from pathlib import Path

import pandas as pd

from gpuforest.cli.terminal import progress_bars, say
from gpuforest.io import read_cmax, read_drug_names, read_plates, write_table
from gpuforest.io.frames import count, name_some
from gpuforest.io.writing import check_output
from gpuforest.measures import Control
from gpuforest.pharma import fit_curves, plate_viabilities, response_table
from gpuforest.pharma.viability import Viabilities

_POOR_RMSE = 0.3


def write_curves(plates: Path, out: Path, cmax: Path | None, drug_names: Path | None, control: Control) -> None:
    measures = ["ln_ic50", "auc", *(["cmax_viability"] if cmax else [])]
    paths = {name: out / f"{name}.csv" for name in ["viabilities", "curves", *measures]}
    if out.exists() and not out.is_dir():
        raise OSError(f"Cannot write to {out}: it is not a folder.")
    out.mkdir(parents=True, exist_ok=True)
    for path in paths.values():
        check_output(path, filter(None, [plates, cmax, drug_names]))
    names = read_drug_names(drug_names) if drug_names else None
    concentrations = read_cmax(cmax) if cmax else None
    with progress_bars() as progress:
        stage = "Reading, normalising, fitting"
        progress(stage, 0, 3)
        wells = read_plates(plates)
        progress(stage, 1, 3)
        viabilities = plate_viabilities(wells, control, names)
        progress(stage, 1, 3)
        fitted = fit_curves(viabilities.points, concentrations)
    write_table(viabilities.points, paths["viabilities"])
    write_table(fitted, paths["curves"])
    for measure in measures:
        write_table(response_table(fitted, measure).reset_index(allow_duplicates=True), paths[measure])

    _describe_plates(viabilities)
    _describe_curves(fitted)
    if names is not None and len(unnamed := fitted["drug_id"][~fitted["drug_id"].isin(names.index)].unique()):
        say(f"{drug_names} has no name for {name_some(unnamed)}.", "yellow")
    say(f"Wrote {', '.join(path.name for path in paths.values())} to {out}.")
    if not cmax and (stale := out / "cmax_viability.csv").exists():
        say(f"{stale} is from an earlier run. Give --cmax to renew it.", "yellow")


def _describe_plates(viabilities: Viabilities) -> None:
    points, controls, left_out = viabilities
    used = ", ".join(f"{count(plates, 'plate')} by {tag}" for tag, plates in controls.value_counts().items() if plates)
    say(f"Normalised {count(len(points), 'drug well')}: {used}.")
    for reason, wells in left_out.items():
        say(f"Left out {count(wells, 'drug well')}: {reason}.", "yellow")
    if controls.hasnans:
        say(f"Plates with no usable drug well: {name_some(controls.index[controls.isna()])}.", "yellow")


def _describe_curves(fitted: pd.DataFrame) -> None:
    drugs = fitted.drop_duplicates("drug")
    samples = count(fitted["sample"].nunique(), "sample")
    say(f"Fitted {count(len(fitted), 'curve')} of {samples} and {count(len(drugs), 'drug')}.")
    if len(further := drugs["drug"][drugs["drug"] != drugs["compound"]]):
        say(f"A further id of a compound counts as another drug: {name_some(further)}.")
    if extrapolated := fitted["ic50_extrapolated"].mean():
        say(f"{extrapolated:.1%} of the IC50s lie outside the tested doses, and are extrapolated.", "yellow")
    if poor := int((fitted["rmse"] > _POOR_RMSE).sum()):
        say(f"The rmse of {count(poor, 'curve')} is above {_POOR_RMSE}: check those wells.", "yellow")
    if "cmax" in fitted:
        if len(outside := fitted["drug"][fitted["cmax_extrapolated"]].unique()):
            say(
                f"CMax lies outside the tested doses, and its viability is extrapolated: {name_some(outside)}.",
                "yellow",
            )
        if len(without := drugs["drug"][drugs["cmax"].isna()]):
            say(f"No CMax was given for {name_some(without)}.", "yellow")
