"""The hardware, and which contenders can run on it."""

import os
import platform
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from benchmarks.contenders import OURS, PEERS, Contender
from gpuforest.engine.devices import choose_device, why_no_gpu

_PACKAGES = "gpuforest numpy numba cupy-cuda12x cupy-cuda13x scikit-learn scikit-learn-intelex"
_PACKAGES += " quantile-forest ydf cuml cuml-cu12 cuml-cu13 xgboost"


@dataclass(frozen=True)
class Machine:
    threads: int
    gpu: str | None
    contenders: list[type[Contender]]
    skipped: dict[str, str]  # a contender's label, and why

    @property
    def hardware(self) -> str:
        return f"{_processor()}, {self.threads} threads" + (f"; {self.gpu}" if self.gpu else "")

    def describe(self) -> list[str]:
        gigabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
        versions = [f"Python {platform.python_version()}"]
        for package in _PACKAGES.split():
            with suppress(metadata.PackageNotFoundError):
                versions.append(f"{package} {metadata.version(package)}")
        return [
            f"Hardware: {self.hardware}; {gigabytes:.0f} GB of memory; {platform.system()}.",
            f"Versions: {', '.join(versions)}.",
            *(f"{contender.label} {contender.caveat}." for contender in self.contenders if contender.caveat),
            *(f"Skipped {label}: {reason}." for label, reason in self.skipped.items()),
        ]


def find_machine(peers: Iterable[str]) -> Machine:
    gpu = None if why_no_gpu() else choose_device("cuda").description
    contenders, skipped = [], {}
    for contender in (*OURS, *(PEERS[name] for name in peers)):
        if not find_spec(contender.module):
            skipped[contender.label] = "it is not installed"
        elif contender.needs_gpu and not gpu:
            skipped[contender.label] = "there is no usable GPU"
        else:
            contenders.append(contender)
    return Machine(choose_device("cpu").threads, gpu, contenders, skipped)


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()
