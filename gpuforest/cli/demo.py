"""`gpuforest demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from gpuforest.cli import options
from gpuforest.study.data.settings import Settings


def demo(
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the tables, model, predictions and report in this folder.")
    ] = None,
    seed: options.Seed = Settings.seed,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
) -> None:
    """Try gpuforest on a made-up drug screen whose truth is known, and write a report."""
    from gpuforest.cli.demo_steps import run_demo

    run_demo(out, seed, device, jobs)
