"""`gpuforest info`."""

import platform
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from gpuforest.cli import options
from gpuforest.cli.terminal import say

_LIBRARIES = "numpy", "numba", "llvmlite", "scipy", "scikit-learn", "pandas"
_CUPY_BUILDS = "cupy", "cupy-cuda12x", "cupy-cuda13x"


def info(
    model: Annotated[Path | None, Argument(help="A model file to describe, in place of this machine.")] = None,
    check: Annotated[
        bool, Option("--check", help="Compare the GPU's results with the CPU's, and time both. Takes a few minutes.")
    ] = False,
    out: Annotated[Path | None, Option(help="With --check, also write the findings to this JSON file.")] = None,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
) -> None:
    """Describe this machine or a model, or check the GPU.

    For the machine, it shows the versions and the device in use. If that is the CPU, it says why.

    Example: `gpuforest info model.gpf`
    """
    from gpuforest.cli.check import check_gpu
    from gpuforest.engine.devices import choose_device
    from gpuforest.engine.placement.choosing import require_device, why_not_gpu
    from gpuforest.io.writing import check_output

    if model and check:
        raise BadParameter("it tests the GPU, and takes no model.", param_hint="--check")
    if out and not check:
        raise BadParameter("it needs --check.", param_hint="--out")
    if check and device == "cpu":
        raise BadParameter("--check uses both devices.", param_hint="--device")
    if model:
        from gpuforest.cli.summaries import describe_model

        describe_model(model)
        return
    if out:
        check_output(out)
    versions = _versions()
    for name, number in versions.items():
        say(f"{name} {number}", "bold" if name == "gpuforest" else "")
    if check:
        check_gpu(versions, jobs, out)
        return
    require_device(device)
    reason = None if device == "cpu" else why_not_gpu()
    say(f"Device: {choose_device('cpu' if reason else device, jobs).description}", "bold")
    if reason:
        say(f"Why not the GPU: {reason}")
    elif device == "auto":
        say(f"Small jobs stay on the {choose_device('cpu', jobs).description}")


def _versions() -> dict[str, str]:
    from importlib.metadata import PackageNotFoundError, version

    python = f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    versions = {"gpuforest": version("gpuforest"), "Python": python}
    for name in _LIBRARIES + _CUPY_BUILDS:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
