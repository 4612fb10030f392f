"""Finding genes among a table's labels, by symbol, Entrez id or Ensembl id."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence

import pandas as pd

from gpuforest.io.files.numbers import MISSING
from gpuforest.io.frames import TableError, composed, name_some, source_of
from gpuforest.io.matching.names import GENE_COLUMN, first_named
from gpuforest.io.matching.samples import counts_rows, holds_ids, most_specific
from gpuforest.io.matching.spellings import undo_r_names

ENSEMBL_ID = re.compile(r"(ENS[A-Z]*\d{11})(\.\d+)?")
_SYMBOL_AND_ID = re.compile(r"(\S.*?)(?: \(|\|)(\d+|ENS[\w.]+)\)?")  # DepMap's `TP53 (7157)`, TCGA's `TP53|7157`
_SYMBOL = re.compile(r"(?!.*\d{5})[A-Z][A-Za-z0-9.@-]{0,15}( \(\d+\))?")
_MONTH = r"(m[aä]r|mr[zt]|se[pt]|o[cktu]t|d[eéi][czs]|мар|сен|окт|дек)[^\W\d]*\.?"
_DATE = re.compile(
    rf"\d+([-./])\d\d?\1\d+([ T].*)?|\d\d?[-./ ]+{_MONTH}([-./ ]+\d+)?|{_MONTH}[- ]\d\d|\d\d?/\d\d?|\d+月\d+日", re.I
)
_DAY_NUMBER = re.compile(r"(3[6-9]|4\d)\d{3}(\.0)?")  # as a spreadsheet counts days, from 1998 to 2036
READS_AS_DATE = re.compile(r"(MARCH?|SEPT?|OCT|DEC)-?\d+", re.I)
_LABELS_JUDGED = 300
_MOST_PROBES = 5  # of a gene, on average


def symbols(labels: Sequence[str]) -> list[str]:
    """`TP53` for DepMap's `TP53 (7157)`, unless that would make two labels the same."""
    if not re.search("[(|]", "".join(labels)):
        return list(labels)
    short = {label: match[1] if (match := _SYMBOL_AND_ID.fullmatch(label)) else label for label in labels}
    uses = Counter(short.values())
    return [short[label] if uses[short[label]] == 1 else label for label in labels]


def spellings_of(label: str) -> list[str]:
    """The label, and the names within it without a version, the surest first."""
    parts = [match[2], match[1]] if (match := _SYMBOL_AND_ID.fullmatch(label)) else [label.removesuffix(".0")]
    bare = (match[1] if (match := ENSEMBL_ID.fullmatch(part)) else part for part in parts)
    return list(dict.fromkeys([label, *bare]))


def gene_candidates(labels: pd.DataFrame) -> list[str]:
    """The columns that may name genes: not row numbers, and not what many genes share, such as a chromosome."""
    names = [name for name in labels if not counts_rows(labels[name])]
    first, *others = names or labels.columns
    return [first, *(name for name in others if GENE_COLUMN.fullmatch(name) or holds_ids(labels[name]))]


def symbol_column(labels: pd.DataFrame) -> str:
    """A column that may name genes, if possible one in which most labels look like symbols."""
    names = gene_candidates(labels)
    if (
        len(names) > 1
        and not GENE_COLUMN.fullmatch(names[0])
        and _MOST_PROBES * labels[names[0]].nunique() < len(labels)
    ):
        names = names[1:]  # the first has groups of genes
    judged = labels.iloc[:: 1 + len(labels) // _LABELS_JUDGED]
    with_symbols = [name for name in names if 2 * sum(map(bool, map(_SYMBOL.fullmatch, judged[name]))) > len(judged)]
    names = with_symbols or names
    named = first_named(with_symbols, "symbol", ".*symbols?")
    return named or (names[0] if GENE_COLUMN.fullmatch(names[0]) else most_specific(labels[names]))


def name_genes(cells: pd.Series, gene_map: pd.Series | None) -> pd.Series:
    """The name under which each gene is fitted. Rows without one are left out."""
    cells = cells[(cells != "") & ~(cells.duplicated(keep=False) & cells.str.lower().isin({*MISSING, "---"}))]
    names = symbols(cells.tolist())
    if gene_map is not None:
        approved = gene_map.to_dict()
        names = [_approved(label, approved) or name for label, name in zip(cells.tolist(), names, strict=True)]
    return pd.Series(names, cells.index, object)


def find_genes(labels: pd.DataFrame, genes: Collection[str], gene_map: pd.Series | None = None) -> pd.Series:
    """The gene of each row of `labels` that is one of `genes`, under any name that it has there or in the map.

    Equal names come first, then other spellings, and then the map. No row serves two genes.
    """
    known = {composed(gene): gene for gene in sorted(genes)}
    columns = [undo_r_names(labels[name].tolist(), known, source_of(labels)) for name in labels]
    columns.sort(key=lambda cells: -len(known.keys() & cells))
    approved = {} if gene_map is None else gene_map.to_dict()
    steps: list[Callable[[str], list[str]]] = [lambda label: [label], spellings_of]
    if approved:
        steps.append(lambda label: [_approved(label, approved)])
    gene_of_row: dict[int, str] = {}
    for names_of in steps:
        for cells in columns:
            if not (lacking := known.keys() - gene_of_row.values()):
                break
            owners = defaultdict(list)
            for gene in lacking:
                for name in filter(None, names_of(gene)):
                    owners[name].append(gene)
            for row, label in enumerate(cells):
                if row not in gene_of_row and (owner := _only_owner(label, names_of(label), owners)):
                    gene_of_row[row] = owner
    rows = sorted(gene_of_row)
    return pd.Series([known[gene_of_row[row]] for row in rows], labels.index[rows], object)


def _only_owner(label: str, names: list[str], owners: dict[str, list[str]]) -> str | None:
    for name in names:
        if len(genes := owners.get(name, [])) == 1:
            wanted, given = _SYMBOL_AND_ID.fullmatch(genes[0]), _SYMBOL_AND_ID.fullmatch(label)
            are_namesakes = wanted and given and wanted[2] != given[2] and wanted[2].isdigit() and given[2].isdigit()
            return None if are_namesakes else genes[0]
    return None


def _approved(label: str, approved: dict[str, str]) -> str:
    return next((approved[name] for name in spellings_of(label) if name in approved), "")


def refuse_dates(labels: pd.Series, doubtful: pd.Series | None, source: str) -> None:
    """Raise at genes that a spreadsheet made into dates: among all `labels`, or only among the `doubtful` ones."""
    names = dict.fromkeys((labels if doubtful is None else doubtful).tolist())
    has_day_numbers = 2 * labels.astype(str).str.isdigit().sum() < len(labels)  # and not Entrez ids
    if dates := [name for name in names if _DATE.fullmatch(name) or (has_day_numbers and _DAY_NUMBER.fullmatch(name))]:
        raise TableError(
            f"{source} has {name_some(dates)} among its genes. A spreadsheet turns names such as SEPT2 and MARCH1 "
            "into dates: restore them in cells formatted as text, or remove these genes."
        )
