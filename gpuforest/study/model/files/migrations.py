"""Lifting the panels and studies of earlier releases to today's form."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from gpuforest.engine.archive import Document, Migrations
from gpuforest.estimators import from_document, internals
from gpuforest.io.frames import composed
from gpuforest.study.data.distribution import Distribution, rounded_to_groups
from gpuforest.study.data.features import Features
from gpuforest.study.data.gene_scale import GeneScale
from gpuforest.study.data.metrics import Score, standard_deviation
from gpuforest.study.data.samples import SampleMatch
from gpuforest.study.data.settings import RULES, Settings
from gpuforest.study.methods import method_named
from gpuforest.study.methods.auto import Blend
from gpuforest.study.methods.multi_drug import PairVoter
from gpuforest.study.methods.ridge.model import Ridge, RidgeInput
from gpuforest.study.methods.shared.errors import ErrorDistribution, class_weights
from gpuforest.study.methods.shared.predictors import Predictor, importances_of
from gpuforest.study.methods.shared.regressing import Regressor
from gpuforest.study.methods.shared.voting import Voter
from gpuforest.study.model.drug.calibration import Calibration, Cutoffs, natural_limits
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.drug.probabilities import ProbabilityCurve
from gpuforest.study.model.drug.records import DrugRecords, ForestRecords
from gpuforest.study.model.files.documents import encode
from gpuforest.study.model.new_samples.seen import SeenSamples
from gpuforest.study.model.scale.platform import Platform
from gpuforest.study.model.scale.reference import Reference

_IMAGINED = 60  # quantiles of each of two things, which are paired in every way


def _from_format_1(old: Document) -> Document:
    """Format 1 had one forest of two classes for each drug, and kept no features."""
    sign = Settings(**old["settings"]).sign
    genes = _names(sorted({gene for _, model in old["models"] for gene in model["genes"]}))

    def lifted(position: int, drug: str, model: Document) -> Document:
        return {
            "compound": drug,
            "genes": genes.get_indexer(model["genes"]),
            "predictor": {"kind": "voter", "forest": position, "thresholds": np.array([sign * model["threshold"]])},
            "calibration": {
                "samples": model["calibration_samples"],
                "overall": [model["interval_cutoff"], model["set_cutoff"]],
                "by_tissue": [],
                "pcc": model["pcc"],
                "mcc": model["mcc"],
                "gain_over_mean": np.nan,
            },
            "training_responses": [sign * model["forest"]["responses"][:, 0], model["training_samples"]],
            "trends": np.zeros(len(model["genes"]), np.int8),
            "missing_limit": model["missing_limit"],
            **{name: [] for name in ("other_samples", "tuning", "notes")},
        }

    return old | {
        "settings": {"calibration": "split"} | old["settings"],
        "genes": list(genes),
        "forests": [model["forest"] for _, model in old["models"]],
        "models": [[drug, lifted(position, drug, model)] for position, (drug, model) in enumerate(old["models"])],
        "patients": [],
        **dict.fromkeys(["platform", "training_features", "reference"]),
    }


def _from_format_2(old: Document) -> Document:
    """Format 2 held the training records among the models. They stay there until the panel is saved again."""
    renamed = _composed_names(old)
    old = _with_texts(old, lambda name: renamed.get(name, name)) if renamed else old
    settings, genes, match = Settings(**old["settings"]), _names(old["genes"]), SampleMatch(**old["samples"])
    settings = replace(settings, calls=method_named(settings.method).defaults["calls"])
    forests = [from_document(forest) for forest in old["forests"]]
    importances = list(map(importances_of, forests))
    predictors = {
        drug: _predictor(entry["predictor"], forests, genes[entry["genes"]], importances)
        for drug, entry in old["models"]
    }
    ids = {drug: _names(entry["training_responses"][1]) for drug, entry in old["models"]}
    features = old["training_features"] and pd.DataFrame(*old["training_features"])
    patients = pd.Series(dict(old["patients"]), dtype=object)
    of_pairs = all(isinstance(lifted, PairVoter) for lifted in predictors.values())
    shared = _pair_records(predictors, ids, features, renamed) if of_pairs else None

    models = {}
    for drug, entry in old["models"]:
        predictor, calibration = predictors[drug], entry["calibration"]
        X = None if features is None or shared else features.loc[ids[drug], predictor.forest_names].to_numpy()
        records = DrugRecords(
            forest=shared or ForestRecords(predictor.forest, X, ids[drug], None),
            training_samples=ids[drug],
            responses=settings.response.signed(entry["training_responses"][0]),
            calibration_samples=_names(calibration["samples"]),
            held_out=None,
            other_samples=_names(entry["other_samples"]),
        )
        distribution = Distribution.of(records.responses, predictor.thresholds)
        models[drug] = DrugModel(
            drug=drug,
            settings=settings,
            predictor=predictor,
            calibration=_calibration(calibration, predictor, records, distribution, settings, patients),
            distribution=distribution,
            tuning=list(map(tuple, entry["tuning"])),
            is_relative=not settings.response.is_share_alive,
            records=records,
            **{name: entry[name] for name in ("compound", "trends", "missing_limit", "notes")},
        )

    models = dict(sorted(models.items()))
    seen = [model.records.seen_samples for model in models.values() if model.records]
    everyone = sorted(set(match.matched).union(*seen))
    salt = hashlib.sha256(ascii([everyone, old["genes"], [model.pcc for model in models.values()]]).encode())
    platform, reference = (_in_order(old[name], genes.argsort()) for name in ("platform", "reference"))
    panel = {
        "settings": settings,
        "models": models,
        "skipped": dict(old["skipped"]),
        "version": None,
        "input_hashes": {},
        "seen": SeenSamples.of(salt.hexdigest(), everyone, seen, patients),
        "platform": platform and Platform(**platform | {"scale": GeneScale(**platform["scale"])}),
        "reference": reference and Reference(GeneScale(**reference)),
        "match": match.describing(None, patients),
    }
    return {"method": settings.method, "records": None, "panel": encode(panel)}


def _composed_names(old: Document) -> dict[str, str]:
    """Tables are now read with one spelling of each accent. A name that the file has in two spellings keeps both."""
    names: set[str] = set()
    _with_texts(old, names.add)
    return {name: composed(name) for name in names if composed(name) not in names}


def _with_texts(item: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(item, dict):
        return {key: _with_texts(member, change) for key, member in item.items()}
    if isinstance(item, list):
        return [_with_texts(member, change) for member in item]
    return change(item) if isinstance(item, str) else item


def _in_order(item: Any, order: np.ndarray) -> Any:
    """With the last axis of each array, which has the genes, in this order. A new spelling may sort elsewhere."""
    if isinstance(item, dict):
        return {key: _in_order(member, order) for key, member in item.items()}
    return item.take(order, axis=-1) if isinstance(item, np.ndarray) else item


def _names(names: list[str]) -> pd.Index:
    return pd.Index(names, dtype=object)


def _predictor(old: Document, forests: list[Any], genes: pd.Index, importances: list[Any]) -> Predictor:
    common = {"forest": forests[old["forest"]], "forest_importances": importances[old["forest"]]}
    common |= {"genes": genes, "thresholds": old["thresholds"]}
    if old["kind"] == "regressor":
        return Regressor(**common, mix=old["mix"], spread=old["spread"])
    if old["kind"] == "voter":
        names = old.get("drug_feature_names")
        return (
            PairVoter(**common, drug_features=old["drug_features"], drug_feature_names=names)
            if names
            else Voter(**common)
        )
    # The last of two ridges gave the prediction. It now centres the interval too. The forest read only genes.
    intercept, least, largest, means, deviations, slopes = old["ridges"][-1]
    ridge = Ridge(RidgeInput(genes, GeneScale(means, deviations), np.stack([least, largest])), intercept, 1.0, slopes)
    errors = ErrorDistribution(old["spreads"], old["errors"], old["class_weights"])
    return Blend(
        **common, ridge=ridge, errors=errors, **{name: old[name] for name in ("columns", "forest_share", "bounds")}
    )


def _pair_records(
    predictors: dict[str, Predictor], ids: dict[str, pd.Index], features: pd.DataFrame, renamed: dict[str, str]
) -> ForestRecords:
    """The rows of a multi-drug forest, which were sorted by sample and then by drug, as these were spelt then."""
    X = np.vstack(
        [predictor.forest_input(Features.of_frame(features, ids[drug])) for drug, predictor in predictors.items()]
    )
    spelt = {new: name for name, new in renamed.items()}
    pairs = pd.DataFrame([(sample, drug) for drug in ids for sample in ids[drug]])
    pairs = pairs.sort_values([0, 1], key=lambda names: names.replace(spelt))
    return ForestRecords(next(iter(predictors.values())).forest, X[pairs.index], _names(pairs[0]), _names(pairs[1]))


def _calibration(
    old: Document,
    predictor: Predictor,
    records: DrugRecords,
    training: Distribution,
    settings: Settings,
    patients: pd.Series,
) -> Calibration:
    def cutoffs(interval: np.ndarray, sets: np.ndarray) -> Cutoffs:
        return Cutoffs(interval.item(), sets)

    predictions, y = _imagined_held_out(predictor, records, old["pcc"])
    owners = patients.reindex(old["samples"])
    count = int(owners.nunique() + owners.isna().sum())
    return Calibration(
        n_samples=len(owners),
        n_patients=count,
        curve=ProbabilityCurve.of(predictions, y, predictor.thresholds, count, centred=not predictor.votes),
        class_weights=class_weights(np.array(training.class_sizes)),
        limits=natural_limits(training.bounds, settings.response),
        overall=cutoffs(*old["overall"]),
        by_tissue={tissue: cutoffs(*pair) for tissue, pair in old["by_tissue"]},
        pcc=Score(old["pcc"]),
        mcc=Score(old["mcc"]),
        gain_over_mean=old["gain_over_mean"],
        skill_p_value=_skill_p_value(old["pcc"], old["gain_over_mean"], count),
        moves_predictions=False,
    )


def _skill_p_value(correlation: float, gain: float, count: int) -> float:
    """What the paired test gives for this gain if the errors are normal. Format 1 kept only the correlation."""
    gain = np.fmin(gain, correlation**2) if correlation > 0 else 0
    return float(ndtr(-np.sqrt(count * gain / (4 - 2 * gain)))) if gain > 0 else 1.0


def _imagined_held_out(predictor: Predictor, records: DrugRecords, correlation: float) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a prediction and a response, like the held-out ones that old files did not keep."""
    levels = (np.arange(_IMAGINED) + 0.5) / _IMAGINED
    if isinstance(predictor, Blend):
        knots, spreads = predictor.errors.spreads
        predictions = np.quantile(knots, levels)[:, None]
        y = predictions + np.interp(predictions, knots, spreads) * np.quantile(predictor.errors.errors, levels)
        return predictions.repeat(_IMAGINED), y.ravel()
    # Predictions with that correlation, and with the mean and the spread of those for the training samples.
    y, r = records.responses, np.nan_to_num(correlation).clip(0)
    features = _training_features(predictor, records)
    fitted = _own_leaves_means(predictor.forest) if features is None else predictor.estimate(features).predictions
    responses, deviation = np.quantile(y, levels, method="inverted_cdf")[:, None], standard_deviation(y) or 1
    scores = r * (responses - y.mean()) / deviation + np.sqrt(1 - r**2) * ndtri(levels)
    return (fitted.mean() + standard_deviation(fitted) * scores).ravel(), responses.repeat(_IMAGINED)


def _own_leaves_means(forest: Any) -> np.ndarray:
    """For each training row that some tree drew, the mean of the leaves that hold it."""
    trees = internals.reader_of(forest).forest.trees
    values = pd.Series(trees.leaf_value[:, 0].repeat(np.diff(trees.first_member)))
    return values.groupby(trees.members[:, 0]).mean().to_numpy()


def _training_features(predictor: Predictor, records: DrugRecords) -> Features | None:
    """The drug's training features, if they were kept. Its forest must read all of the predictor's genes."""
    forest = records.forest
    if forest.X is None:
        return None
    rows = slice(None)
    if forest.drugs is not None:
        rows = (forest.X[:, len(predictor.genes) :] == list(predictor.other_inputs.values())).all(axis=1)
    return Features(np.ascontiguousarray(forest.X[rows, : len(predictor.genes)]), forest.samples[rows], predictor.genes)


def with_pooled_forests(models: dict[str, DrugModel]) -> dict[str, DrugModel]:
    """Models whose forests do not name their training rows, as those of old files do. Drugs still share theirs."""
    pooled: dict[int, Any] = {}

    def with_pooled_forest(model: DrugModel) -> DrugModel:
        forest, calibration = model.predictor.forest, model.calibration
        if model.records is None or forest is not model.records.forest.forest:
            return model
        if id(forest) not in pooled:
            pooled[id(forest)] = model.predictor.pooled_forest()
        predictor = replace(model.predictor, forest=pooled[id(forest)])
        margin = 0.0 if isinstance(predictor, Blend) else _rounding_margin(model.records.responses)

        def widened(cutoffs: Cutoffs) -> Cutoffs:
            return replace(cutoffs, interval=cutoffs.interval + margin)

        by_tissue = {tissue: widened(cutoffs) for tissue, cutoffs in calibration.by_tissue.items()}
        calibration = replace(calibration, overall=widened(calibration.overall), by_tissue=by_tissue)
        return replace(model, predictor=predictor, calibration=calibration)

    return {drug: with_pooled_forest(model) for drug, model in models.items()}


def _rounding_margin(responses: np.ndarray) -> float:
    """The cut-off was set for bands of exact responses, and grows by their typical rounding to keep its coverage.

    Rounding moves a band's ends both ways, so the largest move would widen the intervals far more than is needed.
    """
    return float(np.sqrt(np.mean((rounded_to_groups(responses) - responses) ** 2)))


def _study_from_format_2(old: Document) -> Document:
    """It holds no models, from which probabilities could be worked out."""
    columns = dict(old["findings"]["predictions"])
    unknown = np.full(len(columns["sample"]), np.nan)
    new = dict.fromkeys(["probability", "threshold", "likeliest_class", "balanced_class"], unknown)
    new["bound"] = np.full(len(unknown), "").tolist()
    new["hit_rate"] = 1 - columns["drug_miss_rate"]
    models = dict(old["findings"]["models"])
    has_own_thresholds = old["record"]["settings"].get("threshold") not in RULES and np.ptp(models["threshold"]) > 0
    is_relative = has_own_thresholds or not Settings(**old["settings"]).response.is_share_alive
    models["is_relative"] = np.full(len(models["threshold"]), is_relative)
    tables = {"predictions": columns | new, "models": models}
    return old | {"findings": old["findings"] | {name: list(table.items()) for name, table in tables.items()}}


PANEL_MIGRATIONS: Migrations = {1: _from_format_1, 2: _from_format_2}
STUDY_MIGRATIONS: Migrations = {2: _study_from_format_2}
