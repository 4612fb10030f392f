import json
from itertools import islice
from pathlib import Path

import pytest

from gpuforest.cli import check
from gpuforest.cli.check import timings
from gpuforest.cli.check.criteria import comparisons_by_criterion
from gpuforest.engine.devices import choose_device, why_no_gpu
from gpuforest.engine.placement import choosing
from gpuforest.engine.placement.device_agreement import compare_devices


@pytest.fixture
def brief(stand_in, monkeypatch, tmp_path):
    """A check of one criterion and one tiny workload."""
    monkeypatch.setattr(check, "first_use_comparisons", list)
    monkeypatch.setattr(check, "comparisons_by_criterion", lambda threads: islice(comparisons_by_criterion(threads), 1))
    monkeypatch.setattr(timings, "_WORKLOADS", [timings.Workload("tiny", 60, 5, 6, 10)])
    monkeypatch.setattr("gpuforest.kernels.cuda.cache_folder", lambda: tmp_path / "cache")


def test_every_criterion_agrees_on_a_sound_gpu(cuda, monkeypatch):
    monkeypatch.setattr("gpuforest.cli.check.criteria._SHAPE", (80, 6))
    groups = dict(comparisons_by_criterion(1))
    assert {"curves, hellinger", "joint, mahalanobis", "two classes, entropy"} < set(groups)
    findings = compare_devices((one for group in groups.values() for one in group), choose_device(cuda))
    assert [finding for finding in findings if finding.fault] == []


def test_a_sound_gpu_gets_a_table_and_a_file(run, brief):
    result = run("info --check --out check.json")
    assert result.exit_code == 0
    assert "gave the CPU's results" in result.stdout and "Speed-up" in result.stdout
    report = json.loads(Path("check.json").read_text())
    assert report["passed"] and not any(one["fault"] for one in report["checks"])
    assert report["gpu"]["name"] == choose_device("cuda").description
    assert {"gpuforest", "numba"} < set(report["versions"])
    (timing,) = report["timings"]
    assert timing["trees"] == 6
    assert set(timing["fit_seconds"]) == set(timing["predict_seconds"]) == {"cpu", "cuda"}


def test_a_slow_cpu_gets_fewer_trees(brief, monkeypatch):
    monkeypatch.setattr(timings, "_MOST_FIT_SECONDS", 1e-9)
    assert [timing.trees for timing in timings.time_workloads(1)] == [1]


def test_a_workload_too_large_for_the_gpu_is_no_fault(brief, stand_in):
    choose_device("cuda")
    stand_in.largest_allocation = 100
    (timing,) = timings.time_workloads(1)
    assert (list(timing.fit_seconds), timing.fault) == (["cpu"], None)


def test_a_difference_fails_the_check_and_a_later_pass_renews_the_verdict(run, brief, monkeypatch):
    def after_restart():
        monkeypatch.setattr(choosing, "_history", choosing._History())
        return run("info").stdout

    kernels = choose_device("cuda").kernels
    with monkeypatch.context() as patch:
        patch.setattr(kernels, "average", lambda *arguments, sound=kernels.average: sound(*arguments) + 0.001)
        result = run("info --check --out check.json")
    assert result.exit_code == 1
    assert "means of regression: it differs" in result.stdout
    assert not json.loads(Path("check.json").read_text())["passed"]
    assert "Why not the GPU: the GPU failed its check" in after_restart()

    assert run("info --check").exit_code == 0
    assert "Why not the GPU" not in after_restart()


def test_without_a_gpu_the_check_says_why(run):
    if why_no_gpu() is None:
        pytest.skip("this machine has a GPU")
    result = run("info --check --out check.json")
    assert result.exit_code == 1
    assert f"no GPU to check: {why_no_gpu()}" in result.stderr
    assert not Path("check.json").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [("--out a.json", "needs --check"), ("--check --device cpu", "both"), ("--check --out no/a.json", "Cannot write")],
)
def test_wrong_options_are_refused_before_any_work(run, options, message):
    result = run(f"info {options}")
    assert result.exit_code != 0
    assert message in result.stderr and not result.stdout
