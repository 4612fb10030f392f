"""A cell-blind study: fit on some samples, and test on others that no drug's model has seen."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gpuforest.engine.placement.choosing import require_device
from gpuforest.engine.placement.scheduling import host_threads, map_on_host
from gpuforest.io import TableError
from gpuforest.measures import MeasureName
from gpuforest.study.applying.suggestion import check_count
from gpuforest.study.data.progress import Progress, no_progress
from gpuforest.study.data.samples import by_text_id, tissues_of
from gpuforest.study.data.screen import FeatureTables, ResponseTables, Screen, digest, gather_screen
from gpuforest.study.data.settings import Settings, settings_for_fitting
from gpuforest.study.data.splits import splits_for_study
from gpuforest.study.data.thresholds import Given, threshold_rule
from gpuforest.study.evaluating.findings import Findings, Part, Tested, join_parts, part_of
from gpuforest.study.evaluating.folder import Folder, make_record
from gpuforest.study.evaluating.measuring import describe_gains, measure_suggested
from gpuforest.study.evaluating.results import Study
from gpuforest.study.fitting.batches import Context, run_tasks
from gpuforest.study.fitting.choosing import choose_methods, prepare_methods
from gpuforest.study.fitting.modelling import fit_models
from gpuforest.study.fitting.tasks import Skipped, Task, make_tasks
from gpuforest.study.methods.shared.method import Grid, Method
from gpuforest.study.model.drug.answering import Known, answer_drug
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.drug.flags import Flag, has_flag
from gpuforest.study.model.evidence import evidence_over_rounds


def run_study(
    features: FeatureTables,
    responses: ResponseTables,
    *,
    measure: MeasureName,
    out: str | os.PathLike[str] | None = None,
    threshold: Given = None,
    dose_limits: pd.Series | None = None,
    drugs: Iterable[str] | None = None,
    method: str | Iterable[str] = Settings.method,
    comparators: Mapping[str, Any] | None = None,
    permute: str | Iterable[str] = (),
    tune: bool = True,
    grid: Grid | None = None,
    split: str | pd.Series = "holdout",
    suggested: int = 0,
    genes_in: Iterable[str] | None = None,
    labels: pd.Series | None = None,
    smiles: pd.Series | None = None,
    samples: pd.DataFrame | None = None,
    id_map: pd.DataFrame | None = None,
    device: str = "auto",
    n_jobs: int | None = None,
    client: Any = None,
    progress: Progress = no_progress,
    **settings: Any,
) -> Study:
    """Test one or several methods on samples that no drug's model has seen.

    Parameters
    ----------
    features, responses, measure, threshold, dose_limits, drugs, grid, genes_in, labels, smiles, samples, id_map
        As in `fit_panel`.
    out : path-like, optional
        A folder for the tables. A run that was stopped goes on from what it left there.
    method : str or iterable of str, default="auto"
        The methods to compare.
    comparators : mapping of str to estimator, optional
        scikit-learn regressors or classifiers, by name, to run on the same splits and on mRMR's genes.
    permute : str or iterable of str, optional
        Adds baselines that learn from shuffled "responses", "features", "genes" or "drugs".
    tune : bool, default=True
        Whether each method chooses from its own grid by cross-validation.
    split : {"holdout", "cv", "tissue"} or Series, default="holdout"
        Which samples are tested; or each sample's part: "train", "calibration" or "test".
    suggested : int, default=0
        Test the measuring of this many drugs. In each round, `suggest` chooses them without the test samples. The test
        samples' responses to them then inform the other drugs, and are not scored.
    device, n_jobs, client, progress, **settings
        As in `fit_panel`.

    Returns
    -------
    Study
        The held-out predictions of every method and drug, and their scores.

    Raises
    ------
    ValueError
        If a table or an option is unusable, or no drug can be fitted.
    FileExistsError
        If `out` holds another run, or other files of the same names.

    Examples
    --------
    >>> from gpuforest.study import run_study
    >>> from gpuforest.datasets import make_screen
    >>> screen = make_screen(200, 20)
    >>> study = run_study(screen.features, screen.responses, measure="viability")
    >>> study.methods
    ['auto']
    """
    methods = choose_methods(_as_list(method), comparators or {}, tune, grid, _as_list(permute))
    chosen = settings_for_fitting(measure, **settings)
    require_device("cpu" if client else device)  # an unusable GPU is reported before any work
    screen = gather_screen(
        features, responses, chosen.response, drugs, genes_in, labels, smiles, samples, id_map, dose_limits
    )
    rule, splits = threshold_rule(threshold, screen), splits_for_study(screen, chosen, split)
    methods = prepare_methods(methods, screen, chosen, splits[0])
    tasks, skipped = make_tasks(screen, rule, methods, splits)
    if all(np.isnan(screen.signed[drug][task.test]).all() for task in tasks for drug in task.thresholds):
        raise TableError("No test sample has a measured response, so there is nothing to score.")

    if suggested != 0:
        check_count(suggested, len({screen.compounds[drug] for drug in screen.drugs}) - 1)

    first = methods[0].settings
    described = asdict(first) | {
        "method": [[entry.name, _describe(entry, first)] for entry in methods],
        "threshold": rule if isinstance(rule, str) else list(rule.items()),
        "drugs": [[drug, screen.compounds[drug]] for drug in screen.drugs],
        "split": split if isinstance(split, str) else digest(by_text_id(split, "split")),
    }
    record = make_record(described | ({"suggested": suggested} if suggested else {}), screen.digests)
    folder = None if out is None else Folder(out, record)
    if folder and folder.is_finished:
        study = Study.load(folder.path)
    else:
        done = dict(folder.parts()) if folder else {}
        waiting = [number for number in range(len(tasks)) if number not in done]
        to_do = [tasks[number] for number in waiting]
        run = partial(run_tasks, device=device, n_jobs=n_jobs, client=client, progress=progress)
        for positions, parts in (
            _test_rounds(run, screen, to_do, suggested, device, n_jobs) if suggested else run(_test, screen, to_do)
        ):
            done |= (new := {waiting[position]: part for position, part in zip(positions, parts, strict=True)})
            if folder:
                folder.keep_parts(new)
        findings = Findings.of(join_parts(done[number] for number in range(len(tasks))))
        with threadpool_limits(host_threads(n_jobs)):
            evidence = evidence_over_rounds(findings.genes, screen, splits, n_jobs)
        findings = findings.with_evidence(evidence, [entry.name for entry in methods if not entry.permuted])
        notes = _describe_skipped(skipped, len(methods), len(splits))
        if suggested:
            rows = findings.predictions
            notes += describe_gains(rows, sorted(set(rows.loc[has_flag(rows["flags"], Flag.MEASURED), "drug"])))
        study = Study(first, [entry.name for entry in methods], record, screen.match, notes, findings)
    if folder:
        folder.finish(study)
    return study


def _as_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _describe(method: Method, first: Settings) -> dict[str, Any]:
    """The method's record, with the settings in which it differs from the first method."""
    differences = {
        name: value for name in method.defaults if (value := getattr(method.settings, name)) != getattr(first, name)
    }
    return method.describe() | ({"settings": differences} if differences else {})


def _test(context: Context, tasks: list[Task]) -> list[Part]:
    fitted = list(zip(tasks, fit_models(context, tasks), strict=True))
    return map_on_host(partial(_part, context.screen, {}), fitted, context.device, context.n_jobs)


def _test_rounds(
    run: Callable[..., Any], screen: Screen, tasks: list[Task], n_suggested: int, device: str, n_jobs: int | None
) -> Iterator[tuple[list[int], list[Part]]]:
    """A method's whole round at a time, as each drug's answers then depend on the others."""
    rounds: dict[tuple[str, bytes], list[int]] = {}
    for position, task in enumerate(tasks):
        rounds.setdefault((task.method.name, task.test.tobytes()), []).append(position)
    for positions in rounds.values():
        batches = run(fit_models, screen, round_tasks := [tasks[position] for position in positions])
        models_at = {place: models for places, batch in batches for place, models in zip(places, batch, strict=True)}
        fitted = [(task, models_at[place]) for place, task in enumerate(round_tasks)]
        test = partial(_part, screen, measure_suggested(screen, fitted, n_suggested))
        yield positions, map_on_host(test, fitted, device, n_jobs)


def _part(screen: Screen, known: dict[str, Known], fitted: tuple[Task, list[DrugModel]]) -> Part:
    task, models = fitted
    features = screen.features.shared("test", task.test.tobytes(), partial(screen.features.part, task.test))
    tissues, tested = tissues_of(features.ids, screen.tissues), []
    for model in models:
        answers = answer_drug(model, features, tissues, known.get(model.drug))
        truth = np.where(answers.is_measured, np.nan, screen.measure.signed(screen.signed[model.drug][task.test]))
        tested.append(Tested(model, features, answers, truth, task.limits[model.drug]))
    return part_of(tested, screen.tissues, is_explained=task.method.is_ours and not task.method.permuted)


def _describe_skipped(skipped: Skipped, n_methods: int, n_rounds: int) -> list[str]:
    """A line for each drug, with the methods and rounds unless it is all of them."""
    methods: dict[tuple[str, str, str], list[str]] = {}
    for (method, drug), reasons in skipped.items():
        when = "" if len(reasons) == n_rounds else f" in {len(reasons)} of {n_rounds} rounds"
        methods.setdefault((drug, when, reasons[0]), []).append(method)
    lines = []
    for (drug, when, reason), names in methods.items():
        which = "" if len(names) == n_methods else f" for {', '.join(names)}"
        lines.append(f"Skipped {drug}{which}{when}: it {reason}.")
    return lines
