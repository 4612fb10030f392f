"""What a study's report says of one method."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from gpuforest.report import verdicts
from gpuforest.report.forest_section import forest_section
from gpuforest.study import Study
from gpuforest.study.data.settings import SPLITS
from gpuforest.study.evaluating.scoring import covers_truth
from gpuforest.study.methods import PERMUTATIONS, description_of
from gpuforest.study.model.drug.flags import SAMPLE_FLAGS, Flag, flags_in, has_flag, meanings_in
from gpuforest.study.model.evidence import marks_its_drug

_TOP_GENES = 15
_OF_MODELS = ["threshold", "resistant_threshold", "is_relative"]


@dataclass
class MethodReport:
    """What the templates read."""

    study: Study
    method: str
    is_opening: bool  # whether the page opens with this method

    def rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["method"] == self.method]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        rows = self.rows_of(self.study.predictions)
        return self._with_groups(rows).assign(covered=covers_truth(self.study.cut_at_limits(rows)))

    def _with_groups(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(group=pd.factorize(rows["sample"].map(self.study.samples.facts["group"]))[0])

    @cached_property
    def scored(self) -> pd.DataFrame:
        return self.study.cut_at_limits(self.predictions).dropna(subset=["truth", "prediction"])

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return self.rows_of(self.study.metrics)

    @cached_property
    def drugs(self) -> pd.DataFrame:
        """By drug, the best first and those without skill last. A drug that no test sample had has no scores."""
        models = self.rows_of(self.study.findings.models).groupby("drug")[_OF_MODELS].mean()
        table = models.join(self.metrics.set_index("drug").drop(columns=_OF_MODELS, errors="ignore")).fillna(
            {"samples": 0}
        )
        raised = self.predictions.groupby("drug")["flags"].first()
        flags = table["flags"].fillna(raised).fillna("")
        table["no_skill"] = has_flag(flags, Flag.NO_SKILL)
        table["flags"] = [[flag for flag in flags_in([cell]) if flag not in SAMPLE_FLAGS] for cell in flags]
        return table.sort_values(["no_skill", "pcc"], ascending=[True, False], kind="stable")

    @cached_property
    def by_drug(self) -> dict[str, dict[str, Any]]:
        """The rows of `drugs`, each with its top `genes`."""
        rows = {drug: row | {"genes": []} for drug, row in self.drugs.to_dict("index").items()}
        for gene in self._genes.to_dict("records"):
            rows[gene["drug"]]["genes"].append(gene)
        return rows

    @cached_property
    def _genes(self) -> pd.DataFrame:
        """A gene's `direction` is over all tissues and its `effect` within them, so the two can disagree."""
        genes = self.rows_of(self.study.genes).groupby("drug").head(_TOP_GENES)
        effects, directions = self.study.settings.sign * genes["effect"], genes["direction"]
        is_mixed = (effects > 0) & (directions == "sensitivity") | (effects < 0) & (directions == "resistance")
        return genes.assign(direction=directions.mask(is_mixed, "mixed"), is_marker=marks_its_drug(genes))

    @cached_property
    def has_evidence(self) -> bool:
        """Not for a shuffled control, or a study from release 0.2.0."""
        return bool(self._genes["q_value"].notna().any())

    @property
    def markers(self) -> list[dict[str, Any]]:
        """For each drug with skill, the most important gene that marks it, if any. The most important come first."""
        genes = self._genes[self._genes["is_marker"] & ~self._genes["drug"].map(self.drugs["no_skill"])]
        return genes.drop_duplicates("drug").sort_values("importance", ascending=False).to_dict("records")

    @cached_property
    def mean(self) -> dict[str, Any]:
        """Each score's mean over the drugs."""
        return self.rows_of(self.study.summary).set_index("scope").loc["mean"].to_dict()

    @cached_property
    def pooled(self) -> dict[str, Any]:
        """The scores of all predictions together."""
        return self.rows_of(self.study.summary).set_index("scope").loc["pooled"].to_dict()

    @property
    def shuffled(self) -> str | None:
        """What was shuffled, if this is a permutation baseline."""
        return next((what for what in PERMUTATIONS if self.method.endswith(f"_permuted_{what}")), None)

    @property
    def uses_measurements(self) -> bool:
        """Whether the predictions drew on the test samples' own responses to other drugs."""
        return "from_measured" in self.scored and bool(self.scored["from_measured"].any())

    @property
    def split(self) -> str:
        split = self.study.record["settings"]["split"]
        return split if split in (*SPLITS, "outside") else "given"

    @property
    def description(self) -> str:
        return description_of(self.method)

    @property
    def is_cross_fitted(self) -> bool:
        return self.study.settings_of(self.method).calibration == "out_of_bag"

    @property
    def target(self) -> float:
        return 1 - self.study.settings.alpha

    @cached_property
    def meanings(self) -> dict[Flag, str]:
        """The meanings of the flags that occur."""
        return meanings_in([*self.metrics["flags"], *self.predictions["flags"].unique()])

    @property
    def flagged_samples(self) -> dict[Flag, list[str]]:
        flags, samples = self.predictions["flags"], self.predictions["sample"]
        return {flag: list(samples[has_flag(flags, flag)].unique()) for flag in self.meanings if flag in SAMPLE_FLAGS}

    def against(self, baseline: str) -> verdicts.Comparison:
        return verdicts.against_baseline(self.scored, baseline)

    @cached_property
    def against_averages(self) -> verdicts.Comparison:
        return verdicts.against_averages(self.scored)

    @cached_property
    def probability_verdict(self) -> str:
        return verdicts.of_probabilities(self.scored)

    @property
    def can_confirm(self) -> bool:
        return verdicts.can_confirm(self.scored)

    @property
    def has_tissue_means(self) -> bool:
        """False for unseen tissues, and for a model without its training records."""
        return bool(self.tissues) and self.metrics["tissue_mean_pcc"].notna().any()

    def against_method(self, other: "MethodReport") -> verdicts.Comparison:
        """On the predictions that both made."""
        other_predictions = other.scored[["sample", "drug", "prediction"]].rename(columns={"prediction": "theirs"})
        return verdicts.against_baseline(self.scored.merge(other_predictions), "theirs")

    @cached_property
    def _n_calibration(self) -> float:
        return self.rows_of(self.study.findings.models).groupby("drug")["calibration"].sum().median()

    def falls_short(self, rows: pd.DataFrame) -> bool:
        return verdicts.falls_short(rows["covered"], rows["group"], self.target, self._n_calibration)

    @cached_property
    def sensitive_fall_short(self) -> bool:
        return self.falls_short(self.scored[self.scored["true_class"] == "sensitive"])

    @cached_property
    def tissues(self) -> list[dict[str, Any]]:
        """The largest tissue first; none without tissues. The PCC is a mean over drugs, and the rest is pooled."""
        if "tissue" not in self.scored:
            return []
        table = self.rows_of(self.study.tissue_metrics)
        by_tissue, pooled = table.groupby("tissue"), ["coverage", "set_coverage", "width"]
        totals = table[pooled].mul(table["samples"], axis=0).groupby(table["tissue"]).sum()
        scores = totals.div(by_tissue["samples"].sum(), axis=0).assign(pcc=by_tissue["pcc"].mean())
        rows = [
            {"name": name, "samples": group["sample"].nunique(), "short": self.falls_short(group), **scores.loc[name]}
            for name, group in self.scored.groupby("tissue")
        ]
        return sorted(rows, key=lambda row: -row["samples"])

    @cached_property
    def rankings(self) -> dict[str, dict[str, dict[str, Any]]]:
        """The ranking metrics by order and kind of list; none if there is nothing to rank."""
        if len({self.study.compounds[drug] for drug in self.metrics["drug"]}) < 2:
            return {}
        table = self.rows_of(self.study.ranking_metrics)
        return {by: rows.set_index("list").to_dict("index") for by, rows in table.groupby("by", sort=False)}

    @property
    def listing(self) -> str:
        """The kind of list that `prioritize` makes by default."""
        return "probability" if self.study.has_probabilities else "sets"

    @cached_property
    def lists(self) -> dict[str, Any]:
        """The default lists' scores as `ours`, the baseline's as `theirs`, and the `verdict` on one `score`."""
        if not self.rankings:
            return {}
        by, rows = self.study.ranked_by[0], self.rows_of(self.study.sample_metrics)
        ours, theirs = (self.rankings[by][kind] for kind in (self.listing, "hit_rate"))
        score = "top5_precision" if ours["drugs"] > 5 else "scc_of_order"
        verdict = verdicts.against_hit_rates(self._with_groups(rows[rows["by"] == by]), self.listing, score)
        return {"ours": ours, "theirs": theirs, "score": score, "verdict": verdict}

    @property
    def best_top5(self) -> float:
        """The share of the first five drugs that would work in a perfect ranking."""
        works = self.scored["true_class"] == "sensitive"
        works = works.groupby([self.scored["sample"], self.scored["drug"].map(self.study.compounds)]).any()
        counts = works.groupby("sample").agg(["sum", "size"]).clip(upper=5)
        return (counts["sum"] / counts["size"]).mean()

    @property
    def baseline_knows_tissues(self) -> bool:
        return bool((self.predictions["hit_rate"] + self.predictions["drug_miss_rate"] - 1).abs().max() > 1e-6)

    @cached_property
    def forests(self) -> dict[str, Any]:
        return forest_section(self.study, self.method, self.drugs.index, n_drawn=3 if self.is_opening else 1)
