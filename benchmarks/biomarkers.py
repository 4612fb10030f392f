"""The evidence for genes on GDSC2: false discoveries, known markers, agreement of two halves, and its cost in a fit."""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control, norm

from gpuforest.study import fit_panel, rank_genes
from gpuforest.study.data.screen import gather_screen
from gpuforest.study.data.settings import settings_for_fitting
from gpuforest.study.data.splits import split_for_fitting
from gpuforest.study.model.evidence import evidence_for

_KNOWN = {"Irinotecan": "SLFN11", "Lapatinib": "ERBB2", "Afatinib": "ERBB2", "Venetoclax": "BCL2"}
_KNOWN |= {"Tanespimycin": "NQO1"}
_SHUFFLES = 5


def _false_discoveries(X: pd.DataFrame, Y: pd.DataFrame, samples: pd.DataFrame) -> None:
    """Each drug's responses are shuffled within tissues, which keeps each tissue's mean, spread and tails."""
    random, shares = np.random.default_rng(0), {"adjusted": [], "without tissues": []}
    for _ in range(_SHUFFLES):
        shuffled = Y.groupby(samples["tissue"]).transform(lambda responses: random.permutation(responses.to_numpy()))
        for name, known in zip(shares, [samples, None], strict=True):
            z = rank_genes(X, shuffled, measure="ln_ic50", samples=known)
            shares[name].append(np.mean(false_discovery_control(2 * norm.sf(z.abs()), method="by").min(axis=0) < 0.05))
    for name, hits in shares.items():
        print(f"Drugs with a gene under q = 0.05, {name}: {np.mean(hits):.1%} ({min(hits):.1%} to {max(hits):.1%})")


def _halves(X: pd.DataFrame, Y: pd.DataFrame, samples: pd.DataFrame) -> None:
    for half in X[::2], X[1::2]:
        panel = fit_panel(half, Y, measure="ln_ic50", samples=samples, drugs=["Dabrafenib", "Irinotecan"])
        print(panel.top_genes(1).to_string(index=False))


def _whole_fit(X: pd.DataFrame, Y: pd.DataFrame, samples: pd.DataFrame) -> None:
    start = time.process_time()
    panel = fit_panel(X, Y, measure="ln_ic50", samples=samples)
    whole, settings = time.process_time() - start, settings_for_fitting("ln_ic50")
    screen = gather_screen(X, Y, settings.response, samples=samples)
    start = time.process_time()
    evidence_for(panel.models.values(), screen, split_for_fitting(screen, settings, None), None)
    part = time.process_time() - start
    print(f"{len(panel.models)} drugs: {whole:.1f} s of CPU, of which the evidence takes {part:.1f} s")
    first = panel.top_genes(1).set_index("drug")
    print(first.loc[list(_KNOWN)].assign(expected=_KNOWN.values()).to_string())
    print(panel.top_genes()["marks"].value_counts(normalize=True).round(2).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.biomarkers", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds gdsc/")
    folder = parser.parse_args().folder / "gdsc"
    names = "expression", "gdsc2_ln_ic50", "cell_lines"
    X, Y, lines = (pd.read_csv(folder / f"{name}.csv.gz", index_col=0).rename(str) for name in names)
    for measure in _halves, _whole_fit, _false_discoveries:
        measure(X, Y, lines[["tissue"]])


if __name__ == "__main__":
    main()
