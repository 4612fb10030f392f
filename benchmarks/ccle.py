"""CCLE's dose-response curves, with the GDSC expression of the cell lines that are in both."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd


class DrugCurves(NamedTuple):
    X: np.ndarray
    doses: np.ndarray
    inhibition: np.ndarray
    sd: np.ndarray


@cache
def _tables(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    genes = pd.read_csv(folder / "gdsc" / "expression.csv.gz", index_col=0).astype(np.float32)
    ids = pd.read_csv(folder / "ccle" / "cell_lines.csv.gz", index_col=0)["cosmic_id"]
    ids = ids[ids.isin(genes.index)]
    points = pd.read_csv(folder / "ccle" / "dose_response.csv.gz", index_col=["drug", "ccle_name", "dose_uM"])
    return genes.loc[ids].set_axis(ids.index), points.unstack() / 100


def drugs(folder: Path) -> list[str]:
    return list(_tables(folder)[1].index.unique("drug"))


def drug_curves(folder: Path, drug: str) -> DrugCurves:
    """The lines that were measured at all eight doses."""
    genes, curves = _tables(folder)
    genes, curves = genes.align(curves.loc[drug].dropna(), join="inner", axis=0)
    activity, sd = curves["activity_median"], curves["activity_sd"]
    return DrugCurves(np.ascontiguousarray(genes), activity.columns.to_numpy(), -activity.to_numpy(), sd.to_numpy())
