"""Each sample's drugs, in the order in which to try them."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from gpuforest.measures import Measure
from gpuforest.study.data.settings import Listing, Order, check_literal
from gpuforest.study.model.drug.answers import PLAIN_IC50S
from gpuforest.study.model.drug.flags import SAMPLE_FLAGS, Flag, flags_in, has_flag, with_flag
from gpuforest.study.model.panel import Panel

SORT_KEYS = {
    "viability": ["upper", "prediction"],
    "probability": ["probability", "percentile"],
    "selectivity": ["percentile"],
}
COLUMNS = [
    *("sample", "rank", "drug", "effective", "prediction", "lower", "upper", "class", "set"),
    *("probability", "threshold", "percentile", "flags"),
]
LEAST_PROBABILITY = 0.5
HIGHEST_FIRST = {"effective", "probability", "hit_rate"}


@dataclass(frozen=True)
class ListRule:
    """Which drugs are listed, and in what order."""

    by: str
    listing: str = "probability"
    min_probability: float = LEAST_PROBABILITY

    @classmethod
    def for_panel(cls, panel: Panel, by: str | None, listing: str, min_probability: float | None) -> Self:
        """Checks the user's choices, and makes those that are left open."""
        obstacle = why_not_by_viability(panel.settings.response, {model.threshold for model in panel.models.values()})
        by = ("probability" if obstacle else "viability") if by is None else by
        check_literal("by", by, Order)
        check_literal("listing", listing, Listing)
        if by == "viability" and obstacle:
            raise ValueError(
                f"Ranking by viability needs viabilities with one shared threshold, but {obstacle}. Use --by "
                "probability or --by selectivity, which suit any measure."
            )
        if min_probability is None:
            return cls(by, listing)
        if listing == "sets":
            raise ValueError("--listing sets lists drugs by their sets, so it takes no --min-probability.")
        if not (isinstance(min_probability, Real) and 0 <= min_probability < 1):
            raise ValueError(f"min_probability must be from 0 to under 1, such as 0.8, but got {min_probability!r}.")
        return cls(by, listing, min_probability)

    def rank(self, answers: pd.DataFrame, compounds: Mapping[str, str]) -> pd.DataFrame:
        by_sets = self.listing == "sets"
        effective = answers["set"] == "sensitive" if by_sets else answers["probability"] >= self.min_probability
        return rank_drugs(answers, effective, SORT_KEYS[self.by], compounds)


def why_not_by_viability(measure: Measure, thresholds: set[float]) -> str | None:
    if not measure.is_share_alive:
        return (
            f"a response measured as {measure.name} depends on each drug's potency and doses, so drugs do not compare"
        )
    if len(thresholds) > 1:
        return "the drugs have different thresholds, so 'sensitive' does not mean one thing"
    return None


def prioritize(
    panel: Panel,
    features: pd.DataFrame,
    *,
    by: Order | None = None,
    listing: Listing = "probability",
    min_probability: float | None = None,
    every_drug: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """List each sample's effective drugs, best first: those that are likely to work.

    Parameters
    ----------
    panel : Panel
        It needs no training records.
    features : DataFrame
        As in `Panel.predict`.
    by : {"viability", "probability", "selectivity"}, optional
        Sort by the upper end of the interval, by the probability, or by the prediction's percentile among the training
        responses. By default the first for viabilities with one shared threshold, and otherwise the second.
    listing : {"probability", "sets"}, default="probability"
        Whether a drug is effective by its probability or, as in the papers, when its set is "sensitive" alone.
    min_probability : float, optional
        The probability from which a drug is effective; by default 0.5.
    every_drug : bool, default=False
        Whether the other drugs follow the effective ones.
    **options
        The keywords of `Panel.predict`.

    Returns
    -------
    DataFrame
        The columns of `Panel.predict`, with `rank`, `effective` and `percentile`. A sample with no effective drug
        keeps one row, without a drug. The mean `probability` of the listed drugs is the share expected to work.

    Raises
    ------
    ValueError
        If `by` is "viability", and the panel is not of viabilities with one shared threshold.

    Examples
    --------
    >>> from gpuforest.study import prioritize
    >>> from gpuforest.datasets import make_screen
    >>> from gpuforest.study import fit_panel
    >>> screen = make_screen(200, 20)
    >>> panel = fit_panel(screen.features[:150], screen.responses, measure="viability")
    >>> "Omnicidin" in set(prioritize(panel, screen.features[150:])["drug"])
    True
    """
    rule = ListRule.for_panel(panel, by, listing, min_probability)
    return rank_predictions(panel, panel.predict(features, **options), rule, every_drug)


def rank_predictions(panel: Panel, answers: pd.DataFrame, rule: ListRule, every_drug: bool) -> pd.DataFrame:
    """`answers` are whole samples' rows of `Panel.predict`."""
    by_drug = zip(panel.models.values(), answers["prediction"].to_numpy().reshape(-1, len(panel.models)).T, strict=True)
    answers = answers.assign(
        percentile=np.column_stack([model.percentiles(predicted) for model, predicted in by_drug]).ravel()
    )
    is_relative = answers["drug"].isin([drug for drug, model in panel.models.items() if model.is_relative])
    answers["flags"] = answers["flags"].mask(is_relative, with_flag(answers["flags"], Flag.ONLY_RELATIVE, True))
    compounds = {drug: model.compound for drug, model in panel.models.items()}
    ranked = rule.rank(answers, compounds)
    listed = ranked if every_drug else ranked[ranked["effective"]]

    unlisted = answers[~answers["sample"].isin(listed["sample"])].groupby("sample")["flags"]
    flags = unlisted.agg(_flags_without_a_drug)
    table = pd.concat([listed, flags.reset_index().assign(effective=False)]) if len(flags) else listed
    columns = [*COLUMNS, *table.filter(["from_measured"])]
    columns += PLAIN_IC50S if panel.settings.response.is_given_unlogged else ()
    return table.sort_values("sample", kind="stable").astype({"rank": "Int64"})[columns].reset_index(drop=True)


def _flags_without_a_drug(cells: pd.Series) -> str:
    of_sample = [flag for flag in flags_in(cells) if flag in SAMPLE_FLAGS]
    return "|".join([*of_sample, Flag.NO_EFFECTIVE_DRUG])


def rank_drugs(
    answers: pd.DataFrame, effective: pd.Series, keys: list[str], compounds: Mapping[str, str]
) -> pd.DataFrame:
    """The predicted rows, sorted within each sample, effective ones first. A compound keeps only its best row."""
    table = answers.assign(effective=effective, compound=answers["drug"].map(compounds)).dropna(subset="prediction")
    if "from_measured" in table:  # the measured screen speaks for its compound
        table = table[~has_flag(table["flags"], Flag.COMPOUND_MEASURED)]
    keys = ["sample", "effective", *keys, "drug"]
    table = table.sort_values(keys, ascending=[key not in HIGHEST_FIRST for key in keys])
    table = table.drop_duplicates(["sample", "compound"]).drop(columns="compound")
    return table.assign(rank=table.groupby("sample").cumcount() + 1)
