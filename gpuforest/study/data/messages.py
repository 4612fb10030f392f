"""Warnings, and what to tell a user who names something that is not there."""

import logging
from collections.abc import Collection, Iterable
from difflib import get_close_matches

import pandas as pd

from gpuforest.io import TableError
from gpuforest.io.frames import name_some, source_of


def did_you_mean(names: Iterable[str], known: Collection[str]) -> str:
    """A sentence with the known names that resemble or hold any of `names`, or else with the first few."""
    folded = {spelling.casefold(): spelling for spelling in known}
    similar = []
    for name in map(str.casefold, names):
        close = [folded[key] for key in get_close_matches(name, folded)]
        similar += close or [spelling for spelling in known if name in spelling.casefold()]
    return f"Did you mean {name_some(dict.fromkeys(similar), 3)}?" if similar else f"It has {name_some(known)}."


def has_none_of(table: pd.DataFrame, kind: str, wanted: Collection[str]) -> TableError:
    return TableError(
        f"{source_of(table)} has none of {kind}, {name_some(wanted, 3)}. It has {name_some(table.columns, 3)}."
    )


def warn(sentence: str, source: str = "", kept: list[str] | None = None) -> None:
    """Tell the user at once, in Python as in the commands, and add the sentence to those `kept` for a report.

    Reports and models are handed on, so a file's path goes in `source`, which is not kept.
    """
    logging.getLogger("gpuforest.io").warning("%s", f"{source}: {sentence}" if source else sentence)
    if kept is not None:
        kept.append(sentence)
