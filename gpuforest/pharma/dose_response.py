"""IC50, AUC and CMax viability, from the viabilities of a screen."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from gpuforest.pharma.glossary import documented
from gpuforest.pharma.sigmoid_model import TOP_X, Screen
from gpuforest.pharma.sigmoids import fit_sigmoids

_DRUG_COLUMNS = "drug", "drug_id", "compound"
PLAUSIBLE_VIABILITIES = -2, 5  # wide enough for a noisy well, or a viability that is corrected for growth


@documented
def fit_curves(points: pd.DataFrame, cmax: Mapping[Any, float] | pd.Series | None = None) -> pd.DataFrame:
    """Fit the multilevel sigmoid model, and describe each sample's curve for each drug in a row.

    Parameters
    ----------
    points : pandas.DataFrame
        With the columns sample, drug, dose and viability (a fraction). Rows that lack a value are passed over.
        A column `unclipped` undoes their clipping to 0 to 1.
    cmax : mapping, pandas.Series or None
        Concentrations in the unit of the doses, by drug, drug_id or compound, in any letter case.

    Returns
    -------
    pandas.DataFrame
        The sample and drug, `ln_ic50`, `ic50_extrapolated`, `auc`, `width`, `rmse`, `wells`, `min_dose` and
        `max_dose`. With `cmax`, also `cmax`, `cmax_viability` and `cmax_extrapolated`.

    References
    ----------
    Vis et al. (2016). Multilevel models improve precision and speed of IC50 estimates. Pharmacogenomics 17,
    691-700.

    Lenhof et al. (2024). Reliable anti-cancer drug sensitivity prediction and prioritization. Scientific Reports
    14, 12303.

    Examples
    --------
    >>> from gpuforest.pharma import fit_curves
    >>> import pandas as pd
    >>> points = pd.DataFrame({"sample": ["A"] * 4 + ["B"] * 4, "drug": "Afatinib", "dose": [0.01, 0.1, 1, 10] * 2})
    >>> points["viability"] = [0.9, 0.5, 0.1, 0.0, 1.0, 1.0, 0.9, 0.7]
    >>> fit_curves(points)["ic50_extrapolated"].tolist()
    [False, True]
    """
    points = _checked(points)
    curve_of = points.groupby(["drug", "sample"], observed=True).ngroup().to_numpy()
    order = np.lexsort([points["viability"], points["dose"], curve_of])
    doses, viability = (points[name].to_numpy(np.float64)[order] for name in ("dose", "viability"))
    curve_of, wells = curve_of[order], np.bincount(curve_of)
    starts = np.cumsum(wells) - wells
    curves = points[["sample", *_drug_columns(points)]].iloc[order[starts]].reset_index(drop=True)
    concentrations = None if cmax is None else _concentrations(curves, cmax)

    # One range for all curves of a drug, so that a lost well or a second dose range does not shift an AUC.
    lowest, highest = pd.Series(doses[starts]), pd.Series(doses[starts + wells - 1])
    drug_of, line_of = (pd.factorize(curves[name])[0] for name in ("drug", "sample"))
    ln_bottom, ln_top = (np.log(ends).groupby(drug_of).transform("median").to_numpy() for ends in (lowest, highest))
    x = TOP_X + (np.log(doses) - ln_top[curve_of]) / np.log(2)
    midpoints, scales = fit_sigmoids(Screen(*_dose_means(x, viability, curve_of), line_of, drug_of))
    ln_ic50, width = ln_top + (midpoints - TOP_X) * np.log(2), scales * np.log(2)
    residuals = viability - expit((midpoints[curve_of] - x) / scales[curve_of])
    rmse = np.sqrt(np.bincount(curve_of, residuals**2) / wells)

    curves = curves.astype(object).assign(
        ln_ic50=ln_ic50,
        ic50_extrapolated=(ln_ic50 < np.log(lowest)) | (ln_ic50 > np.log(highest)),
        auc=_mean_viability((ln_ic50 - ln_bottom) / width, (ln_ic50 - ln_top) / width),
    )
    if concentrations is not None:
        is_outside = (concentrations < lowest) | (concentrations > highest)
        curves["cmax"] = concentrations
        curves["cmax_viability"] = expit((ln_ic50 - np.log(concentrations)) / width)
        curves["cmax_extrapolated"] = is_outside.astype("boolean").mask(np.isnan(concentrations))
    return curves.assign(width=width, rmse=rmse, wells=wells, min_dose=lowest, max_dose=highest)


@documented
def response_table(curves: pd.DataFrame, column: str) -> pd.DataFrame:
    """One column of `fit_curves` as a table of responses.

    Parameters
    ----------
    curves : pandas.DataFrame
        From `fit_curves`.
    column : str
        Such as "ln_ic50" or "cmax_viability".

    Returns
    -------
    pandas.DataFrame of shape (n_samples, n_drugs)
        Without the drugs and samples that have no value.

    Examples
    --------
    >>> from gpuforest.pharma import response_table
    >>> import pandas as pd
    >>> curves = pd.DataFrame({"sample": ["A", "B"], "drug": "Afatinib", "auc": [0.4, 0.9]})
    >>> response_table(curves, "auc").to_dict()
    {'Afatinib': {'A': 0.4, 'B': 0.9}}
    """
    table = curves.dropna(subset=column).pivot(index="sample", columns="drug", values=column)
    return table.rename_axis(columns=None)


def _dose_means(
    x: np.ndarray, viability: np.ndarray, curve_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Replicates share their departure from a sigmoid, so they make one point. Gives each curve's count too."""
    is_first = np.r_[True, (np.diff(x) != 0) | (np.diff(curve_of) != 0)]
    point_of = np.cumsum(is_first) - 1
    return x[is_first], np.bincount(point_of, viability) / np.bincount(point_of), np.bincount(curve_of[is_first])


def _drug_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in _DRUG_COLUMNS if name in table]


def _checked(points: pd.DataFrame) -> pd.DataFrame:
    needed = ["sample", "drug", "dose", "viability"]
    if missing := [name for name in needed if name not in points]:
        raise ValueError(f"points lacks the columns {missing}.")
    points = points.dropna(subset=needed)
    if points.empty:
        raise ValueError("points has no row with a sample, a drug, a dose and a viability.")
    if not points["dose"].between(0, np.inf, inclusive="neither").all():
        raise ValueError("Doses must be finite and above 0. Leave out the controls, and do not take logs.")
    low, high = points["viability"].min(), points["viability"].max()
    if low < PLAUSIBLE_VIABILITIES[0] or high > PLAUSIBLE_VIABILITIES[1]:
        raise ValueError(f"Viabilities must be fractions, where 1 is untreated, but run from {low:g} to {high:g}.")
    if "unclipped" in points:  # within wide bounds, so that one stray well cannot swamp the noise
        is_unedited = points["unclipped"].clip(0, 1) == points["viability"]
        points = points.assign(viability=points["viability"].mask(is_unedited, points["unclipped"].clip(-0.5, 1.5)))
    return points


def _concentrations(curves: pd.DataFrame, cmax: Mapping[Any, float] | pd.Series) -> np.ndarray:
    """Each curve's CMax, or NaN."""
    known: dict[str, float] = {}
    for drug, value in pd.Series(cmax, dtype=np.float64).dropna().items():
        if not 0 < value < np.inf:
            raise ValueError(f"The CMax of {drug!r} must be finite and above 0, not {value:g}.")
        if known.setdefault(str(drug).casefold(), value) != value:
            raise ValueError(f"{drug!r} has more than one CMax. Keep one.")
    concentrations = pd.Series(np.nan, curves.index)
    for name in _drug_columns(curves):
        concentrations = concentrations.fillna(curves[name].astype(str).str.casefold().map(known))
    if concentrations.isna().all():
        raise ValueError(
            f"No drug of the screen, such as {str(curves['drug'].iloc[0])!r}, has a CMax. "
            "If the concentrations go by name and the plates by id, give the names of the ids too."
        )
    return concentrations.to_numpy()


def _mean_viability(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The mean of the logistic function from `end` up to `start`."""
    area, length = np.logaddexp(0, start) - np.logaddexp(0, end), start - end
    return np.divide(area, length, out=expit(start), where=length > 1e-6).clip(0, 1)
