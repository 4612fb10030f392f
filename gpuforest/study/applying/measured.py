"""The responses of a panel's new samples: matched to its drugs, and checked against its unit."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpuforest.io import DoseResponses, TableError, name_some, numeric_table, source_of
from gpuforest.study.data import metrics
from gpuforest.study.data.advice import has_none_of
from gpuforest.study.data.curves import DrugCurves, curves_and_means
from gpuforest.study.data.limits import stated_limits
from gpuforest.study.data.plausibility import check_threshold, without_stray_values
from gpuforest.study.data.samples import SampleMatch, match_samples
from gpuforest.study.model.cohort import Cohort
from gpuforest.study.model.drug_model import DrugModel
from gpuforest.study.model.panel import Panel

_FEWEST_TO_JUDGE = 10
_MOST_OFFSET = 3  # standard deviations of the training responses. Nanomolar for micromolar gives about 4
_MOST_STRETCH = 5
_OPPOSED = -4  # standard errors of a correlation


class Measured:
    """New samples with their responses."""

    def __init__(self, panel: Panel, cohort: Cohort, responses: pd.DataFrame | DoseResponses) -> None:
        measure = panel.settings.response
        warnings: list[str] = []
        self.curves: dict[str, DrugCurves] = {}
        if isinstance(responses, DoseResponses):
            self.curves, responses = curves_and_means(without_stray_values(responses, measure, warnings), measure.name)
        self.panel = panel
        responses = without_stray_values(numeric_table(responses, "the responses table"), measure, warnings)
        limits = stated_limits(responses, measure, None)
        self.responses = responses = measure.modelled(responses)
        self.match: SampleMatch = replace(match_samples(cohort.to_frame(), responses), warnings=warnings)
        self.columns = {
            drug: name
            for drug, model in panel.models.items()
            if (name := drug if drug in responses else model.compound) in responses
        }
        if not self.columns:
            raise has_none_of(responses, "the model's drugs", panel.models)
        if measure.is_share_alive:
            for drug, name in self.columns.items():
                check_threshold(panel.models[drug].threshold, measure, responses, [name])
        self.limits = {  # of these measurements, which need not be those of training
            drug: limits[name].with_piles(measure.signed(responses[name].dropna().to_numpy()), measure)
            for drug, name in self.columns.items()
        }
        self.is_matched = cohort.features.ids.isin(self.match.matched)
        aligned = responses.reindex(cohort.features.ids)
        # By drug, for each sample of the cohort: its response, or NaN if it has none or the model has seen it.
        self.unseen = {
            drug: np.where(self.is_matched & ~cohort.is_seen[drug], aligned[name], np.nan)
            for drug, name in self.columns.items()
        }

    def check_unit(self, predictions: dict[str, np.ndarray]) -> None:
        """Raise if most drugs' responses are plainly not what the model predicts. A poor model passes."""
        problems = {}
        for drug, predicted in predictions.items():
            if (rows := ~np.isnan(self.unseen[drug] + predicted)).sum() >= _FEWEST_TO_JUDGE:
                problems[drug] = _unit_problem(self.panel.models[drug], self.unseen[drug][rows], predicted[rows])
        odd = [drug for drug, problem in problems.items() if problem]
        if 2 * len(odd) > len(problems):
            raise TableError(
                f"The responses of {name_some(odd, 3)} in {source_of(self.responses)} do not look like the model's "
                f"measure, {self.panel.settings.measure}: for {odd[0]!r}, they {problems[odd[0]]}. Convert them to "
                "the unit and direction of training, or fit a model on responses like these."
            )


def _unit_problem(model: DrugModel, truth: np.ndarray, predicted: np.ndarray) -> str | None:
    if metrics.pcc(truth, predicted) * np.sqrt(len(truth) - 3) < _OPPOSED:
        return "fall as the predictions rise"
    measure, deviation = model.settings.response, model.distribution.deviation
    if measure.is_share_alive or not deviation:  # a viability's range is checked by itself
        return None
    is_shifted = abs(np.median(truth - predicted)) > _MOST_OFFSET * deviation
    is_squeezed = _MOST_STRETCH * truth.std() < deviation and truth.std() < predicted.std() / 2
    if is_shifted or is_squeezed or truth.std() > _MOST_STRETCH * deviation:
        least, largest = sorted(measure.signed(model.distribution.bounds))
        return f"span {truth.min():.3g} to {truth.max():.3g}, against {least:.3g} to {largest:.3g} in training"
    return None
