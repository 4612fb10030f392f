"""What the drugs of a ranking act on."""

import pandas as pd

from gpuforest.io import TableError
from gpuforest.io.frames import name_some
from gpuforest.io.matching.drugs import entries_by_drug
from gpuforest.study.data.samples import by_text_id
from gpuforest.study.model.panel import Panel


def targets_of(panel: Panel, targets: pd.Series | None) -> dict[str, str]:
    if targets is None:
        return {}
    compounds = {drug: model.compound for drug, model in panel.models.items()}
    by_drug = entries_by_drug(by_text_id(targets, "targets"), compounds)
    if not any(by_drug.values()):
        raise TableError(
            f"The table of targets has none of the model's drugs. It has {name_some(targets.index, 3)}, "
            f"and the model {name_some(panel.models, 3)}."
        )
    return by_drug


def with_targets(ranked: pd.DataFrame, targets: dict[str, str]) -> pd.DataFrame:
    return ranked.assign(target=ranked["drug"].map(targets).fillna("")) if targets else ranked
