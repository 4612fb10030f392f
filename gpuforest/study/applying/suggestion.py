"""The drugs whose measurement would tell most about the others."""

from collections.abc import Iterable, Mapping
from numbers import Integral

import numpy as np
import pandas as pd

from gpuforest.study.data.messages import did_you_mean, warn
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.new_samples.correlations import Correlations
from gpuforest.study.model.new_samples.measured_table import known_correlations
from gpuforest.study.model.panel import Panel


def suggest(panel: Panel, count: int = 3, *, drugs: Iterable[str] | None = None) -> pd.DataFrame:
    """Name the drugs that are most worth measuring on a new sample, for the keyword `measured` of `Panel.predict`.

    Parameters
    ----------
    panel : Panel
        It needs no training records.
    count : int, default=3
        How many. Each is the one that adds most to those before it.
    drugs : iterable of str, optional
        The only drugs or compounds to choose from, such as those that you can test.

    Returns
    -------
    DataFrame
        Columns `rank, drug, gain, pcc, width`. `pcc` is the mean that the other drugs are expected to have once this
        drug and those before it are measured in the model's own screen, and `gain` is this drug's part in it. `width`
        is that of their intervals, as a share of the usual.

    Raises
    ------
    ValueError
        If the panel has too few drugs, or is from a release that kept no correlations between them.

    Examples
    --------
    >>> from gpuforest.study import suggest
    >>> from gpuforest.datasets import make_screen
    >>> from gpuforest.study import fit_panel
    >>> screen = make_screen(200, 20)
    >>> panel = fit_panel(screen.features, screen.responses, measure="viability")
    >>> suggest(panel, 2)["rank"].tolist()
    [1, 2]
    """
    correlations = known_correlations(panel)[-1]
    if len(correlations.drugs) < len(panel.models):
        warn(f"Only the {len(correlations.drugs)} drugs that enough patients recalibrated are chosen and scored.")
    return most_telling(panel.models, correlations, count, drugs)


def most_telling(
    models: Mapping[str, DrugModel], correlations: Correlations, count: int, among: Iterable[str] | None = None
) -> pd.DataFrame:
    drugs = correlations.drugs
    compounds = pd.Index([models[drug].compound for drug in drugs])
    is_open = np.ones(len(drugs), bool) if among is None else _named(drugs, compounds, among)
    check_count(count, min(compounds[is_open].nunique(), compounds.nunique() - 1))
    residual, codes = correlations.matrix(drugs), pd.factorize(compounds)[0]
    unexplained = 1 - np.nan_to_num([models[drug].pcc for drug in drugs]).clip(0) ** 2
    is_scored, variances, steps = np.ones(len(drugs), bool), [np.diag(residual).copy()], []
    known = correlations.counts / correlations.counts.max()  # few samples can make a drug look telling by chance

    def pccs(variances: np.ndarray) -> np.ndarray:
        return np.sqrt((1 - unexplained * variances).clip(0))

    for _ in range(count):
        now = np.diag(residual)
        gains = (pccs(now - residual**2 / now.clip(1e-9)[:, None]) - pccs(now)) * is_scored * (codes[:, None] != codes)
        best = np.where(is_open & is_scored, known * gains.sum(axis=1), -1).argmax()
        residual = residual - np.outer(residual[best], residual[best]) / residual[best, best]
        is_scored &= codes != codes[best]
        steps.append(best)
        variances.append(np.diag(residual).copy())
    scored = np.array(variances)  # every row of the table is about the drugs that none of them measures
    means, widths = pccs(scored)[:, is_scored].mean(axis=1), np.sqrt(scored[1:, is_scored]).mean(axis=1)
    table = {"rank": np.arange(1, count + 1), "drug": drugs[steps], "gain": np.diff(means), "pcc": means[1:]}
    return pd.DataFrame(table | {"width": widths})


def _named(drugs: pd.Index, compounds: pd.Index, names: Iterable[str]) -> np.ndarray:
    names = [names] if isinstance(names, str) else list(names)
    if unknown := [name for name in names if name not in drugs and name not in compounds]:
        raise ValueError(f"The model cannot suggest {unknown[0]!r}. {did_you_mean(unknown, list(drugs))}")
    return drugs.isin(names) | compounds.isin([name for name in names if name not in drugs])


def check_count(count: int, most: int) -> None:
    if not most:
        raise ValueError("Suggesting drugs needs at least two compounds: one to measure, and one to predict.")
    if not (isinstance(count, Integral) and 1 <= count <= most):
        raise ValueError(f"There are compounds enough to suggest from 1 to {most} drugs, but not {count!r}.")
