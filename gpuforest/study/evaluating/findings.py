"""What a study keeps of each tested model, and saves as it goes."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpuforest.engine.archive import Document
from gpuforest.engine.arithmetic import ratio
from gpuforest.study.data.classes import class_names
from gpuforest.study.data.features import Features
from gpuforest.study.data.limits import Limits
from gpuforest.study.data.samples import tissues_of
from gpuforest.study.evaluating.diagnostics import EDGE_COLUMNS, differing_edges, silhouettes
from gpuforest.study.model.drug.answers import Answers, words_at
from gpuforest.study.model.drug.drug_model import DrugModel, top_gene_columns
from gpuforest.study.model.evidence import EVIDENCE_COLUMNS, Evidence, with_evidence

Columns = dict[str, np.ndarray]
Part = dict[str, Columns]  # the tables of `Findings`, which are far quicker to make and join without pandas

_TOP_GENES = 20
_TISSUE_PRIOR = 5  # samples at the drug's own hit rate, which steady that of a small tissue


class Tested(NamedTuple):
    """A model on samples that it has not seen."""

    model: DrugModel
    features: Features
    answers: Answers
    truth: np.ndarray  # in the user's unit; NaN where it was not measured
    limits: Limits  # of those measurements


class Findings(NamedTuple):
    """What is kept of some tested models. Each table starts with `drug` and `method`, after any `sample`."""

    predictions: pd.DataFrame
    models: pd.DataFrame  # compound, threshold, resistant_threshold, is_relative, training, calibration, chosen
    genes: pd.DataFrame  # gene, importance, direction, and the evidence once all rounds are done
    tuning: pd.DataFrame  # candidate, score
    edges: pd.DataFrame  # those of `Study.edges`, for every round, and `position` in the round's list

    @classmethod
    def of(cls, part: Part) -> "Findings":
        return cls(**{name: pd.DataFrame(columns).infer_objects() for name, columns in part.items()})

    def with_evidence(self, evidence: Evidence, methods: list[str]) -> "Findings":
        """With evidence on these methods' genes. Those of a shuffled baseline were not chosen from real responses."""
        real = with_evidence(self.genes[self.genes["method"].isin(methods)], evidence)
        return self._replace(genes=self.genes.join(real[EVIDENCE_COLUMNS]))

    def to_part(self) -> Part:
        return {
            name: {key: column.to_numpy() for key, column in table.items()} for name, table in self._asdict().items()
        }


def part_of(tested: Sequence[Tested], tissues: pd.Series | None, is_explained: bool) -> Part:
    scores = silhouettes([(trial.model, trial.features) for trial in tested] if is_explained else [])
    parts = []
    for model, features, answers, truth, limits in tested:
        silhouette = np.where(np.isnan(answers.prediction), np.nan, scores.get(model.drug, np.nan))
        rows = (
            answers.columns()
            | {"silhouette": silhouette}
            | _beside_truth(model, features, answers, truth, limits, tissues)
        )
        edges = differing_edges(model, features, answers.call) if is_explained else EDGE_COLUMNS
        candidates = np.array([name for name, _ in model.tuning], object)
        tuning = {"candidate": candidates, "score": np.array([score for _, score in model.tuning])}
        facts = {
            "compound": model.compound,
            "threshold": model.threshold,
            "resistant_threshold": model.settings.response.signed(model.predictor.thresholds[-1]),
            "is_relative": model.is_relative,
            "training": sum(model.balance.sizes),
            "calibration": model.calibration.n_samples,
            "chosen": candidates[tuning["score"].argmax()] if model.tuning else "",
        }
        names = {"drug": model.drug, "method": model.settings.method}
        tables = {
            "predictions": {"sample": features.ids} | names | rows,
            "models": names | facts,
            "genes": names | top_gene_columns(model, _TOP_GENES),
            "tuning": names | tuning,
            "edges": names | {"position": np.arange(len(edges["source"]))} | edges,
        }
        parts.append({name: _as_columns(table) for name, table in tables.items()})
    return join_parts(parts)


def _beside_truth(
    model: DrugModel, features: Features, answers: Answers, truth: np.ndarray, limits: Limits, tissues: pd.Series | None
) -> dict[str, Any]:
    """Baselines come from the training samples alone."""
    mean = model.settings.response.signed(np.array([model.distribution.mean]))
    sides = limits.sides(model.settings.response.signed(truth))
    columns = {
        "truth": truth,
        "bound": np.array(["", "at_least", "at_most"], object)[model.settings.sign * sides],
        "true_class": np.where(sides > 0, "resistant", model.classes_of(truth)),
        "likeliest_class": model.classes_of(answers.prediction),
        "balanced_class": words_at(list(class_names(answers.n_classes)), answers.balanced_call),
        "percentile": model.percentiles(answers.prediction),
        "true_percentile": model.percentiles(truth),
        "drug_mean": mean[0],
        "drug_mean_class": model.classes_of(mean)[0],
        "drug_mean_percentile": model.percentiles(mean)[0],
        "drug_miss_rate": 1 - model.balance.sensitive_share,
        "hit_rate": model.balance.sensitive_share,
        "relative_width": (answers.upper - answers.lower) / (np.ptp(model.distribution.bounds) or np.nan),
    }
    if tissues is not None:
        sample_tissues = tissues_of(features.ids, tissues)
        known = model.on_own_scale(model.training_responses) if model.records else pd.Series(dtype=float)
        table = pd.DataFrame({"response": known, "hit": model.classes_of(known.to_numpy()) == "sensitive", "size": 1})
        totals, hits, sizes = table.groupby(tissues).sum().reindex(sample_tissues, fill_value=0).to_numpy(float).T
        hit_rates = (hits + _TISSUE_PRIOR * model.balance.sensitive_share) / (sizes + _TISSUE_PRIOR)
        columns |= {"tissue": sample_tissues, "tissue_mean": ratio(totals, sizes, mean[0]), "hit_rate": hit_rates}
    return columns


def _as_columns(table: dict[str, Any]) -> Columns:
    """Single values fill their column."""
    arrays = [np.asarray(value, object if isinstance(value, str) else None) for value in table.values()]
    return dict(zip(table, np.broadcast_arrays(*map(np.atleast_1d, arrays)), strict=True))


def join_parts(parts: Iterable[Part]) -> Part:
    parts = list(parts)
    return {
        name: {column: np.concatenate([part[name][column] for part in parts]) for column in table}
        for name, table in parts[0].items()
    }


def part_to_document(part: Part) -> Document:
    """Names are kept in lists, never as keys, so that none can be taken for a key of the file format."""
    return {
        name: [[column, values if values.dtype.kind in "biuf" else values.tolist()] for column, values in table.items()]
        for name, table in part.items()
    }


def part_from_document(document: Document) -> Part:
    return {
        name: {column: np.array(values, object) if isinstance(values, list) else values for column, values in table}
        for name, table in document.items()
    }
