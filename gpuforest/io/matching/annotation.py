"""Telling a wide table's columns of measurements from its annotation, where either may look like the other."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from gpuforest.io.files.numbers import DECIMAL, is_number, is_text
from gpuforest.io.frames import TableError, name_some, not_a_number, place_of
from gpuforest.io.limits import states_dose_range
from gpuforest.io.matching.names import GENE_COLUMN, ID_COLUMN, REPEAT_NAMES, first_named

GENE_NOTES = (
    "(gene|transcript|tx|exon|cds|effective|eff|chr|chrom|chromosome)?(title|description|length|width|start|end|stop)"
    "(pos|position|bp)?|chr(om(osome)?)?|strand|gc(content|percent)?"
)
_STATISTICS = (
    "basemean|aveexpr|log2?(fc|foldchange|cpm)|lfcse|stat|p(val|value|adj)|adjp(val|value)?|qvalue|fdr|pubchem.*"
)
_SAMPLE_NOTES = (
    "(passage|batch|plate|well|run|experiment)(no|nr|number)?|age(years|at.*)?|sex|gender|stage|grade|year|date"
    "|doublingtime.*|growthrate|(seeding|cell)density|(tumou?r)?purity|ploidy|rin|msi(status|factor)?"
)
_MEASURED = re.compile(f"[<>≤≥]|{DECIMAL.pattern}")
_SPREAD = re.compile(r"(.+?)[ _.(]+(sd|se|sem|std|stdev)\)?", re.I)
_FEWEST_VALUES = 10


def names_annotation(name: str) -> bool:
    """Whether a column of numbers with this name describes the rows, and is no drug or sample."""
    return bool(first_named([name], GENE_NOTES, _STATISTICS, _SAMPLE_NOTES) or states_dose_range(name))


def annotation_among(names: Collection[str]) -> list[str]:
    """Those named as annotation, or as the spread of another, such as `Afatinib SD`."""
    known = set(names)
    return [
        name for name in names if names_annotation(name) or ((match := _SPREAD.fullmatch(name)) and match[1] in known)
    ]


def refuse_whole_numbers(values: np.ndarray, names: pd.Series, kind: str, source: str, most: float = np.inf) -> None:
    """Raise at columns of whole numbers up to `most`, such as a passage or a length, if most others have decimals.

    A weak drug is whole too, but mostly at its highest dose.
    """
    doubtful = np.flatnonzero(~(values[:100] % 1 > 0).any(axis=0))
    if 2 * len(doubtful) > len(names):
        return
    for column in doubtful:
        cells = values[np.isfinite(values[:, column]), column]
        if (
            len(cells) >= _FEWEST_VALUES
            and not (cells % 1).any()
            and 0 <= cells.min() <= np.median(cells) < cells.max() <= most
        ):
            raise TableError(
                f"{source} has only whole numbers in the column {names.iloc[column]!r}, unlike its other {kind}s. "
                f"Remove the column if it is annotation. If it is a {kind}, give it in a further table of its own."
            )


def refuse_measurements(text: pd.DataFrame) -> None:
    """Raise at a column that is left out as text, but has measurements between its words."""
    for name, cells in text.items():
        is_label = ID_COLUMN.fullmatch(name) or GENE_COLUMN.fullmatch(name) or first_named([name], REPEAT_NAMES)
        if is_label or names_annotation(name):
            continue
        distinct = cells.unique()
        numbers, words = list(filter(is_number, distinct)), list(filter(is_text, distinct))
        is_measured = 4 * len(numbers) >= max(len(words), 8) or any(map(_MEASURED.match, numbers))
        if words and is_measured:
            error = not_a_number(place_of(text, (cells == words[0]).argmax()), name, words[0])
            raise TableError(f"{error} The column also has {name_some(numbers, 2)}. If it is a remark, name it so.")
