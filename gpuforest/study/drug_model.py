"""One drug's calibrated forest, and what is kept from its training."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from gpuforest.conformal import CalibrationWarning, ConformalClassifier, ConformalRegressor
from gpuforest.engine.archive import Document
from gpuforest.estimators import JointForest, from_document, to_document
from gpuforest.study import metrics
from gpuforest.study.balance import ClassBalance
from gpuforest.study.flags import Flag
from gpuforest.study.settings import Settings

CLASS_WORDS = np.array(["resistant", "sensitive"], dtype=object)
SET_WORDS = np.array(["empty", "resistant", "sensitive", "resistant|sensitive"], dtype=object)

_MISSING_ALLOWANCE = 0.1  # on GDSC, sets lose about one point of coverage at this share, and five at 0.3


@dataclass(frozen=True)
class DrugData:
    """A drug's training and calibration samples, cut to its genes. Responses are in the user's unit."""

    threshold: float
    training_features: pd.DataFrame
    training_responses: pd.Series
    calibration_features: pd.DataFrame
    calibration_responses: pd.Series
    balance: ClassBalance


@dataclass
class DrugModel:
    """The forest works on `settings.sign` times the response; everything else is in the user's unit."""

    settings: Settings
    threshold: float
    genes: list[str]  # the forest's columns, in order of selection
    forest: JointForest
    interval_cutoff: np.ndarray
    set_cutoff: np.ndarray
    missing_limit: float  # the largest share of the genes' importance that a sample may lack
    training_samples: list[str]
    calibration_samples: list[str]
    balance: ClassBalance  # of the training samples
    pcc: float  # on the calibration samples
    mcc: float

    @classmethod
    def calibrate(cls, forest: JointForest, data: DrugData, settings: Settings) -> Self:
        """Finish a forest that was fitted on `data`'s training samples."""
        X, y = data.calibration_features.to_numpy(), settings.sign * data.calibration_responses.to_numpy()
        labels = settings.is_sensitive(data.calibration_responses.to_numpy(), data.threshold).astype(int)
        with warnings.catch_warnings(action="ignore", category=CalibrationWarning):  # it becomes a flag
            sets = ConformalClassifier(forest, settings.alpha, settings.score).calibrate(X, labels)
        usually_missing = np.quantile(_missing_share(forest, data.training_features.to_numpy()), 0.9)
        return cls(
            settings=settings,
            threshold=data.threshold,
            genes=list(data.training_features.columns),
            forest=forest,
            interval_cutoff=ConformalRegressor(forest, settings.alpha).calibrate(X, y).cutoff_,
            set_cutoff=sets.cutoff_,
            missing_limit=float(usually_missing + _MISSING_ALLOWANCE),
            training_samples=list(data.training_features.index),
            calibration_samples=list(data.calibration_features.index),
            balance=data.balance,
            pcc=metrics.pcc(y, forest.predict(X)),
            mcc=metrics.mcc(labels, forest.predict_class(X)),
        )

    @property
    def importances(self) -> pd.Series:
        """The genes that the forest uses, most important first."""
        importances = pd.Series(self.forest.feature_importances_, index=self.genes)
        return importances[importances > 0].sort_values(ascending=False, kind="stable")

    @property
    def flags(self) -> list[Flag]:
        raised = {
            Flag.ONE_CLASS: self.balance.rarer == 0,
            Flag.RARE_CLASS: self.balance.has_rare_class,
            Flag.CONSTANT_MODEL: self.importances.empty,
            Flag.RESISTANT_ALWAYS_IN_SET: self._always_in_set[0],
            Flag.SENSITIVE_ALWAYS_IN_SET: self._always_in_set[1],
        }
        return [flag for flag, is_raised in raised.items() if is_raised]

    @property
    def _always_in_set(self) -> np.ndarray:
        return self.set_cutoff > 1 - 1e-9  # no score exceeds 1

    def predict(self, features: pd.DataFrame) -> pd.DataFrame:
        """A row for each sample of `features`, which has this drug's genes among its columns."""
        X = features[self.genes].to_numpy()
        intervals = ConformalRegressor(self.forest, self.settings.alpha)
        sets = ConformalClassifier(self.forest, self.settings.alpha, self.settings.score)
        intervals.cutoff_, sets.cutoff_ = self.interval_cutoff, self.set_cutoff

        lower, upper = np.sort(self.settings.sign * intervals.predict_interval(X), axis=1).T
        calls, in_set = self.forest.predict_class(X), sets.predict_set(X)
        if self._always_in_set.any():
            # A class that is there by default must not stand alone, where it would read as a sure call.
            in_set[np.arange(len(X)), calls] = True
        answers = pd.DataFrame(
            {
                "prediction": self.settings.sign * self.forest.predict(X) + 0.0,  # no negative zero
                "lower": lower,
                "upper": upper,
                "class": CLASS_WORDS[calls],
                "set": SET_WORDS[in_set @ [1, 2]],
            },
            index=features.index,
        )

        is_missing = np.isnan(X)
        withheld = is_missing.all(axis=1) | (_missing_share(self.forest, X) > self.missing_limit)
        answers.loc[withheld] = np.nan
        own_flags, extra_flags = self.flags, [[], [Flag.MISSING_GENES], [Flag.MISSING_GENES, Flag.NOT_PREDICTED]]
        flags = np.array(["|".join(own_flags + extra) for extra in extra_flags], dtype=object)
        return answers.assign(flags=flags[is_missing.any(axis=1).astype(int) + withheld])

    def to_document(self) -> Document:
        kept = {name: value for name, value in vars(self).items() if name != "settings"}
        return kept | {"forest": to_document(self.forest)}

    @classmethod
    def from_document(cls, document: Document, settings: Settings) -> Self:
        restored = {"forest": from_document(document["forest"]), "balance": ClassBalance(*document["balance"])}
        model = cls(settings, **document | restored)
        shapes = len(set(model.genes)), model.interval_cutoff.shape, model.set_cutoff.shape
        if shapes != (model.forest.n_features_in_, (1,), (2,)):
            raise ValueError("a drug's genes or calibration do not fit its forest")
        return model


def _missing_share(forest: JointForest, X: np.ndarray) -> np.ndarray:
    return np.isnan(X) @ forest.feature_importances_
