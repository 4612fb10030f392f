"""What every method is: its needs, its defaults, how it fits, its saved form and its sentence in a report."""

import re
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid

from gpuforest.engine.placement.scheduling import map_on_host
from gpuforest.pharma.mrmr import select_mrmr
from gpuforest.study.data.screen import Screen
from gpuforest.study.data.settings import Settings
from gpuforest.study.data.training import Training
from gpuforest.study.methods.shared.predictors import Predictor

Grid = Mapping[str, Sequence[Any]]
Candidate = dict[str, Any]  # "genes", and parameters of the estimator


class Trial(NamedTuple):
    """Some settings of a method, to be fitted to the same data."""

    training: Training
    candidates: list[Candidate]


class Plan(NamedTuple):
    """One estimator to fit. Once that is done, `predictors` gives one for each drug of the training data."""

    estimator: Any
    X: np.ndarray
    y: np.ndarray
    rows: np.ndarray  # for each row of X, its position among the training rows
    predictors: Callable[[], Sequence[Predictor]]
    fit_params: Mapping[str, Any] = {}
    drugs: np.ndarray | None = None  # each row's position among the drugs, if it is of one drug only


@dataclass(frozen=True, eq=False)
class Method(ABC):
    name: str
    new_estimator: Callable[..., Any]  # takes parameters as keywords
    description: str  # follows "The method NAME"
    grid: Grid = field(default_factory=dict)
    is_shared: bool = False  # one model serves all the drugs
    permuted: str | None = None  # what a baseline shuffles
    settings: Any = None  # from `prepared`, with nothing left open

    predictor_type: ClassVar[type[Predictor]]  # its fields are the saved form
    saved_types: ClassVar[tuple[type, ...]] = ()  # the dataclasses among those fields
    defaults: ClassVar[dict[str, Any]] = {"genes": 50, "trees": 500, "calibration": "split", "calls": None}
    reads: ClassVar[str | None] = None  # the side table of the screen that it needs
    permutations: ClassVar[tuple[str, ...]] = "responses", "features", "genes"
    is_ours: ClassVar[bool] = True  # its forests grow in the engine, and can be explained
    needs_every_drug: ClassVar[bool] = False  # measured on each training sample
    uses_unmeasured_samples: ClassVar[bool] = False  # their features, so that drugs can share work

    def prepared(self, screen: Screen, settings: Settings) -> Self:
        """A copy for this screen and these settings. Raises if the screen lacks what it needs."""
        chosen = {name: value for name, value in self.defaults.items() if getattr(settings, name) is None}
        return replace(self, settings=replace(settings, method=self.name, **chosen))

    def obstacle(self, drug: str) -> str | None:
        """Why it cannot fit this drug, as the words after "it"."""
        return None

    @cached_property
    def candidates(self) -> list[Candidate]:
        return list(ParameterGrid({name: list(values) for name, values in self.grid.items()}))

    @property
    def is_cross_fitted(self) -> bool:
        return self.settings.calibration == "out_of_bag"

    @property
    def copies_features(self) -> bool:
        return self.permuted in ("features", "genes")

    def shuffled(self, training: Training) -> Training:
        """What it learns from, which only a baseline changes."""
        if self.permuted == "responses":
            return training.with_shuffled_responses()
        return training.with_shuffled_genes() if self.copies_features else training

    @abstractmethod
    def plan_trials(self, trials: Sequence[Trial], device: str, n_jobs: int | None) -> list[list[Plan]]:
        """A plan for each candidate of each trial."""

    def estimator_for(self, training: Training, candidate: Candidate, device: str, n_jobs: int | None) -> Any:
        options = {"n_estimators": self.settings.trees, "device": device, "n_jobs": n_jobs} | parameters_of(candidate)
        random_state = training.private_random_state() if training.is_whole else training.seed  # no fold is saved
        estimator = self.new_estimator(**options, random_state=random_state)
        has_own_weights = getattr(estimator, "sample_weighting", None) and "sample_weighting" not in candidate
        if has_own_weights and not training.balance().bears_weighting:
            estimator.sample_weighting = None
        return estimator

    def describe(self) -> dict[str, Any]:
        """For the record of a run."""
        estimator = self.new_estimator()
        return {
            "estimator": type(estimator).__name__,
            "parameters": {name: _spell(value) for name, value in estimator.get_params().items()},
            "grid": {name: list(map(_spell, values)) for name, values in self.grid.items()},
        }


class MrmrMethod(Method):
    """A method whose estimator reads the genes that mRMR picks."""

    def plan_trials(self, trials: Sequence[Trial], device: str, n_jobs: int | None) -> list[list[Plan]]:
        def plan_trial(trial: Trial) -> list[Plan]:
            training = trial.training
            counts = [candidate.get("genes", self.settings.genes) for candidate in trial.candidates]
            genes = {count: self.select_genes(training, count) for count in set(counts)}
            tables = {count: training.table(columns) for count, columns in genes.items()}  # binned once each
            names = {count: training.features.genes[columns] for count, columns in genes.items()}
            return [
                self.plan(
                    training, names[count], tables[count], self.estimator_for(training, candidate, device, n_jobs)
                )
                for count, candidate in zip(counts, trial.candidates, strict=True)
            ]

        return map_on_host(plan_trial, trials, device, n_jobs)

    @abstractmethod
    def plan(self, training: Training, genes: pd.Index, X: np.ndarray, estimator: Any) -> Plan:
        """`X` holds the training rows' values of `genes`."""

    def select_genes(self, training: Training, count: int) -> np.ndarray:
        """Columns in mRMR's order. Several drugs pool their choices, early ones counting most."""
        votes: Counter[int] = Counter()
        for position in range(len(training.drugs)):
            if (measured := training.measured(position)).sum() > 1:
                y, rows = training.responses[measured, position], training.rows[measured]
                chosen = select_mrmr(training.features.table, y, count, rows=rows)
                votes.update({gene: count - rank for rank, gene in enumerate(chosen.tolist())})
        return np.array([gene for gene, _ in votes.most_common(count)] or [0])  # in a fold, no gene may vary


def parameters_of(candidate: Candidate) -> dict[str, Any]:
    return {name: value for name, value in candidate.items() if name != "genes"}


def _spell(value: object) -> str:
    """In full, and the same in every process: without the address that a function's repr has."""
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
