"""Testing what a few measured drugs add to the predictions of the others."""

import numpy as np
import pandas as pd

from gpuforest.io.frames import name_some
from gpuforest.study.applying.suggestion import most_telling
from gpuforest.study.data import metrics
from gpuforest.study.data.screen import Screen
from gpuforest.study.fitting.tasks import Task
from gpuforest.study.model.drug.answering import Known
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.new_samples.measurements import Column, Measurements, correlations_of


def measure_suggested(screen: Screen, fitted: list[tuple[Task, list[DrugModel]]], count: int) -> dict[str, Known]:
    """What one round's test samples tell each model, by their responses to the drugs that the models suggest."""
    models = {model.drug: model for _, task_models in fitted for model in task_models}
    limits = {drug: drug_limits for task, _ in fitted for drug, drug_limits in task.limits.items()}
    correlations, rows = correlations_of(models.values()), fitted[0][0].test
    features = screen.features.part(rows)
    columns = {
        drug: Column.of(models[drug], features, screen.signed[drug][rows], limits[drug])
        for drug in most_telling(models, correlations, count)["drug"]
    }
    measurements = Measurements.of(models, columns, np.ones(len(rows), bool), [correlations], is_vouched=True)
    return measurements.known(list(models.values()))


def describe_gains(predictions: pd.DataFrame, measured: list[str]) -> list[str]:
    """Sentences for a study's notes."""
    notes = [f"Used the test samples' measurements of {name_some(measured, 10)}, and did not score them."]
    for method, rows in predictions.dropna(subset=["truth", "prediction"]).groupby("method", sort=False):
        by_drug = [group[["truth", "prediction", "from_measured"]].to_numpy().T for _, group in rows.groupby("drug")]
        scores = [(metrics.pcc(truth, now - added), metrics.pcc(truth, now)) for truth, now, added in by_drug]
        before, after = pd.DataFrame(scores).dropna().mean()
        if not np.isnan(before):
            notes.append(f"They took the mean PCC of {method} from {before:.3f} to {after:.3f}.")
    return notes
