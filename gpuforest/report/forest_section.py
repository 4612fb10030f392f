"""The part of a study's report on its forests' graphs and silhouettes."""

from functools import partial
from typing import Any

import pandas as pd
from scipy.stats import false_discovery_control

from gpuforest.report import figures
from gpuforest.report.page import embed_figure
from gpuforest.study import Study

_LEVEL = 0.05


def forest_section(study: Study, method: str, drugs: pd.Index, n_drawn: int) -> dict[str, Any]:
    """Both checks over all `drugs`, and pictures of the first `n_drawn`. Empty for a method without either."""
    checks, edges, predictions = (
        table[table["method"] == method] for table in (study.silhouette_checks, study.edges, study.predictions)
    )
    checks, known = checks.set_index("drug"), {*checks["drug"], *edges["drug"]}
    if not known:
        return {}
    for name in "slope", "uncertain":
        p_values = checks[f"{name}_p_value"].dropna().astype(float)
        checks[f"{name}_holds"] = pd.Series(false_discovery_control(p_values) < _LEVEL, p_values.index, float)
    rows, drawn = checks.to_dict("index"), []
    for drug in [drug for drug in drugs if drug in known][:n_drawn]:
        pictures = _pictures(drug, edges[edges["drug"] == drug], predictions[predictions["drug"] == drug])
        drawn.append(
            {"name": drug, "checks": rows.get(drug), "pictures": pictures, "has_graph": drug in {*edges["drug"]}}
        )
    has_slope = checks["slope_holds"] == 1
    return {
        "drugs": drawn,
        "slopes": checks["slope_holds"].count(),
        "rising": (has_slope & (checks["slope"] > 0)).sum(),
        "falling": (has_slope & (checks["slope"] < 0)).sum(),
        "comparisons": checks["uncertain_holds"].count(),
        "higher": (checks["uncertain_holds"] == 1).sum(),
    }


def _pictures(drug: str, edges: pd.DataFrame, predictions: pd.DataFrame) -> list[str]:
    pictures: list[str] = []
    if len(edges):
        sensitive, resistant = edges[["sensitive_samples", "resistant_samples"]].iloc[0]
        caption = f"The test samples called sensitive ({sensitive:,}) against those called resistant ({resistant:,})."
        pictures.append(
            embed_figure(partial(figures.plot_difference_graph, edges), f"{drug} graph", caption, (5.2, 3.9))
        )
    if predictions["silhouette"].notna().any():
        draw = partial(figures.plot_error_against_silhouette, predictions)
        pictures.append(embed_figure(draw, f"{drug} silhouettes", "Each mark is a test sample.", (4.4, 3.3)))
    return pictures
