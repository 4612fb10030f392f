"""The method auto against MORGOTH and a ridge regression, on drugs that had no part in its design."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.papers.studies import Screens, records
from benchmarks.papers.tables import Record, parse_options, show
from gpuforest.measures import MeasureName
from gpuforest.study import Settings
from gpuforest.study.data import metrics
from gpuforest.study.data.screen import Screen, gather_screen
from gpuforest.study.data.splits import Split, splits_for_study
from gpuforest.study.evaluating.scoring import score_groups

_LEAST_LINES = 851
_RIDGE = make_pipeline(StandardScaler(), RidgeCV(np.logspace(1, 6, 21)))
_RIDGES = ["ridge", "ridge, with the calibration lines"]
_SCORES = [
    "pcc",
    "mcc",
    "mcc_balanced",
    "sensitivity",
    "specificity",
    "width, %",
    "coverage",
    "set_coverage",
    "efficiency",
]


def _ridge_on_all_known(screen: Screen, split: Split) -> Iterator[Record]:
    """A study always sets the calibration lines aside, which a ridge without intervals need not do."""
    for drug, responses in screen.responses.items():
        y = responses.to_numpy()
        known, test = (rows[~np.isnan(y[rows])] for rows in (split.known, split.test))
        predicted = clone(_RIDGE).fit(screen.features.table[known], y[known]).predict(screen.features.table[test])
        yield {"drug": drug, "method": _RIDGES[1], "pcc": metrics.pcc(y[test], predicted)}


def _compare(
    screens: Screens, name: str, responses: pd.DataFrame, measure: MeasureName, seed: int, split: str = "holdout"
) -> pd.DataFrame:
    """A row for each drug, method and round of the study."""
    shared = {"responses": responses, "seed": seed, "measure": measure, "split": split}
    ours = screens.study(name, method=["morgoth", "auto"], **shared)
    ridge = screens.study(
        f"{name}-ridge", method=[], comparators={"ridge": _RIDGE}, genes=screens.genes.shape[1], **shared
    )
    tested = pd.concat([ours.predictions, ridge.predictions])
    screen, rounds = gather_screen(screens.genes, responses, Settings(measure).response), []
    for number, round_split in enumerate(splits_for_study(screen, Settings(measure, seed=seed), split)):
        scores = score_groups(tested[tested["sample"].isin(screen.features.ids[round_split.test])], ["method", "drug"])
        widths = scores.query("method == 'morgoth'").set_index("drug")["width"]
        scores["width, %"] = 100 * scores["width"] / scores["drug"].map(widths)
        rounds.append(
            pd.concat([scores, pd.DataFrame(_ridge_on_all_known(screen, round_split))]).assign(split=seed + number)
        )
    return pd.concat(rounds)


def _ccle(screens: Screens) -> pd.DataFrame:
    areas = screens.read("ccle/response_summary").pivot(columns="drug", values="act_area")
    ids = screens.read("ccle/cell_lines")["cosmic_id"]
    ids = ids[ids.isin(screens.genes.index)].astype(int)
    return areas.reindex(ids.index).set_axis(pd.Index(ids))


def main() -> None:
    screens = Screens(parse_options("auto", __doc__, ["ccle", "gdsc"], has_studies=True))
    drugs = sorted(screens.ln_ic50.columns[screens.ln_ic50.count() >= _LEAST_LINES])
    design, unseen = screens.ln_ic50[drugs[::2]], screens.ln_ic50[drugs[1::2]]
    confirmed = [_compare(screens, "unseen", unseen, "ln_ic50", seed) for seed in range(3)]
    cases = {
        "GDSC2, unseen half": pd.concat(confirmed),
        "GDSC2, both halves, seed 0": pd.concat([confirmed[0], _compare(screens, "design", design, "ln_ic50", 0)]),
        "CCLE": _compare(screens, "ccle", _ccle(screens), "act_area", 0, "cv"),
    }
    for baseline in "morgoth", *_RIDGES:
        scores = ["pcc"] if baseline == _RIDGES[1] else _SCORES
        pairs = [
            records(table[table["method"] == method], scores, case=case)
            for case, table in cases.items()
            for method in (baseline, "auto")
        ]
        show(f"Against {baseline}", pairs)


if __name__ == "__main__":
    main()
