import errno
import json
import os

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import gpuforest
from gpuforest.study import Study
from gpuforest.study.evaluating.folder import TABLES, Folder, make_record


class Killed(Exception):
    pass


def die(stage, steps, total):
    if steps:
        raise Killed


def test_a_stopped_study_resumes_with_the_same_files(run, features, responses, tmp_path):
    options = {"method": ["morgoth", "regression"], "split": "cv", "trees": 3}
    run(features, responses, out=tmp_path / "whole", **options)

    with pytest.raises(Killed):
        run(features, responses, out=tmp_path / "parts", progress=die, **options)
    (tmp_path / "parts" / "unfinished" / ".cut_short.partial").write_text("PK")
    totals = set()
    run(features[::-1], responses, out=tmp_path / "parts", progress=lambda *report: totals.add(report[2]), **options)
    assert totals == {40 - 8}
    whole, parts = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("whole", "parts")
    )
    assert parts == whole


def test_a_saved_study_opens_whole_with_its_record(run, features, responses, tissues, tmp_path):
    found = run(
        features, responses.rename(columns={"Betamab": "=$array"}), samples=tissues, tune=True, trees=3, out=tmp_path
    )
    for loaded in Study.load(tmp_path), gpuforest.load(tmp_path / "study.gpf"):
        for name in TABLES:
            pd.testing.assert_frame_equal(
                getattr(loaded, name), getattr(found, name), check_exact=True, check_dtype=False
            )
    record = json.loads((tmp_path / "run.json").read_text())
    assert record == loaded.record
    assert (record["settings"]["trees"], record["versions"]["numpy"]) == (3, np.__version__)
    assert set(record["inputs"]) == {"features", "responses", "tissues"}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda X, y: {"seed": 1}, "seed"),
        (lambda X, y: {"grid": {"genes": [2, 3]}}, "method"),
        (lambda X, y: {"threshold": 0.4}, "threshold"),
        (lambda X, y: {"features": X + (X.iat[0, 0] == X)}, "features"),
        (lambda X, y: {"responses": y.mask(y == y.max())}, "responses"),
    ],
)
def test_results_are_never_mixed(run, features, responses, tmp_path, change, named):
    arguments = {"features": features, "responses": responses, "out": tmp_path, "trees": 2}
    run(**arguments)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(FileExistsError, match=f"differs from this one in {named} "):
        run(**arguments | change(features, responses))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_folder_of_another_release_is_named_as_such(tmp_path):
    earlier = {"settings": {"trees": 500}, "inputs": {}, "versions": {"gpuforest": "0.0.1"}}
    (tmp_path / "run.json").write_text(json.dumps(earlier))
    with pytest.raises(FileExistsError, match=r"a run of gpuforest 0\.0\.1.*Only that release can resume it"):
        Folder(tmp_path, make_record({"trees": 500}, {}))
    (tmp_path / "study.gpf").touch()
    assert Folder(tmp_path, make_record({"trees": 500}, {})).is_finished
    with pytest.raises(FileExistsError, match=r"a run of gpuforest 0\.0\.1.*still opens it"):
        Folder(tmp_path, make_record({"trees": 100}, {}))


@pytest.mark.parametrize("name", ["metrics.csv", "run.json"])
def test_the_users_own_files_are_not_overwritten(run, features, responses, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match=name):
        run(features, responses, out=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_every_side_table_is_part_of_the_record(run, features, responses, tissues, smiles, tmp_path):
    ids = features.index
    arguments = {
        "method": ["harf", "multi_drug"],
        "labels": tissues["tissue"],
        "smiles": smiles,
        "genes_in": features.columns[:9],
        "split": pd.Series(np.tile(["train", "train", "test"], 100), ids),
        "threshold": dict.fromkeys(responses, 0.5),
        "samples": tissues.assign(patient=tissues.index),
    }
    changes = [
        ("labels", {"labels": tissues["tissue"].replace("bone", "lung")}),
        ("smiles", {"smiles": smiles.replace("CCO", "CCN")}),
        ("features", {"genes_in": features.columns[1:10]}),
        ("split", {"split": pd.Series(np.tile(["train", "test", "train"], 100), ids)}),
        ("threshold", {"threshold": arguments["threshold"] | {"Betamab": 0.6}}),
        ("patients", {"samples": arguments["samples"].replace({"patient": {ids[0]: ids[1]}})}),
        ("tissues", {"samples": arguments["samples"].replace("bone", "lung")}),
    ]
    with pytest.raises(Killed):
        run(features, responses, out=tmp_path, trees=2, progress=die, **arguments)
    assert "rdkit" in json.loads((tmp_path / "run.json").read_text())["versions"]
    for named, change in changes:
        with pytest.raises(FileExistsError, match=rf"differs from this one in {named} \(\w+\), and"):
            run(features, responses, out=tmp_path, trees=2, **arguments | change)


def test_a_run_that_fails_at_a_setting_leaves_the_folder_free(run, features, responses, tmp_path):
    with pytest.raises(ValueError, match="min_samples_leaf"):
        run(features, responses, out=tmp_path, trees=2, grid={"min_samples_leaf": [0, 5]})
    assert len(run(features, responses, out=tmp_path, trees=2, grid={"min_samples_leaf": [5]}).metrics) == 4


def test_of_two_unlike_runs_started_together_one_gives_way(run, features, responses, tmp_path):
    written = {}

    def start_another(stage, steps, total):
        run(features, responses, out=tmp_path, trees=2, seed=1)
        written.update({path: path.read_bytes() for path in tmp_path.iterdir()})

    with pytest.raises(FileExistsError, match="differs from this one in seed"):
        run(features, responses, out=tmp_path, trees=2, progress=start_another)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == written


def test_a_comparator_that_holds_a_function_resumes(run, features, responses, tmp_path):
    def comparators():
        def score(X, y):  # at a new address each time, as in a new process
            return f_regression(X, y)

        return {"pipeline": make_pipeline(SelectKBest(score, k=3), Ridge())}

    first, second = comparators(), comparators()
    with pytest.raises(Killed):
        run(features, responses, out=tmp_path, method=[], comparators=first, progress=die)
    assert len(run(features, responses, out=tmp_path, method=[], comparators=second).metrics) == 4


def test_a_damaged_part_is_worked_out_again(run, features, responses, tmp_path):
    with pytest.raises(Killed):
        run(features, responses, out=tmp_path, trees=2, progress=die)
    (part,) = (tmp_path / "unfinished").iterdir()
    part.write_bytes(part.read_bytes()[:-30])
    assert run(features, responses, out=tmp_path, trees=2).metrics.equals(run(features, responses, trees=2).metrics)


def test_a_study_resumes_after_the_disk_was_full_for_its_record(run, features, responses, tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space.*run\.json"):
        patch.setattr(os, "fsync", fail)
        run(features, responses, out=tmp_path, trees=2)
    assert not list(tmp_path.iterdir())
    assert len(run(features, responses, out=tmp_path, trees=2).metrics) == 4
