"""The check of a GPU on its first use."""

import gc

import numpy as np
import pytest

from gpuforest import DeviceError, RandomForestRegressor
from gpuforest.engine.devices import choose_device
from gpuforest.engine.placement import choosing, costs, verdicts
from gpuforest.engine.placement.device_agreement import compare_devices
from gpuforest.engine.placement.first_use_forests import first_use_comparisons, sample_data

X, Y = sample_data(50, 4)


@pytest.fixture
def new_process(stand_in, monkeypatch, tmp_path):
    """Forgets all but the disk, where no verdict lies at first. The check is cut down to two comparisons."""
    quick = [one for one in first_use_comparisons() if one.name.startswith(("small", "means of a regression"))]
    monkeypatch.setattr(verdicts, "first_use_comparisons", lambda: quick)
    monkeypatch.setattr("gpuforest.kernels.cuda.cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(costs, "estimate_growing", lambda *sizes: costs.Estimate(1000, 0))

    def restart():
        monkeypatch.setattr(choosing, "_history", choosing._History())
        choose_device("cuda")
        stand_in.reset_counts()

    restart()
    return restart


def spoil(patch, name, change):
    kernels = choose_device("cuda").kernels
    sound = getattr(kernels, name)
    patch.setattr(kernels, name, lambda *arguments: change(sound(*arguments)))


def fitted(device):
    return RandomForestRegressor(2, random_state=0, device=device).fit(X, Y)


def test_a_sound_gpu_passes_the_whole_check_which_launches_every_kernel(cuda, monkeypatch):
    from gpuforest.kernels.cuda.runtime import check_gpu, rawkernel

    def note(kernel, n_blocks, *arguments, launch=rawkernel.on_blocks):
        if n_blocks:
            unused.discard(kernel)
        launch(kernel, n_blocks, *arguments)

    unused = {one for one in gc.get_objects() if type(one) is rawkernel and "gpuforest." in one.function.__module__}
    monkeypatch.setattr(rawkernel, "on_blocks", note)
    check_gpu()
    findings = list(compare_devices(first_use_comparisons(), choose_device(cuda)))
    assert [finding for finding in findings if finding.fault] == []
    assert [kernel.function.__name__ for kernel in unused] == []


def test_a_pass_is_remembered_for_this_driver_only(new_process, stand_in, monkeypatch):
    assert choosing.why_not_gpu() is None
    assert stand_in.launches
    new_process()
    assert choosing.why_not_gpu() is None
    assert not stand_in.launches

    monkeypatch.setattr("gpuforest.kernels.cuda.identity.identify_gpu", lambda: {"driver": "newer"})
    new_process()
    assert choosing.why_not_gpu() is None
    assert stand_in.launches


@pytest.mark.parametrize(
    ("kernel", "change", "reason"),
    [
        (
            "grow",
            lambda out: (out[0]._replace(threshold=out[0].threshold * (1 + 2**-52)), out[1]),
            "differs .* 'threshold'",
        ),
        ("average", lambda means: means + 1e-6, "means of a regression forest: it differs"),
        ("grow", lambda trees: 1 / 0, "division by zero"),
    ],
    ids=["wrong trees", "wrong answers", "an error"],
)
def test_a_faulty_gpu_is_named_once_and_never_used(new_process, stand_in, monkeypatch, capsys, kernel, change, reason):
    with monkeypatch.context() as patch:
        spoil(patch, kernel, change)
        for _ in range(2):
            assert np.array_equal(fitted("auto").predict(X), fitted("cpu").predict(X))
    assert capsys.readouterr().err.count("using the CPU, because the GPU failed its check") == 1

    new_process()
    with pytest.raises(DeviceError, match=rf"{reason}.*info --check"):
        fitted("cuda")
    fitted("cpu").set_params(device="cuda").predict(X)
    assert not stand_in.launches


def test_lack_of_memory_is_no_verdict(new_process, stand_in):
    room, stand_in.largest_allocation = stand_in.largest_allocation, 100
    assert "memory" in choosing.why_not_gpu()
    assert fitted("auto")._forest.is_on_host
    stand_in.largest_allocation = room
    assert choosing.why_not_gpu() is None


def test_a_full_disk_is_not_remembered_as_a_fault(new_process, monkeypatch):
    def fail(trees):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        spoil(patch, "grow", fail)
        assert "No space" in choosing.why_not_gpu()
    new_process()
    assert choosing.why_not_gpu() is None


def test_a_folder_that_cannot_be_written_is_no_error(new_process, tmp_path):
    (tmp_path / "cache").touch()
    assert choosing.why_not_gpu() is None


@pytest.mark.parametrize("content", ["", "[]", "{}"])
def test_a_damaged_verdict_is_replaced(new_process, stand_in, tmp_path, content):
    choosing.why_not_gpu()
    (path,) = (tmp_path / "cache").iterdir()
    path.write_text(content)
    new_process()
    assert choosing.why_not_gpu() is None
    assert stand_in.launches
    assert path.read_text() != content
