"""`gpuforest curves`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gpuforest.measures import Control


def curves(
    plates: Annotated[Path, Argument(help="Raw plates in GDSC's layout: a row per well, with its TAG and INTENSITY.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to. It is made if need be.")],
    cmax: Annotated[
        Path | None, Option(metavar="TABLE", help="Each drug's peak plasma concentration, in a column cmax_uM.")
    ] = None,
    drug_names: Annotated[
        Path | None, Option(metavar="TABLE", help="DRUG_ID and DRUG_NAME, as in GDSC's list of compounds.")
    ] = None,
    control: Annotated[
        Control,
        Option(
            help="The tag of the untreated wells. 'auto' takes NC-1 (DMSO), or NC-0 for GDSC1 and plates without it."
        ),
    ] = "auto",
    seed: Annotated[int, Option(hidden=True)] = 0,  # so that a script can give every command the same options
    device: Annotated[str, Option(hidden=True)] = "auto",
    jobs: Annotated[int | None, Option(hidden=True)] = None,
) -> None:
    """Turn raw screening plates into IC50s, AUCs and CMax viabilities.

    Fits a dose-response curve for each sample and drug. Writes ln_ic50.csv, auc.csv and cmax_viability.csv, each of
    which 'gpuforest fit' takes as --responses. curves.csv has each curve's details, and viabilities.csv each well,
    for --method functional_rf.

    Example: `gpuforest curves raw.csv --drug-names compounds.csv --cmax cmax.csv --out responses`
    """
    from gpuforest.cli.plates_to_curves import write_curves

    write_curves(plates, out, cmax, drug_names, control)
