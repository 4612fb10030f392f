"""From a user's table of measured drugs to the `Measurements` of a cohort."""

import logging
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gpuforest.io import DoseResponses, TableError
from gpuforest.io.frames import count, name_some, source_of
from gpuforest.study.data.messages import warn
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.drug.threads import map_models
from gpuforest.study.model.new_samples.cohort import Cohort
from gpuforest.study.model.new_samples.correlations import Correlations
from gpuforest.study.model.new_samples.measurements import Column, Measurements
from gpuforest.study.model.new_samples.new_responses import NewResponses
from gpuforest.study.model.new_samples.units import check_unit

if TYPE_CHECKING:
    from gpuforest.study.model.panel import Panel


def with_measured(
    panel: "Panel",
    cohort: Cohort,
    measured: pd.DataFrame | DoseResponses | None,
    same_screen: bool,
    device: str,
    n_jobs: int | None,
) -> Cohort:
    """The cohort, whose answers then follow these measurements, if there are any. It logs how much they count."""
    if measured is None:
        if same_screen:
            raise ValueError("--same-screen says where the table of --measured is from, so it needs that table.")
        return cohort
    correlations, table = known_correlations(panel), NewResponses(panel, cohort, measured)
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

    models = [panel.models[drug] for drug in drugs]
    columns |= zip(drugs, map_models(with_estimates, models, device, n_jobs), strict=True)
    check_unit(
        table, {drug: signed(column.estimates.predictions) for drug, column in columns.items() if column.estimates}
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
        warn(f"{source} has {count(len(strangers), 'sample')} without features: {name_some(strangers, 3)}.")
    logging.getLogger("gpuforest.io").log(
        logging.INFO if measurements.is_trusted else logging.WARNING, "%s", measurements.verdict
    )
    return cohort._replace(measurements=measurements)


def known_correlations(panel: "Panel") -> list[Correlations]:
    """Those of fitting, and then those of recalibrating. Raises if it has neither."""
    if known := [correlations for correlations in (panel.correlations, panel.own_correlations) if correlations]:
        return known
    raise ValueError(
        "This model is from a release that did not keep how the drugs' errors go together. Fit it again, or "
        "recalibrate it on 20 or more of your own samples."
    )
