"""New samples' ranked drugs as a page, with one printed sheet for each sample."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from gpuforest.io import DoseResponses
from gpuforest.report.page import write_page
from gpuforest.report.words import Units
from gpuforest.study import Panel
from gpuforest.study.applying.explanation import leading_genes
from gpuforest.study.applying.ranking import ListRule, rank_predictions
from gpuforest.study.applying.targets import targets_of, with_targets
from gpuforest.study.data.samples import names_and_tissues
from gpuforest.study.data.settings import Listing, Order
from gpuforest.study.model.drug.flags import MEANINGS, SAMPLE_FLAGS, Flag, flags_in
from gpuforest.study.model.evidence import GENES_KEPT, marks_its_drug
from gpuforest.study.model.new_samples.cohort import Cohort
from gpuforest.study.model.predicting import cohort_of, predict_blocks

_FEWEST_ROWS = 8  # a shorter list is followed by the next best drugs
_PRINTED_ROWS = 11  # less one for each warning
_MOST_ROWS = 20_000  # of the whole page, which a browser must still open
_GENES = 3
_WARNINGS = SAMPLE_FLAGS - {Flag.MEASURED}


def write_ranking(
    panel: Panel,
    features: pd.DataFrame,
    path: str | os.PathLike[str],
    *,
    by: Order | None = None,
    listing: Listing = "probability",
    min_probability: float | None = None,
    every_drug: bool = False,
    targets: pd.Series | None = None,
    measured: pd.DataFrame | DoseResponses | None = None,
    same_screen: bool = False,
    samples: pd.DataFrame | None = None,
    device: str = "auto",
    n_jobs: int | None = None,
    **options: Any,
) -> None:
    """Write each new sample's ranked drugs as one HTML file, in which each sample prints on one sheet.

    Parameters
    ----------
    panel : Panel
        It needs no training records.
    features : DataFrame
        As in `Panel.predict`.
    path : path-like
        The file to write.
    by, listing, min_probability, every_drug
        As in `prioritize`.
    targets : Series, optional
        What each drug acts on, as `read_targets` gives it.
    samples : DataFrame, optional
        As in `Panel.predict`. The page shows its columns `name` and `tissue`.
    measured, same_screen, device, n_jobs
        As in `Panel.predict`.
    **options
        The other keywords of `Panel.predict` that describe the samples, such as `harmonize`.

    Raises
    ------
    ValueError
        If the page would have more than 20,000 rows.

    Examples
    --------
    >>> from gpuforest.report import write_ranking
    >>> from gpuforest.datasets import make_screen
    >>> from gpuforest.study import fit_panel
    >>> screen = make_screen(200, 20)
    >>> panel = fit_panel(screen.features[:150], screen.responses, measure="viability")
    >>> write_ranking(panel, screen.features[190:], "ranked.html")
    """
    rule = ListRule.for_panel(panel, by, listing, min_probability)
    known = targets_of(panel, targets)
    cohort = cohort_of(panel, features, measured, same_screen, samples=samples, device=device, n_jobs=n_jobs, **options)
    blocks = (rank_predictions(panel, block, rule, True) for block in predict_blocks(panel, cohort, device, n_jobs))
    write_sheets((with_targets(block, known) for block in blocks), path, panel, cohort, rule, every_drug, samples)


def write_sheets(
    blocks: Iterable[pd.DataFrame],
    path: str | os.PathLike[str],
    panel: Panel,
    cohort: Cohort,
    rule: ListRule,
    every_drug: bool,
    samples: pd.DataFrame | None,
) -> None:
    """`blocks` rank every drug of some of the cohort's samples."""
    shown = []
    for block in blocks:
        block = block.assign(n_ranked=block.groupby("sample")["rank"].transform("count"))
        shown.append(block[block["effective"] | (block["rank"].fillna(0) <= _FEWEST_ROWS) | every_drug])
        if sum(map(len, shown)) > _MOST_ROWS:
            raise ValueError(
                f"A page holds at most {_MOST_ROWS:,} rows, and these samples need more. Give fewer samples"
                f"{', leave out --all' * every_drug}, or write a table such as ranked.csv."
            )
    ranked = pd.concat(shown, ignore_index=True)
    ranked["genes"] = _genes_behind(ranked, panel, cohort)
    facts, rows = names_and_tissues(samples, cohort.features.ids).to_dict("index"), ranked.to_dict("records")
    sheets = [
        {"sample": sample, **facts[sample], **_sheet([rows[row] for row in positions], panel.settings.sign)}
        for sample, positions in ranked.groupby("sample").indices.items()
    ]
    context = {"panel": panel, "rule": rule, "units": Units(panel.settings.response), "meanings": MEANINGS}
    context["n_compounds"] = len({model.compound for model in panel.models.values()})
    context["n_training"] = max(sum(model.balance.sizes) for model in panel.models.values())
    write_page("ranking.html", path, sheets=sheets, has_targets="target" in ranked, **context)


def _genes_behind(ranked: pd.DataFrame, panel: Panel, cohort: Cohort) -> pd.Series:
    """For each row: its genes, with their levels and whether they are biomarkers of the drug."""
    top = panel.top_genes(GENES_KEPT)
    markers = set(top.loc[marks_its_drug(top), ["drug", "gene"]].itertuples(index=False, name=None))
    leading: dict[int, list[tuple[str, str, bool]]] = {}
    for drug, rows in ranked.groupby("drug"):
        features = cohort.features.part(cohort.features.ids.get_indexer(rows["sample"]))
        for row, genes in zip(rows.index, leading_genes(panel, panel.models[drug], features, _GENES), strict=True):
            leading[row] = [(gene, level, (drug, gene) in markers) for gene, level in genes]
    return pd.Series(leading, dtype=object)


def _sheet(rows: list[dict[str, Any]], sign: int) -> dict[str, Any]:
    """What the template shows of one sample. A sample without any prediction has one row, with no drug."""
    flags = [flag for flag in flags_in(row["flags"] for row in rows) if flag != Flag.NO_EFFECTIVE_DRUG]
    rows = [row | {"flags": flags_in([row["flags"]])} for row in rows if isinstance(row["drug"], str)]
    general = [flag for flag in flags if all(flag in row["flags"] for row in rows)]
    listed = [row["probability"] for row in rows if row["effective"]]
    gaps = np.reshape(
        [[row[name] - row["threshold"] for name in ("lower", "prediction", "upper")] for row in rows], (-1, 3)
    )
    reach = np.abs(gaps[np.isfinite(gaps)]).max(initial=0) or 1
    for row, places in zip(rows, np.sort(50 + 47 * (sign * gaps / reach).clip(-1, 1)), strict=True):
        row["places"] = places.round(1)  # in percent of the strip, with the threshold in the middle
        row["is_measured"] = Flag.MEASURED in row["flags"]
        row["flags"] = [flag for flag in row["flags"] if flag not in general]
    warnings = [flag for flag in flags if flag in general or flag in _WARNINGS]
    # On paper, the further listed drugs are only named, with a mark on those without skill.
    printed = {flag for row in rows[:_PRINTED_ROWS] for flag in row["flags"]} | set(warnings)
    printed |= {Flag.NO_SKILL for row in rows if row["effective"] and Flag.NO_SKILL in row["flags"]}
    return {
        "rows": rows,
        "n_printed": _PRINTED_ROWS - min(len(printed), _PRINTED_ROWS // 2),
        "n_listed": len(listed),
        "n_expected": sum(listed),
        "warnings": warnings,
        "footnotes": {flag: flag in printed for flag in flags if flag not in warnings},
    }
