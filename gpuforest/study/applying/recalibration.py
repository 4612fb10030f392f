"""Calibrating a saved panel again, on the user's own measured samples."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpuforest.conformal import minimum_calibration_size
from gpuforest.io import DoseResponses, TableError
from gpuforest.study.applying.measured import Measured
from gpuforest.study.data.progress import Progress, no_progress
from gpuforest.study.data.samples import tissues_of
from gpuforest.study.data.splits import PatientOrder
from gpuforest.study.model.calibration import Calibration, HeldOut
from gpuforest.study.model.drug_model import DrugModel
from gpuforest.study.model.flags import Flag
from gpuforest.study.model.migrations import with_pooled_forests
from gpuforest.study.model.panel import Panel


def recalibrate(
    panel: Panel,
    features: pd.DataFrame,
    responses: pd.DataFrame | DoseResponses,
    *,
    harmonize: pd.DataFrame | None = None,
    samples: pd.DataFrame | None = None,
    id_map: pd.DataFrame | None = None,
    device: str = "auto",
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> Panel:
    """Make a panel's probabilities, intervals and sets hold for samples like these. Its predictions do not change.

    Parameters
    ----------
    panel : Panel
        It needs no training records, and is not changed.
    features : DataFrame
        The samples' features. Those that a drug's model has seen are left out.
    responses : DataFrame or DoseResponses
        Their responses, in the unit of training.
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
    cohort, fewest = panel.admit(features, harmonize, samples, id_map), minimum_calibration_size(settings.alpha)
    measured, ids = Measured(panel, cohort, responses), cohort.features.ids
    tissues, patients = tissues_of(ids, cohort.tissues), PatientOrder(ids, cohort.groups(), settings.seed).places
    predictions = {}

    def recalibrated(model: DrugModel) -> tuple[DrugModel, pd.Index]:
        """The new model, and the samples that it has now seen too."""
        truth = measured.unseen.get(model.drug, np.full(len(ids), np.nan))
        rows = np.flatnonzero(~np.isnan(truth) & ~model.find_gaps(cohort.features)[1])
        notes = [flag for flag in model.notes if flag != Flag.NOT_RECALIBRATED]
        if len(rows) < fewest:
            return replace(model, notes=[*notes, Flag.NOT_RECALIBRATED]), ids[:0]
        estimates, records = model.predictor.estimate(cohort.features, settings.alpha), model.records
        predictions[model.drug] = settings.response.signed(estimates.predictions)
        held_out = HeldOut(estimates.take(rows), settings.response.signed(truth[rows]), tissues[rows], patients[rows])
        calibration = Calibration.of(held_out, model.predictor, model.distribution, settings)
        if records is not None:
            others = records.seen_samples.difference(records.training_samples)
            scored = {"calibration_samples": ids[rows], "held_out": held_out.estimates.predictions}
            records = replace(records, other_samples=others, **scored)
        curves, measured_curves = model.curves, measured.curves.get(measured.columns[model.drug])
        if curves and estimates.curves is not None:
            curves = curves.calibrated(estimates.curves[rows], measured_curves, ids[rows], settings)
        return replace(model, calibration=calibration, records=records, notes=notes, curves=curves), ids[rows]

    drugs = list(panel.models)
    found = panel.map_models(
        recalibrated, drugs, device, n_jobs, lambda done: progress("Calibrating", done, len(drugs))
    )
    if not predictions:
        raise TableError(
            f"No drug has the {fewest} measured samples, unseen in fitting, that alpha {settings.alpha:g} needs."
        )
    measured.check_unit(dict(sorted(predictions.items())))
    seen = panel.seen.adding(ids, [own for _, own in found], cohort.relations())
    profiles = panel.profiles and panel.profiles.adding(cohort.features, [own for _, own in found])
    models = {model.drug: model for model, _ in found}
    return replace(panel, models=models, reference=cohort.reference, seen=seen, profiles=profiles, records_digest=None)
