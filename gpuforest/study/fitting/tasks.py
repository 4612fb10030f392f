"""The models to fit: one for each method, split and drug, or for all drugs if the method shares it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from gpuforest.conformal import minimum_calibration_size
from gpuforest.engine.placement.scheduling import Workload
from gpuforest.io import response_warnings
from gpuforest.io.frames import source_of
from gpuforest.study.data.limits import Limits
from gpuforest.study.data.screen import Screen
from gpuforest.study.data.splits import FOLDS, Split
from gpuforest.study.data.thresholds import NoThreshold, Rule, threshold_finder
from gpuforest.study.data.training import Training
from gpuforest.study.methods.shared.method import Method

Skipped = dict[tuple[str, str], list[str]]  # by method and drug: the reason in each round that leaves it out

_FEWEST_TRAINING_SAMPLES = 20
_FEWEST_PATIENTS_TO_SHARE_FOLDS = 100  # fewer would fall unevenly into folds that were drawn for all samples


@dataclass(frozen=True, eq=False)
class Task:
    """Rows are those of the screen."""

    method: Method
    thresholds: dict[str, np.ndarray]  # by drug: signed, rising
    limits: dict[str, Limits]
    is_relative: bool  # each drug has thresholds of its own
    rows: np.ndarray  # to train on
    usable: np.ndarray  # the rows whose features the model may read
    calibration: dict[str, np.ndarray]  # by drug, the rows that are set aside; none out of bag
    test: np.ndarray
    patients: np.ndarray  # of all rows, numbered at random
    warnings: dict[str, list[str]]  # on the training responses, by drug

    @property
    def workload(self) -> Workload:
        settings, n_candidates = self.method.settings, len(self.method.candidates)
        n_forests = 1 + FOLDS * (n_candidates * (n_candidates > 1) + self.method.is_cross_fitted)
        return Workload(n_forests, settings.trees, len(self.rows) * len(self.thresholds), settings.genes)

    def training(self, screen: Screen) -> Training:
        training = Training(
            screen=screen,
            features=screen.features,
            patients=self.patients,
            seed=self.method.settings.seed,
            drugs=tuple(self.thresholds),
            thresholds=np.array(list(self.thresholds.values())),
            usable=self.usable,
            held_out=self.rows[:0],
            rows=self.rows,
            response_rows=self.rows,
            responses=np.column_stack([screen.signed[drug][self.rows] for drug in self.thresholds]),
        )
        return self.method.shuffled(training)


def make_tasks(
    screen: Screen, rule: Rule, methods: Sequence[Method], splits: Sequence[Split]
) -> tuple[list[Task], Skipped]:
    """The tasks, and what is left out. No task at all is an error."""
    tasks: list[Task] = []
    skipped: Skipped = defaultdict(list)
    for split in splits:
        this_round = _Round(screen, rule, split, methods)
        for method in methods:
            method_tasks, reasons = this_round.tasks(method)
            tasks += method_tasks
            for drug, reason in reasons.items():
                skipped[method.name, drug].append(reason)
    if not tasks:
        why = "; ".join(f"{drug!r} {reasons[0]}" for (_, drug), reasons in list(skipped.items())[:3])
        raise ValueError(
            f"No drug in {source_of(screen.responses)} can be fitted on the {len(screen.features)} samples "
            f"that match {screen.features_source}: {why}."
        )
    return tasks, dict(skipped)


class _Parts:
    """Each drug's training and calibration rows, in one split and under one kind of calibration."""

    def __init__(self, screen: Screen, split: Split, alpha: float, is_cross_fitted: bool) -> None:
        self.split, self.alpha = split, alpha
        self.to_calibrate = 0 if is_cross_fitted else minimum_calibration_size(alpha)
        self.to_train = max(minimum_calibration_size(alpha), _FEWEST_TRAINING_SAMPLES)
        self.training = {drug: split.known[~np.isnan(y[split.known])] for drug, y in screen.signed.items()}
        self.calibration = {
            drug: rows[:0] if is_cross_fitted else split.calibration_among(rows, alpha)
            for drug, rows in self.training.items()
        }
        self.training = {drug: np.setdiff1d(rows, self.calibration[drug], True) for drug, rows in self.training.items()}

    def outside_calibration(self, drugs: list[str]) -> dict[str, np.ndarray]:
        """Each drug's training rows, without the patients that calibrate any of `drugs`."""
        calibrating = np.concatenate([np.arange(0), *(self.calibration[drug] for drug in drugs)])
        is_free = ~self.split.order.is_related(calibrating)
        return {drug: rows[is_free[rows]] for drug, rows in self.training.items()}

    def too_few(self, drug: str) -> str | None:
        n_training, n_calibration = len(self.training[drug]), len(self.calibration[drug])
        if n_calibration >= self.to_calibrate and n_training >= self.to_train:
            is_one_patient = not self.to_calibrate and not np.ptp(self.split.order.places[self.training[drug]])
            return "has one patient, and calibrating out of bag needs two or more" if is_one_patient else None
        if (count := n_training + n_calibration) < (needed := self.to_train + self.to_calibrate):
            where = " outside the test samples" * (len(self.split.test) > 0)
            return f"has {count} responses{where}, and alpha {self.alpha:g} needs {needed}"
        return (
            f"has {n_training} responses to train on and {n_calibration} to calibrate, and "
            f"alpha {self.alpha:g} needs {self.to_train} and {self.to_calibrate}"
        )


class _Round:
    """One split. Its methods share each drug's thresholds, which come from the rows that they all train on."""

    def __init__(self, screen: Screen, rule: Rule, split: Split, methods: Sequence[Method]) -> None:
        self.screen, self.split, alpha = screen, split, methods[0].settings.alpha
        self.parts = {
            kind: _Parts(screen, split, alpha, kind) for kind in {method.is_cross_fitted for method in methods}
        }
        common = self.parts[min(self.parts)]
        given = dict(zip(screen.responses, screen.responses.to_numpy().T, strict=True))
        responses = {drug: given[drug][rows] for drug, rows in common.training.items()}
        table = pd.DataFrame({drug: pd.Series(values) for drug, values in responses.items()})
        self.warnings = response_warnings(table, screen.measure.name)
        free = common.outside_calibration([drug for drug in given if not common.too_few(drug)])
        pooled = np.concatenate([given[drug][rows] for drug, rows in free.items()])
        self.limits = {
            drug: limits.with_piles(screen.signed[drug][common.training[drug]], screen.measure)
            for drug, limits in screen.limits.items()
        }
        is_one_number = not isinstance(rule, str) and len(set(rule.values())) == 1
        self.is_relative = not (screen.measure.is_share_alive or is_one_number)
        self.find_thresholds = threshold_finder(rule, screen.measure, responses, pooled, self.limits)

    def tasks(self, method: Method) -> tuple[list[Task], dict[str, str]]:
        """A method's tasks, and the reason for each drug that is in none."""
        parts, reasons = self.parts[method.is_cross_fitted], {}
        for drug in self.screen.drugs:
            if reason := parts.too_few(drug) or self._obstacle(drug, parts.training[drug]) or method.obstacle(drug):
                reasons[drug] = reason
        drugs = [drug for drug in self.screen.drugs if drug not in reasons]
        if not (method.is_shared and drugs):
            return [self._task(method, [drug], parts.training[drug]) for drug in drugs], reasons

        free, where = parts.outside_calibration(drugs), "that calibrate no other drug"
        rows = {drug: free[drug] for drug in drugs}
        if method.needs_every_drug:
            rows, where = dict.fromkeys(drugs, reduce(np.intersect1d, rows.values())), f"with all {len(drugs)} drugs"
        for drug, drug_rows in rows.items():
            if len(drug_rows) < parts.to_train:
                reasons[drug] = f"has {len(drug_rows)} training samples {where}, and needs {parts.to_train}"
        if not (drugs := [drug for drug in drugs if drug not in reasons]):
            return [], reasons
        return [self._task(method, drugs, np.unique(np.concatenate([rows[drug] for drug in drugs])))], reasons

    def _task(self, method: Method, drugs: list[str], rows: np.ndarray) -> Task:
        patients = self.split.order.places
        can_share = method.uses_unmeasured_samples and method.is_cross_fitted and not method.copies_features
        shares = can_share and len(np.unique(patients[rows])) >= _FEWEST_PATIENTS_TO_SHARE_FOLDS
        return Task(
            method=method,
            thresholds={drug: self.find_thresholds(drug) for drug in drugs},
            limits={drug: self.limits[drug] for drug in drugs},
            is_relative=self.is_relative,
            rows=rows,
            usable=self.split.known if shares else rows,
            calibration={drug: self.parts[method.is_cross_fitted].calibration[drug] for drug in drugs},
            test=self.split.test,
            patients=patients,
            warnings={drug: self.warnings.get(drug, []) for drug in drugs},
        )

    def _obstacle(self, drug: str, rows: np.ndarray) -> str | None:
        features, given = self.screen.features, self.screen.responses[drug].to_numpy()[rows]
        if drug in features.genes and np.array_equal(features.table[rows, features.genes.get_loc(drug)], given):
            return "is also a column of the features, so it would be predicted from itself"
        if "unlogged" in self.warnings.get(drug, ()):
            return "has responses that look like IC50s, and not like their logarithms as the other drugs' do"
        if not any(np.fmax.reduce(gene[rows]) > np.fmin.reduce(gene[rows]) for gene in features.table.T):
            return "has no gene that varies among its training samples"
        try:
            self.find_thresholds(drug)
        except NoThreshold as why:
            return str(why)
        return None
