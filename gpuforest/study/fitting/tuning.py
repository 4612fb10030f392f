"""Choosing each task's settings by cross-validation."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from gpuforest.study.data import metrics
from gpuforest.study.data.training import Training
from gpuforest.study.fitting.batches import Context
from gpuforest.study.fitting.trials import Request, fit_trials
from gpuforest.study.methods.shared.method import Method, Plan, Trial


def tune(context: Context, methods: Sequence[Method], trainings: Sequence[Training]) -> list[np.ndarray]:
    """For each training, its candidates' mean PCC + MCC over the folds and drugs; NaN where there is no choice.

    Genes and weights are worked out anew in every fold.
    """
    requests = [
        [
            Request(method, Trial(rest, method.candidates), partial(_scores, fold))
            for rest, fold in (training.folds() if len(method.candidates) > 1 else ())
        ]
        for method, training in zip(methods, trainings, strict=True)
    ]
    scores = iter(fit_trials(context, [request for by_fold in requests for request in by_fold]))
    return [
        np.mean([next(scores) for _ in by_fold], axis=0) if by_fold else np.full(len(method.candidates), np.nan)
        for method, by_fold in zip(methods, requests, strict=True)
    ]


def _scores(fold: Training, plans: list[Plan]) -> list[float]:
    scores, predictors = [], [plan.predictors() for plan in plans]
    for position in range(len(fold.drugs)):
        if (rows := fold.measured(position)).any():
            features = fold.features.part(fold.rows[rows])
            y = fold.responses[rows, position]
            classes = fold.classes(position)
            estimates = [by_drug[position].estimate(features) for by_drug in predictors]
            correlations = np.nan_to_num([metrics.pcc(y, estimate.predictions) for estimate in estimates])
            scores.append(correlations + [metrics.mcc(classes[rows], estimate.calls) for estimate in estimates])
    return np.mean(scores, axis=0).tolist()
