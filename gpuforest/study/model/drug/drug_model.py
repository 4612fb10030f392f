"""One drug's calibrated model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gpuforest.estimators.classes.sample_weights import level_of
from gpuforest.study.data.arrays import largest
from gpuforest.study.data.classes import ClassBalance, class_names
from gpuforest.study.data.distribution import Distribution
from gpuforest.study.data.features import Features
from gpuforest.study.data.samples import tissues_of
from gpuforest.study.data.settings import Settings
from gpuforest.study.methods.shared.predictors import Predictor
from gpuforest.study.model.drug.answering import answer_drug, further_columns
from gpuforest.study.model.drug.calibration import Calibration
from gpuforest.study.model.drug.curve_answers import CurveCalibration
from gpuforest.study.model.drug.flags import Flag
from gpuforest.study.model.drug.records import DrugRecords, NoRecordsError


@dataclass(eq=False, repr=False)
class DrugModel:
    """One drug's calibrated model, as `Panel.models` holds it.

    Its properties and methods use the responses' own unit. Those that name training samples need the panel's
    training records, and raise a ValueError without them.

    Attributes
    ----------
    drug, compound : str
        The drug's name, and a name that two screens of it share.
    settings : Settings
        What it was fitted with.
    tuning : list of (str, float)
        Each candidate's settings in words, and its score.
    """

    drug: str
    compound: str
    settings: Settings
    predictor: Predictor
    calibration: Calibration
    distribution: Distribution  # of the training responses
    trends: np.ndarray  # for each gene, 1 if it rises with sensitivity in training, -1 if it falls, or 0
    missing_limit: float  # the largest share of the genes' importance that a sample may lack
    tuning: list[tuple[str, float]]
    notes: list[str]  # the flags that do not follow from the rest
    is_relative: bool  # nothing ties its threshold to a usable dose
    records: DrugRecords | None = None
    curves: CurveCalibration | None = None  # if it predicts dose-response curves

    def __repr__(self) -> str:
        return f"DrugModel({self.settings.method}, {len(self.predictor.genes)} genes, PCC {self.pcc:.2f})"

    @property
    def forest(self) -> Any:
        """The fitted estimator. With `auto`, it is the forest, whose last column is the ridge's prediction."""
        return self.records.forest.forest if self.records else self.predictor.forest

    @property
    def genes(self) -> list[str]:
        """The genes that it reads."""
        return list(self.predictor.genes)

    @property
    def thresholds(self) -> list[float]:
        """The one or two responses that part the classes, rising."""
        return sorted(self.settings.response.signed(self.predictor.thresholds).tolist())

    @property
    def threshold(self) -> float:
        """The one that bounds the sensitive class."""
        return float(self.settings.response.signed(self.predictor.thresholds[0]))

    @property
    def _records(self) -> DrugRecords:
        if self.records is None:
            raise NoRecordsError
        return self.records

    @property
    def training_responses(self) -> pd.Series:
        """The responses that it learnt from, by sample id."""
        responses = self.settings.response.signed(self._records.responses)
        return pd.Series(responses, self._records.training_samples, name=self.drug)

    @property
    def training_samples(self) -> list[str]:
        """The ids of the samples that it learnt from."""
        return list(self._records.training_samples)

    @property
    def calibration_samples(self) -> list[str]:
        """The ids of the samples that set the intervals and sets. Out of bag, they are the training samples."""
        return list(self._records.calibration_samples)

    @property
    def seen_samples(self) -> list[str]:
        """The ids of all samples whose responses had a part in fitting or calibrating."""
        return list(self._records.seen_samples)

    @property
    def pcc(self) -> float:
        """Pearson's correlation of the held-out predictions, on the calibration samples."""
        return self.calibration.pcc.value

    @property
    def mcc(self) -> float:
        """Matthews' correlation of the held-out calls, on the calibration samples."""
        return self.calibration.mcc.value

    @property
    def pcc_interval(self) -> tuple[float, float]:
        """The 95% confidence interval of `pcc`; NaN where there is none."""
        return self.calibration.pcc[1:]

    @property
    def mcc_interval(self) -> tuple[float, float]:
        """The same for `mcc`."""
        return self.calibration.mcc[1:]

    @property
    def balance(self) -> ClassBalance:
        """The sizes of the classes among the training samples."""
        return self.distribution.balance

    @property
    def importances(self) -> pd.Series:
        """The genes that the model uses, most important first."""
        columns = top_gene_columns(self, len(self.trends))
        return pd.Series(columns["importance"], pd.Index(columns["gene"], dtype=object))

    def top_genes(self, count: int = 20) -> pd.DataFrame:
        """List the most important genes.

        Parameters
        ----------
        count : int, default=20
            The most to list.

        Returns
        -------
        DataFrame
            Columns `gene, importance, direction`. The last is where a higher level of the gene points.
        """
        return pd.DataFrame(top_gene_columns(self, count))

    @property
    def flags(self) -> list[Flag]:
        """The warnings that go with all of this drug's predictions."""
        balance, shares = self.balance, self.predictor.importances()
        raised = {
            Flag.ONE_CLASS: balance.has_one_class,
            Flag.RARE_CLASS: balance.has_rare_class,
            Flag.CONSTANT_MODEL: shares is not None and not shares.any(),
            Flag.NO_SKILL: self.calibration.lacks_skill,
            Flag.BIASED: self.settings.calls == "likeliest" and self.calibration.is_biased,
        } | dict.fromkeys(map(Flag, self.notes), True)
        return [flag for flag in Flag if raised.get(flag)]

    def classes_of(self, responses: np.ndarray) -> np.ndarray:
        """In words; NaN where the response is."""
        levels = level_of(self.settings.response.signed(responses), self.predictor.thresholds)
        return np.where(np.isnan(responses), np.nan, class_names(self.predictor.n_classes)[levels])

    def on_own_scale(self, training_responses: Any) -> Any:
        """What these would be in the laboratory that recalibrated it."""
        signed = self.settings.response.signed
        return signed(self.predictor.on_own_scale(signed(training_responses)))

    def percentiles(self, responses: np.ndarray) -> np.ndarray:
        """Place responses among those of the training samples.

        Parameters
        ----------
        responses : ndarray
            In the unit of training.

        Returns
        -------
        ndarray
            The share of the training samples that are more sensitive, in percent, to within about five samples.
        """
        return self.distribution.percentiles(self.settings.response.signed(responses))

    def predict(self, features: pd.DataFrame, tissues: pd.Series | None = None) -> pd.DataFrame:
        """Predict this drug alone, without the checks of `Panel.predict`.

        Parameters
        ----------
        features : DataFrame
            Samples by genes, with all of `genes` among its columns.
        tissues : Series, optional
            Each sample's tissue, for a model that is calibrated by tissue.

        Returns
        -------
        DataFrame
            Columns `prediction, lower, upper, class, set, probability, threshold, flags`, with the index of `features`.
        """
        inputs = Features.of_frame(features[self.predictor.genes])
        answers = answer_drug(self, inputs, tissues_of(features.index, tissues))
        return pd.DataFrame(answers.columns() | further_columns(self, answers), index=features.index)


def top_gene_columns(model: DrugModel, count: int) -> dict[str, np.ndarray]:
    """Those of `DrugModel.top_genes`, which are far quicker to make without pandas."""
    shares = model.predictor.importances()
    shares = np.zeros(len(model.trends)) if shares is None else shares
    top = largest(shares, count)[: np.sum(shares > 0)]
    words = np.array(["", "sensitivity", "resistance"], dtype=object)[model.trends[top]]
    return {"gene": model.predictor.genes[top].to_numpy(object), "importance": shares[top], "direction": words}
