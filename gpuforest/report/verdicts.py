"""Whether a model beats its baselines and keeps its coverage, beyond what chance explains.

One sample's responses to different drugs are related, and so are those of one patient's samples. So the unit of every
comparison is the column `group`.
"""

from typing import Literal, NamedTuple, get_args

import pandas as pd
from scipy.special import stdtrit

from gpuforest.study.data.metrics import mean_of_others

Verdict = Literal["worse", "unclear", "better"]

_LEVEL = 0.975
_TOLERATED_GAP = 0.05  # between a probability and the share that works
_FEWEST_TO_CONFIRM = 50


class Comparison(NamedTuple):
    """Of a model's squared error with that of a baseline."""

    verdict: Verdict
    gain: float  # the share of the baseline's error that the model removes, as the test weighs it
    baseline: str


def judge(gains: pd.Series, extra_variance: float = 0.0) -> Verdict:
    """A t test of the samples' gains against 0. `extra_variance` is a multiple of the variance of their mean."""
    margin = stdtrit(gains.count() - 1, _LEVEL) * gains.sem() * (1 + extra_variance) ** 0.5
    return "better" if gains.mean() > margin else "worse" if gains.mean() < -margin else "unclear"


def against_baseline(scored: pd.DataFrame, baseline: str) -> Comparison:
    """The squared error against that of the column `baseline`. Every drug weighs the same, whatever its unit."""
    errors = scored[["prediction", baseline]].sub(scored["truth"], axis=0).dropna() ** 2
    unit = errors.sum(axis=1).groupby(scored["drug"]).transform("mean")
    ours, theirs = ((squares / unit).groupby(scored["group"]).mean() for _, squares in errors.items())
    return Comparison(judge(theirs - ours), 1 - ours.sum() / (theirs.sum() or float("nan")), baseline)


def falls_short(is_covered: pd.Series, groups: pd.Series, target: float, n_calibration: float) -> bool:
    """The calibration samples were a random draw too, and add their own variance."""
    shares = is_covered.groupby(groups).mean()
    return judge(shares - target, len(shares) / max(n_calibration, 1)) == "worse"


def against_averages(scored: pd.DataFrame) -> Comparison:
    """Against each drug's mean in training, and its mean among the other test samples. The less kind verdict counts."""
    others = scored.groupby("drug")["truth"].transform(
        lambda truth: mean_of_others(truth.to_numpy(), scored.loc[truth.index, "group"].to_numpy())
    )
    comparisons = (against_baseline(scored.assign(others_mean=others), name) for name in ("drug_mean", "others_mean"))
    return min(comparisons, key=lambda comparison: (get_args(Verdict).index(comparison.verdict), comparison.gain))


def against_hit_rates(sample_metrics: pd.DataFrame, kind: str, score: str) -> Verdict:
    """The lists of this kind against those made from how often each drug worked, for one method and order."""
    scores = sample_metrics.groupby(["group", "list"])[score].mean().unstack()
    return judge(scores[kind] - scores["hit_rate"])


def of_probabilities(scored: pd.DataFrame) -> Literal["right", "too high", "too low", "unclear"]:
    """Drugs that are likely to work are judged apart from the rest, so that errors on the two sides cannot cancel."""
    gaps = (scored["true_class"] == "sensitive") - scored["probability"]
    for _, side_gaps in gaps.groupby(scored["probability"] < 0.5):
        if abs(side_gaps.mean()) > _TOLERATED_GAP and judge(side_gaps.groupby(scored["group"]).sum()) != "unclear":
            return "too high" if side_gaps.mean() < 0 else "too low"
    return "right" if can_confirm(scored) else "unclear"


def can_confirm(scored: pd.DataFrame) -> bool:
    """Whether there are enough samples that finding no fault means something."""
    return scored["group"].nunique() >= _FEWEST_TO_CONFIRM
