"""`gpuforest predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gpuforest.cli import options
from gpuforest.cli.terminal import count, progress_bars, say
from gpuforest.io import check_output, name_some, read_table, write_table
from gpuforest.study import Panel
from gpuforest.study.flags import MEANINGS, Flag


def predict(
    model: Annotated[Path, Argument(help="A model file from 'gpuforest fit'.")],
    features: options.Features,
    out: Annotated[Path, Option(help="The CSV file to write; .tsv and .gz are followed too.")],
    seed: Annotated[int, Option(hidden=True)] = 0,  # so that a script can give every command the same options
    device: options.Device = "auto",
    jobs: options.Jobs = None,
) -> None:
    """Predict each new sample's response to every drug of a model.

    Writes a row per sample and drug: the prediction with its interval (lower, upper), the call (class),
    the classes that cannot be ruled out (set), and flags. The features must be measured and normalised
    as in training. Only the model's genes are needed.

    Example: `gpuforest predict model.gpf --features new_samples.csv --out predictions.csv`
    """
    check_output(out, [model, features])
    panel = Panel.load(model)
    with progress_bars() as progress:
        table = read_table(features, columns=set(panel.genes))
        predictions = panel.predict(table, device=device, n_jobs=jobs, progress=progress)
    write_table(predictions, out)

    say(f"Wrote {count(len(table), 'sample')} by {count(len(panel.models), 'drug')} to {out}.")
    for flag, meaning in MEANINGS.items():
        flagged = predictions[predictions["flags"].str.contains(flag)]
        if len(flagged):
            whose = "sample" if flag in (Flag.MISSING_GENES, Flag.NOT_PREDICTED) else "drug"
            say(f"{flag} ({name_some(flagged[whose].unique(), 3)}): {meaning}.", "yellow")
