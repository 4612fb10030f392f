"""A panel's two files: the model, which can be handed on, and its training records."""

import hashlib
import json
import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from gpuforest.engine.archive import Document, ModelFileError, load_archive, write_archives
from gpuforest.engine.grown.trees import require
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.drug.records import PanelRecords
from gpuforest.study.model.files.documents import decode, encode, field_of
from gpuforest.study.model.files.migrations import PANEL_MIGRATIONS, with_pooled_forests

FilePath = str | os.PathLike[str]
Fields = dict[str, Any]  # of a `Panel`
WantedRecords = bool | Literal["profiles"]  # predicting needs only those, to tell a seen sample under a new id

_KIND, _RECORDS_KIND = "panel", "training records"


class RecordsWarning(UserWarning):
    """The training records beside a model cannot be used."""


def records_path(model: FilePath) -> Path:
    return Path(f"{os.fspath(model)}.training")


def genes_of(models: Iterable[DrugModel]) -> list[str]:
    lists = {id(model.predictor.genes): model.predictor.genes for model in models}
    return sorted(set().union(*lists.values()))


def save_panel(path: FilePath, panel: Fields, with_records: bool) -> None:
    """The model names its records by their hash. So after a crash between replacing the two files, they do not pair."""
    models, method = with_pooled_forests(panel["models"]).values(), panel["settings"].method
    records, digest = None, panel["records_digest"]
    if with_records and panel["match"] is not None:
        by_drug = [model.records for model in models if model.records]
        records = encode(PanelRecords(panel["match"], by_drug, panel["profiles"]))
        digest = _digest(records)
    public = panel | {"models": {model.drug: replace(model, records=None) for model in models}, "match": None}
    del public["records_digest"], public["profiles"]
    archives = [(path, _KIND, {"method": method, "records": digest, "panel": encode(public)})]
    if records:
        archives.append((records_path(path), _RECORDS_KIND, {"digest": digest, "records": records}))
    write_archives(archives)


def _digest(document: Document) -> str:
    hashed = hashlib.sha256()
    hashed.update(json.dumps(document, default=lambda array: hashed.update(array.tobytes())).encode())
    return hashed.hexdigest()


def load_panel(path: FilePath, with_records: WantedRecords) -> Fields:
    def restore(document: Document) -> tuple[Fields, str | None]:
        return _checked(decode(document["panel"], document["method"])), document["records"]

    panel, digest = load_archive(path, _KIND, "the panel of drugs that fit makes", restore, PANEL_MIGRATIONS)

    part = _only_profiles if with_records == "profiles" else None

    def attach(document: Document) -> None:
        if document["digest"] != digest:
            raise ModelFileError(f"{records_path(path)} is from another fit than {path}.")
        records = decode(document["records"], panel["settings"].method)
        panel.update({"profiles": records} if part else _with_records(panel["models"].values(), records))

    if with_records and panel["match"] is None and records_path(path).exists():
        try:
            load_archive(records_path(path), _RECORDS_KIND, "training records", attach, part=part)
        except (ModelFileError, OSError) as error:
            problem = f"{records_path(path)}: {error.strerror}." if isinstance(error, OSError) else error
            warnings.warn(f"{problem} The model is opened without its training records.", RecordsWarning, stacklevel=3)
    return panel | {"records_digest": digest}


def _with_records(models: Iterable[DrugModel], records: PanelRecords) -> Fields:
    pairs = zip(models, records.by_drug, strict=True)
    whole = {model.drug: replace(model, records=saved) for model, saved in pairs}
    return {"models": whole, "match": records.samples, "profiles": records.profiles}


def _only_profiles(document: Document) -> Document:
    return document | {"records": field_of(document["records"], "profiles")}


def _checked(panel: Fields) -> Fields:
    models, platform, seen = panel["models"].values(), panel["platform"], panel["seen"]
    require(len(models) > 0, "it has no drugs")
    require(seen.by_drug.shape == (len(models), len(seen.hashes)), "the seen samples do not fit the drugs")
    for model in models:
        predictor = model.predictor
        require(len(predictor.forest_names) == predictor.forest.n_features_in_, "genes do not fit the forest")
        require(model.trends.shape == predictor.genes.shape, "a gene has no direction")
        require(model.calibration.curve.coefficients.shape == (predictor.n_classes - 1, 3), "a curve is malformed")
        for cutoffs in [model.calibration.overall, *model.calibration.by_tissue.values()]:
            require(cutoffs.sets.shape == (predictor.n_classes,), "a calibration is malformed")
    by_gene = (
        [] if platform is None else [*platform.bounds, *platform.axes, platform.is_continuous, platform.is_discrete]
    )
    reference, n_genes = panel["reference"], len(genes_of(models))
    if platform and (tissues := platform.tissues):
        require(tissues.steps.shape == (len(tissues.names), 2, n_genes), "a tissue has no distribution")
    for levels in filter(None, [platform and platform.levels, reference and reference.levels]):
        require(set(levels.columns) <= set(range(n_genes)), "a gene has no distribution")
    scales = [platform and platform.scale, reference and reference.scale, reference and reference.target]
    for scale in filter(None, scales):
        by_gene += [scale.means, scale.deviations]
    require({array.shape for array in by_gene} <= {(n_genes,)}, "a gene has no distribution")
    return panel
