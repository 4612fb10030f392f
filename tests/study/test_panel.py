import numpy as np
import pandas as pd
import pytest

from gpuforest.engine.archive import ModelFileError, read_archive, write_archive
from gpuforest.io import TableError
from gpuforest.study import Panel


def test_a_row_for_every_sample_and_drug(panel, new, screen):
    answers = panel.predict(new)
    assert list(answers) == [
        "sample",
        "drug",
        "prediction",
        "lower",
        "upper",
        "class",
        "set",
        "probability",
        "threshold",
        "flags",
    ]
    expected = [[sample, drug] for sample in new.index for drug in screen.responses]
    assert answers[["sample", "drug"]].to_numpy().tolist() == expected


def test_genes_are_found_by_name_and_other_columns_ignored(panel, new):
    rearranged = new[panel.genes[::-1]].assign(tissue="lung")[::-1]
    pd.testing.assert_frame_equal(panel.predict(rearranged), panel.predict(new), check_exact=True)


def test_a_sample_alone_gets_the_same_answer(panel, new):
    pd.testing.assert_frame_equal(panel.predict(new[:1]), panel.predict(new)[:4], check_exact=True)


def test_unusable_features_are_named(panel, new):
    with pytest.raises(TableError, match=f"lacks 5 of .* genes: '{panel.genes[2]}'"):
        panel.predict(new.drop(columns=panel.genes[2:7]))
    with pytest.raises(TableError, match="transpose"):
        panel.predict(new.T)
    with pytest.raises(TableError, match="no values"):
        panel.predict(new * float("nan"))


def test_a_loaded_panel_is_the_one_saved(fit, features, responses, new, tmp_path):
    responses = responses.rename(columns={"Alphanib": "$array"}).assign(untested=None)
    saved = fit(features, responses, measure="high", score="mondrian", alpha=0.2)
    saved.save(tmp_path / "model.gpf")
    loaded = Panel.load(tmp_path / "model.gpf")
    pd.testing.assert_frame_equal(loaded.predict(new), saved.predict(new), check_exact=True)
    assert (loaded.settings, loaded.skipped, loaded.samples) == (saved.settings, saved.skipped, saved.samples)
    for name in "threshold", "genes", "training_samples", "calibration_samples", "pcc", "mcc", "flags":
        assert getattr(loaded.models["Betamab"], name) == getattr(saved.models["Betamab"], name)


def first(document, kind):
    return next(entry for entry in document["panel"]["objects"] if entry["type"] == kind)["fields"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda document: document.pop("method"),
        lambda document: dict(document["panel"]["root"]["pairs"])["models"]["pairs"].clear(),
        lambda document: first(document, "Settings").update(measure="unknown"),
        lambda document: first(document, "predictor").update(columns=np.arange(1)),
        lambda document: first(document, "predictor").update(columns=np.arange(1000, 1006)),
        lambda document: first(document, "Ridge").update(slopes=np.ones(3)),
        lambda document: first(document, "Cutoffs").update(sets=np.ones(3)),
        lambda document: document["panel"]["objects"][0].update(type="Path"),
    ],
)
def test_a_damaged_panel_is_refused_on_loading(panel, tmp_path, damage):
    panel.save(tmp_path / "model.gpf")
    kind, document = read_archive(tmp_path / "model.gpf")
    damage(document)
    write_archive(tmp_path / "model.gpf", kind, document)
    with pytest.raises(ModelFileError, match=r"model\.gpf"):
        Panel.load(tmp_path / "model.gpf")


def test_another_kind_of_model_is_refused(tmp_path):
    write_archive(tmp_path / "model.gpf", "forest", {})
    with pytest.raises(ModelFileError, match="holds a 'forest' model"):
        Panel.load(tmp_path / "model.gpf")


def test_blocks_of_samples_and_threads_change_no_answer(panel, screen, monkeypatch):
    features = screen.features[290:330].copy()
    features.iloc[25] += 4
    features.iloc[31, :5] = np.nan
    whole = panel.predict(features, n_jobs=1)
    monkeypatch.setattr("gpuforest.study.model.predicting._BLOCK_ROWS", 50)
    assert whole["flags"].str.contains("outlying|seen|missing").sum() > 40
    pd.testing.assert_frame_equal(panel.predict(features, n_jobs=2), whole, check_exact=True)
