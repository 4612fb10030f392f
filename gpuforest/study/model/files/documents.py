"""A panel's objects as the plain values of a model file, and back.

Each object is saved once, however many drugs share it, as its fields in a list of `objects`. Others refer to it by
`{"object": position}`. Only the classes named here, and the method's predictor, are ever built from a file.
"""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from gpuforest.engine.archive import Document
from gpuforest.estimators import from_document, to_document
from gpuforest.estimators.bases.estimator import Estimator
from gpuforest.study.data.distribution import Distribution
from gpuforest.study.data.duplicates import Profiles
from gpuforest.study.data.gene_scale import GeneScale
from gpuforest.study.data.metrics import Score
from gpuforest.study.data.samples import SampleMatch
from gpuforest.study.data.settings import Settings
from gpuforest.study.methods import method_named
from gpuforest.study.methods.ridge.model import Ridge, RidgeInput
from gpuforest.study.methods.shared.predictors import Predictor
from gpuforest.study.model.drug.adaptation import Adapted, Line, Original
from gpuforest.study.model.drug.calibration import Calibration, Cutoffs
from gpuforest.study.model.drug.curve_answers import CurveCalibration
from gpuforest.study.model.drug.drug_model import DrugModel
from gpuforest.study.model.drug.probabilities import ProbabilityCurve
from gpuforest.study.model.drug.records import DrugRecords, ForestRecords, PanelRecords
from gpuforest.study.model.new_samples.correlations import Correlations
from gpuforest.study.model.new_samples.seen import SeenSamples
from gpuforest.study.model.scale.levels import Levels
from gpuforest.study.model.scale.platform import Platform
from gpuforest.study.model.scale.reference import Reference
from gpuforest.study.model.scale.tissues import Tissues

_CLASSES = (
    *(Correlations, Adapted, Original, Line, Ridge, RidgeInput),
    *(Settings, DrugModel, Calibration, Cutoffs, Score, Distribution, Platform, GeneScale, SeenSamples),
    *(Reference, Levels, Tissues, Profiles),
    *(PanelRecords, DrugRecords, ForestRecords, SampleMatch, CurveCalibration, ProbabilityCurve),
)


def encode(value: Any) -> Document:
    """Equal objects give equal documents, whichever of their parts are copies of one another."""
    objects: list[Document] = []
    names: dict[str, int] = {}  # of genes, samples and drugs, which lists refer to by position
    places: dict[Any, Document] = {}

    def plain(item: Any) -> Any:
        if is_dataclass(item) or isinstance(item, Estimator | pd.Index | Score):
            key = tuple(item) if isinstance(item, pd.Index) and id(item) not in places else _identity(item)
            if key not in places:
                objects.append(entry(item))
                places[key] = {"object": len(objects) - 1}
            return places.setdefault(_identity(item), places[key])
        if isinstance(item, dict):  # as pairs, so that no name can be taken for a key of the file format
            return {"pairs": [[name, plain(member)] for name, member in item.items()]}
        if isinstance(item, list | tuple):
            return {"tuple": plain(list(item))} if isinstance(item, tuple) else list(map(plain, item))
        return item

    def entry(item: Any) -> Document:
        if isinstance(item, Estimator):
            return {"type": "forest", "forest": to_document(item)}
        if isinstance(item, pd.Index):
            return {"type": "names", "at": np.array([names.setdefault(name, len(names)) for name in item], np.int32)}
        field_names = item._fields if isinstance(item, Score) else [field.name for field in fields(item)]
        kind = "predictor" if isinstance(item, Predictor) and type(item) not in _CLASSES else type(item).__name__
        return {"type": kind, "fields": {name: plain(getattr(item, name)) for name in field_names}}

    return {"root": plain(value), "objects": objects, "names": list(names)}


def _identity(item: Any) -> Any:
    return item if isinstance(item, Settings) else getattr(item, "key", id(item))


def field_of(document: Document, name: str) -> Document:
    """The document of one field of the root, in which the objects that the field does not need are None."""
    objects, needed = document["objects"], set()

    def follow(item: Any) -> None:
        if isinstance(item, dict) and "object" in item:
            needed.add(item["object"])
            follow(objects[item["object"]])
        elif isinstance(item, dict | list):
            for member in item.values() if isinstance(item, dict) else item:
                follow(member)

    follow(root := objects[document["root"]["object"]]["fields"][name])
    kept = [entry if position in needed else None for position, entry in enumerate(objects)]
    return document | {"root": root, "objects": kept}


def decode(document: Document, method: str) -> Any:
    owner, names = method_named(method), np.array(document["names"], dtype=object)
    classes = {kind.__name__: kind for kind in (*_CLASSES, *owner.saved_types)} | {"predictor": owner.predictor_type}
    objects: list[Any] = []

    def restored(item: Any) -> Any:
        match item:
            case {"object": position}:
                return objects[position]
            case {"pairs": pairs}:
                return {name: restored(member) for name, member in pairs}
            case {"tuple": items}:
                return tuple(restored(items))
            case list():
                return list(map(restored, item))
        return item

    for entry in document["objects"]:
        if entry is None:
            objects.append(None)
        elif entry["type"] == "forest":
            objects.append(from_document(entry["forest"]))
        elif entry["type"] == "names":
            objects.append(pd.Index(names[entry["at"]], dtype=object))
        else:
            objects.append(
                classes[entry["type"]](**{name: restored(member) for name, member in entry["fields"].items()})
            )
    return restored(document["root"])
