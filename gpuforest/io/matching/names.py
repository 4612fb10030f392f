"""What a column's name suggests. Names settle only what the content leaves open."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from gpuforest.io.frames import TableError, name_some, place_of, source_of

# These are for `first_named`: patterns of plain names, the clearest first.
SAMPLE_NAMES = (
    "sample(id|identifier|name|barcode)?",
    "(cosmic|ccle)(cellline)?(id|identifier|name)",
    "(depmap|(sanger)?model)id",
    "cell(line)?(id|name)?|id",
)
_DRUG = "(master)?(drug|compound|cpd|treatment|perti?)"
DRUG_WORDS = "drug", f"{_DRUG}(name)?"  # of a column that spells the drugs out
DRUG_IDS = f"{_DRUG}id|nsc(#.?)?"
DRUG_NAMES = *DRUG_WORDS, DRUG_IDS
REPEAT_NAMES = (
    r".*(rep(licate|eat)?|batch|plate|well|run|date|exp(eriment)?|operator|note|remark|comment)s?(id|num|index)?"
)

ID_COLUMN = re.compile(
    r"(.+[ _.])?(id|name|identifier)|(sample|(cell.?)?line|cosmic|patient|model|drug)(.?id|.?name)?|(?-i:.*[a-z]I[Dd])"
    "|nsc( ?#.*)?",
    re.I,
)
GENE_COLUMN = re.compile(
    r"((hugo|hgnc|ensembl|entrez|ncbi).?)?(gene|symbol|feature|probe|probe.?set|transcript|protein)s?"
    r"(.?(symbol|name|id)s?)?|(entrez|ensembl)(.?id)?|id.ref",
    re.I,
)
ROW_NUMBER_COLUMN = re.compile(r"|Unnamed: 0|index|X|\.\.\.1|#|(?i:(s[rl]?\.? ?)?no|nr|row)\.?")  # pandas, R or people
_FLOAT_ID = re.compile(r"(\d+[.,]0)?")
_PUNCTUATION = re.compile(r"[\s._()\[\]-]")


def plain_name(name: object) -> str:
    return _PUNCTUATION.sub("", str(name)).casefold()


def first_named(names: Iterable[str], *patterns: str) -> str | None:
    """The first of `names` whose plain form fits the earliest pattern that any fits."""
    plain = {name: plain_name(name) for name in names}
    return next((name for pattern in patterns for name in plain if re.fullmatch(pattern, plain[name])), None)


def find_name(names: Iterable[str], *aliases: str) -> str | None:
    spellings = {plain_name(name): name for name in reversed(list(names))}
    return next((spellings[plain] for plain in map(plain_name, aliases) if plain in spellings), None)


def find_column(table: pd.DataFrame, *aliases: str) -> str | None:
    """Find a column by name, ignoring case, spaces and punctuation.

    Parameters
    ----------
    table : DataFrame
        Any table.
    *aliases : str
        The names to look for, the preferred one first.

    Returns
    -------
    str or None
        The column's name as the table spells it, if it has one.
    """
    return find_name(table.columns, *aliases)


def no_column(table: pd.DataFrame, wanted: str, advice: str) -> TableError:
    return TableError(f"{source_of(table)} has no {wanted}. Its columns are {name_some(table.columns, 25)}. {advice}.")


def refuse_cells(table: pd.DataFrame, column: str, is_wrong: pd.Series, rule: str) -> None:
    if is_wrong.any():
        row = is_wrong.argmax()
        raise TableError(f"{place_of(table, row)}, column {column!r} has {table[column].iloc[row]!r}, but {rule}.")


def filled_column(table: pd.DataFrame, name: str, kind: str) -> pd.Series:
    """A column of ids or names, none of which may be empty."""
    is_empty = table[name] == ""
    if is_empty.any():
        raise TableError(f"{place_of(table, is_empty.argmax())} has no {kind} in the column {name!r}.")
    return whole_ids(table[name])


def whole_ids(ids: pd.Series) -> pd.Series:
    """Undo the `.0` that pandas gives to all whole numbers in a column with gaps."""
    return ids.str[:-2] if all(map(_FLOAT_ID.fullmatch, ids.unique())) else ids


def without_slips(name: str) -> str:
    """The same for names that differ only as slips of typing do."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def check_one_spelling(names: pd.Series, kind: str, source: str) -> None:
    """Refuse two spellings of one name, which would split one group in two."""
    spellings: dict[str, str] = {}
    for name in names.dropna().unique():
        other = spellings.setdefault(without_slips(name), name)
        if other != name:
            raise TableError(
                f"{source} has both {other!r} and {name!r} as a {kind}. "
                "Spell them alike if they are the same, or else more differently."
            )
