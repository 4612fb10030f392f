"""What reliable SAURON-RF and MORGOTH both report on CMax viabilities: the three scores, and the ranked lists."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

import numpy as np
import pandas as pd

from benchmarks.papers.studies import Screens, records
from benchmarks.papers.tables import Record, show
from gpuforest.study import Study
from gpuforest.study.data.settings import SetScore

THRESHOLD = 0.49936  # the papers' own

_LEAST_SHARE = 0.06
_OF_SETS = ["set_coverage", "set_coverage_sensitive", "set_coverage_resistant", "efficiency"]
_OF_LISTS = ["list_precision", "list_size", "list_empty", "best_listed", "first_works", "first_is_close"]

ByScore = dict[str, Study]


def balanced_drugs(viability: pd.DataFrame, thresholds: Sequence[float]) -> list[str]:
    """Those with enough lines in every class."""
    edges = [-np.inf, *thresholds, np.inf]
    return [
        drug
        for drug, responses in viability.items()
        if np.histogram(responses.dropna(), edges)[0].min() >= _LEAST_SHARE * responses.count()
    ]


def study_each_score(screens: Screens, name: str, responses: pd.DataFrame, seed: int, **settings: Any) -> ByScore:
    """The forests are the same in all three."""
    return {
        score: screens.study(f"{name}-{score}", responses, seed, score=score, **settings)
        for score in get_args(SetScore)
    }


def show_sets(cases: dict[str, list[ByScore]]) -> None:
    runs = [
        records(study.metrics, _OF_SETS, case=case, method=score, split=study.settings.seed)
        for case, splits in cases.items()
        for studies in splits
        for score, study in studies.items()
    ]
    show("Sets", runs)


def show_lists(splits: list[ByScore]) -> None:
    """The units are the test lines. An empty list has no precision."""
    lists = [record for studies in splits for record in _lists(studies)]
    show("Ranked lists", lists)
    medians = (
        pd.concat(map(pd.DataFrame, lists)).groupby(["case", "method", "split"], sort=False)["list_precision"].median()
    )
    show("Ranked lists, median over the lines", [records(medians.reset_index(), ["list_precision"], unit="all")])


def _lists(studies: ByScore) -> Iterator[list[Record]]:
    first = studies["true_class"]
    sources = {"drug means": (first, "drug_mean"), "no sets": (first, "calls")}
    for method, (study, kind) in (sources | {score: (study, "sets") for score, study in studies.items()}).items():
        table = study.sample_metrics
        table = table[(table["by"] == "viability") & (table["list"] == kind)]
        yield records(table, _OF_LISTS, case="CMax", method=method, unit=table["sample"], split=study.settings.seed)
