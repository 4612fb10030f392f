"""Adapting a saved panel to the user's own measured samples, and calibrating it on them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gpuforest.conformal import minimum_calibration_size
from gpuforest.io import DoseResponses, TableError
from gpuforest.study.applying.adapting import Adaptation, Comparison, Sample, adapted, with_bounds_drawn
from gpuforest.study.applying.departures import likeliest_departures
from gpuforest.study.data.curves import DrugCurves
from gpuforest.study.data.metrics import gain_over, mean_of_others
from gpuforest.study.data.progress import Progress, no_progress
from gpuforest.study.data.samples import tissues_of
from gpuforest.study.data.splits import PatientOrder
from gpuforest.study.methods.shared.predictors import Estimates
from gpuforest.study.model.drug.adaptation import Adapted, Original
from gpuforest.study.model.drug.answering import find_gaps, telling_limits
from gpuforest.study.model.drug.calibration import Calibration, HeldOut
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.drug.flags import Flag
from gpuforest.study.model.drug.records import one_per_patient
from gpuforest.study.model.drug.threads import map_models
from gpuforest.study.model.files.migrations import with_pooled_forests
from gpuforest.study.model.new_samples.cohort import admit
from gpuforest.study.model.new_samples.correlations import Correlations
from gpuforest.study.model.new_samples.new_responses import NewResponses
from gpuforest.study.model.new_samples.units import check_unit
from gpuforest.study.model.panel import Panel

_FEWEST_TO_CORRELATE = 20  # patients
_SCORES = "pcc", "mcc", "gain_over_mean", "skill_p_value"


def recalibrate(
    panel: Panel,
    features: pd.DataFrame,
    responses: pd.DataFrame | DoseResponses,
    *,
    adapt: bool = True,
    harmonize: pd.DataFrame | None = None,
    samples: pd.DataFrame | None = None,
    id_map: pd.DataFrame | None = None,
    device: str = "auto",
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> Panel:
    """Move a panel's predictions onto your own assay's scale, and make its intervals and probabilities hold there.

    Each drug learns an offset and a slope, and from 30 patients on also a correction from their features, each only
    as far as the samples of all drugs call for it. Its errors are those of each patient when held out. A panel that
    was adapted before starts again from its fitted state.

    Parameters
    ----------
    panel : Panel
        It needs no training records, and is not changed.
    features : DataFrame
        The samples' features. Those that a drug's model was fitted on are left out.
    responses : DataFrame or DoseResponses
        Their responses, in the unit of training.
    adapt : bool, default=True
        Without it the predictions stay as they are, and the intervals get the strict guarantee of a split.
    harmonize, samples, id_map, device, n_jobs, progress
        As in `Panel.predict`.

    Returns
    -------
    Panel
        A copy, which remembers `harmonize`. A drug with too few new samples keeps its calibration, and is flagged.

    Raises
    ------
    TableError
        If no drug has enough new samples, or the responses look like another measure.

    Examples
    --------
    >>> from gpuforest.study import recalibrate
    >>> from gpuforest.datasets import make_screen
    >>> from gpuforest.study import fit_panel
    >>> screen = make_screen(200, 20)
    >>> panel = fit_panel(screen.features[:150], screen.responses, measure="viability")
    >>> renewed = recalibrate(panel, screen.features[150:], screen.responses)
    >>> list(renewed.models) == list(panel.models)
    True
    """
    panel, settings = replace(panel, models=with_pooled_forests(panel.models)), panel.settings
    at_first, start = panel.seen_at_first or panel.seen, panel
    if adapt:
        start = replace(panel, models={drug: _as_fitted(model) for drug, model in panel.models.items()}, seen=at_first)
    cohort, fewest = admit(start, features, harmonize, samples, id_map), minimum_calibration_size(settings.alpha)
    table, ids, signed = NewResponses(start, cohort, responses), cohort.features.ids, settings.response.signed
    tissues, patients = tissues_of(ids, cohort.tissues), PatientOrder(ids, cohort.groups(), settings.seed).places

    given = {}
    for drug, truth in table.unseen.items():
        model = start.models[drug]
        rows = np.flatnonzero(~np.isnan(truth) & ~find_gaps(model, cohort.features)[1])
        if len(rows) >= fewest:
            y, limits = signed(truth[rows]), table.limits[drug]
            given[drug] = Sample(cohort.features, rows, y, limits, telling_limits(model, limits), patients[rows])
    if not given:
        raise TableError(
            f"No drug has the {fewest} measured samples, unseen in fitting, that alpha {settings.alpha:g} needs."
        )

    def for_each(function: Callable[[DrugModel], Any], stage: str) -> dict[str, Any]:
        models = [start.models[drug] for drug in given]
        answers = map_models(function, models, device, n_jobs, lambda done: progress(stage, done, len(given)))
        return dict(zip(given, answers, strict=True))

    def compared(model: DrugModel) -> Comparison:
        return Comparison.of(_original(panel.models[model.drug]), estimates[model.drug], given[model.drug])

    def renewed(model: DrugModel) -> tuple[DrugModel, pd.Series]:
        drug, sample, curves = model.drug, given[model.drug], table.curves.get(table.columns[model.drug])
        adaptation = adapted(comparisons[drug], departures[drug], settings.response) if adapt else None
        return _renewed(model, adaptation, estimates[drug], sample, tissues[sample.rows], curves)

    estimates = for_each(lambda model: model.predictor.estimate(cohort.features, settings.alpha), "Predicting")
    check_unit(table, {drug: signed(estimate.predictions) for drug, estimate in estimates.items()})
    table.warn_of_unknown_drugs()
    estimates = {drug: estimate.take(given[drug].rows) for drug, estimate in estimates.items()}
    with threadpool_limits(1):  # so that the thread count decides no last bit
        if adapt:
            comparisons = for_each(compared, "Adapting")
            departures = likeliest_departures({drug: comparison.fits for drug, comparison in comparisons.items()})
        renewals = for_each(renewed, "Calibrating")
    errors = pd.DataFrame({drug: drug_errors for drug, (_, drug_errors) in renewals.items()})
    used = [ids[given[drug].rows] if drug in given else ids[:0] for drug in panel.models]
    return replace(
        panel,
        models={
            drug: renewals[drug][0] if drug in renewals else _passed_over(model) for drug, model in panel.models.items()
        },
        reference=cohort.reference,
        seen=panel.seen.adding(ids, used, cohort.relations()),
        seen_at_first=at_first,
        profiles=panel.profiles and panel.profiles.adding(cohort.features, used),
        own_correlations=_own_correlations(errors, panel.correlations),
        records_digest=None,
    )


def _own_correlations(errors: pd.DataFrame, of_fitting: Correlations | None) -> Correlations | None:
    """A few dozen samples of the model's own assay must not replace what its hundreds showed."""
    errors = errors.loc[:, errors.count() >= _FEWEST_TO_CORRELATE]
    if len(errors.columns) < 2:
        return None
    with threadpool_limits(1):
        new = Correlations.of(errors)
        return new.or_likelier(of_fitting, errors) if of_fitting else new


def _original(model: DrugModel) -> Original:
    if isinstance(model.predictor, Adapted):
        return model.predictor.original
    return Original(model.predictor, model.distribution, model.calibration.curve.spread, model.is_relative)


def _as_fitted(model: DrugModel) -> DrugModel:
    original = _original(model)
    return replace(model, predictor=original.predictor, distribution=original.distribution)


def _passed_over(model: DrugModel) -> DrugModel:
    return replace(model, notes=list(dict.fromkeys([*model.notes, Flag.NOT_RECALIBRATED])))


def _renewed(
    model: DrugModel,
    adaptation: Adaptation | None,
    estimates: Estimates,
    sample: Sample,
    tissues: np.ndarray,
    curves: DrugCurves | None,
) -> tuple[DrugModel, pd.Series]:
    """The model with any adaptation and its new calibration; and its standardised held-out errors."""
    (features, rows, y, limits, telling, patients), settings = sample, model.settings
    spread, ids = model.calibration.curve.spread, features.ids[rows]
    if adaptation:
        predictor, estimates, distribution = adaptation
        is_relative, spread = predictor.original.is_relative and limits.high == np.inf, predictor.spread
        model = replace(model, predictor=predictor, distribution=distribution, is_relative=is_relative)

    def calibrated(estimates: Estimates, y: np.ndarray) -> Calibration:
        held_out = HeldOut(estimates, y, tissues, patients, is_cross_fitted=adaptation is not None)
        return Calibration.of(held_out, model.predictor, model.distribution, settings)

    drawn, sides = with_bounds_drawn(y, telling, estimates.predictions, spread), limits.sides(y)
    calibration = calibrated(estimates, np.where(sides > 0, np.maximum(drawn, model.predictor.thresholds[0]), drawn))
    within = limits.clip(estimates.predictions)
    if sides.any():  # values that were drawn about the predictions would flatter the scores
        scored = calibrated(estimates._replace(predictions=within), limits.clip(y))
        calibration = replace(calibration, **{name: getattr(scored, name) for name in _SCORES})
    notes = [flag for flag in model.notes if flag not in (Flag.NOT_RECALIBRATED, Flag.WORSE_THAN_MEAN)]
    if gain_over(mean_of_others(limits.clip(y), patients), limits.clip(y), within) < 0:
        notes.append(Flag.WORSE_THAN_MEAN)

    errors, records = one_per_patient(calibration.errors(estimates, drawn), patients), model.records
    if records is not None:
        others = records.seen_samples.difference(records.training_samples)
        records = replace(
            records, other_samples=others, calibration_samples=ids, held_out=estimates.predictions, errors=errors
        )
    model = replace(model, calibration=calibration, records=records, notes=notes)
    if model.curves and estimates.curves is not None:
        model.curves = model.curves.calibrated(estimates.curves, curves, ids, settings)
    return model, pd.Series(errors, ids)
