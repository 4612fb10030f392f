"""From a table of features and a table of responses to a panel."""

from collections.abc import Iterable
from difflib import get_close_matches

import pandas as pd

from gpuforest.engine.devices import choose_device
from gpuforest.estimators import JointForest, fit_together, presets
from gpuforest.io import TableError, name_some, numeric_table, source_of
from gpuforest.pharma.mrmr import select_mrmr
from gpuforest.study.balance import ClassBalance
from gpuforest.study.drug_model import DrugData, DrugModel
from gpuforest.study.panel import Panel, Progress, no_progress
from gpuforest.study.samples import fewest_samples, match_samples, split_samples
from gpuforest.study.settings import Measure, Method, Score, Settings
from gpuforest.study.thresholds import check_threshold


class _CannotFit(Exception):
    """Why one drug gets no model."""


def fit_panel(
    features: pd.DataFrame,
    responses: pd.DataFrame,
    *,
    measure: Measure,
    threshold: float,
    drugs: Iterable[str] | None = None,
    method: Method = Settings.method,
    genes: int = Settings.genes,
    trees: int = Settings.trees,
    alpha: float = Settings.alpha,
    score: Score = Settings.score,
    seed: int = Settings.seed,
    device: str = "auto",
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> Panel:
    """Fit and calibrate one forest per drug.

    `features` is samples by genes and `responses` is samples by drugs; both are indexed by sample id, and
    NaN marks a missing value. The other arguments are the options of `gpuforest fit`. A drug that cannot
    be fitted is listed in `Panel.skipped`; if none can, that is an error.
    """
    settings = Settings(measure, method, genes, trees, alpha, score, seed)
    choose_device(device, n_jobs)  # an unusable GPU is reported before any work
    threads = choose_device("cpu", n_jobs).threads  # genes are selected on the CPU either way
    if _is_only_numbered(features) and _is_only_numbered(responses):
        raise TableError("Neither table is indexed by sample id, and rows are never matched by position.")
    features = numeric_table(features, "the features table").sort_index(axis=1)  # ties go to the first gene
    responses = numeric_table(responses, "the responses table")
    samples = match_samples(features, responses)
    chosen = _choose_drugs(responses, drugs)
    check_threshold(threshold, measure, responses, chosen)

    prepared, skipped = {}, {}
    for drug in chosen:
        try:
            measured = responses.loc[samples.matched, drug].dropna()
            prepared[drug] = _prepare(features, measured, float(threshold), settings, threads)
        except _CannotFit as reason:
            skipped[drug] = str(reason)
        progress("Selecting genes", 1, len(chosen))
    if not prepared:
        reasons = "; ".join(f"{drug!r} {reason}" for drug, reason in list(skipped.items())[:3])
        raise ValueError(
            f"No drug in {source_of(responses)} can be fitted on the {len(samples.matched)} samples "
            f"that match {source_of(features)}: {reasons}."
        )

    forests = [_new_forest(data, settings).set_params(device=device, n_jobs=n_jobs) for data in prepared.values()]
    fit_together(
        forests,
        [data.training_features.to_numpy() for data in prepared.values()],
        [settings.sign * data.training_responses.to_numpy() for data in prepared.values()],
        progress=lambda grown: progress("Growing trees", grown, trees * len(forests)),
    )

    models = {}
    for (drug, data), forest in zip(prepared.items(), forests, strict=True):
        models[drug] = DrugModel.calibrate(forest, data, settings)
        progress("Calibrating", 1, len(forests))
    return Panel(settings, models, skipped, samples)


def _is_only_numbered(table: object) -> bool:
    index = getattr(table, "index", None)
    return isinstance(index, pd.RangeIndex) and index.start == 0 and index.name is None


def _choose_drugs(responses: pd.DataFrame, drugs: Iterable[str] | None) -> list[str]:
    known = list(responses.columns)
    wanted = known if drugs is None else [drugs] if isinstance(drugs, str) else drugs
    chosen = sorted({str(drug).strip() for drug in wanted})
    if not chosen:
        raise TableError(f"There is no drug to fit in {source_of(responses)}.")
    if unknown := [drug for drug in chosen if drug not in known]:
        similar = [match for drug in unknown for match in get_close_matches(drug, known, n=1)]
        advice = f"Did you mean {name_some(similar)}?" if similar else f"It has {name_some(known)}."
        raise TableError(f"{source_of(responses)} has no drug {name_some(unknown)}. {advice}")
    return chosen


def _prepare(
    features: pd.DataFrame, responses: pd.Series, threshold: float, settings: Settings, threads: int
) -> DrugData:
    """Set one drug's calibration samples aside, and pick its genes on the rest."""
    if len(responses) < (needed := fewest_samples(settings.alpha)):
        raise _CannotFit(f"has {len(responses)} responses, and alpha {settings.alpha:g} needs {needed}")
    if responses.name in features and features.loc[responses.index, responses.name].equals(responses):
        raise _CannotFit("is also a column of the features, so it would be predicted from itself")
    training, calibration = split_samples(responses.index, settings.alpha, settings.seed)
    X, y = features.loc[training].to_numpy(), settings.sign * responses[training].to_numpy()
    selected = features.iloc[:, select_mrmr(X, y, settings.genes, threads=threads)]
    if selected.empty:
        raise _CannotFit("has no gene that varies among its training samples")
    sensitive = int(settings.is_sensitive(responses[training].to_numpy(), threshold).sum())
    return DrugData(
        threshold,
        selected.loc[training],
        responses[training],
        selected.loc[calibration],
        responses[calibration],
        ClassBalance(len(training) - sensitive, sensitive),
    )


def _new_forest(data: DrugData, settings: Settings) -> JointForest:
    forest = getattr(presets, settings.method)(
        thresholds=[settings.sign * data.threshold], n_estimators=settings.trees, random_state=settings.seed
    )
    return forest if data.balance.bears_weighting else forest.set_params(sample_weighting=None)
