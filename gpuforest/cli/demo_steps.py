"""The work of `gpuforest demo`."""

import os
import shlex
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from gpuforest.cli.summaries import show_panel, show_study
from gpuforest.cli.terminal import progress_bars, say, show_table
from gpuforest.datasets import Screen, make_screen
from gpuforest.io import write_table
from gpuforest.io.writing import check_output
from gpuforest.report import write_report
from gpuforest.study import Panel, Settings, Study, fit_panel, run_study
from gpuforest.study.evaluating.folder import REPORT_FILE
from gpuforest.study.model.files.saving import records_path

_THRESHOLD = 0.5
_KNOWN_SAMPLES = 1000
_NEW_SAMPLES = 1000
_TOP_GENES = 5
_MODEL_FILE = "model.gpf"
_TABLE_FILES = "features.csv", "responses.csv", "new_features.csv", "new_responses.csv", "predictions.csv"


def run_demo(out: Path | None, seed: int, device: str, jobs: int | None) -> None:
    Settings("viability", seed=seed)  # a bad seed is reported before the folder is made
    if out:
        _claim_folder(out)
    screen = make_screen(_KNOWN_SAMPLES + _NEW_SAMPLES, seed=seed)
    known, new = screen.features.iloc[:_KNOWN_SAMPLES], screen.features.iloc[_KNOWN_SAMPLES:]
    responses = screen.responses.loc[known.index]
    chosen: dict[str, Any] = {"measure": "viability", "threshold": _THRESHOLD, "seed": seed}
    chosen |= {"device": device, "n_jobs": jobs}
    with progress_bars() as progress:
        panel = fit_panel(known, responses, progress=progress, **chosen)
        predictions = panel.predict(new, device=device, n_jobs=jobs, progress=progress)
    with progress_bars() as progress:
        study = run_study(known, responses, tune=False, permute="responses", progress=progress, **chosen)

    say(f"1. Fit a synthetic screen of {known.shape[1]} genes. Viability under {_THRESHOLD} is sensitive.", "bold")
    show_panel(panel)
    say()
    say(f"2. Predict {len(new)} new samples. Here are the first two.", "bold")
    checked = predictions.assign(
        truth=[screen.responses.at[row.sample, row.drug] for row in predictions.itertuples()]
    ).dropna(subset="truth")
    _show_predictions(checked[checked["sample"].isin(new.index[:2])])
    say(f"3. Check against the truth. Intervals and sets should cover about {1 - panel.settings.alpha:.0%}.", "bold")
    _show_checks(checked, panel, screen)
    say("4. Run a small study, beside a baseline that learns from shuffled responses.", "bold")
    show_study(study)
    say()

    if out:
        inputs = [table.reset_index() for table in (known, responses, new, screen.responses.loc[new.index])]
        _keep([*inputs, predictions], panel, out)
    else:
        say("Add --out DIR to keep these tables as examples for 'gpuforest fit', 'predict' and 'study'.")
    say(f"Open the study's report in a browser: {_write_report(study, out)}", "bold")


def _write_report(study: Study, out: Path | None) -> Path:
    """In `out`, or in a new temporary folder if there is none or the name is taken."""
    if not out or os.path.lexists(out / REPORT_FILE):
        out = Path(tempfile.mkdtemp(prefix="gpuforest-demo-"))
    write_report(study, out / REPORT_FILE)
    return out / REPORT_FILE


def _keep(tables: list[pd.DataFrame], panel: Panel, out: Path) -> None:
    for name, table in zip(_TABLE_FILES, tables, strict=True):
        write_table(table, out / name)
    panel.save(out / _MODEL_FILE)
    say(f"The files are in {out}. These commands make the model and the predictions again:")
    say(f"  cd {shlex.quote(str(out))}")
    say(
        "  gpuforest fit --features features.csv --responses responses.csv --measure viability "
        f"--threshold {_THRESHOLD} --seed {panel.settings.seed} --out {_MODEL_FILE}"
    )
    say(f"  gpuforest predict {_MODEL_FILE} --features new_features.csv --out predictions.csv")


def _claim_folder(folder: Path) -> None:
    for path in (folder / name for name in (*_TABLE_FILES, _MODEL_FILE, records_path(_MODEL_FILE))):
        if path.exists() or path.is_symlink():
            raise FileExistsError(f"{path} exists, and the demo overwrites nothing. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    check_output(folder / _MODEL_FILE)


def _show_predictions(checked: pd.DataFrame) -> None:
    numeric = ["truth", "prediction", "lower", "upper", "probability"]
    shown = checked[["sample", "drug", *numeric, "class", "set"]]
    rows = shown.map(lambda cell: f"{cell:.2f}" if isinstance(cell, float) else cell).to_numpy()
    show_table(list(shown), rows, numeric)


def _show_checks(checked: pd.DataFrame, panel: Panel, screen: Screen) -> None:
    rows = []
    for drug, tested in checked.groupby("drug"):
        planted = screen.biomarkers[drug]
        recovered = panel.models[drug].importances.index[:_TOP_GENES].intersection(planted)
        true_classes = ["sensitive" if truth < _THRESHOLD else "resistant" for truth in tested["truth"]]
        in_set = [word in words for word, words in zip(true_classes, tested["set"], strict=True)]
        rows.append(
            [
                drug,
                ", ".join(planted),
                f"{len(recovered)} of {len(planted)}",
                f"{tested['truth'].between(tested['lower'], tested['upper']).mean():.0%}",
                f"{sum(in_set) / len(in_set):.0%}",
            ]
        )
    numeric = [f"in top {_TOP_GENES}", "intervals cover", "sets cover"]
    show_table(["drug", "planted biomarkers", *numeric], rows, numeric)
