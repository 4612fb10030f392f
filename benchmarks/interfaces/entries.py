"""What is timed. Each section names its subjects, and gives their arguments by the names of their parameters."""

import inspect
import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import pyplot

import gpuforest as gf
from benchmarks.interfaces.inputs import DOSES, Inputs
from benchmarks.processes import COMMAND, run_python
from docs.public_names import public_members, public_names
from gpuforest import conformal, datasets, explain, io, legacy, pharma, presets, report, study
from gpuforest.report import figures


class Entry(NamedTuple):
    name: str
    covers: tuple[Any, ...]  # functions, properties, classes and commands
    seconds: Callable[[], float]  # runs it, and gives the CPU time


Entries = Iterator[Entry]

_TREES = {"n_estimators": 30, "min_samples_leaf": 3, "max_features": "sqrt", "random_state": 0}
_NUMBERS = itertools.count()


def _cpu_seconds(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    start = time.process_time()
    if isinstance(answer := function(*arguments, **keywords), Iterator):
        list(answer)
    return time.process_time() - start


def calls(*subjects: Any, note: str = "", also: dict[str, Any] | None = None, **pool: Any) -> Entries:
    """Of functions, methods, and all that a module or an object offers, if `pool` has what they require.

    They get the optional arguments in `also` too. A path with "#" becomes a new one for each call.
    """
    for subject in subjects:
        if isinstance(subject, ModuleType):
            functions = (member for _, member in public_names(subject.__name__) if inspect.isfunction(member))
            yield from calls(*functions, **pool)
        elif not inspect.isroutine(subject):
            for name, member in public_members(kind := type(subject)):
                if callable(member):
                    yield from calls(getattr(subject, name), **pool)
                else:
                    yield Entry(
                        f"{kind.__name__}.{name}", (member, kind), partial(_cpu_seconds, getattr, subject, name)
                    )
        else:
            parameters = inspect.signature(subject).parameters.values()
            needed = [
                parameter.name
                for parameter in parameters
                if parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD
            ]
            if set(needed) <= set(pool):
                yield _entry(subject, note, {name: _fresh(pool[name]) for name in needed} | (also or {}))


def _fresh(value: Any) -> Any:
    return value.with_name(value.name.replace("#", str(next(_NUMBERS)))) if isinstance(value, Path) else value


def _entry(function: Any, note: str, keywords: dict[str, Any]) -> Entry:
    name, covers = function.__name__, (getattr(function, "__func__", function),)
    if owner := inspect.ismethod(function) and [function.__self__]:
        kind = owner[0] if inspect.isclass(owner[0]) else type(owner[0])
        name, covers = f"{kind.__name__}.{name}", (*covers, kind)
    return Entry(f"{name} {note}".strip(), covers, partial(_cpu_seconds, function, **keywords))


def forests(given: Inputs) -> Entries:
    X, y, curves = given.table
    by_response = gf.RandomForestRegressor, gf.ExtraTreesRegressor, gf.RandomForestQuantileRegressor
    for forest, target in [
        *((kind(**_TREES, bootstrap=True), y) for kind in by_response),
        *(
            (kind(**_TREES), np.digitize(y, [-1, 0, 1]))
            for kind in (gf.RandomForestClassifier, gf.ExtraTreesClassifier)
        ),
        *((kind(**_TREES, thresholds=[-0.5]), y) for kind in (gf.JointForest, gf.HierarchicalForest)),
    ]:
        pool = {"X": X, "y": target, "quantiles": [0.1, 0.5, 0.9], "path": given.folder / "forest.gpf"}
        yield from calls(forest.fit(X, target), **pool)
    functional = gf.FunctionalForest(**_TREES, doses=DOSES).fit(X, curves, summaries=curves[:, :2])
    yield from calls(functional.predict_summaries, X=X)
    yield from (entry for entry in calls(functional, **pool | {"y": curves}) if "summaries" not in entry.name)
    yield from calls(gf.load, presets, **pool)
    several = [gf.RandomForestRegressor(**_TREES) for _ in range(4)]
    yield from calls(gf.fit_together, forests=several, Xs=[X] * 4, ys=[y] * 4)
    wide, pool = gf.RandomForestRegressor(**_TREES), {"X": given.features, "y": given.features["G1"]}
    yield from calls(wide.fit(**pool).fit, wide.predict, note="on all genes", **pool)


def uncertainty(given: Inputs) -> Entries:
    X, y, curves = given.table
    regressor = gf.RandomForestRegressor(**_TREES).fit(X, y)
    classifier = gf.RandomForestClassifier(**_TREES).fit(X, y > 0)
    band = conformal.ConformalBand(gf.FunctionalForest(**_TREES, doses=DOSES).fit(X, curves))
    yield from calls(conformal.ConformalRegressor(regressor), conformal, X=X, y=y, alpha=0.1)
    yield from calls(conformal.ConformalClassifier(classifier).calibrate(X, y > 0), X=X, labels=y > 0)
    yield from calls(conformal.OutOfBagRegressor(regressor), X_train=X, X=X[::10])
    yield from calls(band, X=X, y=curves)


def explanations(given: Inputs) -> Entries:
    X, y, _ = given.table
    forest, some = gf.RandomForestRegressor(**_TREES).fit(X, y), X[::20]
    graphs = {name: explain.forest_graph(forest, rows) for name, rows in {"graph": X, "a": some, "b": X[:9]}.items()}
    rows = {"X_train": X, "X": some, "X_a": some[::2], "X_b": some[1::2]}
    columns = {"silhouettes": X[:, 0], "y": y, "predicted": X[:, 1], "sets": 1 + (y > 0)}
    yield from calls(explain, forest=forest, path=given.folder / "graph#", **graphs, **rows, **columns)


def pharmacology(given: Inputs) -> Entries:
    X, y = given.features.fillna(7), given.responses["D0"].fillna(0)[given.features.index]
    points, wells = given.points.rename(columns={"response": "viability"}), io.read_plates(given.file("plates.csv"))
    curves = pd.DataFrame(given.long).rename(columns={"ln_ic50": "auc"})
    pool = {"doses": DOSES, "inhibition": given.table[2], "values": given.table[1], "ln_ic50": y, "k": 50}
    pool |= {"smiles": io.read_smiles(given.file("drugs.csv")), "curves": curves, "column": "auc"}
    yield from calls(
        pharma, pharma.MRMRSelector(), pharma.ReliefFSelector(), X=X, y=y, points=points, wells=wells, **pool
    )
    yield from calls(pharma.CurveFeatures(DOSES), X=given.table[2])
    yield from calls(datasets.make_screen, also={"n_samples": given.size.samples, "n_genes": given.size.genes})
    yield from calls(datasets.make_curves, datasets.make_harf_data)


def tables(given: Inputs) -> Entries:
    for name, readers in {
        **dict.fromkeys(["features.csv", "genes_as_rows.tsv.gz", "new.parquet"], (io.read_features,)),
        **dict.fromkeys(["long.csv", "wide.csv", "wide.xlsx"], (io.read_responses,)),
        "new.csv": (io.read_table, io.read_text_table, io.read_gene_names),
        "plates.csv": (io.read_plates,),
        "samples.csv": (io.read_samples, io.read_labels),
        "split.csv": (io.read_split,),
        "ids.csv": (io.read_id_map,),
        "genes.csv": (io.read_gene_map,),
        "drugs.csv": (io.read_smiles, io.read_targets, io.read_thresholds, io.read_dose_limits, io.read_drug_names),
    }.items():
        yield from calls(*readers, note=name, path=given.file(name), measure="ln_ic50")
    yield from calls(io.read_cmax, path=given.file("drugs.csv"))
    yield from calls(io.read_responses, note="points.csv", path=given.file("points.csv"), measure="viability")
    yield from calls(io.read_screen, features=given.file("new.csv"), responses=given.file("long.csv"), measure="low")
    for suffix in "csv", "csv.gz", "parquet", "xlsx":
        yield from calls(io.write_table, note=f"long.{suffix}", table=given.long, path=given.folder / f"#.{suffix}")
    yield from calls(io.write_table, note="new.csv", table=given.new, path=given.folder / "#.csv")
    yield from calls(io.join_features, tables=[given.features, given.features.iloc[::2, :50]])
    yield from calls(io.join_responses, tables=[given.responses, given.responses.add_prefix("other ")])
    yield from calls(io.compounds_of, io.limits_of, io.response_warnings, responses=given.responses, measure="ln_ic50")


def panels(given: Inputs) -> Entries:
    yield Entry("fit_panel", (study.fit_panel,), partial(_cpu_seconds, getattr, given, "panel"))
    panel, new, measured = given.panel, given.new, given.responses.iloc[:, :3]
    pool = {"panel": panel, "features": new, "responses": given.responses, "sample": new.index[0], "drug": "D0"}
    panel.save(path := given.folder / "panel.gpf")
    yield from calls(panel, study.prioritize, study.suggest, study.recalibrate, study.evaluate, path=path, **pool)
    yield from calls(panel.models["D0"], features=new, responses=given.table[1], training_responses=given.table[1])
    yield from calls(panel.predict, note="one sample", features=new[:1])
    yield from calls(panel.predict, note="measured", features=new, also={"measured": measured})
    yield from calls(panel.predict, note="harmonized", features=new, also={"harmonize": new})
    yield from calls(
        study.explain_prediction, explanation := study.explain_prediction(panel, new, new.index[0], "D0"), **pool
    )
    yield from calls(report.write_explanation, explanation=explanation, folder=given.folder / "why#")
    yield from calls(report.write_ranking, panel=panel, features=new[::10], path=given.folder / "ranked.html")
    yield from calls(study.rank_genes, also={"samples": given.samples}, **given.fitting)
    yield from calls(study.write_gene_rankings, scores=new[: given.size.drugs].T, folder=given.folder / "genes#")


def methods(given: Inputs) -> Entries:
    """On two drugs."""
    pool = given.fitting | {"responses": given.responses.iloc[:, :2]}
    for method in "sauron_rf", "morgoth", "hierarchical", "harf":
        also = {"method": method, "labels": given.samples["tissue"] if method == "harf" else None}
        yield from calls(study.fit_panel, note=method, also=also, **pool)
    pool |= {"responses": io.DoseResponses(given.points.query("drug < 'D1'")), "measure": "viability"}
    yield from calls(study.fit_panel, note="functional_rf", also=(also := {"method": "functional_rf"}), **pool)
    yield from calls(study.predict_curves, panel=study.fit_panel(**pool, **also), features=given.new)
    yield from calls(legacy.run_config, path=given.config)


def studies(given: Inputs) -> Entries:
    yield from calls(study.run_study, also={"samples": given.samples}, **given.fitting)
    given.tested.save(path := given.folder / "study.gpf")
    yield from calls(tested := study.Study.load(path), path=path, method="auto")
    yield from calls(report.write_report, study=tested, path=given.folder / "report.html")


def pictures(given: Inputs) -> Entries:
    """Without drawing them, which is Matplotlib's work."""
    tested, (X, y, curves) = given.tested, given.table
    explanation, rows = study.explain_prediction(given.panel, given.new, given.new.index[0], "D0"), tested.predictions
    pool = {"doses": DOSES, "curves": curves[::20], "responses": y, "thresholds": [0], "differences": y[:200]}
    pool |= {name: getattr(tested, name) for name in ("metrics", "genes")} | {"predictions": rows}
    pool |= {
        "graph": explanation.graph,
        "contributions": explanation.contributions,
        "edges": tested.edges.query("drug == 'D0'"),
    }
    pool |= {"silhouette": 0, "training": explanation.training_silhouettes, "ranking": rows[: given.size.drugs]}
    pool |= {"table": tested.metrics, "score": "pcc", "scores": "pcc", "x": "pcc", "y": "mcc"}
    pool |= {"features": given.responses.T.iloc[:, :3].fillna(0), "errors": pd.DataFrame(X[:50, :3])}
    for entry in calls(figures, forest=gf.JointForest(1, thresholds=[0], max_depth=4).fit(X, y), **pool):
        yield entry
        pyplot.close("all")


_COMMANDS = {
    "--help": "",
    "info": "",
    "demo": "--out OUT",
    "curves": "plates.csv --out OUT",
    "run-config": "CONFIG",
    "fit": "--features features.csv --responses long.csv --samples samples.csv --measure ln_ic50 --out MODEL",
    "study": "--features features.csv --responses wide.csv --samples samples.csv --measure ln_ic50 --out OUT",
    "info MODEL": "",
    "suggest": "MODEL",
    "predict, one sample": "MODEL --features one.csv --out OUT.csv",
    "predict": "MODEL --features new.csv --measured measured.csv --out OUT.csv",
    "prioritize, a page": "MODEL --features new.csv --out OUT.html",
    "explain": "MODEL --features one.csv --sample SAMPLE --drug D0 --out OUT",
    "evaluate": "MODEL --features new.csv --responses long.csv --samples samples.csv --out OUT",
    "recalibrate": "MODEL --features new.csv --responses long.csv --out OUT.gpf",
}


def commands(given: Inputs) -> Entries:
    """Whole processes. Those that take the model need `fit` to have run."""

    def filled(word: str) -> object:
        if word.startswith("OUT"):
            return _fresh(given.folder / word.replace("OUT", "out#"))
        named = {"MODEL": given.folder / "model.gpf", "SAMPLE": given.new.index[0], "CONFIG": given.config}
        return given.file(word) if word.endswith(".csv") else named.get(word, word)

    for name, options in _COMMANDS.items():
        words = [*name.partition(",")[0].split(), *options.split()]
        yield Entry(f"gpuforest {name}", (words[0],), lambda line=words: run_python(COMMAND, *map(filled, line))[1])


SECTIONS = {
    section.__name__: section
    for section in (
        forests,
        uncertainty,
        explanations,
        pharmacology,
        tables,
        panels,
        methods,
        studies,
        pictures,
        commands,
    )
}
