"""From a table of new samples to every drug's answers, a block of samples at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gpuforest.io import DoseResponses
from gpuforest.study.data.progress import Progress, no_progress
from gpuforest.study.data.samples import tissues_of
from gpuforest.study.model.drug.answering import answer_drug, further_columns
from gpuforest.study.model.drug.answers import Answers, words_at
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.drug.flags import Flag
from gpuforest.study.model.drug.threads import map_models
from gpuforest.study.model.new_samples.cohort import Cohort, admit
from gpuforest.study.model.new_samples.measured_table import with_measured

if TYPE_CHECKING:
    from gpuforest.study.model.panel import Panel

_BLOCK_ROWS = 2**19  # of a table of predictions
_BLOCK_CELLS = 2**23  # of the features behind them


def cohort_of(
    panel: "Panel",
    features: pd.DataFrame,
    measured: pd.DataFrame | DoseResponses | None,
    same_screen: bool,
    harmonize: pd.DataFrame | None = None,
    samples: pd.DataFrame | None = None,
    id_map: pd.DataFrame | None = None,
    device: str = "auto",
    n_jobs: int | None = None,
) -> Cohort:
    """The checked samples with their measurements, from the arguments of `Panel.predict`."""
    cohort = admit(panel, features, harmonize, samples, id_map)
    return with_measured(panel, cohort, measured, same_screen, device, n_jobs)


def predict_blocks(
    panel: "Panel", cohort: Cohort, device: str, n_jobs: int | None, progress: Progress = no_progress
) -> Iterator[pd.DataFrame]:
    """The table of `Panel.predict`, for some of the samples at a time."""
    drugs = list(panel.models)
    for ids, answers in answer_blocks(panel, cohort, device, n_jobs, progress):
        samples, positions = np.divmod(np.arange(len(ids) * len(drugs)), len(drugs))
        names = {"sample": words_at(ids, samples), "drug": words_at(drugs, positions)}
        by_drug = list(map(further_columns, panel.models.values(), answers))
        further = {name: np.stack([columns[name] for columns in by_drug], axis=1).ravel() for name in by_drug[0]}
        yield pd.DataFrame(names | Answers.interleave(answers).columns() | further)


def answer_blocks(
    panel: "Panel", cohort: Cohort, device: str, n_jobs: int | None, progress: Progress
) -> Iterator[tuple[pd.Index, list[Answers]]]:
    """For some of the samples at a time, their ids and each drug's answers."""
    n_samples, drugs = len(cohort.features), list(panel.models)
    size = max(1, min(_BLOCK_ROWS // len(drugs), _BLOCK_CELLS // len(panel.genes)))
    blocks = np.array_split(np.arange(n_samples), -(-n_samples // size))
    total = len(blocks) * len(drugs)
    for rows in blocks:
        part = cohort.part(rows) if len(blocks) > 1 else cohort
        answers = answer_cohort(panel, part, drugs, device, n_jobs, lambda done: progress("Predicting", done, total))
        yield part.features.ids, answers


def answer_cohort(
    panel: "Panel",
    cohort: Cohort,
    drugs: Sequence[str],
    device: str,
    n_jobs: int | None,
    advance: Callable[[int], None] = lambda done: None,
) -> list[Answers]:
    """Each drug's answers for the cohort."""
    features, tissues = cohort.features, tissues_of(cohort.features.ids, cohort.tissues)
    models = [panel.models[drug] for drug in drugs]
    known = cohort.measurements.known(models) if cohort.measurements else {}

    def answer(model: DrugModel) -> Answers:
        answers = answer_drug(model, features, tissues, known.get(model.drug))
        answers = answers.flagged(Flag.SEEN_IN_FITTING, cohort.is_seen[model.drug])
        if cohort.departures is None:
            return answers
        genes, shares, weights = model.predictor.genes, model.predictor.lone_shares(), np.zeros(len(panel.genes))
        weights[features.columns_of(genes)] = 1 / len(genes) if shares is None else shares
        return answers.flagged(Flag.OUTLYING, cohort.departures.outliers(weights))

    return map_models(answer, models, device, n_jobs, advance)
