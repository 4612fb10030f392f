"""From a batch of tasks to calibrated models."""

from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpuforest.engine.placement.scheduling import map_on_host
from gpuforest.study.data.distribution import Distribution
from gpuforest.study.data.features import Features
from gpuforest.study.data.samples import tissues_of
from gpuforest.study.data.screen import Screen
from gpuforest.study.data.training import Training
from gpuforest.study.fitting.batches import Context
from gpuforest.study.fitting.tasks import Task
from gpuforest.study.fitting.trials import Request, fit_trials
from gpuforest.study.fitting.tuning import tune
from gpuforest.study.methods.shared.method import Plan, Trial
from gpuforest.study.methods.shared.predictors import Estimates, Predictor, importances_of
from gpuforest.study.model.drug.calibration import Calibration, HeldOut
from gpuforest.study.model.drug.curve_answers import CurveCalibration
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.drug.records import DrugRecords, ForestRecords, one_per_patient

_MISSING_ALLOWANCE = 0.1  # on GDSC, sets lose about one point of coverage at this share, and five at 0.3

FoldEstimates = list[tuple[np.ndarray, Estimates]]  # for each drug: a fold's measured rows, and their estimates


class _Fitted(NamedTuple):
    task: Task
    training: Training
    tuning_scores: np.ndarray
    plan: Plan
    folds: list[FoldEstimates]  # none, unless it is cross-fitted
    trends: np.ndarray  # (drugs, genes), from `_trends`


def fit_models(context: Context, tasks: list[Task]) -> list[list[DrugModel]]:
    """Each task's models."""
    trainings = [task.training(context.screen) for task in tasks]
    scores = tune(context, [task.method for task in tasks], trainings)
    requests = []
    for task, training, tuning_scores in zip(tasks, trainings, scores, strict=True):
        method, chosen = task.method, [task.method.candidates[tuning_scores.argmax()]]
        requests.append([Request(method, Trial(training, chosen), lambda plans: plans[0])])
        # The trees that did not draw a row would not do, since the row helped to choose their genes.
        for number, (rest, fold) in enumerate(training.folds() if method.is_cross_fitted else ()):
            read = partial(_estimate_fold, number, fold, method.settings.alpha)
            requests[-1].append(Request(method, Trial(rest, chosen), read))
    # Fold by fold, so that what its drugs share stays in the processor's cache.
    places = sorted((turn, number) for number, turns in enumerate(requests) for turn in range(len(turns)))
    results: list[list[Any]] = [[] for _ in tasks]
    answers = fit_trials(context, [requests[number][turn] for turn, number in places])
    for (_, number), result in zip(places, answers, strict=True):
        results[number].append(result)
    trends = (signs for _, alike in groupby(trainings, attrgetter("features")) for signs in _trends(list(alike)))
    fitted = [
        _Fitted(task, training, score, plan, folds, next(trends))
        for task, training, score, (plan, *folds) in zip(tasks, trainings, scores, results, strict=True)
    ]
    return map_on_host(partial(_calibrate, context.screen), fitted, context.device, context.n_jobs)


def _estimate_fold(number: int, fold: Training, alpha: float, plans: list[Plan]) -> FoldEstimates:
    """Each drug's estimates for a fold, from the real features even if the model learnt shuffled ones."""
    whole, by_drug = fold.screen.features, []
    features = whole.shared(("fold", number), fold.held_out.tobytes(), partial(whole.part, fold.held_out))
    for position, predictor in enumerate(plans[0].predictors()):
        rows = fold.rows[fold.measured(position)]
        by_drug.append((rows, predictor.estimate(features, alpha).take(np.searchsorted(fold.held_out, rows))))
    return by_drug


def _calibrate(screen: Screen, fitted: _Fitted) -> list[DrugModel]:
    task, training, scores, plan, folds, trends = fitted
    method, settings, ids, predictors = task.method, task.method.settings, screen.features.ids, plan.predictors()
    drugs = None if plan.drugs is None else pd.Index(training.drugs, dtype=object)[plan.drugs]
    forest_records = ForestRecords(plan.estimator, plan.X, ids[training.rows[plan.rows]], drugs)
    forest = predictors[0].pooled_forest() if method.is_ours else plan.estimator
    importances = importances_of(plan.estimator)
    described = [", ".join(f"{name}={value}" for name, value in candidate.items()) for candidate in method.candidates]

    models = []
    for position, (drug, predictor) in enumerate(zip(training.drugs, predictors, strict=True)):
        predictor = replace(predictor, forest=forest, forest_importances=importances)
        measured = training.measured(position)
        # The real responses, even if the model learnt shuffled ones: baselines and percentiles come from them.
        y, rows, calibrating = screen.signed[drug], task.rows[measured], task.calibration[drug]
        if folds:
            calibrating, estimates = _joined([fold[position] for fold in folds])
            predictor, estimates = predictor.with_held_out(estimates, y[calibrating], settings.alpha)
        else:
            estimates = predictor.estimate(screen.features.part(calibrating), settings.alpha)
        held_out = HeldOut(
            estimates,
            y[calibrating],
            tissues_of(ids[calibrating], screen.tissues),
            task.patients[calibrating],
            bool(folds),
        )
        distribution, others = Distribution.of(y[rows], predictor.thresholds), ids[task.rows[~measured]]
        calibration = Calibration.of(held_out, predictor, distribution, settings)
        errors = one_per_patient(calibration.errors(estimates, y[calibrating]), held_out.patients)
        model = DrugModel(
            drug=drug,
            compound=screen.compounds[drug],
            settings=settings,
            predictor=predictor,
            calibration=calibration,
            distribution=distribution,
            trends=_of_used_genes(trends[position], predictor, training.features),
            missing_limit=_missing_limit(predictor, training.features, task.rows),
            tuning=list(zip(described, scores.tolist(), strict=True)) if method.grid else [],
            notes=task.warnings[drug],
            is_relative=task.is_relative and task.limits[drug].high == np.inf,
            records=DrugRecords(
                forest_records, ids[rows], y[rows], ids[calibrating], estimates.predictions, others, errors
            ),
        )
        if estimates.curves is not None:
            curves = CurveCalibration.of(screen.curves[drug], ids[rows], settings.response)
            model.curves = curves.calibrated(estimates.curves, screen.curves[drug], ids[calibrating], settings)
        models.append(model)
    return models


def _joined(folds: FoldEstimates) -> tuple[np.ndarray, Estimates]:
    rows = np.concatenate([fold_rows for fold_rows, _ in folds])
    fields = zip(*(fold_estimates for _, fold_estimates in folds), strict=True)
    estimates = Estimates._make(None if parts[0] is None else np.concatenate(parts) for parts in fields)
    return np.sort(rows), estimates.take(np.argsort(rows))


def _trends(trainings: list[Training]) -> list[np.ndarray]:
    """For each of these, (drugs, genes): 1 for a gene that rises with sensitivity, and -1 for one that falls.

    A gap counts as the gene's mean. They have the same features, so one pass over those serves them all.
    """
    features = trainings[0].features

    def fill_gaps() -> tuple[np.ndarray, np.ndarray]:
        gappy = np.flatnonzero(features.gaps(features.genes)[1].any(axis=0))
        is_missing = np.isnan(table := features.values().take(gappy, axis=1))
        np.copyto(table, np.nansum(table, axis=0) / (~is_missing).sum(axis=0).clip(1), where=is_missing)
        return gappy, table

    series = [(training.rows, y) for training in trainings for y in training.responses.T]
    weights = np.zeros((len(series), len(features)))
    for drug_weights, (rows, responses) in zip(weights, series, strict=True):
        y = responses[is_measured := ~np.isnan(responses)]
        drug_weights[rows[is_measured]] = (y.mean() - y) / (np.ptp(y) or 1)
    sums, (gappy, filled) = weights @ features.values(), features.shared("filled", None, fill_gaps)
    sums[:, gappy] = weights @ filled
    return np.split(np.sign(sums).astype(np.int8), np.cumsum([len(training.drugs) for training in trainings])[:-1])


def _of_used_genes(trends: np.ndarray, predictor: Predictor, features: Features) -> np.ndarray:
    shares = predictor.importances()
    return trends[features.columns_of(predictor.genes)] * (shares is not None and shares > 0)


def _missing_limit(predictor: Predictor, features: Features, rows: np.ndarray) -> float:
    """A little above the share that nine in ten training samples stay within."""
    shares, (incomplete, is_missing) = np.zeros(len(features)), features.gaps(predictor.genes)
    if len(incomplete):
        shares[incomplete] = predictor.missing_share(is_missing)
    return float(np.quantile(shares[rows], 0.9).round(9) + _MISSING_ALLOWANCE)
