"""HARF and mHARF against plain forests, on the paper's synthetic data and on CCLE."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.model_selection import RepeatedStratifiedKFold

from benchmarks.papers.tables import Record, parse_options, show
from gpuforest import HierarchicalForest, presets
from gpuforest.datasets import make_harf_data

_SHAPE = {"n_estimators": 100, "max_features": 10, "min_samples_leaf": 4}
_LEAST_LINES = 21
_FAR = 1.5


def _harf_by_scikit_learn(X: np.ndarray, y: np.ndarray, types: np.ndarray, X_new: np.ndarray, seed: int) -> np.ndarray:
    """The same rule without any of gpuforest, to tell a fault of ours from a property of the data."""
    forest = ensemble.RandomForestRegressor(**_SHAPE, random_state=seed).fit(X, y)
    names, homes, reached = np.unique(types), forest.apply(X), forest.apply(X_new)
    votes = np.empty_like(reached)
    for tree, bag in enumerate(forest.estimators_samples_):
        mates = reached[:, tree, None] == homes[bag, tree]
        votes[:, tree] = (mates @ (types[bag, None] == names).astype(int)).argmax(axis=1)
    winners = (votes[..., None] == np.arange(len(names))).sum(axis=1).argmax(axis=1)
    values = np.column_stack([tree.predict(X_new) for tree in forest])
    return np.average(values, axis=1, weights=votes == winners[:, None])


def _predictions(X: np.ndarray, y: np.ndarray, types: np.ndarray, train: np.ndarray, test: np.ndarray) -> Record:
    """The plain forest has the very trees of HARF, so the tree weights are all that differs."""
    single, seed = y.ndim == 1, int(train @ train)
    name, preset = ("HARF", presets.harf) if single else ("mHARF", presets.mharf)
    forest = preset(random_state=seed, tree_weighting="uniform").fit(X[train], y[train], labels=types[train])
    answers = {"plain forest" if single else "MRF": forest.predict(X[test])}
    answers[name] = forest.set_params(tree_weighting="binary").predict(X[test])
    answers[f"{name}, type given"] = forest.predict(X[test], labels=types[test])
    if single:
        by_type = HierarchicalForest(**_SHAPE, random_state=seed).fit(X[train], y[train], labels=types[train])
        answers["a forest per type, type given"] = by_type.predict(X[test], labels=types[test])
        answers["HARF on scikit-learn's trees"] = _harf_by_scikit_learn(X[train], y[train], types[train], X[test], seed)
    return answers


def _compare(
    case: str, unit: object, X: np.ndarray, y: np.ndarray, types: np.ndarray, repeats: int
) -> Iterator[Record]:
    """Errors as percentages of the first method's, so that each drug or data set counts the same."""
    folds = list(RepeatedStratifiedKFold(n_splits=3, n_repeats=repeats, random_state=0).split(X, types))
    answers, truth = [_predictions(X, y, types, *fold) for fold in folds], np.concatenate([y[t] for _, t in folds])
    errors = {method: np.concatenate([answer[method] for answer in answers]) - truth for method in answers[0]}
    first = next(iter(errors.values()))
    for method, error in errors.items():
        scores = {"MSE, %": np.mean(error**2) / np.mean(first**2), "MAE, %": abs(error).mean() / abs(first).mean()}
        yield {"case": case, "unit": unit, "method": method} | {name: 100 * share for name, share in scores.items()}


def _synthetic(seed: int) -> Iterator[Record]:
    data = make_harf_data(seed=seed)
    return _compare("synthetic", seed, data.features, data.response, data.cancer_type, 1)


def _ccle(folder: Path) -> Iterator[Iterator[Record]]:
    """As in the paper, a drug's two tissues are chosen by their mean responses over all their lines."""
    genes = pd.read_csv(folder / "gdsc" / "expression.csv.gz", index_col=0).astype(np.float32)
    lines = pd.read_csv(folder / "ccle" / "cell_lines.csv.gz", index_col=0)
    lines = lines[lines["cosmic_id"].isin(genes.index)]
    summary = pd.read_csv(folder / "ccle" / "response_summary.csv.gz")
    areas = summary.pivot(index="ccle_name", columns="drug", values="act_area").reindex(lines.index) / 8

    def compare(case: str, drugs: str | list[str], tissues: list[str], repeats: int) -> Iterator[Record]:
        y = areas.loc[lines["tissue"].isin(tissues), drugs].dropna()
        used = lines.loc[y.index]
        X = np.ascontiguousarray(genes.loc[used["cosmic_id"]])
        return _compare(case, str(drugs), X, y.to_numpy(), used["tissue"].to_numpy(), repeats)

    complete = areas.loc[:, areas.count() > 0.95 * len(areas)]
    for drug in areas:
        by_tissue = areas[drug].groupby(lines["tissue"])
        means = by_tissue.mean()[by_tissue.count() >= _LEAST_LINES]
        ends = [means.idxmin(), means.idxmax()]
        gap = np.ptp(means) / np.sqrt(by_tissue.var()[ends].mean())
        yield compare(f"two tissues, {'over' if gap > _FAR else 'under'} {_FAR} SD apart", drug, ends, 5)
        yield compare("all large tissues", drug, list(means.index), 1)
        partners = complete.drop(columns=drug, errors="ignore").corrwith(areas[drug]).nlargest(2).index
        yield compare("three drugs, two tissues", [drug, *partners], ends, 5)


def _jackknife(n_trees: int, n_sets: int = 100) -> Iterator[Record]:
    """The estimated variance of each new row's prediction, against its real variance over training sets."""
    random = np.random.default_rng(0)
    X_new, by_rule = random.normal(size=(50, 20)), {}
    for seed in range(n_sets):
        X = random.normal(size=(100, 20))
        types = X[:, 0] + random.normal(0, 0.5, len(X)) > 0
        y = types + 0.3 * X[:, 1] + random.normal(0, 0.3, len(X))
        forest = presets.harf(n_estimators=n_trees, random_state=seed).fit(X, y, labels=types)
        for rule in "uniform", "binary":
            variances = [
                forest.set_params(tree_weighting=rule).predict_variance(X_new, debias=d) for d in (True, False)
            ]
            by_rule.setdefault(rule, []).append([forest.predict(X_new), *variances])
    for rule, answers in by_rule.items():
        predicted, *variances = np.transpose(answers, (1, 0, 2))
        for method, variance in zip(("debias=True", "debias=False"), variances, strict=True):
            ratios = np.sqrt(variance.mean(axis=0)) / predicted.std(axis=0, ddof=1)
            covered = (abs(predicted - predicted.mean(axis=0)) <= 1.96 * np.sqrt(variance)).mean(axis=0)
            for row in range(len(X_new)):
                scores = {"estimated / real SD": ratios[row], "95% coverage": covered[row]}
                yield {"case": f"{n_trees} trees, {rule}", "unit": row, "method": method} | scores


def main() -> None:
    folder = parse_options("harf", __doc__, ["ccle", "gdsc"]).data
    show("Synthetic data", [_synthetic(seed) for seed in range(30)])
    show("CCLE", list(_ccle(folder)))
    show("Jackknife", [_jackknife(n_trees) for n_trees in (100, 1000)])


if __name__ == "__main__":
    main()
