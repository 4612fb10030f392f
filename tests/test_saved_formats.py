"""Files that earlier releases saved must open whole. Never write them again: add a folder for each new format.

They were fitted to the tables below, whose steps trees learn exactly, so the right answers need no earlier output.
"""

import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpuforest
from gpuforest.engine.archive import FORMAT_VERSION, read_archive
from gpuforest.estimators import to_document
from gpuforest.report import write_report
from gpuforest.study import Panel, explain_prediction, predict_curves
from gpuforest.study.evaluating.folder import TABLES
from gpuforest.study.methods import NAMES, method_named
from gpuforest.study.model.files import documents
from gpuforest.study.model.files.documents import decode
from gpuforest.study.model.files.migrations import PANEL_MIGRATIONS

HIGH = np.arange(60) % 2 == 1
X = pd.DataFrame({"TP53": np.where(HIGH, 5.0, 1.0), "flat": 0.0}, index=[f"s{row}" for row in range(60)])
STEP = np.where(HIGH, 0.75, 0.25)
CURVES = STEP[:, None] * [0, 0.5, 1]
FIXTURES = Path(__file__).parent / "fixtures"

# A screen with tissues and enough genes for every part of a panel. Its drugs share their errors.
ROWS, NOISE = np.arange(240), np.random.RandomState(0).uniform(-1, 1, (240, 64))  # NumPy never changes this stream
WIDE = pd.DataFrame(8 + NOISE[:, :60], index=[f"w{row}" for row in ROWS]).add_prefix("G")
WIDE["TP53"] = np.where(ROWS % 2, 9.0, 5.0) + NOISE[:, 60] / 10
TISSUES = pd.DataFrame({"tissue": np.where(ROWS % 4 < 2, "lung", "skin")}, index=WIDE.index)
WIDE_STEP = pd.Series(np.where(ROWS % 2, 0.75, 0.25), index=WIDE.index)
NOISY = pd.DataFrame({"drug": WIDE_STEP, "mirror": 1 - WIDE_STEP}) + NOISE[:, [61]] / 16 + NOISE[:, 62:] / 200
# The first 120 were fitted, and the next 60 recalibrated the panel on another platform and assay.
LAB_FEATURES, LAB_RESPONSES = 2 * WIDE[120:] + 3, 0.2 + 0.7 * NOISY[120:]


def since(first):
    return pytest.mark.parametrize("version", range(first, FORMAT_VERSION + 1))


def load(version, name):
    return gpuforest.load(FIXTURES / f"format-{version}" / f"{name}.gpf")


@since(1)
@pytest.mark.parametrize("name", ["regressor", "joint", "hierarchical"])
def test_a_forest_of_responses_opens(version, name):
    forest = load(version, name)
    assert forest.n_estimators == 3
    assert_array_equal(forest.feature_names_in_, X.columns)
    assert_allclose(forest.predict(X), STEP)
    assert_allclose(forest.predict_quantiles(X, [0.1, 0.9]), np.c_[STEP, STEP])
    if name != "regressor":
        assert_array_equal(forest.predict_class(X), STEP < 0.5)
    if name != "hierarchical":
        assert_allclose(forest.forest_weights(X) @ STEP, STEP)
        assert_allclose(forest.feature_importances_, [1, 0])


@since(1)
@pytest.mark.parametrize("name", ["regressor", "classifier", "joint", "hierarchical", "functional"])
def test_an_old_forest_loses_nothing_when_it_is_saved_again(version, name, tmp_path):
    old = load(version, name)
    old.save(tmp_path / "new.gpf")
    np.testing.assert_equal(to_document(gpuforest.load(tmp_path / "new.gpf")), to_document(old))


@since(1)
def test_a_classifier_opens(version):
    forest = load(version, "classifier")
    assert forest.class_weight == {"high": 2, "low": 1}
    assert_array_equal(forest.predict(X), np.where(HIGH, "high", "low"))


@since(1)
def test_a_functional_forest_opens(version):
    forest = load(version, "functional")
    assert_allclose(forest.predict(X), CURVES)
    assert_allclose(forest.feature_importances_, [1, 0])


@since(3)
def test_extra_trees_and_a_quantile_forest_open(version):
    assert_allclose(load(version, "extra-regressor").predict(X), STEP)
    assert_array_equal(load(version, "extra-classifier").predict(X), np.where(HIGH, "high", "low"))
    assert_allclose(load(version, "quantile").predict(X, quantiles=[0.1, 0.9]), np.c_[STEP, STEP])


@since(1)
def test_a_panel_opens(version):
    found = load(version, "panel").predict(X).set_index("sample").loc[X.index]
    assert_allclose(found[["prediction", "lower", "upper"]], np.c_[STEP, STEP, STEP])
    assert_array_equal(found["class"], np.where(HIGH, "resistant", "sensitive"))
    assert_array_equal(found["set"], found["class"])
    assert (found["probability"] - ~HIGH).abs().between(0.001, 0.15).all()


@since(2)
@pytest.mark.parametrize("method", ["auto", "regression", "mharf"])
def test_a_panel_of_each_kind_of_predictor_opens(version, method):
    panel = load(version, f"panel-{method}")
    found = panel.predict(X).set_index(["drug", "sample"])
    for drug, truth in {"drug": STEP, "mirror": 1 - STEP}.items():
        own = found.loc[drug].loc[X.index]
        assert_allclose(own[["prediction", "lower", "upper"]], np.c_[truth, truth, truth], atol=1e-3)
        assert_array_equal(own["class"], np.where(truth < 0.5, "sensitive", "resistant"))
        assert (own["probability"] - (truth < 0.5)).abs().between(0.001, 0.15).all()
    assert list(panel.top_genes()["direction"]) == ["resistance", "sensitivity"]
    assert (panel.top_genes()["q_value"].isna() if version == 2 else panel.top_genes()["q_value"] < 0.01).all()
    assert set(explain_prediction(panel, X, "s1", "drug").neighbours["response"]) == {0.75}
    with pytest.raises(ValueError, match="another scale"):
        panel.predict(X + 100)


@since(2)
@pytest.mark.parametrize("method", ["auto", "regression", "mharf"])
def test_an_old_panel_that_is_saved_again_parts_with_its_records(version, method, tmp_path):
    old = load(version, f"panel-{method}")
    old.save(tmp_path / "new.gpf")
    alone, whole = (Panel.load(tmp_path / "new.gpf", records=records) for records in (False, True))
    assert "s1" not in read_archive(tmp_path / "new.gpf")[1]["panel"]["names"]
    assert alone.predict(X)[["prediction", "flags"]].equals(old.predict(X)[["prediction", "flags"]])
    assert alone.predict(X)["flags"].str.contains("seen_in_fitting").all()
    assert whole.models["drug"].training_responses.equals(old.models["drug"].training_responses)


def by_drug(found, column):
    return found.pivot(index="sample", columns="drug", values=column)


@since(3)
def test_a_panel_opens_with_its_tissues_correlations_and_records(version):
    panel, new = load(version, "panel-tissues"), WIDE[120:]
    assert (by_drug(panel.predict(new), "prediction") - NOISY[120:]).abs().mean(axis=None) < 0.045  # the noise has 0.03
    informed = panel.predict(new, measured=NOISY[["mirror"]][120:], same_screen=True)
    assert (by_drug(informed, "prediction") - NOISY[120:])["drug"].abs().mean() < 0.02
    skin = LAB_FEATURES[TISSUES["tissue"][120:] == "skin"]
    harmonised = panel.predict(skin, harmonize=skin, samples=TISSUES)
    assert (by_drug(harmonised, "prediction")["drug"] - WIDE_STEP[skin.index]).abs().mean() < 0.045
    assert panel.predict(WIDE[:3].add_suffix("-copy", axis=0))["flags"].str.contains("seen_in_fitting").all()


@since(3)
def test_a_panel_of_drugs_with_structures_opens(version):
    found = by_drug(load(version, "panel-multi_drug").predict(X), "prediction").loc[X.index]
    assert_allclose(found, np.c_[STEP, 1 - STEP], atol=0.05)


@since(3)
def test_a_recalibrated_panel_opens(version):
    found = load(version, "panel-recalibrated").predict(LAB_FEATURES[60:])
    assert (by_drug(found, "prediction") - LAB_RESPONSES[60:]).abs().mean(axis=None) < 0.035  # unadapted, 0.075


@since(3)
def test_a_panel_of_curves_opens(version):
    found = predict_curves(load(version, "panel-curves"), X).pivot(index="sample", columns="dose", values="prediction")
    assert_allclose(found.loc[X.index], 1 - CURVES, atol=0.02)


def test_the_newest_files_hold_every_kind_of_saved_object():
    found, predictors = set(), set()
    for path in (FIXTURES / f"format-{FORMAT_VERSION}").glob("panel*"):
        document = read_archive(path)[1]
        found |= {entry["type"] for entry in (document.get("panel") or document["records"])["objects"]}
        if path.suffix == ".gpf":
            predictors.add(method_named(document["method"]).predictor_type)
    assert found >= {kind.__name__ for kind in documents._CLASSES}
    assert predictors == {method_named(name).predictor_type for name in NAMES}


def copy_with_names(source, target, names):
    """An old file as it would be had its tables used other names."""
    with ZipFile(source) as old, ZipFile(target, "w") as new:
        for member in old.namelist():
            content = old.read(member)
            for name, other in names.items() if member == "model.json" else ():
                content = content.replace(json.dumps(name).encode(), json.dumps(other).encode())
            new.writestr(member, content)


@pytest.mark.parametrize("name", ["format-1/panel", "format-2/panel-regression"])
def test_names_whose_accents_stood_apart_are_still_found(name, tmp_path):
    apart = {"TP53": "e\u0301gene", "drug": "e\u0301drug", "s1": "e\u0301s1"}
    copy_with_names(FIXTURES / f"{name}.gpf", tmp_path / "m.gpf", apart)
    features = (X + 0.01).rename(index=apart, columns=apart)
    found = Panel.load(tmp_path / "m.gpf").predict(features)
    expected = Panel.load(FIXTURES / f"{name}.gpf").predict(X + 0.01).replace({"drug": "édrug", "s1": "és1"})
    pd.testing.assert_frame_equal(found, expected.sort_values(["sample", "drug"], ignore_index=True))


def test_the_patients_of_an_old_panel_still_count_once():
    _, document = read_archive(FIXTURES / "format-2" / "panel-auto.gpf")
    document["patients"] = [[sample, f"donor{row % 4}"] for row, sample in enumerate(X.index)]
    lifted = decode(PANEL_MIGRATIONS[2](document)["panel"], "auto")
    assert list(lifted["match"].facts.loc[["s0", "s4", "s1", "s5"], "group"]) == ["s0", "s0", "s1", "s1"]
    calibration = lifted["models"]["drug"].calibration
    assert calibration.n_patients <= 4 < calibration.n_samples


@since(2)
def test_a_study_opens(version, tmp_path):
    study = load(version, "study")
    assert (study.methods, study.record["settings"]["trees"]) == (["morgoth", "auto"], 3)
    assert_allclose(study.metrics[["pcc", "mcc"]], 1)
    assert_allclose(study.rankings["truth"], study.rankings["prediction"], atol=1e-3)
    assert set(study.genes["gene"]) == {"TP53"}
    assert study.has_probabilities == (version > 2)
    assert_allclose(study.metrics["auroc"], 1 if version > 2 else np.nan)
    assert study.rankings["effective"].equals(study.rankings["set"] == "sensitive")
    assert all(hasattr(study, name) for name in TABLES)
    write_report(study, tmp_path / "report.html")
    assert "mirror" in (tmp_path / "report.html").read_text("utf-8")
