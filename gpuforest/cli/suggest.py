"""`gpuforest suggest`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from gpuforest.cli import options
from gpuforest.cli.options import split_names
from gpuforest.cli.terminal import say, show_table

_DRUGS = "Choose only among these, such as the drugs that you can test. Names are separated by commas."


def suggest(
    model: options.Model,
    count: Annotated[int, Option(metavar="K", help="How many drugs you can measure on each sample.")] = 3,
    drugs: Annotated[list[str] | None, Option(metavar="NAMES", help=_DRUGS, show_default="all")] = None,
    out: Annotated[Path | None, Option(help="Also write the table to this file.")] = None,
    device: Annotated[str, Option(hidden=True)] = "auto",  # so that a script can give every command the same options
    jobs: Annotated[int | None, Option(hidden=True)] = None,
) -> None:
    """Name the drugs whose measurement tells most about the others, with the gain expected from each.

    Measure them on your samples, and give the results to predict or prioritize as --measured.

    Example: `gpuforest suggest model.gpf --count 3`
    """
    from gpuforest import study
    from gpuforest.cli.model_files import open_model
    from gpuforest.io import write_table
    from gpuforest.io.writing import check_output
    from gpuforest.study.model.files.saving import records_path

    if out:
        check_output(out, [model, records_path(model)])
    panel = open_model(model, records=False)
    table = study.suggest(panel, count, drugs=split_names(drugs, panel.models) or None)
    rows = [
        [str(row.rank), row.drug, f"{row.gain:+.3f}", f"{row.pcc:.3f}", f"{row.width:.0%}"]
        for row in table.itertuples()
    ]
    show_table(["rank", "drug", "gain", "PCC", "width"], rows, ["rank", "gain", "PCC", "width"])
    say(
        "PCC is the mean that the other drugs are expected to reach once a drug and those above it are measured, and "
        "gain is that drug's part. Width is that of their intervals, against the usual. These figures are for "
        "measurements from the model's own screen. Those from another screen gain far less."
    )
    if out:
        write_table(table, out)
        say(f"Wrote the table to {out}.")
