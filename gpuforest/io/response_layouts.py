"""One table of responses: wide, with the drugs as columns or as rows, or long, with one response a row."""

import numpy as np
import pandas as pd

from gpuforest.io.doses import CCLE_ACTIVITIES, DoseResponses, ccle_curves, without_replicates
from gpuforest.io.files.grid import Grid
from gpuforest.io.files.numbers import is_text, number_column
from gpuforest.io.files.opening import open_grid
from gpuforest.io.frames import TableError, count, labelled, name_some, note, source_of, unique_labels
from gpuforest.io.limits import dose_range, split_off_bounds, states_dose_range
from gpuforest.io.matching.annotation import refuse_measurements, refuse_whole_numbers
from gpuforest.io.matching.axes import Axes
from gpuforest.io.matching.drugs import choose_drug_column, drug_labels, drugs_kept_apart
from gpuforest.io.matching.measures import check_stated, columns_of_measure, no_clear_column, states_measure
from gpuforest.io.matching.names import (
    DRUG_IDS,
    DRUG_NAMES,
    ID_COLUMN,
    SAMPLE_NAMES,
    check_one_spelling,
    filled_column,
    find_name,
    first_named,
    no_column,
    whole_ids,
)
from gpuforest.io.matching.replicates import check_replicate_labels, check_replicates
from gpuforest.io.matching.samples import KnownSamples, choose_sample_column, count_known, sample_ids
from gpuforest.io.missing_codes import response_codes
from gpuforest.io.plausibility import check_direction
from gpuforest.measures import Measure

_DOSE = "(dose|conc|concentration)s?([mnuμ]m|[mnuμ]mol/?l)?"
_MOST_PASSAGES = 99  # or years of age. A weak drug's IC50s in nM are whole too, but larger
_SD = "(activity|viability|response)?(sd|std|stdev)"


def responses_in(grid: Grid, measure: Measure, known: KnownSamples, column: str | None) -> pd.DataFrame | DoseResponses:
    """`column` holds a long table's responses, or is the one drug to read from a wide table."""
    if column is not None:
        spelled = column if column in grid.names else find_name(grid.names, column)
        if spelled is None:
            raise TableError(f"{grid.source} has no column {column!r}. Its columns are {name_some(grid.names, 25)}.")
        column = spelled
    axes = Axes(grid, known, [column] if column else ())
    if column is None and _has_drugs_as_rows(axes):
        return _read_drug_rows(axes, measure)
    labels = _with_lookups(axes.rows, known)
    sample = choose_sample_column(labels, known)
    if sample is None:
        raise no_column(grid.text_table(), "column of sample ids", "Name it 'sample', or give --sample-column")
    drug = known.options.pick("drug_columns", labels) or choose_drug_column(labels.drop(columns=sample), labels[sample])
    if drug is not None and _holds_responses(labels[drug], labels[sample]):
        axes = Axes(grid, known, [drug])
    elif drug is not None:
        return _read_long(axes, labels, sample_ids(labels, sample, known), drug, measure, column)
    return _read_drug_columns(axes, measure, column)


def _read_drug_columns(axes: Axes, measure: Measure, column: str | None) -> pd.DataFrame:
    source, ids = axes.grid.source, axes.samples_in_rows()
    headers = axes.columns if column else axes.without_annotation()
    if column is None:
        axes.leave_out_text([ids.name])
    else:
        headers = headers[headers.iloc[:, 0] == column]
    drugs = headers[name := drug_labels(headers, axes.known.options)]
    check_replicate_labels(axes.columns, drugs, "drug")
    values, sides = axes.responses(ids.index, drugs.index)
    check_stated(headers.to_numpy().flat, values, measure, source, column is not None)
    refuse_whole_numbers(values + sides / 2, drugs, "drug", source, _MOST_PASSAGES)  # a bound is a response
    where = "the header" if name == headers.columns[0] else f"the header row {name!r}"
    _note_drugs(axes.grid, drugs, where, "their columns", measure)
    return _wide(values.T, sides.T, ids, drugs, measure, source)


def _wide(
    values: np.ndarray, sides: np.ndarray, ids: pd.Series, drugs: pd.Series, measure: Measure, source: str
) -> pd.DataFrame:
    """A table of samples by drugs, from `values` and `sides` that are drugs by samples."""
    if not (ids.is_unique and drugs.is_unique):
        values = _ready_to_average(values, measure, source)
    values, limits = split_off_bounds(values, sides, drugs, source)
    if not (ids.is_unique and drugs.is_unique):
        keys = [np.repeat(drugs.to_numpy(), len(ids)), np.tile(ids.to_numpy(), len(drugs))]
        values = _as_geometric_means(values.ravel(), keys, measure).reshape(values.shape)
    table = labelled(values.T, ids, drugs, source)
    table.attrs["limits"] = limits
    return table


def _as_geometric_means(values: np.ndarray, keys: list[np.ndarray], measure: Measure) -> np.ndarray:
    """Each plain IC50 as the geometric mean of its replicates, which is what their logarithms would give."""
    if not measure.is_given_unlogged or (values <= 0).any():
        return values
    replicates, logarithms = pd.Series(values).groupby(keys), pd.Series(np.log(values)).groupby(keys)
    least, largest = replicates.transform("min"), replicates.transform("max")
    return np.exp(logarithms.transform("mean")).clip(least, largest).to_numpy()  # so that a bound stays one


def _ready_to_average(values: np.ndarray, measure: Measure, source: str) -> np.ndarray:
    """Without the codes for a missing value, which nothing could find in a mean of replicates."""
    for code in (codes := response_codes(values, measure)):
        note(source, f"took {code:.12g} for a missing value in {count(np.sum(values == code), 'cell')}")
    return np.where(np.isin(values, codes), np.nan, values)


def _note_drugs(grid: Grid, drugs: pd.Series, where: str, responses: str, measure: Measure) -> None:
    if drugs.empty:
        raise TableError(f"{grid.source} has no column of responses. Its columns are {name_some(grid.names, 25)}.")
    note(grid.source, f"{count(drugs.nunique(), 'drug')} from {where}")
    note(grid.source, f"{measure.label} from {responses}; {'low' if measure.sign > 0 else 'high'} is sensitive")


def _has_drugs_as_rows(axes: Axes) -> bool:
    if axes.columns.empty:
        return False
    in_header, in_rows = count_known(axes.columns, axes.known), count_known(axes.rows, axes.known)
    if in_header or in_rows:
        return in_header > in_rows
    drug = axes.known.options.pick("drug_columns", axes.rows) or first_named(axes.rows.columns[:1], *DRUG_NAMES)
    is_long = first_named(axes.rows, *SAMPLE_NAMES) or any(map(states_measure, axes.grid.names))
    return drug is not None and axes.rows[drug].is_unique and not is_long


def _read_drug_rows(axes: Axes, measure: Measure) -> pd.DataFrame:
    rows, ids = axes.rows, axes.samples_in_columns()
    name = drug_labels(rows, axes.known.options)
    names = filled_column(rows, name, "drug")
    drugs = drugs_kept_apart(rows, names)
    axes.check_replicate_rows(drugs.to_frame("drug"), "Keep one row each, or give a long table for several doses")
    refuse_measurements(rows.drop(columns=name))
    values, sides = axes.responses(rows.index, ids.index)
    check_stated(drugs, values, measure, axes.grid.source, is_asked=False)
    _note_drugs(axes.grid, drugs, f"the column {name!r}" if name else "the first column", "their rows", measure)
    table = _wide(values, sides, ids, drugs, measure, axes.grid.source)
    table.attrs |= _compounds(drugs, names)
    table.attrs["limits"] |= _dose_range(axes.grid, rows, drugs)
    return table


def _dose_range(grid: Grid, labels: pd.DataFrame, drugs: pd.Series) -> dict[str, dict[str, float]]:
    """From the table's own columns, or else from those that the lookup tables have added to its `labels`."""
    range_columns = [column for column, name in enumerate(grid.names) if states_dose_range(name)]
    return dose_range(grid.text_table(range_columns).loc[labels.index] if range_columns else labels, drugs)


def _with_lookups(labels: pd.DataFrame, known: KnownSamples) -> pd.DataFrame:
    """With what the lookup tables say about each id. A column that differs between the rows of one id says nothing."""
    source = source_of(labels)
    for path in known.options.lookups:
        grid = open_grid(path, known.options)
        lookup = grid.text_table(column for column, name in enumerate(grid.names) if name and _is_label(grid, column))
        if keys := [name for name in lookup if name in labels and ID_COLUMN.fullmatch(name)]:
            by_key = lookup.drop(columns=labels.columns.intersection(lookup.columns)).groupby(
                whole_ids(lookup[keys[0]])
            )
            facts = by_key.first().loc[:, (by_key.nunique() == 1).all()]
            added = facts.reindex(whole_ids(labels[keys[0]]), fill_value="").set_axis(labels.index)
            labels = pd.concat([labels, added], axis=1)
            labels.attrs["source"] = source
            note(source, f"joined {grid.source} on {keys[0]!r}")
    return labels


def _is_label(grid: Grid, column: int) -> bool:
    name = grid.names[column]
    return column in grid.text_columns or bool(ID_COLUMN.fullmatch(name)) or states_dose_range(name)


def _holds_responses(drugs: pd.Series, samples: pd.Series) -> bool:
    """A wide table may have whole responses under the name `drug`, but then has one row for each sample."""
    is_id = first_named([str(drugs.name)], DRUG_IDS)
    return not is_id and samples.is_unique and drugs.nunique() > 1 and not any(map(is_text, drugs))


def _read_long(
    axes: Axes, labels: pd.DataFrame, samples: pd.Series, drug: str, measure: Measure, column: str | None
) -> pd.DataFrame | DoseResponses:
    grid, labels = axes.grid, labels.loc[samples.index]

    def text(*names: str) -> pd.DataFrame:
        return grid.text_table(map(grid.names.index, names)).loc[samples.index]

    names = filled_column(labels, drug, "drug")
    drugs = drugs_kept_apart(labels, names)
    check_one_spelling(drugs, "drug", grid.source)
    has_lists = find_name(grid.names, CCLE_ACTIVITIES)
    dose, sd = (None if has_lists else first_named(grid.names, pattern) for pattern in (_DOSE, _SD))
    ranges = filter(states_dose_range, grid.names)
    response = column or _response_column(axes, measure, taken={samples.name, drug, dose, sd, *ranges})
    _note_drugs(grid, drugs, f"the column {drug!r}", f"the column {response!r}", measure)
    if response == has_lists:
        curves = ccle_curves(text(*filter(None, grid.names)), samples, drugs)
    else:
        unique_labels(pd.Index([name for name in grid.names if name == response]), "column name", grid.source)
        values, sides = axes.responses(samples.index, pd.Index([grid.names.index(response)]))
        points = pd.DataFrame({"sample": samples, "drug": drugs})
        if dose is not None and points.duplicated().any():
            doses = number_column(text(dose), dose)
            if doses.groupby([samples, drugs]).nunique().max() > 1:
                points = points.assign(dose=doses, sd=np.nan if sd is None else number_column(text(sd), sd))
        keys = points.filter(["sample", "drug", "dose"])
        if keys.duplicated().any():
            values = _ready_to_average(values, measure, grid.source)
        values, limits = split_off_bounds(values, sides, drugs, grid.source)
        points["response"] = values[:, 0]
        limits |= _dose_range(grid, labels, drugs)
        points.attrs = {"source": grid.source, "limits": limits, **_compounds(drugs, names)}
        check_stated([response], points["response"].to_numpy(), measure, grid.source, column is not None)
        others = [name for name in grid.names if name not in (response, sd)]
        advice = "Keep the rows of one value, or name the column 'dose' if it holds doses"
        check_replicates(grid, keys, others, advice)
        if "dose" not in points:
            points["response"] = _as_geometric_means(values[:, 0], [samples.to_numpy(), drugs.to_numpy()], measure)
            return _pivot(points)
        curves = DoseResponses(points, grid.source)
    check_direction(curves, measure.name)
    return curves


def _compounds(drugs: pd.Series, names: pd.Series) -> dict[str, dict[str, str]]:
    is_renamed = drugs != names
    return {"compounds": dict(zip(drugs[is_renamed], names[is_renamed], strict=True))} if is_renamed.any() else {}


def _response_column(axes: Axes, measure: Measure, taken: set[object]) -> str:
    numbers = [name for name in axes.columns.iloc[:, 0] if name not in taken] if len(axes.columns) else []
    named = columns_of_measure(numbers, measure) or columns_of_measure(set(axes.rows) - taken, measure)
    candidates = named or numbers
    if len(candidates) != 1:
        raise no_clear_column(axes.grid.source, candidates, measure)
    return candidates[0]


def _pivot(points: pd.DataFrame) -> pd.DataFrame:
    points = without_replicates(points, ["sample", "drug"])
    (rows, samples), (columns, drugs) = pd.factorize(points["sample"]), pd.factorize(points["drug"])
    values = np.full((len(samples), len(drugs)), np.nan)
    values[rows, columns] = points["response"]
    wide = labelled(values, samples, drugs, source_of(points))
    wide.attrs = points.attrs
    return wide
