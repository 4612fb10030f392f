"""A model file can be handed on, and is never paired with another fit's records."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gpuforest.engine.archive import read_archive
from gpuforest.engine.grown.trees import bag_draws
from gpuforest.estimators import internals
from gpuforest.study import Panel, evaluate, explain_prediction, prioritize, recalibrate
from gpuforest.study.methods import NAMES
from gpuforest.study.model.files import saving


def text_and_numbers(path):
    arrays = []
    text = json.dumps(read_archive(path)[1], default=arrays.append)
    return text, np.concatenate([array.ravel() for array in arrays if array.dtype.kind == "f"])


@pytest.mark.parametrize("method", [name for name in NAMES if name != "functional_rf"])
def test_a_model_file_holds_no_id_response_or_feature_of_a_sample(fit, features, needs, method, tmp_path):
    responses, options = needs(method)
    random = np.random.default_rng(0)
    features, responses = (table + random.normal(0, 1e-3, table.shape) for table in (features, responses))
    samples = pd.DataFrame({"patient": "Donor" + features.index}, features.index)
    fit(features, responses, method=method, trees=3, samples=samples, **options).save(tmp_path / "m.gpf")

    (text, numbers), (kept_text, kept) = (text_and_numbers(tmp_path / name) for name in ("m.gpf", "m.gpf.training"))
    assert "S0007" in kept_text
    assert np.isin(responses, kept).sum() > 500
    assert np.isin(features, kept).sum() > 500
    assert "S0" not in text
    assert "Donor" not in text
    assert np.isin(responses, numbers).sum() <= 2 * responses.shape[1]  # each drug's least and largest
    assert not np.isin(features, numbers).any()


@pytest.mark.parametrize("method", ["auto", "regression"])
def test_the_trees_means_and_the_seed_do_not_give_the_responses_away(fit, features, responses, method, tmp_path):
    def fitted(y):
        return fit(features[:40], y, method=method, trees=100)

    fitted(responses[["Alphanib"]]).save(tmp_path / "m.gpf")
    model, alone = (Panel.load(tmp_path / "m.gpf", records=own).models["Alphanib"] for own in (True, False))
    y, whole = model.training_responses, internals.grown_forest(model.forest).trees
    sums = np.add.reduceat(whole.leaf_weight * whole.leaf_value[:, 0], whole.first_leaf[:-1])

    def solved_with_the_draws_of(forest):
        return np.linalg.lstsq(bag_draws(internals.grown_forest(forest).trees, len(y), float), sums)[0]

    np.testing.assert_allclose(solved_with_the_draws_of(model.forest), y, atol=1e-9)
    repeated = fitted(1 - responses[["Alphanib"]]).models["Alphanib"]  # the same seed and ids, and guessed responses
    assert abs(np.corrcoef(solved_with_the_draws_of(repeated.forest), y)[0, 1]) < 0.5
    assert alone.forest.random_state is None
    assert not np.isin(internals.grown_forest(alone.forest).trees.keys, whole.keys).any()


def test_a_model_that_is_opened_and_saved_without_its_records_still_finds_them(panel, tmp_path):
    panel.save(tmp_path / "m.gpf")
    Panel.load(tmp_path / "m.gpf", records=False).save(tmp_path / "m.gpf")
    assert Panel.load(tmp_path / "m.gpf").has_records


def test_the_model_alone_gives_the_same_answers_and_knows_its_samples(panel, screen, new, tmp_path):
    panel.save(tmp_path / "m.gpf", records=False)
    alone, features = Panel.load(tmp_path / "m.gpf"), screen.features[280:340]
    assert [path.name for path in tmp_path.iterdir()] == ["m.gpf"]
    uses = [
        lambda own: own.predict(features),
        lambda own: own.predict(3 * features, harmonize=3 * new),
        lambda own: prioritize(own, features, by="selectivity"),
        lambda own: evaluate(own, features, screen.responses).metrics,
        lambda own: recalibrate(own, features, screen.responses).predict(screen.features[280:360]),
        lambda own: explain_prediction(own, features, "S0301", "Betamab").contributions,
    ]
    for use in uses:
        pd.testing.assert_frame_equal(use(alone), use(panel), check_exact=True)
    assert (
        alone.predict(features)["flags"].str.contains("seen_in_fitting").sum()
        == screen.responses[280:300].count().sum()
    )
    with pytest.raises(ValueError, match="another scale"):
        alone.predict(3 * features)
    with pytest.raises(ValueError, match=r"MODEL\.training"):
        alone.models["Betamab"].training_samples  # noqa: B018


def test_two_fits_hash_one_id_differently(fit, panel, features, responses):
    assert not np.isin(fit(features, responses[["Alphanib"]]).seen.hashes, panel.seen.hashes).any()


@pytest.mark.parametrize("records", [True, False])
def test_records_that_another_fit_left_behind_are_not_paired(fit, panel, features, responses, records, tmp_path):
    """As after a crash between replacing the two files, or after a fit without records."""
    panel.save(path := tmp_path / "m.gpf")
    assert Panel.load(path).models["Betamab"].training_samples == list(responses["Betamab"].dropna().index)
    fit(features, responses[["Betamab"]], seed=1).save(tmp_path / "other.gpf", records=records)
    (tmp_path / "other.gpf").replace(path)
    with pytest.warns(UserWarning, match="from another fit"):
        loaded = Panel.load(path)
    assert (loaded.settings.seed, loaded.has_records) == (1, False)


def test_an_old_model_that_is_saved_in_place_neither_loses_nor_exposes_its_records(tmp_path):
    old, path = Path(__file__).parents[1] / "fixtures" / "format-2" / "panel-auto.gpf", tmp_path / "m.gpf"
    shutil.copy(old, path)
    path.chmod(0o600)
    saving.records_path(path).mkdir()  # so that the second file cannot be written
    with pytest.raises(OSError, match=r"m\.gpf\.training"):
        Panel.load(path).save(path)
    assert path.read_bytes() == old.read_bytes()

    saving.records_path(path).rmdir()
    Panel.load(path).save(path)
    assert Panel.load(path).has_records
    assert [file.stat().st_mode for file in tmp_path.iterdir()] == [path.stat().st_mode] * 2


def test_records_move_with_their_model_and_damaged_ones_do_not_stop_it(panel, new, tmp_path):
    panel.save(tmp_path / "m.gpf")
    for suffix in "", ".training":
        shutil.move(tmp_path / f"m.gpf{suffix}", tmp_path / f"moved{suffix}")
    assert Panel.load(tmp_path / "moved").has_records
    for_predicting = Panel(**saving.load_panel(tmp_path / "moved", "profiles"))
    assert not for_predicting.has_records and for_predicting.profiles.ids.equals(panel.profiles.ids)
    np.testing.assert_array_equal(for_predicting.profiles.values, panel.profiles.values)
    (tmp_path / "moved.training").write_text("PK")
    with pytest.warns(UserWarning, match="damaged"):
        assert Panel.load(tmp_path / "moved").predict(new[:3]).equals(panel.predict(new[:3]))


@pytest.mark.parametrize("method", ["morgoth", "multi_drug"])
def test_a_panel_with_whole_forests_keeps_its_coverage_when_it_is_saved(fit, screen, needs, new, method, tmp_path):
    """Those of release 0.2.0 read their quantiles from exact responses, which a model file no longer holds."""
    responses, options = needs(method)
    panel = fit(screen.features[:150], responses, method=method, trees=8, **options)
    for model in panel.models.values():
        model.predictor.forest = model.records.forest.forest
    panel.save(tmp_path / "model.gpf")
    before, after = panel.predict(new), Panel.load(tmp_path / "model.gpf").predict(new)
    truth = screen.responses.stack().reindex(before[["sample", "drug"]].pipe(pd.MultiIndex.from_frame)).to_numpy()
    covered = [((table["lower"] <= truth) & (truth <= table["upper"])).sum() for table in (before, after)]
    assert covered[1] >= covered[0] > 0.8 * np.isfinite(truth).sum()
    assert (after["upper"] - after["lower"]).mean() < 1.15 * (before["upper"] - before["lower"]).mean()
