"""Raw screening plates in GDSC's layout."""

import numpy as np
import pandas as pd

from gpuforest.io.files.numbers import MISSING, number_column
from gpuforest.io.files.opening import FilePath
from gpuforest.io.matching.names import SAMPLE_NAMES, find_column, first_named, no_column, refuse_cells, whole_ids
from gpuforest.io.plain_tables import read_text_table

_DRUG = "DRUG_ID", "compound_id", "DRUG_NAME", "drug", "compound", "compound_name", "name"


def read_plates(path: FilePath) -> pd.DataFrame:
    """Read raw plates in GDSC's layout.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    DataFrame
        A row for each tag of each well: plate, position, sample, tag, drug, dose (µM) and intensity, and `project`
        if the file has RESEARCH_PROJECT. Text is categorical.

    Examples
    --------
    >>> from gpuforest.io import read_plates
    >>> from pathlib import Path
    >>> _ = Path("plates.csv").write_text("BARCODE,POSITION,COSMIC_ID,TAG,DRUG_ID,CONC,INTENSITY\\n1,1,9,NC-1,,,500")
    >>> read_plates("plates.csv")["intensity"].tolist()
    [500.0]
    """
    table = read_text_table(path)
    sample = first_named(table, "cosmicid", *SAMPLE_NAMES) or _needed(table, "COSMIC_ID")
    filled = {
        "plate": _needed(table, "SCAN_ID", "BARCODE", "plate", "plate_id"),
        "position": _needed(table, "POSITION", "well"),
        "tag": _needed(table, "TAG"),
    }
    others = {
        "sample": sample,
        "drug": _needed(table, *_DRUG),
        "project": find_column(table, "RESEARCH_PROJECT", "DATASET"),
    }
    wells = pd.DataFrame({role: _ids(table[name]) for role, name in (filled | others).items() if name})
    if wells["sample"].hasnans and (names := find_column(table, "CELL_LINE_NAME")):  # not every line is in COSMIC
        wells["sample"] = wells["sample"].astype(object).fillna(_ids(table[names]).astype(object)).astype("category")
    for role, name in filled.items():
        refuse_cells(table, name, wells[role].isna() & (role != "tag" or wells["drug"].notna()), "needs a value")
    dose = _needed(table, "CONC", "conc_uM", "concentration", "concentration_uM", "dose", "dose_uM")
    wells["dose"] = number_column(table, dose)
    refuse_cells(table, dose, wells["dose"] < 0, "must be a concentration in µM, not its log")
    wells["intensity"] = number_column(table, _needed(table, "INTENSITY"))
    return wells


def _needed(table: pd.DataFrame, *aliases: str) -> str:
    if name := find_column(table, *aliases):
        return name
    raise no_column(table, f"column {aliases[0]!r}", "Add it, or give that name to the one to use")


def _ids(cells: pd.Series) -> pd.Series:
    """Categories, each tidied once: a screen has millions of rows, and few distinct ids."""
    codes, spellings = pd.factorize(cells)
    spellings = pd.Series(spellings)
    ids = whole_ids(spellings.mask(spellings.str.lower().isin(MISSING), ""))
    tidy_codes, categories = pd.factorize(ids.mask(ids == ""))
    return pd.Series(pd.Categorical.from_codes(np.take(tidy_codes, codes), categories), cells.index)
