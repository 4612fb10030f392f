"""From samples' features, and any measurements, to one drug's calibrated answers."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import log_ndtr

from gpuforest.estimators.classes.sample_weights import level_of
from gpuforest.study.data.features import Features
from gpuforest.study.data.limits import Limits
from gpuforest.study.methods.shared.predictors import Estimates
from gpuforest.study.model.drug.answers import PLAIN_IC50S, WITHHELD, Answers
from gpuforest.study.model.drug.calibration import Calibrated, Update
from gpuforest.study.model.drug.flags import Flag

if TYPE_CHECKING:
    from gpuforest.study.model.drug.drug_model import DrugModel


class Known(NamedTuple):
    """What some samples' measurements tell one drug's model."""

    update: Update
    responses: np.ndarray  # to this drug, signed; NaN where there is none
    limits: Limits  # of those
    estimates: Estimates | None  # the usual ones, if they are worked out already
    has_compound: np.ndarray | bool  # some screen of its compound was measured


def find_gaps(model: "DrugModel", features: Features) -> tuple[np.ndarray, np.ndarray]:
    """Which samples lack some of its genes, and which lack too many for an answer."""
    (rows, is_missing), masks = features.gaps(model.predictor.genes), np.zeros((2, len(features)), bool)
    if len(rows):
        masks[0, rows] = True
        masks[1, rows] = is_missing.all(axis=1) | (model.predictor.missing_share(is_missing) > model.missing_limit)
    return masks[0], masks[1]


def telling_limits(model: "DrugModel", limits: Limits) -> Limits:
    """Without those that its own training responses were piled on: it predicts such a bound for all beyond it."""
    if Flag.CAPPED not in model.notes:
        return limits
    is_low, is_high = np.isclose([limits.low, limits.high], model.distribution.bounds)
    return Limits(-np.inf if is_low else limits.low, np.inf if is_high else limits.high)


def answer_drug(model: "DrugModel", features: Features, tissues: np.ndarray, known: Known | None = None) -> Answers:
    """Its answers for these samples, which follow what their measurements make `known`."""
    settings, (has_gaps, is_withheld) = model.settings, find_gaps(model, features)
    estimates = usual = (known and known.estimates) or model.predictor.estimate(features, settings.alpha)
    if known:
        estimates = model.calibration.updated(usual, known.update, model.distribution.bounds)
    calibrated = model.calibration.apply(estimates, tissues, settings, known.update if known else None)
    thresholds, n_classes = np.full(len(features), model.predictor.thresholds[0]), model.predictor.n_classes
    if known and len(rows := np.flatnonzero(~np.isnan(known.responses))):
        _enter_measured(model, calibrated, rows, known.responses[rows], known.limits)
        thresholds[rows], is_withheld[rows] = np.minimum(thresholds[rows], known.limits.high), False
        estimates = usual.moved_to(np.where(np.isnan(known.responses), estimates.predictions, known.responses))
    prediction, *ends = settings.response.signed(
        np.where(is_withheld, np.nan, [calibrated.predictions, *calibrated.intervals.T])
    )
    codes = calibrated.calls, calibrated.balanced_calls, calibrated.in_set @ (1 << np.arange(n_classes))
    calls, balanced_calls, sets = np.where(is_withheld, WITHHELD, codes)
    answers = Answers(
        prediction=prediction,
        lower=np.minimum(*ends),
        upper=np.maximum(*ends),
        call=calls,
        set=sets,
        probability=np.where(is_withheld, np.nan, calibrated.probabilities),
        threshold=settings.response.signed(thresholds),
        balanced_call=balanced_calls,
        flags=np.full(len(features), sum(flag.bit for flag in model.flags)),
        n_classes=n_classes,
    )
    if known:
        added = np.where(is_withheld, np.nan, settings.response.signed(estimates.predictions - usual.predictions))
        answers = answers._replace(from_measured=added).flagged(Flag.MEASURED, ~np.isnan(known.responses))
        answers = answers.flagged(Flag.COMPOUND_MEASURED, np.isnan(known.responses) & known.has_compound)
    if model.curves and estimates.curves is not None and usual.curves is not None:
        # Only the usual band was calibrated on whole curves, so measurements move the curve within it.
        curves = np.dstack([estimates.curves[..., :1], usual.curves[..., 1:]])
        curves = np.where(is_withheld[:, None, None], np.nan, curves)
        answers = answers._replace(curves=model.curves.apply(curves, settings.response))
    return (
        answers.flagged(Flag.TISSUE_NOT_CALIBRATED, settings.calibrate_by_tissue & ~calibrated.has_own_tissue)
        .flagged(Flag.MISSING_GENES, has_gaps)
        .flagged(Flag.NOT_PREDICTED, is_withheld)
    )


def _enter_measured(
    model: "DrugModel", calibrated: Calibrated, rows: np.ndarray, y: np.ndarray, limits: Limits
) -> None:
    """Measurements take the place of these rows. A bound's interval goes on to the end of the training range."""
    sides, (least, largest), thresholds = limits.sides(y), model.distribution.bounds, model.predictor.thresholds
    classes, sensitive = np.arange(model.predictor.n_classes), len(thresholds)
    calls = np.where(sides > 0, 0, level_of(np.where(sides < 0, np.nextafter(y, -np.inf), y), thresholds))
    # A lowest dose above the threshold leaves the class open, so the model says how far below it the response lies.
    is_open, expected = (sides < 0) & (calls < sensitive), calibrated.predictions[rows]
    under, bound = (log_ndtr((end - expected) / model.calibration.curve.spread) for end in (thresholds[0], y))
    probabilities = np.where(is_open, np.exp((under - bound).clip(max=0)), calls == sensitive)
    calibrated.predictions[rows], calibrated.probabilities[rows] = y, probabilities
    calibrated.intervals[rows, 0] = np.where(sides < 0, np.minimum(y, least), limits.clip(y))
    calibrated.intervals[rows, 1] = np.where(sides > 0, np.maximum(y, largest), limits.clip(y))
    calibrated.calls[rows] = calibrated.balanced_calls[rows] = np.where(probabilities >= 0.5, sensitive, calls)
    calibrated.in_set[rows] = (classes == calls[:, None]) | (is_open[:, None] & (classes > calls[:, None]))


def further_columns(model: "DrugModel", answers: Answers) -> dict[str, np.ndarray]:
    """The IC50s and AUCs of its curves, or its answers as plain IC50s if the responses were given so."""
    if model.settings.response.is_given_unlogged:
        logs = answers.prediction, answers.lower, answers.upper, answers.threshold
        return dict(zip(PLAIN_IC50S, np.exp(logs), strict=True))
    return model.curves.summaries(answers.curves) if model.curves and answers.curves is not None else {}
