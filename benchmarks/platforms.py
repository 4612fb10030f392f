"""From GDSC's microarrays to CCLE's RNA-seq: the scale check, harmonising, recalibrating, and tissues.

python -m benchmarks.platforms --data FOLDER
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpuforest import io
from gpuforest.study import Panel, fit_panel, recalibrate, run_study
from gpuforest.study.model.drug.flags import Flag, has_flag

DRUGS = ["Irinotecan", "Lapatinib", "Nilotinib", "PD0325901"]
METHODS = ["auto", "morgoth"]
OPTIONS: dict[str, Any] = {"measure": "ln_ic50", "trees": 100}


class Data:
    """CCLE's lines are kept out of fitting, and scored against GDSC's own responses for them."""

    def __init__(self, folder: Path) -> None:
        self.arrays = io.read_features(folder / "gdsc/expression.csv.gz")
        self.responses = io.read_table(folder / "gdsc/gdsc2_ln_ic50.csv.gz")[DRUGS]
        self.sites = pd.read_csv(folder / "gdsc/cell_lines.csv.gz", dtype=str).set_index("cosmic_id")["tissue"]
        self.tissues = self.sites.replace(["leukemia", "lymphoma", "myeloma"], "blood")
        lines = pd.read_csv(folder / "ccle/cell_lines.csv.gz", dtype=str).set_index("ccle_name")
        self.reference = io.read_features(folder / "ccle/expression.csv.gz")
        cosmic = lines["cosmic_id"][self.reference.index].dropna().drop_duplicates()
        cosmic = cosmic[cosmic.isin(self.arrays.index) & cosmic.isin(self.responses.index)]
        self.rna = self.reference.loc[cosmic.index].set_axis(list(cosmic))
        self.ccle_sites = lines["tissue"][cosmic.index].set_axis(list(cosmic)).str.lower()
        self.known, self.held_out = self.arrays.drop(self.rna.index), self.arrays.loc[self.rna.index]

    def fit(self, **options: Any) -> Panel:
        return fit_panel(self.known, self.responses, **OPTIONS | {"genes_in": self.rna.columns} | options)

    def scored(self, panel: Panel, features: pd.DataFrame, **options: Any) -> pd.DataFrame:
        truth = self.responses.stack().rename("truth")
        table = panel.predict(features, **options).join(truth, on=["sample", "drug"]).dropna(subset="truth")
        is_sensitive = table["truth"] < table["drug"].map(lambda drug: panel.models[drug].threshold)
        return table.assign(covered=table["truth"].between(table["lower"], table["upper"]), sensitive=is_sensitive)


def summarize(table: pd.DataFrame) -> dict[str, float]:
    return {
        "PCC": np.mean([rows["truth"].corr(rows["prediction"]) for _, rows in table.groupby("drug")]),
        "coverage": table["covered"].mean(),
        "width": (table["upper"] - table["lower"]).mean(),
        "bias": (table["prediction"] - table["truth"]).mean(),
        "size of bias": (table["prediction"] - table["truth"]).groupby(table["drug"]).mean().abs().mean(),
        "called sensitive": (table["class"] == "sensitive").mean(),
        "sensitive": table["sensitive"].mean(),
    }


def unchecked(panel: Panel) -> Panel:
    assert panel.platform is not None
    return replace(panel, platform=replace(panel.platform, fence=np.inf, variety=0, levels=None))


def one_tissue_trials(data: Data) -> pd.DataFrame:
    """CCLE's lines of one tissue, under CCLE's word for it, on a model that knows GDSC's words."""
    panel, rows = data.fit(samples=data.sites.to_frame("tissue")), {}
    for tissue in "haematopoietic_and_lymphoid_tissue", "skin", "breast":
        lines = data.rna[data.ccle_sites == tissue]
        trials = {
            "own reference, as all tissues": data.scored(unchecked(panel), lines, harmonize=lines),
            "own reference, as its tissue": data.scored(
                panel, lines, harmonize=lines, samples=data.ccle_sites.to_frame("tissue")
            ),
            "all of CCLE as the reference": data.scored(panel, lines, harmonize=data.reference),
            "microarrays": data.scored(panel, data.held_out.loc[lines.index]),
        }
        rows |= {(f"{tissue[:14]} ({len(lines)})", name): summarize(table) for name, table in trials.items()}
    return pd.DataFrame(rows).T


def platform_trials(data: Data, panel: Panel) -> pd.DataFrame:
    rna, reference, halves = data.rna, data.reference, [data.rna[::2], data.rna[1::2]]
    theirs = [recalibrate(panel, half, data.responses, adapt=False, harmonize=reference) for half in halves]
    trials = {
        "microarrays": data.scored(panel, data.held_out),
        "RNA-seq, unchecked": data.scored(unchecked(panel), rna),
        "harmonised": data.scored(panel, rna, harmonize=reference),
        "recalibrated": pd.concat(map(data.scored, theirs, halves[::-1]), ignore_index=True),
    }
    return pd.DataFrame({name: summarize(table) for name, table in trials.items()}).T


def cohorts(data: Data, panel: Panel) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame | None]]:
    """Each case's name, features and reference."""
    X, random = data.held_out[panel.genes], np.random.default_rng(0)
    top = X.columns.isin(next(iter(panel.models.values())).importances.index[:3])
    yield "ordinary", X, None
    for _, lines in X.groupby(data.tissues):
        yield "each tissue", lines, None
    for row in range(0, len(X), 15):
        yield "single samples", X[row : row + 1], None
    yield "z-scores", (X - X.mean()) / X.std(), None
    yield "a third of the genes +3 SD", X + 3 * X.std() * (random.permutation(X.shape[1]) % 3 == 0), None
    yield "top 3 genes +3 SD", X + 3 * X.std() * top, None
    yield "all genes +1 SD", X + X.std(), None
    yield "top 3 genes all zero", X * ~top, None
    if X.columns.isin(data.rna.columns).all():
        rna = data.rna[panel.genes]
        blood = rna[data.tissues[rna.index] == "blood"]
        yield "RNA-seq", rna, None
        yield "linear TPM", 2**rna - 1, None
        yield "a third is RNA-seq", pd.concat([rna[:90], X[90:]]), None
        yield "harmonised", rna, data.reference
        yield "FPKM, with a reference in TPM", np.log2((2**rna - 1) / 2 + 1), data.reference
        yield "linear TPM, own reference", 2**rna - 1, 2**rna - 1
        yield "blood, diverse reference", blood, data.reference
        yield "blood, own reference", blood, blood


def scale_checks(data: Data, panel: Panel) -> dict[str, str]:
    """The share of answers that are refused, flagged or withheld, and the coverage of the others."""
    outcomes: dict[str, list[pd.DataFrame]] = {}
    for name, features, reference in cohorts(data, panel):
        try:
            table = data.scored(panel, features, harmonize=reference)
            stopped = has_flag(table["flags"], Flag.OUTLYING) | table["prediction"].isna()
            outcome = pd.DataFrame({"refused": 0, "stopped": stopped, "covered": table["covered"][~stopped]})
        except io.TableError:
            outcome = pd.DataFrame({"refused": 1}, features.index)
        outcomes.setdefault(name, []).append(outcome.astype(float))
    means = {name: pd.concat(parts).mean().dropna() for name, parts in outcomes.items()}
    return {
        name: " ".join(f"{key} {share:.0%}" for key, share in shares.items() if share) for name, shares in means.items()
    }


def tissue_trials(data: Data) -> pd.DataFrame:
    rows, given = {}, {"samples": data.tissues.to_frame("tissue"), "genes_in": data.rna.columns, "tune": False}
    for split, by_tissue in ("cv", False), ("cv", True), ("tissue", False):
        study = run_study(
            data.arrays, data.responses, method=METHODS, split=split, calibrate_by_tissue=by_tissue, **OPTIONS | given
        )
        blood = study.tissue_metrics.query("tissue == 'blood'").groupby("method")["coverage"]
        scores = study.metrics.groupby("method")[["pcc", "tissue_mean_pcc", "pcc_within_tissues", "coverage"]].mean()
        rows[split + ", by tissue" * by_tissue] = scores.assign(blood=blood.mean(), worst_drug=blood.min())
    return pd.concat(rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.platforms", description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, metavar="FOLDER", required=True, help="holds gdsc/ and ccle/")
    parser.add_argument("--only", choices=["platforms", "one-tissue", "checks", "tissues"])
    options = parser.parse_args()
    data = Data(options.data)
    if options.only in (None, "platforms"):
        trials = pd.concat({method: platform_trials(data, data.fit(method=method)) for method in METHODS})
        print(trials.round(3).to_string(), flush=True)
    if options.only in (None, "one-tissue"):
        print(one_tissue_trials(data).round(3).to_string(), flush=True)
    if options.only in (None, "checks"):
        kinds: list[dict[str, Any]] = [{"method": "morgoth", "genes": 5}, {"method": "morgoth"}, {}, {"genes_in": None}]
        panels = (data.fit(drugs=["PD0325901"], **kind) for kind in kinds)
        checks = pd.DataFrame({f"{len(panel.genes)} genes": scale_checks(data, panel) for panel in panels})
        print(checks.fillna("").to_string(), flush=True)
    if options.only in (None, "tissues"):
        print(tissue_trials(data).round(3).to_string())


if __name__ == "__main__":
    main()
