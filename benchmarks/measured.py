"""What a laboratory's own measurements add to a GDSC2 model: --measured, suggest and recalibrate, and their times.

python -m benchmarks.measured FOLDER [--folds 3] [--only measured trust recalibrate times] [--models FOLDER]
"""

import argparse
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from gpuforest.io import TableError
from gpuforest.study import Panel, fit_panel, recalibrate, suggest
from gpuforest.study.data.metrics import calibration_error
from gpuforest.study.model.new_samples.cohort import admit

_COUNTS = 1, 3, 10, 50
_TABLES = 50  # of each size and screen in a fold
_OWN_LINES, _FEWEST_SHARED = 40, 700
_WILD = 7  # on the scale of ln IC50: a thousandfold slip
_PARTS = {  # and what their rows are grouped by
    "measured": ["screen", "drugs", "count"],
    "trust": ["screen", "lines", "count"],
    "recalibrate": ["model"],
    "times": ["samples", "case"],
}

Record = dict[str, Any]


def scores(answers: pd.DataFrame, truth: pd.DataFrame, usual: pd.DataFrame | None = None) -> Record:
    """Of the rows that were not measured. Gains are over the `usual` answers, on the same rows."""
    rows = answers.join(truth.stack().rename("truth"), on=["sample", "drug"])
    rows = rows.assign(usual=np.nan if usual is None else usual["prediction"])
    rows = rows[rows["truth"].notna() & ~rows["flags"].str.contains("measured")]
    true, new, old = (
        rows.pivot(index="sample", columns="drug", values=column) for column in ("truth", "prediction", "usual")
    )
    works = (rows["truth"] < rows["threshold"]).to_numpy()
    figures = {
        "pcc": new.corrwith(true).mean(),
        "r2": (1 - ((new - true) ** 2).mean() / true.var(ddof=0)).mean(),
        "worst_bias": np.exp((new - true).mean().abs().max()),
        "coverage": rows["truth"].between(rows["lower"], rows["upper"]).mean(),
        "set_coverage": np.where(
            works, *(rows["set"].str.contains(word) for word in ("sensitive", "resistant"))
        ).mean(),
        "width": (rows["upper"] - rows["lower"]).mean(),
        "calibration_error": calibration_error(works, rows["probability"].to_numpy()),
    }
    if usual is None:
        return figures

    def specific(table: pd.DataFrame) -> pd.DataFrame:
        centred = table - true.mean()
        return centred.sub(centred.mean(axis=1), axis=0)

    gains = {
        "gain": figures["pcc"] - old.corrwith(true).mean(),
        "drug_specific_gain": (specific(new).corrwith(specific(true)) - specific(old).corrwith(specific(true))).mean(),
    }
    return gains | {name: value for name, value in figures.items() if name not in ("r2", "worst_bias")}


def one_by_one(panel: Panel, features: pd.DataFrame, measured: pd.DataFrame) -> pd.DataFrame:
    """Tables of nine samples give each the answer that it would get alone."""
    parts = [features[start : start + 9] for start in range(0, len(features), 9)]
    return pd.concat([panel.predict(part, measured=measured.reindex(part.index)) for part in parts], ignore_index=True)


def with_measured(panel: Panel, features: pd.DataFrame, gdsc2: pd.DataFrame, gdsc1: pd.DataFrame) -> Iterator[Record]:
    usual, random = panel.predict(features), np.random.default_rng(0)
    yield {"screen": "none", "drugs": "none", "count": 0} | scores(usual, gdsc2, usual)
    for screen, table in ("GDSC2", gdsc2.loc[features.index]), ("GDSC1", gdsc1.reindex(features.index)):
        for count in _COUNTS:
            best = table[suggest(panel, count, drugs=list(table))["drug"]]
            slips = (
                _WILD * random.choice([-1, 1], (len(best), 1)) * np.eye(count)[random.integers(count, size=len(best))]
            )
            whole, alone = partial(panel.predict, features), partial(one_by_one, panel, features)
            cases = {"suggested": (whole, best), "random": (whole, table.sample(count, axis=1, random_state=random))}
            cases |= {"suggested, one wild": (whole, best + slips)} if count > 1 else {}
            cases |= {"suggested, each sample alone": (alone, best)} if count == 3 else {}
            for drugs, (predict, measured) in cases.items():
                yield {"screen": screen, "drugs": drugs, "count": count} | scores(
                    predict(measured=measured), gdsc2, usual
                )


def trusted(panel: Panel, features: pd.DataFrame, gdsc2: pd.DataFrame, gdsc1: pd.DataFrame) -> Iterator[Record]:
    """Whether tables of random lines and drugs count in full without --same-screen."""
    cohort, random = admit(panel, features[features.index.isin(gdsc1.index)]), np.random.default_rng(0)
    screens = {"GDSC2": gdsc2[gdsc1.columns], "GDSC1": gdsc1}
    for screen, lines, count, _ in product(screens, (25, 50, 150), (3, 10), range(_TABLES)):
        part, is_trusted = cohort.part(np.sort(random.permutation(len(cohort.features))[:lines])), False
        table = screens[screen].loc[part.features.ids].sample(count, axis=1, random_state=random)
        with suppress(TableError):
            is_trusted = with_measured(panel, part, table, False, "cpu", 1).measurements.is_trusted
        yield {"screen": screen, "lines": lines, "count": count, "trusted": float(is_trusted)}


def recalibrated(panel: Panel, features: pd.DataFrame, gdsc2: pd.DataFrame, gdsc1: pd.DataFrame) -> Iterator[Record]:
    features = features[features.index.isin(gdsc1.index)]
    known = features.sample(_OWN_LINES, random_state=0)
    rest, ours = features.drop(known.index), recalibrate(panel, known, gdsc1)
    alone = fit_panel(known, gdsc1, measure="ln_ic50")
    for name, model in {"unadapted": panel, "the own lines alone": alone, "recalibrated": ours}.items():
        yield {"model": name} | scores(model.predict(rest), gdsc1)
    for count in 3, 10:
        answers = ours.predict(rest, measured=gdsc1.loc[rest.index, suggest(ours, count, drugs=list(gdsc1))["drug"]])
        yield {"model": f"recalibrated, {count} measured"} | scores(answers, gdsc1)
    for name, model in {"unadapted": panel, "recalibrated": recalibrate(panel, known, gdsc2[gdsc1.columns])}.items():
        yield {"model": f"on GDSC2 itself, {name}"} | scores(model.predict(rest), gdsc2[gdsc1.columns])


def cpu_seconds(call: Callable[[], Any]) -> float:
    def once() -> float:
        start = time.process_time()
        call()
        return time.process_time() - start

    return min(once() for _ in range(3))


def times(panel: Panel, features: pd.DataFrame, gdsc2: pd.DataFrame) -> Iterator[Record]:
    random = np.random.default_rng(0)
    for size in 1, 1000:
        rows, names = np.arange(size) % len(features), [f"new{row}" for row in range(size)]
        new, truth = (table.loc[features.index[rows]].set_axis(names) for table in (features, gdsc2))
        tables = {"predict": None, "3 drugs": truth[suggest(panel, 3)["drug"]].fillna(0)}
        tables |= {
            f"all drugs, {share:.0%} gaps": truth.mask(random.random(truth.shape) < share) for share in (0.1, 0.9)
        }
        usual = None
        for case, measured in tables.items():
            seconds = cpu_seconds(partial(panel.predict, new, measured=measured, n_jobs=1))
            usual = usual or seconds
            yield {"case": case, "samples": size, "seconds": seconds, "ratio": seconds / usual}
    for size in _OWN_LINES, 1000:
        seconds = cpu_seconds(
            partial(recalibrate, panel, new[:size] + random.normal(0, 0.1, new[:size].shape), truth, n_jobs=1)
        )
        yield {"case": "recalibrate", "samples": size, "seconds": seconds}
    yield {"case": "suggest 10", "samples": 0, "seconds": cpu_seconds(partial(suggest, panel, 10))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds gdsc/")
    parser.add_argument("--folds", type=int, default=3, help="how many of the five folds to run")
    parser.add_argument("--only", nargs="+", default=list(_PARTS), choices=list(_PARTS))
    parser.add_argument("--models", type=Path, metavar="FOLDER", help="keeps the fitted models for another run")
    options = parser.parse_args()
    logging.getLogger("gpuforest.io").setLevel(logging.ERROR)
    features, gdsc2, gdsc1 = (
        pd.read_csv(options.folder / f"gdsc/{name}.csv.gz", index_col=0).rename(index=str).sort_index()
        for name in ("expression", "gdsc2_ln_ic50", "gdsc1_v17_ln_ic50")
    )
    features = features[features.index.isin(gdsc2.index)]
    gdsc1 = gdsc1.loc[:, gdsc1.columns.isin(gdsc2.columns) & (gdsc1.count() >= _FEWEST_SHARED)]
    records_of: dict[str, list[Record]] = {name: [] for name in options.only}
    for fold, (train, test) in enumerate(list(KFold(5, shuffle=True, random_state=0).split(features))[: options.folds]):
        path = options.models and options.models / f"{fold}.gpf"
        if path and path.exists():
            panel = Panel.load(path, records=False)
        else:
            panel = fit_panel(features.iloc[train], gdsc2, measure="ln_ic50")
            if path:
                panel.save(path, records=False)
        runs = {
            "measured": with_measured(panel, features.iloc[test], gdsc2, gdsc1),
            "trust": trusted(panel, features.iloc[test], gdsc2, gdsc1),
            "recalibrate": recalibrated(panel, features.iloc[test], gdsc2, gdsc1),
            "times": times(panel, features.iloc[test], gdsc2) if fold == 0 else (),
        }
        for name, records in records_of.items():
            records.extend(runs[name])
    print(f"{len(gdsc2.columns)} drugs, of which GDSC1 has {len(gdsc1.columns)}.")
    for name, records in records_of.items():
        print(f"\n## {name}\n\n{pd.DataFrame(records).groupby(_PARTS[name], sort=False).mean().round(3).to_string()}")


if __name__ == "__main__":
    main()
