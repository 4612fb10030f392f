"""Scoring a saved panel on the user's own measured samples."""

import os
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd

from gpuforest.io import DoseResponses, TableError
from gpuforest.io.frames import name_some
from gpuforest.study.data.duplicates import describe_duplicates
from gpuforest.study.data.progress import Progress, no_progress
from gpuforest.study.data.screen import digest
from gpuforest.study.evaluating.findings import Findings, Tested, part_of
from gpuforest.study.evaluating.folder import Folder, make_record
from gpuforest.study.evaluating.measuring import describe_gains
from gpuforest.study.evaluating.results import Study
from gpuforest.study.model.new_samples.new_responses import NewResponses
from gpuforest.study.model.new_samples.units import check_unit
from gpuforest.study.model.panel import Panel
from gpuforest.study.model.predicting import answer_cohort, cohort_of


def evaluate(
    panel: Panel,
    features: pd.DataFrame,
    responses: pd.DataFrame | DoseResponses,
    *,
    out: str | os.PathLike[str] | None = None,
    measured: pd.DataFrame | DoseResponses | None = None,
    same_screen: bool = False,
    harmonize: pd.DataFrame | None = None,
    samples: pd.DataFrame | None = None,
    id_map: pd.DataFrame | None = None,
    device: str = "auto",
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> Study:
    """Score a panel on outside data, without the samples that it was fitted or calibrated on.

    Parameters
    ----------
    panel : Panel
        Without its training records, there are no silhouettes or tissue means.
    features : DataFrame
        As in `Panel.predict`.
    responses : DataFrame or DoseResponses
        In the unit of training.
    out : path-like, optional
        A folder to write the tables to.
    measured, same_screen, harmonize, samples, id_map, device, n_jobs, progress
        As in `Panel.predict`. A compound that `measured` has for a sample is not scored on that sample.

    Returns
    -------
    Study
        The predictions for those samples, and their scores.

    Raises
    ------
    TableError
        If there is nothing to score, or the responses look like another measure.

    Examples
    --------
    >>> from gpuforest.study import evaluate
    >>> from gpuforest.datasets import make_screen
    >>> from gpuforest.study import fit_panel
    >>> screen = make_screen(200, 20)
    >>> panel = fit_panel(screen.features[:150], screen.responses, measure="viability")
    >>> "pcc" in evaluate(panel, screen.features[150:], screen.responses).metrics
    True
    """
    cohort = cohort_of(panel, features, measured, same_screen, harmonize, samples, id_map, device, n_jobs)
    table = NewResponses(panel, cohort, responses)
    drugs, tested, is_seen = list(table.columns), [], np.zeros(len(cohort.features), bool)
    answered = answer_cohort(
        panel, cohort, drugs, device, n_jobs, lambda done: progress("Predicting", done, len(drugs))
    )
    for drug, answers in zip(drugs, answered, strict=True):
        is_seen |= table.is_matched & cohort.is_seen[drug]
        rows, truth = np.flatnonzero(table.is_matched & ~cohort.is_seen[drug]), table.unseen[drug]
        truth = np.where(answers.is_measured, np.nan, truth)
        if not np.isnan(answers.prediction + truth).all():
            features_of_rows = cohort.features.shared("unseen", rows.tobytes(), partial(cohort.features.part, rows))
            tested.append(
                Tested(panel.models[drug], features_of_rows, answers.take(rows), truth[rows], table.limits[drug])
            )
    if not tested and any(answers.is_measured.any() for answers in answered):
        raise TableError(
            "There is nothing to score: a drug that --measured has for a sample is never scored on it. Give --measured "
            "only a few of the drugs, such as those that 'gpuforest suggest' names."
        )
    if not tested:
        raise TableError(
            f"There is nothing to score: {is_seen.sum()} of the {len(table.match.matched)} samples were seen in "
            "fitting, and no other has both a response and a prediction."
        )
    check_unit(table, {drug: answers.prediction for drug, answers in zip(drugs, answered, strict=True)})
    findings = Findings.of(part_of(tested, cohort.tissues, is_explained=True))
    findings = findings.with_evidence(panel.evidence, [panel.settings.method])
    known = cohort.measurements.columns if cohort.measurements else {}
    unscored = sorted(panel.models.keys() - {entry.model.drug for entry in tested} - known.keys())
    notes = _notes(list(cohort.features.ids[is_seen]), unscored, id_map is not None)
    if cohort.measurements:
        notes += [*describe_gains(findings.predictions, list(known)), cohort.measurements.verdict]
    digests = {
        "features": digest(cohort.to_frame()),
        "responses": digest(table.responses.sort_index().sort_index(axis=1)),
        "model's predictions": digest(*(column for _, column in findings.predictions.items())),
    }
    record = make_record(asdict(panel.settings) | {"split": "outside"}, digests)
    match = replace(table.match.describing(samples, cohort.groups()), duplicates=cohort.duplicates())
    if match.duplicates:
        match.warnings.append(describe_duplicates(match.duplicates))
    study = Study(panel.settings, [panel.settings.method], record, match, notes, findings)
    if out is not None:
        Folder(out, record).finish(study)
    return study


def _notes(seen: list[str], unscored: list[str], has_id_map: bool) -> list[str]:
    notes = []
    if seen:
        notes.append(f"Left out {len(seen)} samples that a drug's model had seen, for that drug: {name_some(seen, 3)}.")
    if unscored:
        notes.append(f"No new responses for {name_some(unscored)}.")
    if not seen and not has_id_map:
        notes.append("The model knows none of these ids. If it has seen these samples under other ids, give --id-map.")
    return notes
