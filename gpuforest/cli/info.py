"""`gpuforest info`."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from gpuforest.cli import options
from gpuforest.cli.terminal import say
from gpuforest.engine.devices import choose_device, why_no_gpu

_LIBRARIES = "numpy", "numba", "scipy", "scikit-learn", "pandas"
_CUPY_BUILDS = "cupy", "cupy-cuda12x", "cupy-cuda13x"


def info(device: options.Device = "auto", jobs: options.Jobs = None) -> None:
    """Show versions, the device in use, and why not the GPU."""
    say(f"gpuforest {version('gpuforest')}", "bold")
    say(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    for name in _LIBRARIES + _CUPY_BUILDS:
        with suppress(PackageNotFoundError):
            say(f"{name} {version(name)}")
    say(f"Device: {choose_device(device, jobs).description}", "bold")
    if reason := why_no_gpu():
        say(f"Why not the GPU: {reason}")
