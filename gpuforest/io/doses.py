"""Responses at several doses, and CCLE's file of them."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpuforest.io.files.numbers import number_column
from gpuforest.io.files.opening import FilePath, open_grid
from gpuforest.io.frames import (
    TableError,
    composed,
    drug_facts,
    means_by,
    name_some,
    note,
    numeric_table,
    place_of,
    source_of,
)
from gpuforest.io.limits import WIDEST
from gpuforest.io.matching.names import (
    DRUG_NAMES,
    SAMPLE_NAMES,
    check_one_spelling,
    filled_column,
    find_column,
    first_named,
    no_column,
)

CCLE_ACTIVITIES = "Activity Data (median)"
_CCLE_LISTS = {"dose": "Doses (uM)", "response": CCLE_ACTIVITIES, "sd": "Activity SD"}
_KEY = ["sample", "drug", "dose"]
_DRUG_ID_SUFFIX = re.compile(r"_\d+$")


@dataclass(frozen=True, eq=False)
class DoseResponses:
    """Measured dose-response curves.

    Parameters
    ----------
    points : DataFrame
        The columns sample, drug, dose, response and, if known, sd. They are checked, and sorted with one row per
        sample, drug and dose. Replicates are replaced by their mean, and rows without a response are dropped.
    source : str
        What to call the table in messages.

    Examples
    --------
    >>> from gpuforest.io import DoseResponses
    >>> import pandas as pd
    >>> points = pd.DataFrame({"sample": "A", "drug": "Afatinib", "dose": [1, 1, 10], "response": [0.5, 1, 0]})
    >>> DoseResponses(points).points["response"].tolist()
    [0.75, 0.0]
    """

    points: pd.DataFrame
    source: str = "the dose-response table"

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", _checked_points(self.points, self.source))


def samples_of(responses: pd.DataFrame | DoseResponses) -> pd.Index:
    return pd.Index(responses.points["sample"].unique()) if isinstance(responses, DoseResponses) else responses.index


def source_of_responses(responses: pd.DataFrame | DoseResponses) -> str:
    return responses.source if isinstance(responses, DoseResponses) else source_of(responses)


def checked_table(given: pd.DataFrame | DoseResponses, source: str) -> pd.DataFrame | DoseResponses:
    """As `numeric_table`. Curves were checked when they were made."""
    return given if isinstance(given, DoseResponses) else numeric_table(given, source)


def compounds_of(responses: pd.DataFrame | DoseResponses) -> dict[str, str]:
    """Tell which drugs are screens of the same compound, such as `Selumetinib_1062` and `Selumetinib_1736`.

    Parameters
    ----------
    responses : DataFrame or DoseResponses
        As `read_responses` gives them.

    Returns
    -------
    dict
        The compound of every drug.

    Examples
    --------
    >>> from gpuforest.io import compounds_of
    >>> import pandas as pd
    >>> compounds_of(pd.DataFrame({"Afatinib": [0.3]}))
    {'Afatinib': 'Afatinib'}
    """
    is_curves = isinstance(responses, DoseResponses)
    table = responses.points if isinstance(responses, DoseResponses) else responses
    drugs = [str(drug) for drug in (table["drug"].unique() if is_curves else table.columns)]
    stems = {drug: _DRUG_ID_SUFFIX.sub("", drug) for drug in drugs}
    known = table.attrs.get("compounds", {})
    return {drug: known.get(drug, stem if stem in stems else drug) for drug, stem in stems.items()}


def limits_of(responses: pd.DataFrame | DoseResponses) -> pd.DataFrame:
    """Tell what the file said about the limits of each drug's measurements.

    Parameters
    ----------
    responses : DataFrame or DoseResponses
        As `read_responses` gives them.

    Returns
    -------
    DataFrame
        A row for every drug, with NaN for what is unknown. `lower_bound` is the largest response that was written
        with `<`, and `upper_bound` the least that was written with `>`. `lowest_dose` and `highest_dose` are plain
        concentrations: the widest range in columns such as GDSC's `MIN_CONC` and `MAX_CONC`, or that of the curves.

    Examples
    --------
    >>> from gpuforest.io import limits_of, read_responses
    >>> from pathlib import Path
    >>> _ = Path("drugs.csv").write_text("sample,Afatinib\\nA,0.2\\nB,>8")
    >>> limits_of(read_responses("drugs.csv", "low"))["upper_bound"].to_dict()
    {'Afatinib': 8.0}
    """
    table = responses.points if isinstance(responses, DoseResponses) else responses
    known = table.attrs.get("limits", {})
    if isinstance(responses, DoseResponses):
        doses = table.groupby("drug")["dose"]
        known = known | {"lowest_dose": doses.min(), "highest_dose": doses.max()}
    drugs = pd.Index(list(compounds_of(responses)), dtype=object, name="drug")
    return pd.DataFrame({kind: pd.Series(known.get(kind), dtype=float).reindex(drugs) for kind in WIDEST})


def read_ccle(path: FilePath) -> DoseResponses:
    """Read CCLE's drug data, in which a row holds one curve as lists of doses, activities and their SDs.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    DoseResponses
        The curves, with the activities as their responses.

    Examples
    --------
    >>> from gpuforest.io import read_ccle
    >>> import pandas as pd
    >>> row = {"CCLE Cell Line Name": "A375_SKIN", "Compound": "PLX4720", "Doses (uM)": ".1,1"}
    >>> row |= {"Activity Data (median)": "-20,-70", "Activity SD": "2,3"}
    >>> pd.DataFrame([row]).to_csv("ccle.csv", index=False)
    >>> read_ccle("ccle.csv").points["dose"].tolist()
    [0.1, 1.0]
    """
    table = open_grid(path).text_table()
    sample, drug = first_named(table, *SAMPLE_NAMES), first_named(table, *DRUG_NAMES)
    if not (sample and drug):
        raise no_column(table, "columns 'CCLE Cell Line Name' and 'Compound'", "It is not CCLE's drug data")
    return ccle_curves(table, filled_column(table, sample, "sample id"), filled_column(table, drug, "drug"))


def ccle_curves(table: pd.DataFrame, samples: pd.Series, drugs: pd.Series) -> DoseResponses:
    columns = {role: find_column(table, name) for role, name in _CCLE_LISTS.items()}
    if columns["dose"] is None or columns["response"] is None:
        raise no_column(table, f"columns {_CCLE_LISTS['dose']!r} and {CCLE_ACTIVITIES!r}", "It is not CCLE's drug data")
    lists = pd.DataFrame({name: table[name].str.split(",") for name in columns.values() if name})
    lengths = lists.map(len).to_numpy()
    if (uneven := np.flatnonzero(np.ptp(lengths, axis=1))).size:
        counts = ", ".join(f"{length} in {name!r}" for name, length in zip(lists, lengths[uneven[0]], strict=True))
        raise TableError(f"{place_of(table, uneven[0])} has lists of unequal length: {counts}.")

    cells = lists.explode(list(lists))
    cells.attrs["source"] = table.attrs["source"]
    points = pd.DataFrame({role: number_column(cells, name) for role, name in columns.items() if name})
    return DoseResponses(points.assign(sample=samples, drug=drugs), source_of(table))


def _checked_points(given: pd.DataFrame, source: str) -> pd.DataFrame:
    if not isinstance(given, pd.DataFrame):
        raise TypeError(f"{source} must be a DataFrame, not {type(given).__name__}.")
    if lacking := [name for name in (*_KEY, "response") if name not in given]:
        raise TableError(f"{source} lacks the column {name_some(lacking)}.")
    table = given.reindex(columns=[*_KEY, "response", "sd"])
    table.attrs = {"source": source}
    for name in "sample", "drug":
        table[name] = table[name].astype("string").fillna("").str.strip().map(composed).astype(object)
        filled_column(table, name, "name")
    check_one_spelling(table["drug"], "drug", source)
    for name in "dose", "response", "sd":
        if table[name].dtype.kind not in "iuf" or np.isinf(table[name]).any():
            table[name] = number_column(table, name)
        table[name] = table[name].astype(np.float64)

    table = table[table["response"].notna()]
    if table.empty:
        raise TableError(f"{source} has no responses.")
    for is_wrong, fault in (
        (table["dose"].isna(), "a response without a dose"),
        (table["dose"] <= 0, "the dose {dose:g}. Doses must be above 0: give them unlogged, and leave out controls"),
        (table["sd"] < 0, "the negative SD {sd:g}"),
    ):
        if is_wrong.any():
            row = table.iloc[is_wrong.argmax()]
            raise TableError(
                f"{place_of(table, is_wrong.argmax())}: sample {row['sample']!r} and drug {row['drug']!r} have "
                f"{fault.format(**row)}."
            )
    table = without_replicates(table, _KEY)
    points = table.sort_values(_KEY, ignore_index=True)
    points.attrs |= drug_facts(given)
    return points


def without_replicates(points: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """The mean of the rows that agree in `key`."""
    if not (is_repeat := points.duplicated(key)).any():
        return points
    means = means_by(points, key).reset_index().astype(points.dtypes[key].to_dict())
    repeated = len(points[is_repeat].drop_duplicates(key))
    note(source_of(points), f"took the mean of replicates, for {repeated:,} of {len(means):,} responses")
    means.attrs = points.attrs
    return means
