"""From the intensities of a screen's wells to viabilities."""

from collections.abc import Mapping
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd

from gpuforest.estimators.checks.parameters import refuse
from gpuforest.measures import Control
from gpuforest.pharma.glossary import documented

_COLUMNS = "plate", "position", "sample", "tag", "drug", "dose", "intensity"
_TITRATION = r"[LR]\d+-D\d+-S"  # a library or reference drug on its own
_ANY_DRUG = r"([LRA]\d|PC).*"
_COMBINATION = r".*-C"


class Viabilities(NamedTuple):
    points: pd.DataFrame  # a row a well: sample, drug, drug_id, compound, plate, dose, viability, unclipped
    controls: pd.Series  # the control that served each plate; NaN where the plate could not be used
    left_out: dict[str, int]  # how many drug wells were dropped, for each reason that applied


@documented
def plate_viabilities(
    wells: pd.DataFrame, control: Control = "auto", names: Mapping[Any, str] | pd.Series | None = None
) -> Viabilities:
    """(intensity - mean blank) / (mean control - mean blank) of each single-drug well, clipped to 0 to 1.

    Parameters
    ----------
    wells : pandas.DataFrame
        As `gpuforest.io.read_plates` gives it.
    control : {"auto", "NC-0", "NC-1"}
        "auto" takes NC-1 (DMSO), or NC-0 (medium) for a plate that has no NC-1 or whose project is GDSC1.
    names : mapping, pandas.Series or None
        The compound of each drug id. A compound's further ids are drugs of their own, such as "Selumetinib_1736".

    Returns
    -------
    Viabilities
        `points` has a row for each well, as `fit_curves` takes them. `controls` names the control that served each
        plate, and `left_out` counts the drug wells that were dropped, by reason.

    Examples
    --------
    >>> from gpuforest.pharma import plate_viabilities
    >>> import pandas as pd
    >>> wells = pd.DataFrame({"plate": "P", "position": [1, 2, 3], "sample": "A", "tag": ["B", "NC-1", "L1-D1-S"]})
    >>> wells = wells.assign(drug=[None, None, "1032"], dose=[None, None, 0.1], intensity=[100, 500, 200])
    >>> plate_viabilities(wells).points["viability"].tolist()
    [0.25]
    """
    if control not in get_args(Control):
        raise refuse("control", control, "'auto', 'NC-0' or 'NC-1'")
    if missing := [name for name in _COLUMNS if name not in wells]:
        raise ValueError(f"wells lacks the columns {missing}.")
    wells = _without_repeats(wells.reset_index(drop=True).astype(dict.fromkeys(_COLUMNS[:5], "category")))

    def rows_in_well(is_counted: np.ndarray) -> np.ndarray:
        return np.bincount(wells["well"], is_counted)[wells["well"]]

    tags = wells["tag"]
    is_titration, has_drug = _matches(tags, _TITRATION), _matches(tags, _ANY_DRUG) & wells["drug"].notna().to_numpy()
    n_drugs, is_combination = rows_in_well(has_drug), rows_in_well(_matches(tags, _COMBINATION)) > 0
    is_failed = rows_in_well(_matches(tags, "FAIL|UN-?USED")) > 0
    readings = wells["intensity"].where(~is_failed & ~is_combination & (n_drugs == 0))
    blank, untreated, used = _references(wells, readings, control)
    faults = {
        "failed": is_failed,
        "in a combination": is_combination | (n_drugs > 1),
        "without a sample, drug, dose or intensity": wells[["sample", "drug", "intensity"]].isna().any(axis=1)
        | ~(wells["dose"] > 0),
        "on a plate without usable controls": ~(untreated > blank),
    }
    is_kept, left_out = is_titration | _matches(tags, _COMBINATION), {}
    for reason, applies in faults.items():
        if count := wells["well"][is_kept & applies].nunique():
            left_out[reason] = count
        is_kept &= ~np.asarray(applies)
    if not is_kept.any():
        raise ValueError(_why_no_wells(left_out, control))

    points = wells.loc[is_kept, ["sample", "drug", "plate", "dose"]]
    unclipped = ((wells["intensity"] - blank) / (untreated - blank))[is_kept]
    points = points.assign(viability=unclipped.clip(0, 1), unclipped=unclipped)
    controls = used[is_kept].groupby(points["plate"], observed=True).first()
    controls = controls.reindex(wells["plate"][is_titration].unique()).rename("control")
    return Viabilities(_named(points.reset_index(drop=True), names), controls, left_out)


def _matches(cells: pd.Series, pattern: str) -> np.ndarray:
    cells = cells.astype("category")
    is_match = cells.cat.categories.astype(str).str.fullmatch(pattern, case=False)
    return np.append(np.asarray(is_match, bool), False)[cells.cat.codes]  # the code of NaN is -1


def _groups(table: pd.DataFrame, *columns: str) -> np.ndarray:
    return table.groupby(list(columns), observed=True, sort=False, dropna=False).ngroup().to_numpy()


def _without_repeats(wells: pd.DataFrame) -> pd.DataFrame:
    """Number the wells. A well has a row for each of its tags, all with the same reading."""
    wells["well"] = _groups(wells, "plate", "position")
    shared = wells[np.bincount(wells["well"])[wells["well"]] > 1]
    readings = shared.dropna(subset="intensity").drop_duplicates(["well", "intensity"])
    if len(clashes := readings[readings["well"].duplicated()]):
        plate, position = (str(clashes[name].iloc[0]) for name in ("plate", "position"))
        raise ValueError(
            f"Position {position!r} of plate {plate!r} has two intensities. Give each reading of a plate its own id."
        )
    return wells.drop(shared.index[shared.duplicated(["well", "tag", "drug", "dose"])])


def _references(wells: pd.DataFrame, readings: pd.Series, control: str) -> tuple[pd.Series, pd.Series, pd.Series]:
    """For each row: the mean blank of its plate, the mean control of its sample there, and that control's tag."""

    def mean(tag: str, groups: np.ndarray) -> pd.Series:
        return readings.where(_matches(wells["tag"], tag)).groupby(groups).transform("mean")

    cultures = _groups(wells, "plate", "sample")
    medium, solvent = mean("NC-?0", cultures), mean("NC-?1", cultures)
    if control == "auto":
        is_gdsc1 = _matches(wells["project"], r".*GDSC1(\D.*)?") if "project" in wells else False
        takes_medium = (solvent.isna() | (medium.notna() & is_gdsc1)).to_numpy()
    else:
        takes_medium = np.full(len(wells), control == "NC-0")
    used = pd.Series(pd.Categorical.from_codes(takes_medium.astype(np.int8), ["NC-1", "NC-0"]), wells.index)
    return mean("B", wells["plate"].cat.codes.to_numpy()), medium.where(takes_medium, solvent), used


def _named(points: pd.DataFrame, names: Mapping[Any, str] | pd.Series | None) -> pd.DataFrame:
    """A compound's name goes to its lowest id."""
    codes, ids = pd.factorize(points["drug"])
    known = {} if names is None else {str(drug): name for drug, name in names.items()}
    drugs = pd.DataFrame([(drug, known.get(drug, drug)) for drug in map(str, ids)], columns=["drug_id", "compound"])
    is_further = drugs.sort_values("drug_id", key=lambda ids: ids.str.zfill(20)).duplicated("compound")
    drugs.insert(0, "drug", drugs["compound"].mask(is_further, drugs["compound"] + "_" + drugs["drug_id"]))
    if len(repeated := drugs["drug"][drugs["drug"].duplicated()]):
        raise ValueError(f"Two drugs would both be called {repeated.iloc[0]!r}. Rename one of them.")
    points = points.assign(**{name: pd.Categorical(drugs[name])[codes] for name in drugs})
    return points[["sample", *drugs, "plate", "dose", "viability", "unclipped"]]


def _why_no_wells(left_out: dict[str, int], control: str) -> str:
    if not left_out:
        return "No well is tagged as a dose of a single drug, such as 'L1-D1-S' for the first dose of the first drug."
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
    tags = "'NC-1' or 'NC-0'" if control == "auto" else repr(control)
    return (
        f"No drug well can be used: {reasons}. Each plate needs blanks, tagged 'B', "
        f"and controls that are brighter, tagged {tags}."
    )
