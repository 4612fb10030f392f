"""The command line and the result tables of the papers' experiments."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

Record = dict[str, Any]  # "case", "method", "unit" (such as a drug), and a value for each score


def data_folder(script: str, description: str, needed: list[str]) -> Path:
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks.papers.{script}", description=description)
    parser.add_argument("folder", type=Path, help="holds " + ", ".join(f"{name}/" for name in needed))
    folder = parser.parse_args().folder
    if lacking := [name for name in needed if not (folder / name).is_dir()]:
        parser.error(f"{folder} has no folder named {lacking[0]}.")
    return folder


def show(title: str, runs: Iterable[Iterable[Record]]) -> None:
    """Means over the units, and each method's paired difference from the first, ± their standard errors."""
    table = pd.DataFrame([record for run in runs for record in run]).set_index(["case", "method", "unit"])
    changes = table - table.groupby(["case", "unit"]).transform("first")
    print(f"\n## {title}\n\n| case | method | units | " + " | ".join(f"{name} | change" for name in table) + " |")
    print("|---" * (3 + 2 * table.shape[1]) + "|")
    for key, rows in table.groupby(["case", "method"], sort=False):
        cells = [
            f"{values.mean():{form}}" + f" ± {values.sem():.4f}" * (len(values) > 1) if values.any() else ""
            for name in table
            for values, form in ((rows[name], ".4f"), (changes.loc[rows.index, name], "+.4f"))
        ]
        print("| " + " | ".join([*key, str(len(rows)), *cells]) + " |", flush=True)
