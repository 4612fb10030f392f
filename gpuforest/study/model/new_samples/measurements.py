"""What a few measured drugs tell about a new sample's other drugs, and how far to trust them. Responses are signed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from gpuforest.io.frames import count
from gpuforest.study.data.features import Features
from gpuforest.study.data.limits import Limits
from gpuforest.study.methods.shared.predictors import Estimates
from gpuforest.study.model.drug.answering import Known, find_gaps, telling_limits
from gpuforest.study.model.drug.calibration import Update
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.new_samples.correlations import Correlations, Weighed, beyond

_FEWEST_TO_CHECK = 10  # new patients. With fewer, each sample's answer depends on its own measurements alone
_FEWEST_TO_CONFIRM = 20

# In standard deviations of a drug's errors: how far a drug's mean error lies from 0 in the same screen, and in another.
_SAME_OFFSET, _OTHER_OFFSET = 0.1, 1.0
_CONFIRMING, _REFUTING = np.log(50), -np.log(1000)  # the logarithms of the odds for the same screen
_USUAL_SURPRISES = 0.5, 1.2  # the range of their mean, apart from chance
_LARGEST_ERROR = 3  # that counts in judging a table
# How much doubtful measurements count. GDSC1 tells most about GDSC2 at 0.4, once its offsets are taken out.
_WEIGHT_WITH_OFFSET, _WEIGHT_WITHOUT_OFFSET = 0.2, 0.4
_HARMLESS_SHIFT = 0.3  # standard deviations. An interval makes room for a larger doubtful shift being wrong

_RECALIBRATE = "To learn how your drugs go together, recalibrate the model"


class _Trust(NamedTuple):
    is_full: bool
    reason: str


class Column(NamedTuple):
    """One drug's measurements, with an entry for each sample."""

    responses: np.ndarray  # NaN where there is none
    limits: Limits
    estimates: Estimates | None = None  # the usual ones. None if the column is already counted for another screen
    is_usable: np.ndarray | None = None  # the sample has enough genes for those

    @classmethod
    def of(cls, model: DrugModel, features: Features, responses: np.ndarray, limits: Limits) -> Self:
        estimates = model.predictor.estimate(features, model.settings.alpha)
        return cls(responses, limits, estimates, ~find_gaps(model, features)[1])

    def part(self, rows: np.ndarray) -> "Column":
        if self.estimates is None or self.is_usable is None:
            return Column(self.responses[rows], self.limits)
        return Column(self.responses[rows], self.limits, self.estimates.take(rows), self.is_usable[rows])


class _Source(NamedTuple):
    """Measurements as one set of correlations reads them."""

    correlations: Correlations
    drugs: pd.Index
    weighed: Weighed
    is_trusted: bool

    def serves(self, drugs: pd.Index) -> np.ndarray:
        """(samples, drugs)."""
        return np.outer(self.weighed.weights.any(axis=1), drugs.isin(self.correlations.drugs))


class Measurements(NamedTuple):
    """Some new samples' responses to some of a panel's drugs."""

    columns: dict[str, Column]
    compounds: dict[str, str]  # of those drugs
    sources: list[_Source]  # a later one overrides an earlier
    verdict: str  # how much they count, and why

    @classmethod
    def of(
        cls,
        models: Mapping[str, DrugModel],
        columns: dict[str, Column],
        is_new: np.ndarray,
        correlations: Sequence[Correlations],
        is_vouched: bool,
    ) -> Self:
        """`is_new` marks a sample of each unseen patient. The last of `correlations` are those that may be trusted."""
        by_drug = {
            drug: _errors(models[drug], column) for drug, column in columns.items() if column.estimates is not None
        }
        errors, sides = (pd.DataFrame({drug: pair[part] for drug, pair in by_drug.items()}) for part in (0, 1))

        def known_to(source: Correlations) -> tuple[pd.Index, np.ndarray, np.ndarray]:
            drugs = errors.columns[errors.columns.isin(source.drugs)]
            return drugs, errors[drugs].to_numpy(float), sides[drugs].to_numpy(int)

        latest = correlations[-1]
        drugs, *table = known_to(latest)
        weighed = latest.weigh(drugs, *table)
        trust = _judge(latest, drugs, table[0][is_new], table[1][is_new], weighed.surprises[is_new], is_vouched)
        sources = [_Source(latest, drugs, weighed, True)] if trust.is_full else []
        if not trust.is_full or len(correlations) > 1:
            sources.insert(0, _doubted(correlations[0], *known_to(correlations[0]), is_new))
        verdict = _verdict(trust, errors[is_new].count(), latest.drugs if len(latest.drugs) < len(models) else None)
        return cls(columns, {drug: models[drug].compound for drug in columns}, sources, verdict)

    @property
    def is_trusted(self) -> bool:
        return self.sources[-1].is_trusted

    def part(self, rows: np.ndarray) -> "Measurements":
        sources = [
            source._replace(weighed=Weighed._make(table[rows] for table in source.weighed)) for source in self.sources
        ]
        return self._replace(
            columns={drug: column.part(rows) for drug, column in self.columns.items()}, sources=sources
        )

    def known(self, models: Sequence[DrugModel]) -> dict[str, Known]:
        """What they say to each of these models."""
        drugs, n_samples = pd.Index([model.drug for model in models]), len(self.sources[0].weighed.errors)
        shifts, variances = np.zeros((n_samples, len(drugs))), np.ones((n_samples, len(drugs)))
        for source in self.sources:
            rows, places = (np.flatnonzero(source.serves(drugs).any(axis=axis)) for axis in (1, 0))
            weighed = Weighed._make(table[rows] for table in source.weighed)
            means, left = source.correlations.condition(source.drugs, weighed, drugs[places])
            shifts[np.ix_(rows, places)] = means
            variances[np.ix_(rows, places)] = left if source.is_trusted else 1 + (means**2 - _HARMLESS_SHIFT**2).clip(0)
        # Rounded, as the last bits from BLAS depend on the other rows.
        updates = map(Update, shifts.round(6).T, np.sqrt(variances).round(6).T)
        nothing = Column(np.full(n_samples, np.nan), Limits())
        has_compound: dict[str, np.ndarray] = {}
        for drug, compound in self.compounds.items():
            has_compound[compound] = has_compound.get(compound, False) | ~np.isnan(self.columns[drug].responses)
        return {
            model.drug: Known(
                update, *self.columns.get(model.drug, nothing)[:3], has_compound.get(model.compound, False)
            )
            for model, update in zip(models, updates, strict=True)
        }

    def parts(self, drug: str) -> pd.Series:
        """For the first sample, what each measured drug adds to this one's error, in its standard deviations."""
        for source in reversed(self.sources):
            if source.serves(pd.Index([drug]))[0, 0]:
                parts = pd.Series(source.correlations.parts(source.drugs, source.weighed, drug)[0], source.drugs)
                return parts[source.weighed.weights[0] > 0]
        return pd.Series(dtype=float)


def correlations_of(models: Iterable[DrugModel]) -> Correlations:
    """The correlations of the held-out errors of models that were just fitted."""
    records = {model.drug: model.records for model in models if model.records}
    errors = {drug: pd.Series(record.errors, record.calibration_samples) for drug, record in sorted(records.items())}
    return Correlations.of(pd.DataFrame(errors))


def _errors(model: DrugModel, column: Column) -> tuple[np.ndarray, np.ndarray]:
    """In standard deviations; and 1 or -1 where the true error may be higher or lower."""
    responses, limits, estimates, is_usable = column
    assert estimates is not None and is_usable is not None
    errors = model.calibration.errors(estimates, limits.clip(responses))
    return np.where(is_usable, errors, np.nan), telling_limits(model, limits).sides(responses)


def _offsets(errors: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each drug's mean error, which a wild one hardly moves; and how many exact errors its own are worth."""
    offsets, is_bound = np.zeros(errors.shape[1]), (sides != 0) & ~np.isnan(errors)
    for _ in range(6):
        gaps, worth = errors - offsets, 1.0 * ~np.isnan(errors)
        gaps[is_bound], variances = beyond(gaps[is_bound], sides[is_bound])
        worth[is_bound] -= variances
        totals = worth.sum(axis=0).clip(1e-3)
        offsets += np.nansum(gaps.clip(-_LARGEST_ERROR, _LARGEST_ERROR), axis=0) / totals.clip(1)
    return offsets, totals


def _judge(
    correlations: Correlations,
    drugs: pd.Index,
    errors: np.ndarray,
    sides: np.ndarray,
    surprises: np.ndarray,
    is_vouched: bool,
) -> _Trust:
    """Whether the errors of the new patients are from the screen of these correlations."""
    if drugs.empty:
        return _Trust(False, "none of their drugs was recalibrated on enough patients")
    n_patients = int(np.sum(~np.isnan(errors).all(axis=1)))
    those, taken = f"those of {count(n_patients, 'new patient')}", "they are taken to be from the model's own screen"
    unproven = f"{those} do not show that they are from the model's own screen. If they are, give --same-screen"
    if n_patients < _FEWEST_TO_CHECK:
        return _Trust(is_vouched, taken if is_vouched else unproven)
    is_known = ~np.isnan(errors) & (~np.isnan(surprises) | (sides != 0))  # the wild ones are outvoted already
    offsets, worth = _offsets(np.where(is_known, errors, np.nan), sides)
    overlaps, matrix = 1.0 * is_known.T @ is_known, correlations.matrix(drugs)
    scales, roots = np.sqrt(np.diag(overlaps).clip(1) * worth), np.sqrt(correlations.of_drugs(drugs)[2])
    # These samples' mean errors vary by chance, and so did those of the samples behind the model.
    by_chance = matrix * (overlaps / np.outer(scales, scales) + 1 / np.outer(roots, roots))
    kept = np.flatnonzero(is_known.any(axis=0))
    same, other = (
        _log_density(offsets[kept], by_chance[np.ix_(kept, kept)] + size**2 * np.eye(len(kept)))
        for size in (_SAME_OFFSET, _OTHER_OFFSET)
    )
    if same - other < _REFUTING:
        return _Trust(False, f"{those} lie above or below the predictions, as another screen's do. {_RECALIBRATE}")
    if len(surprises := surprises[~np.isnan(surprises)]):
        (least, most), chance = _USUAL_SURPRISES, 3 * np.sqrt(2 / len(surprises))
        if not least - chance < surprises.mean() < most + chance:
            return _Trust(False, f"{those} do not scatter as in the model's own screen. {_RECALIBRATE}")
    if is_vouched:
        return _Trust(True, f"{taken}, and {those} do not speak against that")
    is_shown = n_patients >= _FEWEST_TO_CONFIRM and same - other > _CONFIRMING
    return _Trust(is_shown, f"{those} together look like the model's own screen" if is_shown else unproven)


def _verdict(trust: _Trust, counts: pd.Series, only: pd.Index | None) -> str:
    """`counts` are each drug's new patients. The trusted correlations may be of `only` some drugs."""
    if trust.is_full:
        among = "" if only is None else f" among the {len(only)} drugs that enough patients recalibrated, else in part"
        return f"The measurements count in full{among}: {trust.reason}."
    moved = " Each drug's mean gap from the predictions, over all these patients, is taken out first."
    is_moved = int(counts.max() >= _FEWEST_TO_CHECK)
    return f"The measurements count only in part, and no interval narrows: {trust.reason}.{moved * is_moved}"


def _log_density(values: np.ndarray, covariance: np.ndarray) -> float:
    return -float(values @ np.linalg.solve(covariance, values) + np.linalg.slogdet(covariance)[1]) / 2


def _doubted(
    correlations: Correlations, drugs: pd.Index, errors: np.ndarray, sides: np.ndarray, is_new: np.ndarray
) -> _Source:
    """A drug with enough samples first loses its offset, and any spread beyond the usual."""
    counts = np.sum(~np.isnan(errors[is_new]), axis=0)
    is_checked = counts >= _FEWEST_TO_CHECK
    errors = errors - is_checked * _offsets(errors[is_new], sides[is_new])[0]
    squares = np.nansum((errors**2 * (sides == 0))[is_new].clip(max=(2 * _LARGEST_ERROR) ** 2), axis=0)
    weighed = correlations.weigh(drugs, errors / np.sqrt(is_checked * squares / counts.clip(1)).clip(1), sides)
    weights = np.where(is_checked, _WEIGHT_WITHOUT_OFFSET, _WEIGHT_WITH_OFFSET)
    return _Source(correlations, drugs, weighed._replace(errors=weights * weighed.errors), False)
