"""The predicted dose-response curves of new samples, as a table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpuforest.io import DoseResponses
from gpuforest.study.data.progress import Progress, no_progress
from gpuforest.study.model.drug.answers import words_at
from gpuforest.study.model.new_samples.cohort import Cohort
from gpuforest.study.model.panel import Panel
from gpuforest.study.model.predicting import answer_blocks, cohort_of


def predict_curves(
    panel: Panel,
    features: pd.DataFrame,
    *,
    measured: pd.DataFrame | DoseResponses | None = None,
    same_screen: bool = False,
    harmonize: pd.DataFrame | None = None,
    samples: pd.DataFrame | None = None,
    id_map: pd.DataFrame | None = None,
    device: str = "auto",
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Predict each sample's response to every drug at each of its doses. `Panel.predict` gives the IC50s and AUCs.

    Parameters
    ----------
    panel : Panel
        Fitted with the method "functional_rf".
    features, measured, same_screen, harmonize, samples, id_map, device, n_jobs, progress
        As in `Panel.predict`. Measurements move a curve, but not its band.

    Returns
    -------
    DataFrame
        Columns `sample, drug, dose, prediction, lower, upper, flags`, sorted by the first three. The band from `lower`
        to `upper` holds all the points of a measured curve at once, with probability 1 - alpha.

    Raises
    ------
    ValueError
        If the panel does not predict curves.

    Examples
    --------
    >>> from gpuforest.study import fit_panel, predict_curves
    >>> from gpuforest.datasets import make_screen
    >>> from gpuforest.io import DoseResponses
    >>> import pandas as pd
    >>> screen = make_screen(200, 20)
    >>> wells = screen.responses.melt(var_name="drug", ignore_index=False).reset_index()
    >>> wells = wells.merge(pd.DataFrame({"dose": [0.1, 1, 10]}), how="cross")
    >>> curves = DoseResponses(wells.assign(response=wells["value"].clip(0, 1) ** wells["dose"]))
    >>> panel = fit_panel(screen.features[:150], curves, measure="viability", method="functional_rf", trees=50)
    >>> predict_curves(panel, screen.features[150:]).shape
    (600, 7)
    """
    check_has_curves(panel)
    cohort = cohort_of(panel, features, measured, same_screen, harmonize, samples, id_map, device, n_jobs)
    return pd.concat(curve_blocks(panel, cohort, device, n_jobs, progress), ignore_index=True)


def check_has_curves(panel: Panel) -> None:
    if not any(model.curves for model in panel.models.values()):
        raise ValueError(
            f"This {panel.settings.method} model has no curves. They need a model that this release has fitted with "
            "--method functional_rf, on a long table of responses with a column of doses."
        )


def curve_blocks(
    panel: Panel, cohort: Cohort, device: str, n_jobs: int | None, progress: Progress = no_progress
) -> Iterator[pd.DataFrame]:
    """The table of `predict_curves`, for some of the samples at a time."""
    for ids, by_drug in answer_blocks(panel, cohort, device, n_jobs, progress):
        tables = []
        for model, answers in zip(panel.models.values(), by_drug, strict=True):
            assert model.curves is not None and answers.curves is not None
            rows = np.repeat(np.arange(len(ids)), len(model.curves.doses))
            columns = {"sample": rows, "drug": model.drug} | model.curves.points(answers.curves)
            tables.append(pd.DataFrame(columns | {"flags": answers.columns()["flags"][rows]}))
        table = pd.concat(tables).sort_values("sample", kind="stable", ignore_index=True)
        yield table.assign(sample=words_at(ids, table["sample"].to_numpy()))
