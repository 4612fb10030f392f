"""The default method: a ridge regression on all genes, and a forest that reads its prediction beside a few genes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from gpuforest import explain
from gpuforest.engine.arithmetic import ratio
from gpuforest.estimators import RandomForestRegressor, internals
from gpuforest.study.data.arrays import largest, rounded_to_bits
from gpuforest.study.data.features import Features
from gpuforest.study.data.gene_scale import GeneScale
from gpuforest.study.data.training import Training
from gpuforest.study.methods.ridge.design import designs_for, screened_together
from gpuforest.study.methods.ridge.fitting import Problem, Solution, best_ridges
from gpuforest.study.methods.ridge.model import Ridge, RidgeInput
from gpuforest.study.methods.shared.errors import ErrorDistribution
from gpuforest.study.methods.shared.method import Candidate, Method, Plan, Trial
from gpuforest.study.methods.shared.predictors import Estimates, Predictor, contributions_within

RIDGE_COLUMN = "ridge prediction"

_LEAST_FOREST_SHARE = 0.35
_FOLD_TREES = 1 / 5  # a fold's forest only measures errors, which a few more trees hardly change
_LEAF_PATIENTS = 5
_ENOUGH_DRAWS, _LEAST_DRAWN = 350, 0.5  # of patients for a tree: more would cost time and add nothing
_ALIGNMENT_STEPS = 100
_LEAF_GROWTH = 0.4  # times the root of a tree's draws, which keeps the forests of large screens small


@dataclass(eq=False)
class Blend(Predictor):
    ridge: Ridge
    columns: np.ndarray  # the genes that the forest reads, before the ridge's prediction
    forest_share: float = field()  # without the default that it would inherit
    bounds: np.ndarray  # the least and largest training response
    errors: ErrorDistribution
    # Each gene's term's correlation with the ridge's held-out predictions, in `_ALIGNMENT_STEPS`. Old files have none.
    alignments: np.ndarray | None = field(default=None, kw_only=True)
    may_be_moved = True

    @property
    def _reads_ridge(self) -> bool:
        return self.forest.n_features_in_ > len(self.columns)

    @property
    def forest_names(self) -> list[str]:
        return [*self.genes[self.columns], *[RIDGE_COLUMN] * self._reads_ridge]

    def forest_input(self, features: Features, by_ridge: np.ndarray | None = None) -> np.ndarray:
        X = features.values(self.genes[self.columns])
        if not self._reads_ridge:
            return X
        return np.column_stack([X, self.ridge.predict(features) if by_ridge is None else by_ridge])

    def estimate(self, features: Features, alpha: float | None = None) -> Estimates:
        by_ridge = self.ridge.predict(features)
        by_forest = internals.reader_of(self.forest).means(self.forest_input(features, by_ridge))[:, 0]
        predictions = np.clip(by_ridge + self.forest_share * (by_forest - by_ridge), *self.bounds)
        return self.errors.estimates(predictions, self.thresholds, alpha)

    def with_held_out(self, estimates: Estimates, y: np.ndarray, alpha: float) -> tuple[Self, Estimates]:
        errors = ErrorDistribution.of(estimates.predictions, y, self.thresholds)
        return replace(self, errors=errors), errors.estimates(estimates.predictions, self.thresholds, alpha)

    def ridge_input(self, features: Features) -> RidgeInput:
        return self.ridge.input

    def pooled_forest(self) -> Any:
        return internals.with_pooled_rows(self.forest, np.zeros_like)  # nothing asks it for quantiles

    def _forest_parts(self, shares: np.ndarray | None) -> tuple[np.ndarray, Any]:
        """Something that the forest has for each column: that of the genes, and that of the ridge's prediction."""
        assert shares is not None
        return shares[..., : len(self.columns)], shares[..., len(self.columns) :].sum(axis=-1, keepdims=True)

    def contributions(self, features: Features) -> explain.Contributions:
        """What the forest credits to the ridge's prediction goes on to the ridge's genes."""
        by_forest, terms, share = super().contributions(features), self.ridge.terms(features), self.forest_share
        of_genes, of_ridge = self._forest_parts(by_forest.values)
        passed_on, sizes = self._forest_parts(self.forest_importances)[1] * terms, np.abs(terms)
        weights = ratio(sizes, sizes.sum(axis=1, keepdims=True), 1 / len(self.genes))
        passed_on += (of_ridge - passed_on.sum(axis=1, keepdims=True)) * weights
        values = (1 - share) * terms + share * passed_on
        values[:, self.columns] += share * of_genes
        baseline = (1 - share) * self.ridge.intercept + share * by_forest.baseline
        return contributions_within(self.bounds, baseline, values)

    def _ridge_share(self) -> float:
        """The ridge's part in the prediction, both directly and through the forest."""
        return 1 - self.forest_share * (1 - self._forest_parts(self.forest_importances)[1].item())

    def importances(self) -> np.ndarray:
        """The terms' covariances with their sum add up to its variance, also where many genes say the same."""
        return self.lone_shares() if self.alignments is None else self._shares(self.alignments)

    def lone_shares(self) -> np.ndarray:
        return self._shares(np.abs(self.ridge.slopes))

    def _shares(self, factors: np.ndarray) -> np.ndarray:
        """The ridge's part goes by the slopes' sizes times these, and the forest's by its own importances."""
        sizes = np.abs(self.ridge.slopes, dtype=np.float64) * factors
        shares = self._ridge_share() * sizes / (sizes.sum() or 1)
        shares[self.columns] += self.forest_share * self._forest_parts(self.forest_importances)[0]
        return shares / (shares.sum() or 1)

    def missing_share(self, is_missing: np.ndarray) -> np.ndarray:
        """Many small slopes on correlated genes add up to far more than their squares show."""
        sizes = np.abs(self.ridge.slopes, dtype=np.float64)
        of_slopes = is_missing @ (sizes / (sizes.sum() or 1))
        return np.maximum(super().missing_share(is_missing), self._ridge_share() * of_slopes / 2)


class _Inputs(NamedTuple):
    """What one blend's forest is fitted from."""

    training: Training
    solution: Solution
    columns: np.ndarray
    X: np.ndarray
    alignments: np.ndarray | None


class Auto(Method):
    predictor_type = Blend
    saved_types = (ErrorDistribution,)
    defaults: ClassVar[dict[str, Any]] = {"genes": 10, "trees": 100, "calibration": "out_of_bag", "calls": "likeliest"}
    uses_unmeasured_samples = True

    def plan_trials(self, trials: Sequence[Trial], device: str, n_jobs: int | None) -> list[list[Plan]]:
        plans = []
        for (features, key), run in groupby(
            trials, lambda trial: (trial.training.features, trial.training.usable.tobytes())
        ):
            alike = list(run)
            usable = alike[0].training.usable
            designs = features.shared("ridge designs", key, partial(designs_for, features.part(usable)))
            solutions = list(best_ridges(designs, [_problem(trial.training) for trial in alike]))
            alignments = _alignments(designs[0].Z, [trial.training for trial in alike], solutions)
            for (training, candidates), solution, aligned in zip(alike, solutions, alignments, strict=True):
                plans.append(
                    [self._plan(training, solution, aligned, candidate, device, n_jobs) for candidate in candidates]
                )
        return plans

    def _plan(
        self,
        training: Training,
        solution: Solution,
        aligned: Any,
        candidate: Candidate,
        device: str,
        n_jobs: int | None,
    ) -> Plan:
        count, n_rows = candidate.get("genes", self.settings.genes), len(training.rows)
        bent, steep = solution.bent_genes[: count // 3], largest(np.abs(solution.ridge.slopes), count)
        columns = np.array(list(dict.fromkeys([*bent, *steep]))[:count])
        genes = training.features.genes.get_indexer(solution.ridge.input.genes[columns])
        X = np.column_stack([training.table(genes), solution.left_out])

        candidate = _forest_parameters(n_rows, len(np.unique(training.patients[training.rows]))) | candidate
        forest = self.estimator_for(training, candidate, device, n_jobs)
        if not training.is_whole:
            forest.n_estimators = int(np.ceil(_FOLD_TREES * forest.n_estimators))
        predictors = partial(_blend, forest, _Inputs(training, solution, columns, X, aligned))
        return Plan(forest, X, training.responses[:, 0], np.arange(n_rows), predictors)


def _alignments(Z: np.ndarray, trainings: list[Training], solutions: list[Solution]) -> list[np.ndarray | None]:
    """`Blend.alignments` for each training, or None for a fold.

    They need left-out predictions, as those in training echo the noise that the slopes have learnt.
    """
    whole = [position for position, training in enumerate(trainings) if training.is_whole]
    weights = np.zeros((len(whole), len(Z)))
    for row_weights, position in zip(weights, whole, strict=True):
        training, z = trainings[position], GeneScale.of(left_out := solutions[position].left_out[:, None])
        row_weights[np.searchsorted(training.usable, training.rows)] = z.standardize(left_out)[:, 0] / len(left_out)
    alignments: list[np.ndarray | None] = [None] * len(trainings)
    for correlations, position in zip(weights @ Z, whole, strict=True):
        steps = np.rint(_ALIGNMENT_STEPS * correlations * np.sign(solutions[position].ridge.slopes))
        alignments[position] = steps.clip(1, _ALIGNMENT_STEPS).astype(np.uint8)  # a gene that works against the rest: 1
    return alignments


def _forest_parameters(n_rows: int, n_patients: int) -> Candidate:
    """Replicates must not let a leaf shrink to a patient or two, unless there are hardly more."""
    drawn = float(np.clip(_ENOUGH_DRAWS / n_patients, _LEAST_DRAWN, 1))
    leaf = max(_LEAF_PATIENTS * n_rows / min(n_rows, max(n_patients, 30)), _LEAF_GROWTH * (drawn * n_rows) ** 0.5)
    return {"max_samples": drawn if drawn < 1 else None, "min_samples_leaf": round(leaf)}


def _problem(training: Training) -> Problem:
    def find() -> dict[str, np.ndarray]:
        return dict(zip(responses, screened_together(responses.notna().to_numpy().T), strict=True))

    responses, remaining = training.screen.responses, training.remaining
    is_alike = training.screen.features.shared("screened together", None, find)[training.drugs[0]]
    available, rows = (
        np.searchsorted(training.usable, wanted) for wanted in (remaining[is_alike[remaining]], training.rows)
    )
    return Problem(available, rows, training.responses[:, 0], training.patients[training.rows])


def _blend(forest: Any, inputs: _Inputs) -> list[Predictor]:
    training, (ridge, by_ridge, *_), columns, X, alignments = inputs
    y, thresholds = training.responses[:, 0], training.thresholds[0]
    by_forest = internals.predict_out_of_bag(forest, X, training.patients[training.rows])
    by_forest = ridge.intercept + rounded_to_bits(np.where(np.isnan(by_forest), by_ridge, by_forest) - ridge.intercept)
    share, bounds = _forest_share(X, by_forest, y), np.array([y.min(), y.max()])
    errors = ErrorDistribution.of(np.clip(by_ridge + share * (by_forest - by_ridge), *bounds), y, thresholds)
    return [Blend(forest, ridge.input.genes, thresholds, ridge, columns, share, bounds, errors, alignments=alignments)]


def _forest_share(X: np.ndarray, out_of_bag: np.ndarray, y: np.ndarray) -> float:
    """The forest's coefficient beside a straight line in its own columns, less its standard error.

    Its genes were chosen on these rows, which flatters it. The line is flattered alike, so only curvature counts.
    """
    table = np.column_stack([X, out_of_bag, y])
    table = table - np.fmin.reduce(table)
    table = np.nan_to_num(ratio(table, np.fmax.reduce(table), 0), nan=0.5)
    line, n_free = np.c_[np.ones(len(y)), table[:, :-2]], len(y) - X.shape[1] - 2
    forest_rest, y_rest = (table[:, -2:] - line @ np.linalg.lstsq(line, table[:, -2:])[0]).T
    if n_free < 1 or forest_rest @ forest_rest < 1e-9:
        return _LEAST_FOREST_SHARE
    slope = forest_rest @ y_rest / (forest_rest @ forest_rest)
    error = np.linalg.norm(y_rest - slope * forest_rest) / np.sqrt(n_free * (forest_rest @ forest_rest))
    return float(np.clip((slope - error) * np.ptp(y) / np.ptp(out_of_bag), _LEAST_FOREST_SHARE, 1).round(2))


METHOD = Auto(
    "auto",
    partial(RandomForestRegressor, max_features=0.5),
    "blends a weighted sum of all genes, the ridge prediction, with a forest that reads this sum and a few genes. "
    "Graphs, neighbours and silhouettes describe the forest.",
)
