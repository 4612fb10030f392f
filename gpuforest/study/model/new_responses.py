"""The responses of a panel's new samples: matched to its drugs, and checked against its unit."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from gpuforest.io import DoseResponses, TableError, name_some, source_of
from gpuforest.io.frames import count
from gpuforest.study.data import metrics
from gpuforest.study.data.advice import did_you_mean, has_none_of
from gpuforest.study.data.plausibility import HIGHEST_FRACTION, check_threshold, warn
from gpuforest.study.data.responses import checked_responses
from gpuforest.study.data.samples import SampleMatch, match_samples
from gpuforest.study.model.cohort import Cohort
from gpuforest.study.model.drug_model import DrugModel
from gpuforest.study.model.measurements import Column, Measurements

if TYPE_CHECKING:
    from gpuforest.study.model.panel import Panel

_FEWEST_TO_JUDGE = 10
_MOST_OFFSET = 3  # standard deviations of the training responses. Nanomolar for micromolar gives about 4
_MOST_STRETCH = 5
_OPPOSED = -4  # standard errors of a correlation
_FAR = 4  # times the held-out errors' size. Most of a few responses never lie so far from their predictions
_FEWEST_TO_AGREE = 3
_LEAST_DOSE_SHARE = 0.6  # of the model's range of log doses, which a measured curve must cover


class _Pairs(NamedTuple):
    model: DrugModel
    truth: np.ndarray
    predicted: np.ndarray
    has_bounds: bool

    @property
    def spread(self) -> float:
        return self.model.calibration.curve.spread

    @property
    def is_mostly_far(self) -> bool:
        return bool(np.median(np.abs(self.truth - self.predicted)) > _FAR * self.spread)


class NewResponses:
    """New samples with their responses."""

    def __init__(self, panel: "Panel", cohort: Cohort, responses: pd.DataFrame | DoseResponses) -> None:
        measure = panel.settings.response
        warnings: list[str] = []
        responses, limits, curves = checked_responses(responses, measure, None, warnings)
        self.panel, self.responses, self.curves = panel, responses, curves
        self.match: SampleMatch = replace(match_samples(cohort.to_frame(), responses), warnings=warnings)
        # Case does not matter, unless the model has a drug of that very name.
        folded = {name.casefold(): name for name in responses if name not in panel.models}
        self.columns: dict[str, str] = {}
        for drug, model in panel.models.items():
            names = (name if name in responses else folded.get(name.casefold()) for name in (drug, model.compound))
            if column := next(filter(None, names), None):
                self.columns[drug] = column
        if not self.columns:
            raise has_none_of(responses, "the model's drugs", panel.models)
        if measure.is_share_alive:
            used = list(dict.fromkeys(self.columns.values()))  # together, as one drug may leave 1% of a sample alive
            for threshold in {panel.models[drug].threshold for drug in self.columns}:
                check_threshold(threshold, measure, responses, used)
        self.limits = {  # of these measurements, which need not be those of training
            drug: limits[name].with_piles(measure.signed(responses[name].dropna().to_numpy()), measure)
            for drug, name in self.columns.items()
        }
        self.is_matched = cohort.features.ids.isin(self.match.matched)
        aligned = {drug: self._responses_to(drug).reindex(cohort.features.ids) for drug in self.columns}
        # By drug, for each sample of the cohort: its response, or NaN. `unseen` lacks those that the model has seen.
        self.given = {drug: np.where(self.is_matched, y, np.nan) for drug, y in aligned.items()}
        self.unseen = {drug: np.where(cohort.is_seen[drug], np.nan, y) for drug, y in self.given.items()}

    def _responses_to(self, drug: str) -> pd.Series:
        """A curve's mean depends on its doses, so it is taken over those that the model predicts."""
        ours, theirs = self.panel.models[drug].curves, self.curves.get(self.columns[drug])
        if ours is None or theirs is None or np.array_equal(ours.doses, theirs.doses):
            return self.responses[self.columns[drug]]
        ends = np.log(ours.doses[[0, -1]])
        if np.ptp(np.log(theirs.doses).clip(*ends)) < _LEAST_DOSE_SHARE * np.ptp(ends):
            raise TableError(
                f"{source_of(self.responses)} has {drug!r} at doses from {theirs.doses[0]:g} to {theirs.doses[-1]:g}, "
                f"but the model's curves run from {ours.doses[0]:g} to {ours.doses[-1]:g}. Give doses in its unit that "
                "cover most of that range, or leave the drug out."
            )
        return theirs.means_over(ours.doses)

    def warn_of_unknown_drugs(self) -> None:
        source, used = source_of(self.responses), set(self.columns.values())
        if unknown := [name for name in self.responses if name not in used]:
            advice = did_you_mean(unknown[:3], self.panel.models)
            warn(None, f"Left out {name_some(unknown)} of {source}, which the model does not have. {advice}")

    def check_unit(self, predictions: dict[str, np.ndarray]) -> None:
        """Raise if most drugs' responses are plainly not what the model predicts. A poor model passes."""
        pairs, signed = {}, self.panel.settings.response.signed
        for drug, predicted in predictions.items():
            rows = ~np.isnan(self.given[drug] + predicted)
            truth, predicted = self.given[drug][rows], predicted[rows]
            sides = self.limits[drug].sides(signed(truth))
            is_met = sides * signed(predicted - truth) > 0  # a prediction beyond a bound has no error
            pairs[drug] = _Pairs(self.panel.models[drug], np.where(is_met, predicted, truth), predicted, any(sides))
        problems = {drug: _unit_problem(*pair) for drug, pair in pairs.items() if len(pair.truth) >= _FEWEST_TO_JUDGE}
        problems = _problems_together([pair for pair in pairs.values() if len(pair.truth)], not problems) or problems
        odd = [drug for drug, problem in problems.items() if problem]
        if 2 * len(odd) > len(problems):
            raise TableError(
                f"The responses of {name_some(odd, 3)} in {source_of(self.responses)} do not look like the model's "
                f"measure, {self.panel.settings.measure}: for {odd[0]!r}, they {problems[odd[0]]}. Convert them to "
                "the unit and direction of training, or fit a model on responses like these."
            )
        far = [drug for drug, pair in pairs.items() if 0 < len(pair.truth) < _FEWEST_TO_JUDGE and pair.is_mostly_far]
        if far:
            warn(
                None,
                f"Check the unit of {name_some(far)} in {source_of(self.responses)}: it lies far from the predictions.",
            )


def _unit_problem(model: DrugModel, truth: np.ndarray, predicted: np.ndarray, has_bounds: bool) -> str | None:
    if metrics.pcc(truth, predicted) * np.sqrt(len(truth) - 3) < _OPPOSED:
        return "fall as the predictions rise"
    measure, deviation = model.settings.response, model.distribution.deviation
    if measure.is_share_alive or not deviation:  # a viability's range is checked by itself
        return None
    is_shifted = abs(np.median(truth - predicted)) > _MOST_OFFSET * deviation
    is_squeezed = not has_bounds and _MOST_STRETCH * truth.std() < deviation and truth.std() < predicted.std() / 2
    if is_shifted or is_squeezed or truth.std() > _MOST_STRETCH * deviation:
        return _spans(model, truth)
    return None


def _spans(model: DrugModel, truth: np.ndarray) -> str:
    measure = model.settings.response
    ends = np.array([truth.min(), truth.max(), *sorted(measure.signed(model.distribution.bounds))])
    low, high, least, largest = (f"{end:.3g}" for end in (np.exp(ends) if measure.is_given_unlogged else ends))
    return f"{f'lie at {low}' if low == high else f'span {low} to {high}'}, against {least} to {largest} in training"


def _problems_together(pairs: list[_Pairs], are_few: bool) -> dict[str, str | None]:
    """What only all the drugs together show, also for one sample. One wild response among several passes."""
    if not pairs:
        return {}
    truth, predicted = (np.concatenate([pair[part] for pair in pairs]) for part in (1, 2))
    measure, may_agree = pairs[0].model.settings.response, len(truth) >= _FEWEST_TO_AGREE
    if may_agree and 100 in measure.natural_bounds and truth.max() <= HIGHEST_FRACTION < np.median(predicted) / 10:
        return {pair.model.drug: "look like fractions, and the model's are percentages" for pair in pairs}
    if measure.is_given_logged and _fits_better_stretched(pairs, np.log(10)):
        return {pair.model.drug: "look like logarithms to base 10, not natural ones" for pair in pairs}
    if not are_few:
        return {}
    ranges = [sorted(measure.signed(pair.model.distribution.bounds)) for pair in pairs]
    sizes = [len(pair.truth) for pair in pairs]
    (least, largest), spreads = np.repeat(ranges, sizes, axis=0).T, np.repeat([pair.spread for pair in pairs], sizes)
    is_unheard_of, errors = (truth < least) | (truth > largest), (truth - predicted) / spreads
    if measure.is_given_logged and may_agree and is_unheard_of.any() and truth.min() > 0:
        as_logarithms = (np.log(truth) - predicted) / spreads
        if np.sum(errors**2) > _FAR**2 + _FAR * np.sum(as_logarithms**2):
            return {pair.model.drug: "look like IC50s, not their logarithms" for pair in pairs}
    is_far = (np.abs(errors) > _FAR) & (may_agree | is_unheard_of)
    if is_far.mean() <= 0.5:
        return {}
    by_drug = zip(pairs, np.split(is_far, np.cumsum(sizes)[:-1]), strict=True)
    return {pair.model.drug: _spans(pair.model, pair.truth) for pair, its_far in by_drug if its_far.any()}


def _fits_better_stretched(pairs: list[_Pairs], factor: float) -> bool:
    """Whether the factor mends both the responses' spread and their errors, which another assay's offset would not."""
    pairs = [pair for pair in pairs if len(pair.truth) >= _FEWEST_TO_JUDGE and not pair.has_bounds]
    if not (spreads := [pair.truth.std() / usual for pair in pairs if (usual := pair.model.distribution.deviation)]):
        return False
    truth, predicted = (np.concatenate([pair[part] for pair in pairs]) for part in (1, 2))
    is_nearer = abs(np.median(spreads) * factor - 1) < abs(np.median(spreads) - 1) / 2
    return bool(is_nearer and 2 * np.mean((factor * truth - predicted) ** 2) < np.mean((truth - predicted) ** 2))


def measurements_of(
    panel: "Panel",
    cohort: Cohort,
    measured: pd.DataFrame | DoseResponses,
    same_screen: bool,
    device: str,
    n_jobs: int | None,
) -> Measurements:
    """The cohort's checked measurements. It logs how much they count, and why."""
    correlations, table = panel.known_correlations(), NewResponses(panel, cohort, measured)
    signed, source = panel.settings.response.signed, source_of(table.responses)
    if not table.curves and any(panel.models[drug].curves for drug in table.columns):
        raise TableError(
            f"This model predicts curves, so {source} must have a row for each of several doses, "
            "with the column 'dose'."
        )
    columns = {drug: Column(signed(y), table.limits[drug]) for drug, y in table.given.items()}
    # A column that is named after a compound counts once, for the screen of it that the model knows best.
    ordered = sorted(columns, key=lambda drug: (drug == table.columns[drug], panel.models[drug].calibration.n_samples))
    drugs = sorted({table.columns[drug]: drug for drug in ordered}.values())

    def with_estimates(model: DrugModel) -> Column:
        return Column.of(model, cohort.features, *columns[model.drug][:2])

    columns |= zip(drugs, panel.map_models(with_estimates, drugs, device, n_jobs, lambda done: None), strict=True)
    table.check_unit(
        {drug: signed(column.estimates.predictions) for drug, column in columns.items() if column.estimates}
    )
    is_new = ~np.any([cohort.is_seen[drug] for drug in drugs], axis=0)
    is_new &= ~np.isnan([table.given[drug] for drug in drugs]).all(axis=0)
    patients = cohort.patients.reindex(cohort.features.ids[is_new])
    is_new[is_new] = ~patients.duplicated() | patients.isna()  # or one patient's own response would pass for an offset
    measurements = Measurements.of(
        panel.models, columns, is_new, correlations, same_screen or bool(panel.own_correlations)
    )
    table.warn_of_unknown_drugs()
    if strangers := table.match.responses_only:
        warn(None, f"{source} has {count(len(strangers), 'sample')} without features: {name_some(strangers, 3)}.")
    logging.getLogger("gpuforest.io").log(
        logging.INFO if measurements.is_trusted else logging.WARNING, "%s", measurements.verdict
    )
    return measurements
