"""Scoring any group of a study's predictions."""

import numpy as np
import pandas as pd

from gpuforest.study.data import metrics
from gpuforest.study.data.classes import is_single_class

_SENSITIVE, _RESISTANT = "sensitive", "resistant"
_FEWEST_TO_CORRELATE = 5  # two samples always give +1 or -1, and three or four little else
_RESPONSES = ["truth", "prediction", "drug_mean", "tissue_mean"]
_KINDS_OF_CALL = {"mcc_likeliest": "likeliest_class", "mcc_balanced": "balanced_class"}
_OF_PROBABILITIES = metrics.auroc, metrics.average_precision, metrics.brier, metrics.calibration_error


def score_groups(predictions: pd.DataFrame, keys: list[str], cut: pd.DataFrame | None = None) -> pd.DataFrame:
    """Every metric, for each group that has a measured and predicted row.

    Errors are those of `cut`, the same rows within any limits. Correlations also count the order beyond a limit.
    """
    scored = predictions.dropna(subset=["truth", "prediction"])
    columns = {name: column.to_numpy() for name, column in scored.items()}
    cut = scored if cut is None else cut.loc[scored.index]
    columns |= {f"cut_{name}": column.to_numpy() for name, column in cut.filter(_RESPONSES).items()}
    for name in "class", "true_class", "set", *_KINDS_OF_CALL.values():
        columns[name] = columns[name].astype(str)
    columns["is_in_set"] = np.char.find(columns["set"], columns["true_class"]) >= 0
    columns["is_covered"] = covers_truth(cut).to_numpy()
    columns["is_sure"] = is_single_class(scored["set"]).to_numpy()
    if "tissue" in scored:
        within = scored.groupby(["method", "drug", "tissue"])[["truth", "prediction"]]
        gaps = scored[["truth", "prediction"]] - within.transform("mean")
        gaps = gaps.where(within.transform("nunique") > 1, 0)  # a constant must not leave its rounding error
        columns |= {f"{name}_within": column.to_numpy() for name, column in gaps.items()}
    groups = scored.groupby(keys).indices
    rows = [_score({name: column[group] for name, column in columns.items()}) for group in groups.values()]
    names = pd.DataFrame([key if len(keys) > 1 else (key,) for key in groups], columns=keys)
    return names.join(pd.DataFrame(rows, columns=None if rows else list(_score(columns))))


def within_limits(predictions: pd.DataFrame) -> pd.DataFrame:
    """With responses, predictions and baselines cut off where each drug's bounds begin, as its assay would cut them."""
    truth, bound, drugs = predictions["truth"], predictions["bound"], predictions["drug"]
    low = truth.where(bound == "at_most").groupby(drugs).transform("max")
    high = truth.where(bound == "at_least").groupby(drugs).transform("min")
    values = predictions.filter(_RESPONSES)
    return predictions.assign(**values.clip(low, high, axis=0))


def covers_truth(predictions: pd.DataFrame) -> pd.Series:
    """Whether each interval holds the truth or, if that is a bound, a value that it may stand for."""
    truth, bound = predictions["truth"], predictions["bound"]
    reaches_down = (predictions["lower"] <= truth) | (bound == "at_least")
    return reaches_down & ((truth <= predictions["upper"]) | (bound == "at_most"))


def skill_p_values(predictions: pd.DataFrame, groups: pd.Series) -> pd.Series:
    """By drug and method, if it has a measured and predicted row. `groups` has each sample's."""
    scored = predictions.dropna(subset=["truth", "prediction"])
    columns = [scored[name].to_numpy() for name in ("drug_mean", "truth", "prediction")]
    columns.append(pd.factorize(scored["sample"].map(groups))[0])
    rows = scored.groupby(["drug", "method"]).indices
    p_values = [metrics.skill_p_value(*(column[positions] for column in columns)) for positions in rows.values()]
    return pd.Series(p_values, pd.MultiIndex.from_tuples(rows, names=["drug", "method"]), float, "skill_p_value")


def reliability_of(predictions: pd.DataFrame) -> pd.DataFrame:
    """For each method and bin of the probability that has a measured row: what was said, and what was observed."""
    scored = predictions.dropna(subset=["truth", "probability"])
    bins, count = metrics.probability_bins(scored["probability"].to_numpy()), metrics.PROBABILITY_BINS
    scored = scored.assign(lower=bins / count, upper=(bins + 1) / count, works=scored["true_class"] == _SENSITIVE)
    groups = scored.groupby(["method", "lower", "upper"], as_index=False)
    return groups.agg(pairs=("works", "size"), probability=("probability", "mean"), observed=("works", "mean"))


def _score(table: dict[str, np.ndarray]) -> dict[str, float]:
    truth = table["cut_truth"]
    predicted = table["cut_prediction"]
    true_class = table["true_class"]
    call = table["class"]
    is_sensitive, is_called = true_class == _SENSITIVE, call == _SENSITIVE
    is_covered, squares = table["is_covered"], (truth - predicted) ** 2
    absolute_error, is_enough = metrics.mean(np.abs(truth - predicted)), len(truth) >= _FEWEST_TO_CORRELATE
    scores = {
        "mcc": metrics.mcc_if_defined(true_class, call),
        "pcc": metrics.pcc(table["truth"], table["prediction"]) if is_enough else np.nan,
        "mse": metrics.mean(squares),
        "sensitivity": metrics.mean(is_called[is_sensitive]),
        "specificity": metrics.mean(~is_called[~is_sensitive]),
        "coverage": metrics.mean(is_covered),
        "width": metrics.mean(table["upper"] - table["lower"]),
        "efficiency": metrics.mean(table["is_sure"]),
        "samples": len(truth),
        "sensitive_share": metrics.mean(is_sensitive),
        "relative_width": metrics.mean(table["relative_width"]),
        "set_coverage": metrics.mean(table["is_in_set"]),
        "precision": metrics.mean(is_sensitive[is_called]),
        "misclassification": metrics.mean(true_class != call),
        "scc": metrics.scc(table["truth"], table["prediction"]) if is_enough else np.nan,
        "r2": metrics.gain_over(metrics.mean(truth), truth, predicted),
        "gain_over_mean": metrics.gain_over(table["cut_drug_mean"], truth, predicted),
        "mae": absolute_error,
        "nmae": absolute_error / ((np.ptp(truth) if len(truth) else 0) or np.nan),
        "median_se": metrics.median(squares),
    }
    is_known = not np.isnan(table["probability"]).any()  # not in a study from an earlier release
    for score in _OF_PROBABILITIES:
        scores[score.__name__] = score(is_sensitive, table["probability"]) if is_known else np.nan
    scores["hit_rate_brier"] = metrics.brier(is_sensitive, table["hit_rate"])
    for name, column in _KINDS_OF_CALL.items():
        scores[name] = metrics.mcc_if_defined(true_class, table[column]) if is_known else np.nan
    for name in _SENSITIVE, _RESISTANT:
        rows = true_class == name
        scores[f"mse_{name}"], scores[f"median_se_{name}"] = metrics.mean(squares[rows]), metrics.median(squares[rows])
        scores[f"coverage_{name}"] = metrics.mean(is_covered[rows])
        scores[f"set_coverage_{name}"] = metrics.mean(table["is_in_set"][rows])
    outcomes = {"tp": (True, True), "tn": (False, False), "fp": (False, True), "fn": (True, False)}
    for name, (actual, called) in outcomes.items():  # the share of each that goes when only sure calls count
        scores[f"{name}_dropped"] = metrics.mean(~table["is_sure"][(is_sensitive == actual) & (is_called == called)])
    if "tissue" in table:
        # An unseen tissue gets the mean of the others, which runs against its own and is no baseline.
        knows_tissues = is_enough and (table["tissue_mean"] != table["drug_mean"]).any()
        scores["tissue_mean_pcc"] = metrics.pcc(table["truth"], table["tissue_mean"]) if knows_tissues else np.nan
        scores["tissue_mean_mse"] = metrics.mean((truth - table["cut_tissue_mean"]) ** 2)
        within = metrics.pcc(table["truth_within"], table["prediction_within"])
        scores["pcc_within_tissues"] = (
            within if np.count_nonzero(table["truth_within"]) >= _FEWEST_TO_CORRELATE else np.nan
        )
    return scores
