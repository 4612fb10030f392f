"""Why a drug's model gave one prediction."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gpuforest import explain
from gpuforest.io import DoseResponses, TableError
from gpuforest.study.data.arrays import largest, thinned
from gpuforest.study.data.features import Features
from gpuforest.study.data.messages import did_you_mean
from gpuforest.study.data.samples import names_and_tissues
from gpuforest.study.model.drug.answering import further_columns
from gpuforest.study.model.drug.answers import Answers
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.drug.flags import MEANINGS, Flag
from gpuforest.study.model.drug.records import ForestRecords
from gpuforest.study.model.new_samples.cohort import Cohort, admit
from gpuforest.study.model.new_samples.measured_table import with_measured
from gpuforest.study.model.panel import Panel
from gpuforest.study.model.predicting import answer_cohort

if TYPE_CHECKING:
    import networkx as nx

_MOST_SCORED_TRAINING_ROWS = 1000
_NEGLIGIBLE = 0.1  # of the largest contribution to a prediction


@dataclass(eq=False, repr=False)
class Explanation:
    """Why a drug's model gave one prediction, as `explain_prediction` finds it.

    Responses are in the user's unit. The graph, neighbours and silhouettes describe the model's forest.

    Attributes
    ----------
    model : DrugModel
        The drug's model.
    answer : Series
        The row of `Panel.predict`.
    baseline : float
        The prediction, less all the contributions.
    contributions : DataFrame
        Columns `feature, value, z_score, contribution, towards`, the largest first. Beside the genes, it has a row
        "measured: DRUG" for each of the sample's measurements, and "adjustment" if calibration moved the prediction.
    graph : networkx.DiGraph
        The steps from one split to the next on the sample's paths.
    neighbours : DataFrame or None
        Columns `sample, drug, weight, response, class, name, tissue`, the heaviest first. None without the training
        records. A training sample is not its own neighbour, so the weights then add up to less than 1.
    silhouette : float
        How far the sample is from its neighbours, from -1 to 1. NaN without the training samples' features.
    training_silhouettes : Series or None
        The same for the training samples.
    curve : DataFrame or None
        Columns `dose, prediction, lower, upper`, if the model predicts dose-response curves.
    name, tissue : str
        Of the sample, or "" if no table of samples gave them.
    """

    model: DrugModel
    answer: pd.Series
    baseline: float
    contributions: pd.DataFrame
    graph: "nx.DiGraph"
    neighbours: pd.DataFrame | None
    silhouette: float
    training_silhouettes: pd.Series | None
    curve: pd.DataFrame | None = None
    name: str = ""
    tissue: str = ""

    def __repr__(self) -> str:
        return f"Explanation({self.answer['sample']!r}, {self.answer['drug']!r}: {self.answer['prediction']:.3g})"

    @property
    def forest_share(self) -> float:
        """The forest's part in the prediction: 1, unless `auto` blends it with a ridge."""
        return self.model.predictor.forest_share

    @property
    def silhouette_percentile(self) -> float:
        """The share of the training samples that fit their leaf-mates better, in percent. Ties count half."""
        if self.training_silhouettes is None:
            return np.nan
        return float(50 + 50 * np.sign(self.silhouette - self.training_silhouettes).mean())


def explain_prediction(
    panel: Panel,
    features: pd.DataFrame,
    sample: object,
    drug: str,
    *,
    measured: pd.DataFrame | DoseResponses | None = None,
    same_screen: bool = False,
    harmonize: pd.DataFrame | None = None,
    samples: pd.DataFrame | None = None,
    id_map: pd.DataFrame | None = None,
    device: str = "auto",
    n_jobs: int | None = None,
) -> Explanation:
    """Explain one row of `panel.predict(features)`.

    Parameters
    ----------
    panel : Panel
        Without its training records, there are no neighbours or silhouettes.
    features : DataFrame
        As in `Panel.predict`. The whole table is checked.
    sample, drug : str
        The row to explain.
    measured, same_screen, harmonize, samples, id_map, device, n_jobs
        As in `Panel.predict`.

    Returns
    -------
    Explanation
        What moved the prediction, and the training samples that are most like this one.

    Raises
    ------
    ValueError
        If there is no such sample or drug, or the sample lacks too many genes for a prediction.

    Examples
    --------
    >>> from gpuforest.study import explain_prediction
    >>> from gpuforest.datasets import make_screen
    >>> from gpuforest.study import fit_panel
    >>> screen = make_screen(200, 20)
    >>> panel = fit_panel(screen.features[:150], screen.responses, measure="viability")
    >>> found = explain_prediction(panel, screen.features[150:], "S0200", screen.responses.columns[0])
    >>> found.contributions["feature"].iloc[0] in screen.features
    True
    """
    if drug in panel.skipped:
        raise ValueError(f"The model has no drug {drug!r}. It was skipped in fitting, as it {panel.skipped[drug]}.")
    drug = _find(drug, panel.models, "The model has no drug")
    cohort, model = admit(panel, features, harmonize, samples, id_map), panel.models[drug]
    sample = _find(sample, cohort.features.ids, f"{cohort.source} has no sample")
    cohort = with_measured(panel, cohort, measured, same_screen, device, n_jobs)
    cohort = cohort.part(cohort.features.ids.get_indexer([sample]))
    (answers,) = answer_cohort(panel, cohort, [drug], device, n_jobs)
    columns = answers.columns() | further_columns(model, answers)
    curve = pd.DataFrame(model.curves.points(answers.curves)) if model.curves and answers.curves is not None else None
    answer = pd.Series({"sample": sample, "drug": drug} | {name: column[0] for name, column in columns.items()})
    if np.isnan(answer["prediction"]):
        raise TableError(f"There is no prediction for {sample!r} to explain: {MEANINGS[Flag.NOT_PREDICTED]}.")

    X, neighbours, silhouette, others = model.predictor.forest_input(cohort.features), None, np.nan, None
    facts = _names_and_tissues(panel, samples, sample)
    if model.records is not None:
        forest = model.records.forest
        drugs = np.full(len(forest.samples), drug, object) if forest.drugs is None else forest.drugs.to_numpy()
        is_itself = _rows_of_sample(model, forest, sample, X) & cohort.is_seen[drug]
        weights = explain.leaf_mates(model.forest, X).weights.toarray()[0] * ~is_itself
        neighbours = _neighbours(panel, forest.samples, drugs, weights).join(facts, on="sample")
        if forest.X is not None:
            rows = np.flatnonzero(drugs == drug)
            own_row = rows[is_itself[rows]][:1]
            sample_scores = explain.silhouettes(
                model.forest, forest.X, None if len(own_row) else X, rows=own_row if len(own_row) else None
            )
            silhouette, rows = float(sample_scores[0]), thinned(rows, _MOST_SCORED_TRAINING_ROWS)
            scores = explain.silhouettes(model.forest, forest.X, rows=rows)
            others = pd.Series(scores, forest.samples[rows].rename("sample"), name="silhouette")
    graph = explain.forest_graph(model.forest, X, names=model.predictor.forest_names)
    baseline, contributions = _contributions(panel, model, cohort, answers)
    return Explanation(
        model, answer, baseline, contributions, graph, neighbours, silhouette, others, curve, *facts.loc[sample]
    )


def _names_and_tissues(panel: Panel, samples: pd.DataFrame | None, sample: str) -> pd.DataFrame:
    """For this sample and the training samples, from the table that is given now, or else the one in fitting."""
    known = panel.match.facts if panel.match else None
    ids = pd.Index([sample, *(() if known is None else known.index)], dtype=object).unique()
    given = names_and_tissues(samples, ids)
    return given.where(given != "", names_and_tissues(known, ids))


def _rows_of_sample(model: DrugModel, forest: ForestRecords, sample: str, X: np.ndarray) -> np.ndarray:
    """The training rows with its id or, if it came under another, with its levels of the forest's genes."""
    if sample in forest.samples or forest.X is None:
        return np.asarray(forest.samples == sample)
    is_gene = pd.Index(model.predictor.forest_names).isin(model.predictor.genes)
    return np.isclose(forest.X[:, is_gene], X[:, is_gene], 1e-4, 0, equal_nan=True).all(axis=1)


def _neighbours(panel: Panel, samples: pd.Index, drugs: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    tables = []
    for drug, rows in pd.DataFrame({"sample": samples, "drug": drugs, "weight": weights}).groupby("drug"):
        responses = panel.models[drug].training_responses[rows["sample"]].to_numpy()
        classes = panel.models[drug].classes_of(panel.models[drug].on_own_scale(responses))
        tables.append(rows.assign(**{"response": responses, "class": classes}))
    table = pd.concat(tables).sort_index().query("weight > 0")
    return table.sort_values("weight", ascending=False, kind="stable", ignore_index=True)


def _find(given: object, known: Collection[str], complaint: str) -> str:
    if (name := str(given).strip()) in known:
        return name
    raise ValueError(f"{complaint} {name!r}. {did_you_mean([name], known)}")


def _beyond_the_model(model: DrugModel, cohort: Cohort, answers: Answers) -> dict[str, tuple[float, float]]:
    """The steps from the predictor's estimate to the answer, by name: each one's value, and its signed size."""
    signed, steps = model.settings.response.signed, {}
    estimates = model.predictor.estimate(cohort.features, model.settings.alpha)
    if (measurements := cohort.measurements) and answers.from_measured is not None:
        added, parts = signed(answers.from_measured[0]), measurements.parts(model.drug)
        if answers.flags[0] & Flag.MEASURED.bit:
            parts = pd.Series({model.drug: added})
        elif parts.sum():
            parts *= added / parts.sum()
        steps = {
            f"measured: {drug}": (signed(measurements.columns[drug].responses[0]), size) for drug, size in parts.items()
        }
    rest = signed(answers.prediction[0]) - estimates.predictions[0] - sum(size for _, size in steps.values())
    return steps | ({"adjustment": (np.nan, rest)} if abs(rest) > 1e-9 * model.calibration.curve.spread else {})


def _contributions(panel: Panel, model: DrugModel, cohort: Cohort, answers: Answers) -> tuple[float, pd.DataFrame]:
    sample, steps = cohort.features, _beyond_the_model(model, cohort, answers)
    (baseline,), (values,) = model.predictor.contributions(sample)
    values = np.r_[values, [size for _, size in steps.values()]]
    columns = sample.columns_of(model.predictor.genes)
    others = model.predictor.other_inputs | {name: value for name, (value, _) in steps.items()}
    signed = model.settings.response.signed
    (levels,), z_scores = sample.values(), np.full(len(values), np.nan)
    if panel.platform is not None:
        z_scores[: len(columns)] = panel.platform.scale.standardize(levels)[columns]
    table = {
        "feature": [*model.genes, *others],
        "value": [*levels[columns], *others.values()],
        "z_score": z_scores,
        "contribution": signed(values),
        "towards": np.array(["", "resistance", "sensitivity"])[np.sign(values).astype(int)],
    }
    ordered = pd.DataFrame(table).iloc[np.argsort(-np.abs(values), kind="stable")].reset_index(drop=True)
    return float(signed(baseline)), ordered


def leading_genes(panel: Panel, model: DrugModel, features: Features, count: int) -> list[list[tuple[str, str]]]:
    """For each sample, the genes that move it furthest towards sensitivity, each with "high" or "low", or else ""."""
    genes = model.predictor.genes
    values = model.predictor.contributions(features).values[:, : len(genes)]
    levels, places = features.values(), features.columns_of(genes)
    levels = np.zeros(levels.shape) if panel.platform is None else panel.platform.scale.standardize(levels)
    leaders = []
    for parts, z_scores in zip(values, levels, strict=True):
        columns = largest(-parts, count)
        columns = columns[parts[columns] < -_NEGLIGIBLE * np.abs(parts).max()]
        words = np.array(["", "high", "low"])[np.sign(np.nan_to_num(z_scores[places[columns]])).astype(int)]
        leaders.append([(genes[column], word) for column, word in zip(columns, words.tolist(), strict=True)])
    return leaders
