"""What the report's scripts draw from. Long columns travel as packed numbers, and are unpacked when needed."""

import json
from typing import Any

import numpy as np
import pandas as pd

from gpuforest.report.method_report import MethodReport
from gpuforest.report.page import packed, render
from gpuforest.report.words import SCORES, Units, rounded_chance
from gpuforest.study import Study
from gpuforest.study.model.drug.flags import MEANINGS, SAMPLE_FLAGS

_PLOTTED_SCORES = ["pcc", "mcc", "auroc", "coverage", "set_coverage", "tissue_mean_pcc", "pcc_within_tissues"]
_FOUR_DIGITS = 0xFFFFFC00  # the bits of a float32 that a reader can see. The others would not compress


def page_data(study: Study, reports: dict[str, MethodReport], context: dict[str, Any]) -> dict[str, Any]:
    """`context` is that of the templates."""
    units, measured = Units(study.settings.response), study.predictions.dropna(subset="truth")
    samples = study.predictions.drop_duplicates("sample").set_index("sample")
    grid = _Grid(samples.index, pd.Index(sorted(study.compounds)))
    shared = {
        "samples": list(grid.samples),
        "names": list(study.samples.facts["name"].reindex(grid.samples, fill_value="")),
        "tissues": list(samples["tissue"]) if "tissue" in samples else None,
        "drugs": list(grid.drugs),
        "orders": study.ranked_by,
        "target": 1 - study.settings.alpha,
        "units": {name: getattr(units, name) for name in ("name", "bracketed", "suffix", "digits")},
        "isShare": units.measure.is_share,
        "isLogDose": units.measure.is_log_dose,
        "labels": {name: SCORES[name].label for name in _PLOTTED_SCORES},
        "meanings": MEANINGS,
        "sampleFlags": sorted(SAMPLE_FLAGS),
        "methods": [_described(report, context) for report in reports.values()],
    }
    return {
        "shared": packed(json.dumps(shared).encode()),
        "truth": grid.numbers(measured, measured["truth"]),
        "cells": [_cells(report, grid) for report in reports.values()],
    }


class _Grid:
    """Packs a column as an array of samples by drugs."""

    def __init__(self, samples: pd.Index, drugs: pd.Index) -> None:
        self.samples, self.drugs = samples, drugs

    def _filled(self, rows: pd.DataFrame, values: Any, absent: float, dtype: str) -> np.ndarray:
        cells = np.full((len(self.samples), len(self.drugs)), absent, dtype)
        cells[self.samples.get_indexer(rows["sample"]), self.drugs.get_indexer(rows["drug"])] = values
        return cells

    def numbers(self, rows: pd.DataFrame, values: Any) -> str:
        bits = self._filled(rows, values, np.nan, "<f4").view("<u4")
        return packed(((bits + 0x200) & _FOUR_DIGITS).tobytes())

    def codes(self, rows: pd.DataFrame, values: Any) -> str:
        return packed(self._filled(rows, values, 0, "<i2").tobytes())


def _cells(report: MethodReport, grid: _Grid) -> dict[str, Any]:
    rows, rankings = report.predictions, report.rows_of(report.study.rankings)
    words = rows[["class", "set", "true_class", "bound", "flags", "covered"]].fillna("")
    numbers = {name: rows[name] for name in ("prediction", "lower", "upper")}
    numbers["percentile"] = rows["percentile"].round()
    numbers["threshold"] = rows["threshold"].fillna(rows["drug"].map(report.drugs["threshold"]))
    if report.study.has_probabilities:
        numbers["probability"] = rounded_chance(rows["probability"].to_numpy())
    return {
        "numbers": {name: grid.numbers(rows, values) for name, values in numbers.items()},
        "outcomes": [None, *words.drop_duplicates().to_dict("records")],
        "outcomeOf": grid.codes(rows, words.groupby(list(words), sort=False).ngroup() + 1),
        # A drug that is not listed has a negative rank.
        "ranks": {
            by: grid.codes(ranked, ranked["rank"].where(ranked["effective"], -ranked["rank"]))
            for by, ranked in rankings.groupby("by")
        },
    }


def _described(report: MethodReport, context: dict[str, Any]) -> dict[str, Any]:
    drugs = [
        {
            "name": name,
            "thresholds": sorted(
                {value for value in (row["threshold"], row["resistant_threshold"]) if np.isfinite(value)}
            ),
            "flags": row["flags"],
            "genes": [gene["gene"] for gene in row["genes"]],
            "scores": {key: round(row[key], 4) for key in _PLOTTED_SCORES if np.isfinite(row.get(key, np.nan))},
            "markup": render("study/drug_details.html", report=report, name=name, drug=row, **context),
        }
        for name, row in report.by_drug.items()
    ]
    return {"name": report.method, "drugs": drugs, "bins": report.rows_of(report.study.reliability).to_dict("records")}
