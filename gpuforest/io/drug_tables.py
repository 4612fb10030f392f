"""The small tables that describe drugs."""

import re

import numpy as np
import pandas as pd

from gpuforest.io.files.numbers import number_column, text_or_nan
from gpuforest.io.files.opening import FilePath
from gpuforest.io.frames import TableError, note, source_of
from gpuforest.io.keyed_tables import one_row_each, other_columns, read_side_table, value_column
from gpuforest.io.limits import DOSE_LIST, HIGHEST_DOSE, dose_limits
from gpuforest.io.matching.drugs import drugs_kept_apart
from gpuforest.io.matching.names import (
    DRUG_IDS,
    DRUG_WORDS,
    filled_column,
    first_named,
    no_column,
    plain_name,
    refuse_cells,
    whole_ids,
)
from gpuforest.io.options import ReadOptions

_TARGET = "(putative|drug|gene)?targets?(genes?)?", "genesymbolofproteintarget"
_SMILES = "smiles", ".*smiles"
_CMAX = "cmax([uμ]m)?"
_DOSE_LIMIT = "(dose)?limit([uμ]m)?", HIGHEST_DOSE, _CMAX, DOSE_LIST
_OTHER_UNIT = re.compile(r"(?i)(?<![a-z])([nmp]m(ol)?|nanomolar|[nmuµμ]g|ln|log\d*)(?![a-z])")
_THRESHOLD = ".*(threshold|cutoff).*"


def read_smiles(path: FilePath, *, options: ReadOptions | None = None) -> pd.Series:
    """Read each drug's structure.

    Parameters
    ----------
    path : str or path
        A table with a column of drugs and one whose name ends in `smiles`.
    options : ReadOptions, optional
        Overrides.

    Returns
    -------
    Series
        The SMILES of each drug that has one.

    Examples
    --------
    >>> from gpuforest.io import read_smiles
    >>> from pathlib import Path
    >>> _ = Path("smiles.csv").write_text("drug,smiles\\nEthanol,CCO")
    >>> read_smiles("smiles.csv").to_dict()
    {'Ethanol': 'CCO'}
    """
    table = read_side_table(path, options, *_SMILES)
    name = first_named(table, *_SMILES)
    if name is None:
        raise no_column(table, "column 'smiles'", "Give that name to the one to use")
    return _by_drug(table, _drug_column(table, options), text_or_nan(table[name]).dropna().to_frame("smiles"))["smiles"]


def read_targets(path: FilePath, *, options: ReadOptions | None = None) -> pd.Series:
    """Read what each drug acts on.

    Parameters
    ----------
    path : str or path
        A table with a column of drugs, and one named like `target` or `PUTATIVE_TARGET`, or only one other. A drug
        may have many rows, so GDSC's and CCLE's tables of responses serve.
    options : ReadOptions, optional
        Overrides.

    Returns
    -------
    Series
        The targets of each drug that has any, with commas between those of different rows.

    Examples
    --------
    >>> from gpuforest.io import read_targets
    >>> from pathlib import Path
    >>> _ = Path("targets.csv").write_text("drug,target\\nAfatinib,EGFR\\nAfatinib,ERBB2")
    >>> read_targets("targets.csv").to_dict()
    {'Afatinib': 'EGFR, ERBB2'}
    """
    table = read_side_table(path, options, *_TARGET)
    key = _drug_column(table, options)
    name = value_column(table, key, _TARGET, "target")
    table = table[text_or_nan(table[name]).notna()]
    targets = table[name].groupby(filled_column(table, key, "drug")).unique().map(", ".join)
    note(source_of(table), f"each drug's targets from the column {name!r}")
    return one_row_each(targets.to_frame("target"), targets.index.to_series(), "drug", source_of(table))["target"]


def read_thresholds(path: FilePath, *, options: ReadOptions | None = None) -> dict[str, tuple[float, ...]]:
    """Read each drug's thresholds.

    Parameters
    ----------
    path : str or path
        A table with a column of drugs, and one or two with `threshold` in their names or only one other.
    options : ReadOptions, optional
        Overrides.

    Returns
    -------
    dict
        The one or two thresholds, in rising order, of each drug that has any.

    Examples
    --------
    >>> from gpuforest.io import read_thresholds
    >>> from pathlib import Path
    >>> _ = Path("thresholds.csv").write_text("drug,threshold\\nAfatinib,0.5")
    >>> read_thresholds("thresholds.csv")
    {'Afatinib': (0.5,)}
    """
    table = read_side_table(path, options, _THRESHOLD)
    others = other_columns(table, key := _drug_column(table, options))
    names = [name for name in others if first_named([name], _THRESHOLD)]
    if not names and (len(others) == 1 or {*map(plain_name, others)} in ({"lower", "upper"}, {"low", "high"})):
        names = others
    if len(names) not in (1, 2):
        raise no_column(table, "clear thresholds", "One or two columns must have 'threshold' in their name")
    values = pd.DataFrame({name: number_column(table, name) for name in names}).dropna(how="all")
    return {drug: tuple(np.unique(row.dropna()).tolist()) for drug, row in _by_drug(table, key, values).iterrows()}


def read_dose_limits(path: FilePath, *, options: ReadOptions | None = None) -> pd.Series:
    """Read each drug's highest tested or tolerated dose.

    Parameters
    ----------
    path : str or path
        A table with a column of drugs, and one named like `MAX_CONC`, `max_dose` or `cmax_uM`, or only one other.
    options : ReadOptions, optional
        Overrides.

    Returns
    -------
    Series
        The concentration of each drug that has one, and the highest if it has several rows. A name that goes with
        several drug ids is also there as `Name_ID`, as it is among the responses.

    Examples
    --------
    >>> from gpuforest.io import read_dose_limits
    >>> from pathlib import Path
    >>> _ = Path("limits.csv").write_text("drug,max_dose\\nAfatinib,10")
    >>> read_dose_limits("limits.csv").to_dict()
    {'Afatinib': 10.0}
    """
    table = read_side_table(path, options, *_DOSE_LIMIT)
    source, key = source_of(table), _drug_column(table, options)
    name = value_column(table, key, _DOSE_LIMIT, "max_dose")
    if _OTHER_UNIT.search(name):
        raise TableError(
            f"{source} has its doses in {name!r}. Give plain concentrations in the unit of the IC50s, which is "
            "usually µM, and name the column 'max_dose'."
        )
    table = table[text_or_nan(table[name]).notna()]
    names = filled_column(table, key, "drug")
    limits: dict[str, float] = {}
    for drugs in names, drugs_kept_apart(table, names):
        limits |= dose_limits("highest_dose", table, name, drugs).get("highest_dose", {})
    note(source, f"each drug's highest dose from the column {name!r}")
    return one_row_each(pd.DataFrame({"highest_dose": limits}), pd.Series(list(limits)), "drug", source)["highest_dose"]


def read_drug_names(path: FilePath) -> pd.Series:
    """Read a table such as GDSC's list of screened compounds.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    Series
        The name of each drug id.

    Examples
    --------
    >>> from gpuforest.io import read_drug_names
    >>> from pathlib import Path
    >>> _ = Path("drugs.csv").write_text("DRUG_ID,DRUG_NAME\\n1032,Afatinib")
    >>> read_drug_names("drugs.csv").to_dict()
    {'1032': 'Afatinib'}
    """
    table = read_side_table(path, None, DRUG_IDS)
    key, name = first_named(table, DRUG_IDS, "id"), first_named(table, *DRUG_WORDS, "name")
    if key is None or name is None:
        raise no_column(table, "columns 'DRUG_ID' and 'DRUG_NAME'", "Give these names to the ones to use")
    pairs = pd.DataFrame({"id": _ids(table[key]), "name": _ids(table[name])}).dropna()
    return one_row_each(pairs[["name"]], pairs["id"], "drug id", source_of(table))["name"]


def read_cmax(path: FilePath) -> pd.Series:
    """Read peak plasma concentrations.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    Series
        In µM, by drug id where the table gives one, and otherwise by name.

    Examples
    --------
    >>> from gpuforest.io import read_cmax
    >>> from pathlib import Path
    >>> _ = Path("cmax.csv").write_text("drug_name,cmax_uM\\nAfatinib,0.052")
    >>> read_cmax("cmax.csv").to_dict()
    {'Afatinib': 0.052}
    """
    table = read_side_table(path, None, _CMAX)
    column = first_named(table, _CMAX)
    name = first_named(table, *DRUG_WORDS, "name")
    key = first_named(table, DRUG_IDS) or name
    if column is None or key is None:
        raise no_column(table, "columns 'drug' and 'cmax_uM'", "Give these names to the ones to use")
    cmax, drugs = number_column(table, column), _ids(table[key]).fillna(_ids(table[name or key]))
    refuse_cells(table, column, cmax <= 0, "must be above 0, or empty")
    refuse_cells(table, key, drugs.isna() & cmax.notna(), "needs a value")
    return one_row_each(cmax.dropna().to_frame("CMax"), drugs[cmax.notna()], "drug", source_of(table))["CMax"]


def _ids(cells: pd.Series) -> pd.Series:
    return text_or_nan(whole_ids(text_or_nan(cells).fillna(""))).astype(object)


def _drug_column(table: pd.DataFrame, options: ReadOptions | None) -> str:
    named = options.pick("drug_columns", table) if options else None
    return named or first_named(table, *DRUG_WORDS, "name", DRUG_IDS) or other_columns(table, None)[0]


def _by_drug(table: pd.DataFrame, key: str, values: pd.DataFrame) -> pd.DataFrame:
    """A name whose rows differ is split by drug id, as it is among the responses."""
    table = table.loc[values.index]
    names = filled_column(table, key, "drug")
    differs = values.groupby(names).transform("nunique", dropna=False).gt(1).any(axis=1)
    return one_row_each(values, names.mask(differs, drugs_kept_apart(table, names)), "drug", source_of(table))
