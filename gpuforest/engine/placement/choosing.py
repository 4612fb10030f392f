"""Running a fit or a reading on the device that suits it, and on the CPU when the GPU cannot finish it."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from gpuforest.engine.devices import (
    GPU_IS_FULL,
    Device,
    DeviceError,
    check_device_name,
    choose_device,
    describe_error,
    gpu_lock,
    gpu_was_probed,
    is_gpu_error,
    is_out_of_memory,
    why_no_gpu,
)
from gpuforest.engine.grown.forest import move_forests_to_host
from gpuforest.engine.placement import costs, verdicts
from gpuforest.engine.placement.device_agreement import Finding

Result = TypeVar("Result")


@dataclass
class _History:
    """What has happened in this process."""

    seconds_missed: float = 0.0  # what the GPU would have saved, had CUDA been started
    faults: dict[int | None, str | None] = field(default_factory=dict)  # of each GPU that was checked; None if sound
    notices: set[str] = field(default_factory=set)


_history = _History()


def why_not_gpu() -> str | None:
    """Why the current GPU is missing or cannot be trusted, or None. This starts CUDA, and may check the GPU."""
    if obstacle := why_no_gpu():
        return obstacle
    gpu = choose_device("cuda")
    place, faults = gpu.place, _history.faults
    if place not in faults:
        with gpu_lock:
            try:
                if place not in faults:
                    faults[place] = verdicts.fault_of(gpu)
            except MemoryError:  # no verdict, so the next call tries again
                return GPU_IS_FULL
    return faults[place]


def renew_verdict(gpu: Device, findings: Iterable[Finding]) -> str | None:
    """Let these findings decide whether the GPU is used, in this process and later ones. Returns its fault."""
    _history.faults[gpu.place] = fault = verdicts.remember_verdict(findings)
    return fault


def require_device(name: str) -> None:
    """Raise unless `name` is a device, and for "cuda" one that works. Only "cuda" starts CUDA."""
    check_device_name(name)
    if name == "cuda":
        choose_device(name)
        if fault := why_not_gpu():
            raise DeviceError(f"device='cuda' cannot be used: {fault}.")


def place(name: str, n_jobs: int | None, estimate: Callable[[int], costs.Estimate]) -> Device:
    """The device for some work, whose times `estimate` gives for a number of threads. "cuda" takes any sound GPU."""
    check_device_name(name)
    host = choose_device("cpu", n_jobs)
    if name == "cpu" or (gpu_was_probed() and why_no_gpu()):
        return host
    if (name == "auto" and not _gpu_pays(estimate(host.threads))) or why_no_gpu():
        return host
    if fault := why_not_gpu():
        _say_once(f"using the CPU, because {fault}.")
        return host
    return choose_device("cuda", n_jobs)


def _gpu_pays(estimate: costs.Estimate) -> bool:
    """CUDA starts once doing without it has cost as much as starting it, which at worst doubles that cost."""
    if estimate.saving <= 0:
        return False
    if _history.faults or estimate.starts_on_gpu:
        return True
    _history.seconds_missed += estimate.saving
    return _history.seconds_missed > costs.CUDA_START


def run_placed(
    work: Callable[[Device], Result],
    name: str,
    n_jobs: int | None,
    estimate: Callable[[int], costs.Estimate],
    *,
    is_fit: bool,
) -> Result:
    """Call `work` with the device from `place`, and again with the CPU if the GPU runs out of memory or fails.

    "cuda" raises the GPU's errors instead. Only its readings move for lack of memory, or of a GPU, so that a
    fitted forest can answer on any machine.
    """
    must_use_gpu = name == "cuda" and is_fit
    if must_use_gpu:
        require_device(name)
    device = place(name, n_jobs, estimate)
    if device.name == "cpu":
        return work(device)
    number = device.place
    try:
        return _run_making_room(work, device)
    except Exception as error:
        if is_out_of_memory(error) and not must_use_gpu:
            _say_once("the GPU is short of memory, so work that does not fit there runs on the CPU.")
        elif name == "auto" and is_gpu_error(error):
            _history.faults[number] = fault = f"the GPU failed earlier in this process ({describe_error(error)})"
            _say_once(f"using the CPU, because {fault}.")
        else:
            raise
    if not _history.faults[number]:
        from gpuforest.kernels.cuda.memory_pool import release_idle_memory

        release_idle_memory()  # only now, since the error's traceback held the arrays
    return work(choose_device("cpu", n_jobs))


def _run_making_room(work: Callable[[Device], Result], gpu: Device) -> Result:
    try:
        return work(gpu)
    except Exception as error:
        if not (is_out_of_memory(error) and move_forests_to_host()):
            raise
    return work(gpu)


def _say_once(notice: str) -> None:
    if notice not in _history.notices:
        _history.notices.add(notice)
        print(f"gpuforest: {notice}", file=sys.stderr)
