"""Whether new responses are in the unit and direction of those that a panel was fitted on."""

from typing import NamedTuple

import numpy as np

from gpuforest.io import TableError
from gpuforest.io.frames import name_some, source_of
from gpuforest.measures import HIGHEST_FRACTION
from gpuforest.study.data import metrics
from gpuforest.study.data.messages import warn
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.new_samples.new_responses import NewResponses

_FEWEST_TO_JUDGE = 10
_MOST_OFFSET = 3  # standard deviations of the training responses. Nanomolar for micromolar gives about 4
_MOST_STRETCH = 5
_OPPOSED = -4  # standard errors of a correlation
_FAR = 4  # times the held-out errors' size. Most of a few responses never lie so far from their predictions
_FEWEST_TO_AGREE = 3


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


def check_unit(table: NewResponses, predictions: dict[str, np.ndarray]) -> None:
    """Raise if most drugs' responses are plainly not what the model predicts. A poor model passes."""
    pairs, signed = {}, table.panel.settings.response.signed
    for drug, predicted in predictions.items():
        rows = ~np.isnan(table.given[drug] + predicted)
        truth, predicted = table.given[drug][rows], predicted[rows]
        sides = table.limits[drug].sides(signed(truth))
        is_met = sides * signed(predicted - truth) > 0  # a prediction beyond a bound has no error
        pairs[drug] = _Pairs(table.panel.models[drug], np.where(is_met, predicted, truth), predicted, any(sides))
    problems = {drug: _unit_problem(*pair) for drug, pair in pairs.items() if len(pair.truth) >= _FEWEST_TO_JUDGE}
    problems = _problems_together([pair for pair in pairs.values() if len(pair.truth)], not problems) or problems
    odd = [drug for drug, problem in problems.items() if problem]
    if 2 * len(odd) > len(problems):
        raise TableError(
            f"The responses of {name_some(odd, 3)} in {source_of(table.responses)} do not look like the model's "
            f"measure, {table.panel.settings.measure}: for {odd[0]!r}, they {problems[odd[0]]}. Convert them to "
            "the unit and direction of training, or fit a model on responses like these."
        )
    far = [drug for drug, pair in pairs.items() if 0 < len(pair.truth) < _FEWEST_TO_JUDGE and pair.is_mostly_far]
    if far:
        warn(f"Check the unit of {name_some(far)} in {source_of(table.responses)}: it lies far from the predictions.")


def _unit_problem(model: DrugModel, truth: np.ndarray, predicted: np.ndarray, has_bounds: bool) -> str | None:
    if metrics.pcc(truth, predicted) * np.sqrt(len(truth) - 3) < _OPPOSED:
        return "fall as the predictions rise"
    measure, deviation = model.settings.response, model.distribution.deviation
    if measure.is_share_alive or not deviation:  # a viability's range is checked by itself
        return None
    is_shifted = abs(np.median(truth - predicted)) > _MOST_OFFSET * deviation
    # Samples that are much alike, such as isogenic lines, respond alike. But then their predictions are alike too.
    is_squeezed = not has_bounds and truth.std() < min(deviation / _MOST_STRETCH, predicted.std() / 2)
    is_squeezed &= predicted.std() > deviation / _MOST_STRETCH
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
    may_be_fractions = measure.is_share and (may_agree or (truth % 1).any())  # a lone 1 may well be 1%
    if may_be_fractions and truth.max() <= HIGHEST_FRACTION < np.median(predicted) / 10:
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
