"""From a table of features and a table of responses to a panel."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gpuforest.engine.placement.choosing import require_device
from gpuforest.engine.placement.scheduling import host_threads
from gpuforest.measures import MeasureName
from gpuforest.study.data.duplicates import Profiles, with_duplicates
from gpuforest.study.data.progress import Progress, no_progress
from gpuforest.study.data.screen import FeatureTables, ResponseTables, Screen, gather_screen
from gpuforest.study.data.settings import Settings, settings_for_fitting
from gpuforest.study.data.splits import split_for_fitting
from gpuforest.study.data.thresholds import Given, threshold_rule
from gpuforest.study.fitting.batches import run_tasks
from gpuforest.study.fitting.choosing import choose_methods, prepare_methods
from gpuforest.study.fitting.modelling import fit_models
from gpuforest.study.fitting.tasks import Task, make_tasks
from gpuforest.study.methods.shared.method import Grid
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.evidence import evidence_for
from gpuforest.study.model.files.saving import genes_of
from gpuforest.study.model.new_samples.measurements import correlations_of
from gpuforest.study.model.new_samples.seen import SeenSamples
from gpuforest.study.model.panel import Panel
from gpuforest.study.model.scale.platform import Platform


def fit_panel(
    features: FeatureTables,
    responses: ResponseTables,
    *,
    measure: MeasureName,
    threshold: Given = None,
    dose_limits: pd.Series | None = None,
    drugs: Iterable[str] | None = None,
    method: str = Settings.method,
    tune: bool = False,
    grid: Grid | None = None,
    split: pd.Series | None = None,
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
) -> Panel:
    """Fit and calibrate one model per drug.

    Parameters
    ----------
    features : DataFrame or list of DataFrame
        Samples by genes, indexed by sample id. NaN is a missing value. Several are joined by `io.join_features`.
    responses : DataFrame, DoseResponses or a list of either
        Samples by drugs, indexed by sample id. NaN is not measured. Several are joined by `io.join_responses`.
    measure : {"viability", "ln_ic50", "ic50", "auc", "act_area", "low", "high"}
        What the responses are. Under "ic50" they and any threshold are concentrations, and the answers are ln IC50s.
    threshold : float, pair of floats, mapping, Series or {"pam", "pam3", "ic50"}, optional
        What parts the classes, for all drugs or by drug. The default is "ic50" for IC50s, and otherwise "pam".
    dose_limits : Series, optional
        For IC50s, each drug's highest tested or tolerated dose, as a plain concentration. An IC50 from there up is
        never sensitive. Doses that `io.limits_of` finds in the responses count too.
    drugs : iterable of str, optional
        Only these drugs or compounds.
    method : str, default="auto"
        How each drug is modelled.
    tune : bool, default=False
        Whether to choose from the method's own grid by cross-validation.
    grid : mapping of str to list, optional
        Values to choose from instead, for "genes" or any parameter of the method's estimator.
    split : Series, optional
        Each sample's part: "train", "calibration", or "test", which is left out.
    genes_in : iterable of str, optional
        The only genes to use.
    labels, smiles : Series, optional
        Each sample's cancer type and each drug's structure, for the methods that need them.
    samples : DataFrame, optional
        Each sample's `tissue`, `patient` or both. A patient's samples are always held out together.
    id_map : DataFrame, optional
        Each row lists the ids of one sample. The responses, and further features, take the first features' ids.
    device : {"auto", "cpu", "cuda"}, default="auto"
        Where the trees grow. It does not change the result.
    n_jobs : int, optional
        CPU threads; by default, all cores.
    client : distributed.Client, optional
        A Dask cluster to fit on.
    progress : callable, optional
        Called with a stage's name, the steps just finished and the stage's total.
    **settings
        `genes`, `trees`, `alpha`, `score`, `seed`, `calibration` and `calibrate_by_tissue`, as in `Settings`.

    Returns
    -------
    Panel
        A drug that cannot be fitted is listed in its `skipped`.

    Raises
    ------
    ValueError
        If a table or an option is unusable, or no drug can be fitted.

    Examples
    --------
    >>> from gpuforest.datasets import make_screen
    >>> screen = make_screen(200, 20)
    >>> panel = fit_panel(screen.features[:150], screen.responses, measure="viability")
    >>> panel.predict(screen.features[150:]).shape
    (200, 10)
    """
    chosen, methods = settings_for_fitting(measure, method=method, **settings), choose_methods([method], {}, tune, grid)
    require_device("cpu" if client else device)  # an unusable GPU is reported before any work
    screen = gather_screen(
        features, responses, chosen.response, drugs, genes_in, labels, smiles, samples, id_map, dose_limits
    )
    rule, parts = threshold_rule(threshold, screen), split_for_fitting(screen, chosen, split)
    tasks, skipped = make_tasks(screen, rule, prepare_methods(methods, screen, chosen, parts), [parts])
    batches = run_tasks(fit_models, screen, tasks, device, n_jobs, client, progress)
    models = sorted(
        (model for _, batch in batches for task_models in batch for model in task_models), key=lambda model: model.drug
    )
    panel = _assemble(screen, tasks, models, {drug: reason for (_, drug), (reason,) in skipped.items()})
    with threadpool_limits(host_threads(n_jobs)):
        return replace(panel, evidence=evidence_for(models, screen, parts, n_jobs))


def _assemble(screen: Screen, tasks: list[Task], models: list[DrugModel], skipped: dict[str, str]) -> Panel:
    trained = screen.features.part(np.unique(np.concatenate([task.rows for task in tasks])))
    tissues = None if screen.tissues is None else screen.tissues.reindex(trained.ids)
    seen = [model.records.seen_samples for model in models if model.records]
    genes = pd.Index(genes_of(models), dtype=object)
    salt = hashlib.sha256(ascii(screen.digests).encode()).hexdigest()  # not random, so that equal fits give equal files
    return Panel(
        settings=tasks[0].method.settings,
        models={model.drug: model for model in models},
        skipped=skipped,
        version=version("gpuforest"),
        input_hashes=screen.digests,
        seen=SeenSamples.of(salt, screen.features.ids, seen, with_duplicates(screen.patients, screen.match.duplicates)),
        platform=Platform.of(trained.values(genes), tissues, screen.groups.reindex(trained.ids)),
        profiles=Profiles.of(trained, genes).adding(screen.features, seen),
        match=screen.match,
        correlations=correlations_of(models),
    )
