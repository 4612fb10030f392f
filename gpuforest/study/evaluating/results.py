"""The outcome of a study, or of an evaluation on outside data: predictions, and the tables read from them."""

import os
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from gpuforest import explain
from gpuforest.engine.archive import Document, load_archive, write_archive
from gpuforest.study.applying.ranking import COLUMNS, SORT_KEYS, ListRule, why_not_by_viability
from gpuforest.study.data import metrics
from gpuforest.study.data.classes import is_single_class
from gpuforest.study.data.samples import SampleMatch
from gpuforest.study.data.settings import RULES, Settings
from gpuforest.study.evaluating.diagnostics import GROUP_SIZES
from gpuforest.study.evaluating.findings import Findings, part_from_document, part_to_document
from gpuforest.study.evaluating.ranking_scores import score_rankings, summarize_rankings
from gpuforest.study.evaluating.scoring import reliability_of, score_groups, skill_p_values, within_limits
from gpuforest.study.model.drug.flags import SAMPLE_FLAGS, Flag, flags_in, with_flag
from gpuforest.study.model.evidence import EVIDENCE_COLUMNS
from gpuforest.study.model.files.migrations import STUDY_MIGRATIONS

STUDY_FILE = "study.gpf"

_KIND = "study"


@dataclass(eq=False, repr=False)
class Study:
    """What `run_study` or `evaluate` found. Each table is worked out on first use.

    Attributes
    ----------
    settings : Settings
        Those of the first method.
    methods : list of str
        In the user's order, with shuffled baselines last.
    record : dict
        The settings, library versions and input hashes of the run.
    samples : SampleMatch
        How the tables' ids matched.
    notes : list of str
        What was left out, and why.
    """

    settings: Settings
    methods: list[str]
    record: dict[str, Any]
    samples: SampleMatch
    notes: list[str]
    findings: Findings

    def __repr__(self) -> str:
        return f"Study({', '.join(self.methods)}; {len(self.compounds)} drugs)"

    def settings_of(self, method: str) -> Settings:
        """The settings of one method. Methods may differ in what the user left to them.

        Parameters
        ----------
        method : str
            One of `methods`.

        Returns
        -------
        Settings
            With that method's own defaults filled in.
        """
        described = self.record["settings"]["method"]  # a name alone, after `evaluate`
        differences = {} if isinstance(described, str) else dict(described)[method].get("settings", {})
        return replace(self.settings, method=method, **differences)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each test sample, drug and method. `truth` is NaN where it was not measured."""
        table = self._sorted(self.findings.predictions, "sample", "drug", "method")
        # Where there are test samples, they alone judge skill: of several rounds' calibrations, one may fail by chance.
        p_values = table[["drug", "method"]].join(self._skill, on=["drug", "method"])["skill_p_value"].dropna()
        for lacks_skill, rows in p_values.groupby(p_values.map(metrics.lacks_skill)).groups.items():
            table.loc[rows, "flags"] = with_flag(table.loc[rows, "flags"], Flag.NO_SKILL, lacks_skill)
        return table

    def cut_at_limits(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """Cut off the responses and predictions of an evaluation at the limits of the outside assay.

        A study keeps its numbers, extrapolated ones too, as they are what its models learnt to predict.

        Parameters
        ----------
        predictions : DataFrame
            The rows of `predictions` for some methods.

        Returns
        -------
        DataFrame
            The same rows, with the values from which errors are worked out.
        """
        return within_limits(predictions) if self.record["settings"].get("split") == "outside" else predictions

    @cached_property
    def _cut(self) -> pd.DataFrame:
        return self.cut_at_limits(self.predictions)

    @cached_property
    def _skill(self) -> pd.Series:
        return skill_p_values(self.cut_at_limits(self.findings.predictions), self.samples.facts["group"])

    @cached_property
    def compounds(self) -> dict[str, str]:
        """Each drug's compound, which two screens of it share."""
        return dict(zip(self.findings.models["drug"], self.findings.models["compound"], strict=True))

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row for each drug and method. Over several rounds, the thresholds and sample counts are means."""
        keys = ["drug", "method"]
        models = self.findings.models.drop(columns="is_relative").groupby(keys)
        facts = models.mean(numeric_only=True).assign(chosen=models["chosen"].agg(lambda choices: choices.mode()[0]))
        table = score_groups(self.predictions, keys, self._cut).join(self._skill, on=keys).join(facts, on=keys)
        raised = self.predictions.groupby(keys)["flags"].unique()
        cells = (raised[key] for key in zip(table["drug"], table["method"], strict=True))
        flags = ["|".join(flag for flag in flags_in(drug_cells) if flag not in SAMPLE_FLAGS) for drug_cells in cells]
        return self._sorted(table.assign(flags=flags), "drug", "method")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """For each method, the `mean` over drugs, its `standard_error`, and the scores of all rows `pooled`.

        If some methods lack drugs, `common_mean` is over those that all have.
        """
        pooled = score_groups(self.predictions, ["method"], self._cut).set_index("method")
        per_drug = self.metrics.groupby("method")[list(pooled)]
        scopes = {"mean": per_drug.mean(), "standard_error": per_drug.sem(), "pooled": pooled}
        is_common = self.metrics.groupby("drug")["method"].transform("size") == len(pooled)
        if not is_common.all():
            scopes["common_mean"] = self.metrics[is_common].groupby("method")[list(pooled)].mean()
        table = pd.concat(scopes, names=["scope", "method"]).swaplevel().reset_index()
        return self._sorted(table, "method")

    @cached_property
    def has_probabilities(self) -> bool:
        """Whether the predictions have probabilities, which those of release 0.2.0 lack."""
        return bool(self.findings.predictions["probability"].notna().any())

    @cached_property
    def reliability(self) -> pd.DataFrame:
        """By method and tenth of the probability: the `pairs`, their mean `probability` and the share `observed`."""
        return self._sorted(reliability_of(self.predictions), "method")

    @cached_property
    def tissue_metrics(self) -> pd.DataFrame:
        """Coverage and accuracy for each drug, method and tissue; no rows without tissues."""
        keys = ["drug", "method", "tissue"]
        shown = [*keys, "samples", "coverage", "set_coverage", "width", "pcc", "mse", "tissue_mean_mse"]
        if "tissue" not in self.predictions:
            return pd.DataFrame(columns=shown)
        return self._sorted(score_groups(self.predictions, keys, self._cut)[shown], *keys)

    @cached_property
    def genes(self) -> pd.DataFrame:
        """Each model's top genes, with the columns of `Panel.top_genes`. Evidence is the median of all rounds."""
        keys, rounds = ["drug", "method"], self.findings.models.groupby(["drug", "method"]).size()
        groups = self.findings.genes.groupby([*keys, "gene"])
        table = groups.agg(importance=("importance", "sum"), direction=("direction", "first")).reset_index()
        table["importance"] /= rounds.reindex(pd.MultiIndex.from_frame(table[keys])).to_numpy()
        table = self._sorted(table.sort_values("importance", ascending=False, kind="stable"), *keys)
        table = table.assign(drugs=table.groupby(["method", "gene"])["drug"].transform("size"))
        return table.join(groups.first().reindex(columns=EVIDENCE_COLUMNS), on=[*keys, "gene"])

    @cached_property
    def tuning(self) -> pd.DataFrame:
        """Each candidate's mean PCC + MCC in the folds."""
        scores = self.findings.tuning.groupby(["drug", "method", "candidate"], sort=False)["score"].mean()
        return self._sorted(scores.reset_index(), "drug", "method")

    @cached_property
    def edges(self) -> pd.DataFrame:
        """The edges of each forest's graph whose mean counts differ most between the samples called `sensitive`
        and those called `resistant`. Of several rounds, the one whose smaller group is largest stands for all.
        """
        edges = self.findings.edges
        rounds = edges.assign(round=(edges["position"] == 0).cumsum(), size=edges[GROUP_SIZES].min(axis=1))
        best = rounds.sort_values("size", ascending=False, kind="stable").drop_duplicates(["drug", "method"])
        return self._sorted(edges[rounds["round"].isin(best["round"])].drop(columns="position"), "drug", "method")

    @cached_property
    def silhouette_checks(self) -> pd.DataFrame:
        """For each drug and method, `explain.error_slope` and `explain.uncertainty_test`."""
        scored = self._cut.dropna(subset="silhouette")
        scored = scored.assign(size=is_single_class(scored["set"]).astype(int))
        rows = [
            (
                *names,
                *explain.error_slope(group["silhouette"], group["truth"], group["prediction"]),
                *explain.uncertainty_test(group["silhouette"], group["size"]),
            )
            for names, group in scored.groupby(["drug", "method"])
        ]
        columns = ["drug", "method", "slope", "slope_p_value", "uncertain_higher", "uncertain_p_value"]
        return self._sorted(pd.DataFrame(rows, columns=columns), "drug", "method")

    @cached_property
    def ranked_by(self) -> list[str]:
        """The orders that suit the measure, `prioritize`'s default first."""
        by_rule = self.record["settings"].get("threshold") in RULES  # a rule's one threshold differs between rounds
        varying = set() if by_rule else set(self.findings.models["threshold"])
        obstacles = {"viability": why_not_by_viability(self.settings.response, varying)}
        obstacles["probability"] = None if self.has_probabilities else "it has none"
        return [by for by in SORT_KEYS if not obstacles.get(by)]

    @cached_property
    def rankings(self) -> pd.DataFrame:
        """Every drug in each test sample's order, the effective ones first, by each method and order."""
        tables = [
            ListRule(by, "probability" if self.has_probabilities else "sets").rank(rows, self.compounds).assign(by=by)
            for _, rows in self.predictions.groupby("method", sort=False)
            for by in self.ranked_by
        ]
        return pd.concat(tables, ignore_index=True)[["method", "by", *COLUMNS, "truth", "true_class"]]

    @cached_property
    def sample_metrics(self) -> pd.DataFrame:
        """Each test sample's scores across drugs, for the model's kinds of list and those that ignore its features."""
        return pd.DataFrame(
            row for by in self.ranked_by for row in score_rankings(self.predictions, by, self.compounds)
        )

    @cached_property
    def ranking_metrics(self) -> pd.DataFrame:
        """The means of `sample_metrics`, for each method, order and kind of list."""
        return summarize_rankings(self.sample_metrics)

    def _sorted(self, table: pd.DataFrame, *keys: str) -> pd.DataFrame:
        """Methods keep the user's order."""
        place = {name: position for position, name in enumerate(self.methods)}
        return table.sort_values(
            list(keys),
            key=lambda column: column.map(place) if column.name == "method" else column,
            kind="stable",
            ignore_index=True,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the study to one file, without its models.

        Parameters
        ----------
        path : path-like
            The file. It names the samples, and holds the test samples' responses.
        """
        document = {
            "settings": asdict(self.settings),
            "methods": self.methods,
            "record": self.record,
            "samples": asdict(self.samples),
            "notes": self.notes,
            "findings": part_to_document(self.findings.to_part()),
        }
        write_archive(path, _KIND, document)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved study, of this release or an earlier one.

        Parameters
        ----------
        path : path-like
            Its file, or its folder.

        Returns
        -------
        Study
        """
        path = Path(path, STUDY_FILE) if Path(path).is_dir() else path
        return load_archive(path, _KIND, "a study", cls._from_document, STUDY_MIGRATIONS)

    @classmethod
    def _from_document(cls, document: Document) -> Self:
        restored: Document = {
            "settings": Settings(**document["settings"]),
            "samples": SampleMatch(**document["samples"]),
            "findings": Findings.of(part_from_document(document["findings"])),
        }
        return cls(**document | restored)
