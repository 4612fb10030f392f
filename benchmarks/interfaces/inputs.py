"""Seeded synthetic inputs, in shapes that nothing was tuned to. Each is made on first use."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.screen import simulated_screen
from gpuforest import io, study

DOSES = np.logspace(-2, 1, 7)
_PROGRAMMES, _TISSUES = 25, 12


class Size(NamedTuple):
    samples: int  # to fit on. A third as many are new
    genes: int
    drugs: int
    rows: int  # of the forests' table
    columns: int


SIZES = {"small": Size(120, 800, 6, 400, 12), "large": Size(1500, 12_000, 40, 16_000, 45)}


@dataclass
class Inputs:
    size: Size
    folder: Path

    @cached_property
    def _screen(self) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """Genes and drugs follow hidden programmes, which differ by tissue. A drug lacks up to 15% of the samples."""
        random, (n_samples, n_genes, n_drugs, *_) = np.random.default_rng(0), self.size
        ids = pd.Index([f"S{row}" for row in range(n_samples * 4 // 3)], name="sample")
        tissues = random.zipf(1.3, len(ids)) % _TISSUES
        hidden = random.normal(size=(len(ids), _PROGRAMMES)) + random.normal(0, 0.6, (_TISSUES, _PROGRAMMES))[tissues]
        X, Y = (random.normal(hidden @ random.normal(0, 0.2, (_PROGRAMMES, n))) for n in (n_genes, n_drugs))
        Y += 0.7 * X[:, :n_drugs]
        X[::7, ::90] = Y[random.random(Y.shape) < random.uniform(0, 0.15, n_drugs)] = np.nan
        features = pd.DataFrame((X + random.uniform(4, 10, n_genes)).round(3), ids).add_prefix("G")
        samples = pd.DataFrame({"tissue": [f"tissue {number}" for number in tissues]}, ids)
        return features, pd.DataFrame(Y.round(4), ids).add_prefix("D").rename_axis(columns="drug"), samples

    @cached_property
    def features(self) -> pd.DataFrame:
        return self._screen[0][: self.size.samples]

    @cached_property
    def new(self) -> pd.DataFrame:
        return self._screen[0][self.size.samples :]

    @property
    def responses(self) -> pd.DataFrame:
        return self._screen[1]

    @property
    def samples(self) -> pd.DataFrame:
        return self._screen[2]

    @property
    def fitting(self) -> dict[str, object]:
        return {"features": self.features, "responses": self.responses, "measure": "ln_ic50", "samples": self.samples}

    @cached_property
    def panel(self) -> study.Panel:
        return study.fit_panel(**self.fitting)

    @cached_property
    def tested(self) -> study.Study:
        return study.evaluate(self.panel, self.new, self.responses, samples=self.samples)

    @cached_property
    def long(self) -> pd.DataFrame:
        return self.responses.stack().dropna().rename("ln_ic50").reset_index()

    @cached_property
    def points(self) -> pd.DataFrame:
        """Viabilities at each dose."""
        wells = self.long.merge(pd.DataFrame({"dose": DOSES}), how="cross")
        alive = expit(wells.pop("ln_ic50") - np.log(wells["dose"]))
        return wells.assign(response=np.random.default_rng(0).normal(alive, 0.05).round(3))

    @cached_property
    def table(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the forests: skewed features, a response, and a rising curve."""
        random = np.random.default_rng(0)
        X = random.gamma(2, size=(self.size.rows, self.size.columns))
        y = random.normal(np.log(X[:, 0]) + np.sin(X[:, 1]) * X[:, 2] / 2 - 0.5, 0.5)
        return X, y, random.normal(expit(np.log(DOSES) - y[:, None]), 0.05)

    def file(self, name: str) -> Path:
        """One of `_TABLES`, in the format of its suffix."""
        if not (path := self.folder / name).exists():
            io.write_table(_TABLES[name.partition(".")[0]](self), path)
        return path

    @cached_property
    def config(self) -> Path:
        """Of SAURON-RF, for the first drug."""
        y, genes = self.responses["D0"].dropna(), self._screen[0].dropna(axis=1).iloc[:, : self.size.genes // 10]
        is_new, config = y.index.isin(self.new.index), dict(_SAURON, output_dir=f"{self.folder}/legacy/")
        lists = {"tr_matrix_file": y[~is_new], "te_matrix_file": y[is_new], "cl_matrix_file": (y < -1).astype(int)}
        for key, table in (lists | {"wanted_genes": genes.std(), "ge_matrix_file": genes}).items():
            config[key] = str(self.folder / key)
            table.to_csv(config[key], sep="\t", header=table is genes, index_label=False)
        (path := self.folder / "config.json").write_text(json.dumps(config))
        return path


_SAURON = {
    **{"nr_of_w_genes": 20, "threshold": -1, "number_of_trees": 500, "samples_per_leaf": 15, "upsample": ""},
    **{"number_of_features_per_split": 5, "analysis_mode": "binary_no_weights_sensitive", "sample_weights": "simple"},
    **{"mse_included": True, "classification_errors_included": True, "analysis_name": "run"},
}
_TABLES = {
    "features": lambda given: given.features.reset_index(),
    "genes_as_rows": lambda given: given.new.T.rename_axis("gene").reset_index(),
    "new": lambda given: given.new.reset_index(),
    "one": lambda given: given.new[:1].reset_index(),
    "wide": lambda given: given.responses.reset_index(),
    "long": lambda given: given.long,
    "measured": lambda given: given.responses.iloc[given.size.samples :, :3].reset_index(),
    "points": lambda given: given.points.rename(columns={"response": "viability"}),
    "plates": lambda given: simulated_screen(given.size.samples, given.size.drugs)[0],
    "samples": lambda given: given.samples.reset_index(),
    "split": lambda given: (
        given.samples[[]].assign(part=np.resize(["train", "test"], len(given.samples))).reset_index()
    ),
    "ids": lambda given: pd.DataFrame({"id": given.samples.index, "name": "line " + given.samples.index}),
    "genes": lambda given: pd.DataFrame({"symbol": given.new.columns, "ensembl_gene_id": "ENS" + given.new.columns}),
    "drugs": lambda given: pd.DataFrame(
        {"drug_id": range(given.size.drugs), "drug_name": given.responses.columns}
    ).assign(smiles="CC(=O)Oc1ccccc1C(=O)O", target="EGFR", threshold=0.5, max_dose=10, cmax_uM=2),
}
