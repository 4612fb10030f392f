"""The responses of a panel's new samples, matched to its drugs."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gpuforest.io import DoseResponses, TableError
from gpuforest.io.frames import name_some, source_of
from gpuforest.io.matching.drugs import entries_by_drug
from gpuforest.study.data.messages import did_you_mean, has_none_of, warn
from gpuforest.study.data.plausibility import check_viability_unit
from gpuforest.study.data.responses import checked_responses
from gpuforest.study.data.samples import SampleMatch, match_samples
from gpuforest.study.model.new_samples.cohort import Cohort

if TYPE_CHECKING:
    from gpuforest.study.model.panel import Panel

_LEAST_DOSE_SHARE = 0.6  # of the model's range of log doses, which a measured curve must cover


class NewResponses:
    """New samples with their responses."""

    def __init__(self, panel: "Panel", cohort: Cohort, responses: pd.DataFrame | DoseResponses) -> None:
        measure = panel.settings.response
        warnings: list[str] = []
        responses, limits, curves = checked_responses(responses, measure, None, warnings)
        self.panel, self.responses, self.curves = panel, responses, curves
        self.match: SampleMatch = replace(match_samples(cohort.to_frame(), responses), warnings=warnings)
        compounds = {drug: model.compound for drug, model in panel.models.items()}
        self.columns: dict[str, str] = entries_by_drug(responses.columns.to_series(), compounds)
        if not self.columns:
            raise has_none_of(responses, "the model's drugs", panel.models)
        if measure.is_share_alive:
            for drug, name in self.columns.items():
                check_viability_unit(panel.models[drug].threshold, responses[[name]])
        self.limits = {  # of these measurements, which need not be those of training
            drug: limits[name].with_piles(measure.signed(responses[name].dropna().to_numpy()), measure)
            for drug, name in self.columns.items()
        }
        self.is_matched = cohort.features.ids.isin(self.match.matched)
        aligned = {drug: self._responses_to(drug).reindex(cohort.features.ids) for drug in self.columns}
        # By drug, for each sample of the cohort: its response, or NaN. `unseen` lacks those that the model has seen.
        self.given = {drug: np.where(self.is_matched, y, np.nan) for drug, y in aligned.items()}
        self.unseen = {drug: np.where(cohort.is_seen[drug], np.nan, y) for drug, y in self.given.items()}

    def _responses_to(self, drug: str) -> pd.Series:
        """A curve's mean depends on its doses, so it is taken over those that the model predicts."""
        ours, theirs = self.panel.models[drug].curves, self.curves.get(self.columns[drug])
        if ours is None or theirs is None or np.array_equal(ours.doses, theirs.doses):
            return self.responses[self.columns[drug]]
        ends = np.log(ours.doses[[0, -1]])
        if np.ptp(np.log(theirs.doses).clip(*ends)) < _LEAST_DOSE_SHARE * np.ptp(ends):
            raise TableError(
                f"{source_of(self.responses)} has {drug!r} at doses from {theirs.doses[0]:g} to {theirs.doses[-1]:g}, "
                f"but the model's curves run from {ours.doses[0]:g} to {ours.doses[-1]:g}. Give doses in its unit that "
                "cover most of that range, or leave the drug out."
            )
        return theirs.means_over(ours.doses)

    def warn_of_unknown_drugs(self) -> None:
        source, used = source_of(self.responses), set(self.columns.values())
        if unknown := [name for name in self.responses if name not in used]:
            advice = did_you_mean(unknown[:3], self.panel.models)
            warn(f"Left out {name_some(unknown)} of {source}, which the model does not have. {advice}")
