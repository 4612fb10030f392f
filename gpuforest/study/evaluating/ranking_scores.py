"""How good each test sample's list of drugs was, beside the lists that need none of its features."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuforest.measures import HIGHEST_FRACTION
from gpuforest.study.applying.ranking import HIGHEST_FIRST, LEAST_PROBABILITY, SORT_KEYS, rank_drugs
from gpuforest.study.data import metrics

_TOP = 5
_CLOSE_VIABILITY, _CLOSE_PERCENTILE = 0.1, 10  # a first pick this near the best drug is as good


class _Ranking(NamedTuple):
    """The columns that a list is made from."""

    name: str
    call: str  # a class or a probability, which says whether a drug is listed
    value: str
    keys: list[str]
    probability: str


def _rankings(by: str) -> list[_Ranking]:
    value, mean = ("prediction", "drug_mean") if by == "viability" else ("percentile", "drug_mean_percentile")
    return [
        _Ranking("probability", "probability", value, SORT_KEYS[by], "probability"),
        _Ranking("sets", "set", value, SORT_KEYS[by], "probability"),
        _Ranking("calls", "class", value, [value] if by == "viability" else SORT_KEYS[by], "probability"),
        _Ranking("drug_mean", "drug_mean_class", mean, [mean if by == "viability" else "drug_miss_rate"], "hit_rate"),
        _Ranking("hit_rate", "hit_rate", mean, ["hit_rate", mean], "hit_rate"),
    ]


def score_rankings(predictions: pd.DataFrame, by: str, compounds: Mapping[str, str]) -> Iterator[dict[str, object]]:
    """A row for each method, kind of list and sample. Only the drugs measured on a sample take part."""
    target, close = "true_percentile", float(_CLOSE_PERCENTILE)
    if by == "viability":
        target, close = "truth", _CLOSE_VIABILITY * (100 if predictions["drug_mean"].max() > HIGHEST_FRACTION else 1)
    for method, method_rows in predictions.dropna(subset="truth").groupby("method", sort=False):
        for ranking in (ranking for ranking in _rankings(by) if method_rows[ranking.call].notna().any()):
            call, key = method_rows[ranking.call], ranking.keys[0]
            is_listed = call >= LEAST_PROBABILITY if ranking.call == ranking.probability else call == "sensitive"
            ranked = rank_drugs(method_rows, is_listed, ranking.keys, compounds)
            columns = [ranked[name].to_numpy() for name in (target, ranking.value, "effective", ranking.probability)]
            columns.append(ranked[key].to_numpy() * (-1 if key in HIGHEST_FIRST else 1))
            works, drugs = (ranked["true_class"] == "sensitive").to_numpy(), ranked["drug"].to_numpy()
            for sample, rows in ranked.groupby("sample").indices.items():
                truth, values, listed, probabilities, keys = (column[rows] for column in columns)
                yield {
                    "method": method,
                    "by": by,
                    "list": ranking.name,
                    "sample": sample,
                    **_score_drugs(truth, values, keys, listed, works[rows]),
                    **_score_list(truth, keys, int(listed.sum()), works[rows], close),
                    "list_expected": metrics.mean(probabilities[listed]),
                    "top5": "|".join(sorted(drugs[rows[:_TOP]])),
                }


def _score_drugs(
    truth: np.ndarray, values: np.ndarray, keys: np.ndarray, listed: np.ndarray, works: np.ndarray
) -> dict[str, float]:
    errors = (truth - values) ** 2
    return {
        "drugs": len(truth),
        "mcc": metrics.mcc_if_defined(works, listed),
        "sensitivity": metrics.mean(listed[works]),
        "specificity": metrics.mean(~listed[~works]),
        "pcc": metrics.pcc(truth, values),
        "scc": metrics.scc(truth, values),
        "scc_of_order": metrics.scc(truth, keys),
        "mse": metrics.mean(errors),
        "mse_effective": metrics.mean(errors[works]),
        "mse_ineffective": metrics.mean(errors[~works]),
        "top5_precision": metrics.mean(works[:_TOP]),
    }


def _score_list(truth: np.ndarray, keys: np.ndarray, size: int, works: np.ndarray, close: float) -> dict[str, float]:
    """The first `size` drugs are the list."""
    best, gap = int(truth.argmin()), truth[0] - truth.min()
    scores = {
        "list_precision": metrics.mean(works[:size]),
        "list_scc": metrics.scc(truth[:size], keys[:size]),
        "best_listed": float(best < size),
        "best_position": best + 1 if best < size else np.nan,
        "first_true_rank": 1 + int((truth < truth[0]).sum()),
        "first_works": float(works[0]),
        "first_gap": gap,
        "first_is_close": float(gap < close),
    }
    return {"list_size": size, "list_empty": float(not size)} | (scores if size else dict.fromkeys(scores, np.nan))


def summarize_rankings(scores: pd.DataFrame) -> pd.DataFrame:
    """Means over the samples. `same_top5` is the share of them that get the most common first five drugs.

    `expected_share` and `real_share` are of all the samples' listed drugs together.
    """
    keys = ["method", "by", "list"]
    groups = scores.groupby(keys, sort=False)
    table = groups.mean(numeric_only=True)
    for name, column in ("expected_share", "list_expected"), ("real_share", "list_precision"):
        totals = (scores[column] * scores["list_size"]).groupby([scores[key] for key in keys]).sum(min_count=1)
        table[name] = totals / groups["list_size"].sum()
    same = groups["top5"].agg(lambda lists: lists.value_counts(normalize=True).max())
    return table.assign(same_top5=same, samples=groups.size()).reset_index()
