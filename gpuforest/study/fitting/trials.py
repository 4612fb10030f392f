"""Fitting many trials at once, so that all their forests grow in one call to the engine."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from gpuforest.engine.placement.scheduling import host_threads, map_on_host
from gpuforest.estimators import fit_together
from gpuforest.estimators.bases.forest import BaseForest
from gpuforest.study.fitting.batches import Context
from gpuforest.study.methods.shared.method import Method, Plan, Trial


class Request(NamedTuple):
    method: Method
    trial: Trial
    read: Callable[[list[Plan]], Any]  # takes what is wanted from each candidate's fitted plan

    @property
    def bag_rows(self) -> int:
        return self.method.settings.trees * self.trial.training.responses.size * len(self.trial.candidates)


def fit_trials(context: Context, requests: Sequence[Request]) -> list[Any]:
    """What each request reads. Forests that are too many for the memory take turns."""
    results, start, size = [], 0, 0
    for position, request in enumerate(requests):
        if size + request.bag_rows > context.most_bag_rows:
            results += _fit_at_once(context, requests[start:position])
            start, size = position, 0
        size += request.bag_rows
    return results + _fit_at_once(context, requests[start:])


def _fit_at_once(context: Context, requests: Sequence[Request]) -> list[Any]:
    planned: list[list[Plan]] = []
    together, our_estimators = [], []
    for method, group in groupby(requests, lambda request: request.method):
        planned += (new := method.plan_trials([request.trial for request in group], context.device, context.n_jobs))
        for plan in (plan for plans in new for plan in plans):
            context.check_wanted()
            our_estimators += [plan.estimator] * method.is_ours
            if method.is_ours and isinstance(plan.estimator, BaseForest):
                together.append((plan.estimator, plan.X, plan.y, dict(plan.fit_params)))
            else:
                plan.estimator.fit(plan.X, plan.y, **plan.fit_params)
    if together:
        forests, Xs, ys, fit_params = zip(*together, strict=True)
        fit_together(forests, Xs, ys, fit_params, context.check_wanted)
    for forest in our_estimators:  # the requests share the threads
        forest.n_jobs = max(1, host_threads(context.n_jobs) // len(requests))
    pairs = list(zip(requests, planned, strict=True))
    return map_on_host(lambda pair: pair[0].read(pair[1]), pairs, context.device, context.n_jobs)
