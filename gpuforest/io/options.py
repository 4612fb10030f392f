"""What a user may say about tables, where their content does not settle it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from gpuforest.io.frames import TableError, name_some
from gpuforest.io.matching.names import find_name

_OPTIONS = {
    "sheets": "--sheet",
    "sample_columns": "--sample-column",
    "drug_columns": "--drug-column",
    "gene_columns": "--gene-column",
    "categories": "--category",
}


@dataclass(eq=False)
class ReadOptions:
    """Overrides and maps for reading tables. Each name applies to every table that has it.

    Parameters
    ----------
    sheets : str or list of str
        The sheet of a workbook, or the file in a zip archive.
    sample_columns, drug_columns, gene_columns : str or list of str
        The column that holds the sample ids, the drugs or the genes. In a stacked header, the first cell of the row.
    categories : str or list of str
        Columns of a features table, such as a tissue, that become one 0/1 feature for each of their values.
    id_map : DataFrame, optional
        The ids of one sample in each row, as `read_id_map` gives them.
    gene_map : Series, optional
        The symbol for each other name of a gene, as `read_gene_map` gives it.
    lookups : list of path
        Tables that are joined to a long table of responses, in this order, each on the id column that they share.

    Examples
    --------
    >>> ReadOptions(sample_columns="ModelID").sample_columns
    ['ModelID']
    """

    sheets: Sequence[str] = ()
    sample_columns: Sequence[str] = ()
    drug_columns: Sequence[str] = ()
    gene_columns: Sequence[str] = ()
    categories: Sequence[str] = ()
    id_map: pd.DataFrame | None = None
    gene_map: pd.Series | None = None
    lookups: Sequence[str | os.PathLike[str]] = ()
    _offered: dict[str, list[str]] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        for kind in *_OPTIONS, "lookups":
            given = getattr(self, kind)
            setattr(self, kind, [given] if isinstance(given, str | os.PathLike) else list(given))

    def pick_all(self, kind: str, names: Iterable[str]) -> list[str]:
        """Those of a table's `names` that the user gave for `kind`, which is the name of a parameter."""
        if not getattr(self, kind):
            return []
        names = list(names)
        self._offered.setdefault(kind, []).extend(names)
        matches = (wanted if wanted in names else find_name(names, wanted) for wanted in getattr(self, kind))
        return list(filter(None, matches))

    def pick(self, kind: str, names: Iterable[str]) -> str | None:
        """The first of `pick_all`, if there is any."""
        return next(iter(self.pick_all(kind, names)), None)

    def check_used(self, *kinds: str) -> None:
        """Raise at a name, of these kinds or else of any, that none of the tables read so far has had.

        Parameters
        ----------
        *kinds : str
            Names of parameters, such as "sheets".
        """
        for kind in kinds or _OPTIONS:
            offered = dict.fromkeys(filter(None, self._offered.get(kind, [])))
            for wanted in getattr(self, kind):
                if find_name(offered, wanted) is None:
                    choices = f" There are {name_some(offered, 25)}." if offered else ""
                    raise TableError(f"No table has {wanted!r}, which {_OPTIONS[kind]} names.{choices}")
