"""Finding a table's drugs, and keeping the screens of one compound apart."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from gpuforest.io.frames import TableError, name_some, source_of
from gpuforest.io.matching.names import DRUG_IDS, DRUG_WORDS, REPEAT_NAMES, first_named, whole_ids
from gpuforest.io.matching.samples import counts_rows, most_specific
from gpuforest.io.options import ReadOptions

_SCREEN = "(screen|dataset)(id|name|version)?"
_NEARLY = 0.9  # a compound's batches have ids of their own, which tell a few more rows apart than its name


def choose_drug_column(labels: pd.DataFrame, samples: pd.Series) -> str | None:
    """The column that, with the sample, tells the rows of a long table apart. A wide table has none."""
    if named := first_named(labels, *DRUG_WORDS):
        return named
    n_samples, pairs = samples.nunique(), {}
    for name in labels if samples.duplicated().any() else ():
        is_shared_by_samples = labels[name].nunique() < len(labels) or n_samples == 1
        if is_shared_by_samples and not first_named([name], REPEAT_NAMES, _SCREEN):
            pairs[name] = len(pd.DataFrame({"sample": samples, "drug": labels[name]}).drop_duplicates())
    needed = max(_NEARLY * max(pairs.values(), default=0), (n_samples + len(labels)) / 4, n_samples + 1)
    tied = [name for name in pairs if pairs[name] >= needed]
    if (named := first_named(tied, "name") or first_named(labels, DRUG_IDS)) or len(tied) < 2:
        return named or next(iter(tied), None)
    raise TableError(f"{source_of(labels)} could have its drugs in {name_some(tied)}. Choose one with --drug-column.")


def drug_labels(labels: pd.DataFrame, options: ReadOptions | None) -> str:
    """The column or header row that names the drugs, where each has one row or column."""
    chosen = options.pick("drug_columns", labels) if options else None
    names = [name for name in labels if not counts_rows(labels[name])] or list(labels)
    return chosen or first_named(labels, *DRUG_WORDS, "name") or most_specific(labels[names])


def entries_by_drug(table: Mapping[Any, Any] | pd.Series, compounds: Mapping[str, str]) -> dict[str, Any]:
    """What a table holds for each of the drugs in `compounds`, under the drug's own name or else its compound's.

    Letter case does not matter, unless another of the drugs has that very name.
    """
    exact = {str(name).strip(): entry for name, entry in table.items()}
    folded = {name.casefold(): entry for name, entry in exact.items() if name not in compounds}
    entries: dict[str, Any] = {}
    for drug, compound in compounds.items():
        for name in drug, compound:
            if name in exact or name.casefold() in folded:
                entries.setdefault(drug, exact[name] if name in exact else folded[name.casefold()])
    return entries


def drugs_kept_apart(table: pd.DataFrame, names: pd.Series) -> pd.Series:
    """`Name_ID` wherever one name goes with several drug ids or screens, and otherwise the name."""
    for pattern in DRUG_IDS, _SCREEN:
        if column := first_named(table, pattern):
            ids = whole_ids(table[column])
            is_shared = (ids.groupby(names).transform("nunique") > 1) & (ids != "")
            names = names.mask(is_shared, names + "_" + ids)
    return names
