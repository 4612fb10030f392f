"""Checking a GPU against the CPU on first use, and remembering the verdict on disk."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gpuforest.engine.atomic import atomic_write
from gpuforest.engine.devices import Device
from gpuforest.engine.placement.device_agreement import Finding, compare_devices
from gpuforest.engine.placement.first_use_forests import first_use_comparisons
from gpuforest.kernels.digest import KERNELS, digest_sources


def fault_of(gpu: Device) -> str | None:
    """What is wrong with this model of GPU, under this driver and these versions, or None.

    Raises MemoryError if there is no room to find out.
    """
    with suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads(_verdict_file().read_bytes())["fault"]
    return remember_verdict(compare_devices(first_use_comparisons(), gpu))


def remember_verdict(findings: Iterable[Finding]) -> str | None:
    """Keep and return the first fault among `findings`, or None. A fault that may pass by itself is not kept."""
    path = _verdict_file()
    failed = next((finding for finding in findings if finding.fault), None)
    fault = None
    if failed:
        fault = f"the GPU failed its check on {failed.name}: {failed.fault}. `gpuforest info --check` tries it again"
    if not (failed and failed.may_pass):
        with suppress(OSError):  # no folder is writable
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as file:
                file.write(json.dumps({"fault": fault}).encode())
    return fault


def _verdict_file() -> Path:
    """Named after the current GPU and all the code that the check runs."""
    from gpuforest.kernels.cuda import cache_folder
    from gpuforest.kernels.cuda.identity import identify_gpu

    identity = identify_gpu(), digest_sources(Path(__file__).parents[1], KERNELS)
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
    return cache_folder() / f"verdict-{digest}.json"
