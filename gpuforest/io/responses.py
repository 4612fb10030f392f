"""Reading responses from one table or several, alone or together with their features."""

from collections.abc import Collection
from functools import partial
from typing import TypeAlias

import pandas as pd

from gpuforest.io.doses import DoseResponses, samples_of, source_of_responses
from gpuforest.io.features import features_of, open_features
from gpuforest.io.files.grid import Grid
from gpuforest.io.files.opening import FilePaths, as_paths, open_grid
from gpuforest.io.frames import source_of
from gpuforest.io.joining import join_responses
from gpuforest.io.matching.axes import Axes, holds_numbers_of
from gpuforest.io.matching.samples import KnownSamples, no_shared_ids, offered_ids
from gpuforest.io.options import ReadOptions
from gpuforest.io.response_layouts import responses_in
from gpuforest.measures import measure_named

Responses: TypeAlias = pd.DataFrame | DoseResponses


def read_responses(
    path: FilePaths,
    measure: str,
    response_column: str | None = None,
    *,
    samples: Collection[str] | None = None,
    options: ReadOptions | None = None,
) -> Responses:
    """Read responses from a wide table, with the drugs as columns or rows, or from a long one.

    Parameters
    ----------
    path : str, path or list of them
        Several screens are joined on the sample id, as by `join_responses`.
    measure : {"viability", "ln_ic50", "auc", "act_area", "low", "high"}
        What the responses are. A column whose name says another measure or direction is an error.
    response_column : str, optional
        The responses in a long table, which by default are named after `measure`. Of a wide table, one drug.
    samples : collection of str, optional
        The ids of the features. They show where the file has its ids, which come back spelled as these are.
    options : ReadOptions, optional
        Overrides, the id map and lookup tables.

    Returns
    -------
    DataFrame or DoseResponses
        Samples by drugs, or curves if a sample and drug have several doses. Replicates have their mean.

    Examples
    --------
    >>> from gpuforest.io import read_responses
    >>> from pathlib import Path
    >>> _ = Path("drugs.csv").write_text("sample,Afatinib\\nA,0.2\\nB,0.9")
    >>> read_responses("drugs.csv", "viability").to_dict()
    {'Afatinib': {'A': 0.2, 'B': 0.9}}
    """
    known = KnownSamples(samples, options or ReadOptions())
    return join_responses(_read_screens(path, measure, response_column, known))


def read_screen(
    features: FilePaths,
    responses: FilePaths,
    measure: str,
    response_column: str | None = None,
    *,
    genes: Collection[str] | None = None,
    options: ReadOptions | None = None,
) -> tuple[pd.DataFrame, Responses]:
    """Read features and responses together, so that each shows where the other has its sample ids.

    Parameters
    ----------
    features, responses : str, path or list of them
        The tables.
    measure : str
        As for `read_responses`.
    response_column : str, optional
        As for `read_responses`.
    genes : collection of str, optional
        As for `read_features`.
    options : ReadOptions, optional
        Overrides, maps and lookup tables. Through an id map, the samples get the ids of the first features table.

    Returns
    -------
    features : DataFrame
        As `read_features` gives them.
    responses : DataFrame or DoseResponses
        As `read_responses` gives them.

    Examples
    --------
    >>> from gpuforest.io import read_screen
    >>> from pathlib import Path
    >>> _ = Path("genes.csv").write_text("sample,TP53,KRAS\\nA,1.5,2.5\\nB,3.5,4.5")
    >>> _ = Path("drugs.csv").write_text("sample,Afatinib\\nA,0.2\\nB,0.9")
    >>> features, responses = read_screen("genes.csv", "drugs.csv", "viability")
    >>> features.shape, responses.shape
    ((2, 2), (2, 1))
    """
    options = options or ReadOptions()
    no_samples = KnownSamples(None, options)
    opened = open_features(features, no_samples, genes)
    offered = _offered_ids(opened[0].grid, no_samples)
    screens = _read_screens(responses, measure, response_column, known := KnownSamples(offered, options))
    joined = join_responses(screens)
    table = known.merge_replicates(features_of(opened, KnownSamples(samples_of(joined), options)))
    for screen in screens:
        if not table.index.isin(ids := samples_of(screen)).any():
            raise no_shared_ids(source_of(table), table.index, source_of_responses(screen), ids)
    return table, joined


def _offered_ids(grid: Grid, no_samples: KnownSamples) -> set[str]:
    """From both sides, since it is not yet known which has the samples."""
    axes = Axes(grid, no_samples)
    sides = [axes.rows, axes.columns]
    chosen = [side[[name]] for side in sides if (name := no_samples.options.pick("sample_columns", side))]
    return set().union(*map(offered_ids, chosen or sides))


def _read_screens(paths: FilePaths, measure: str, column: str | None, known: KnownSamples) -> list[Responses]:
    known_measure = measure_named(measure)
    grids = (open_grid(path, known.options, partial(holds_numbers_of, known=known)) for path in as_paths(paths))
    screens = [responses_in(grid, known_measure, known, column) for grid in grids]
    known.options.check_used("drug_columns")
    return screens
