"""`gpuforest info --check`: this machine's GPU against its CPU, first in results and then in speed."""

import json
import platform
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

import typer

from gpuforest.cli.check.criteria import comparisons_by_criterion
from gpuforest.cli.check.timings import Timing, time_workloads
from gpuforest.cli.terminal import say, show_table
from gpuforest.engine.atomic import atomic_write
from gpuforest.engine.devices import INSTALL_ADVICE, Device, DeviceError, choose_device, why_no_gpu
from gpuforest.engine.placement.choosing import renew_verdict
from gpuforest.engine.placement.device_agreement import Comparison, Finding, compare_devices
from gpuforest.engine.placement.first_use_forests import first_use_comparisons


def check_gpu(versions: dict[str, str], n_jobs: int | None, out: Path | None) -> None:
    """Print the findings and the timings, and end with status 1 if the devices differ."""
    if obstacle := why_no_gpu():
        raise DeviceError(f"There is no GPU to check: {obstacle}. {INSTALL_ADVICE}")
    gpu = choose_device("cuda", n_jobs)
    from gpuforest.kernels.cuda.identity import identify_gpu

    card, processor = identify_gpu(), {"name": _processor_name(), "threads": gpu.threads}
    say(f"GPU: {card['name']} (driver: {card['driver']}; NVRTC {card['nvrtc']})")
    say(f"CPU: {processor['name']}, {gpu.threads} thread{'s' * (gpu.threads > 1)}")

    say("Comparing trees and answers.", "bold")
    groups = chain([("sample forests", first_use_comparisons())], comparisons_by_criterion(gpu.threads))
    findings = [finding for name, comparisons in groups for finding in _compare(name, comparisons, gpu)]
    timings = []
    if not renew_verdict(gpu, findings):
        say("Timing both devices, for up to two minutes.", "bold")
        timings = list(time_workloads(gpu.threads))
        _show_timings(timings)
        findings += [Finding(f"the workload '{timing.name}'", timing.fault) for timing in timings]
    fault = renew_verdict(gpu, findings)

    if out:
        report = {
            "passed": not fault,
            "gpu": card,
            "cpu": processor,
            "versions": versions,
            "checks": [{"name": finding.name, "fault": finding.fault} for finding in findings],
            "timings": [timing._asdict() for timing in timings],
        }
        with atomic_write(out) as file:
            file.write(json.dumps(report, indent=2).encode() + b"\n")
    if fault:
        faults = [finding for finding in findings if finding.fault]
        say(f"The GPU failed {len(faults)} of {len(findings)} checks, so gpuforest will use the CPU.", "bold red")
        raise typer.Exit(1)
    say(f"The GPU gave the CPU's results in all {len(findings)} checks.", "bold green")


def _compare(name: str, comparisons: Iterable[Comparison], gpu: Device) -> list[Finding]:
    findings = list(compare_devices(comparisons, gpu))
    faults = [finding for finding in findings if finding.fault]
    say(f"  {'FAILED' if faults else 'same':8}{name}", "red" if faults else "")
    for finding in faults:
        say(f"{'':10}{finding.name}: {finding.fault}")
    return findings


def _show_timings(timings: list[Timing]) -> None:
    rows = []
    for timing in timings:
        shape = f"{timing.rows:,} x {timing.features:,}"
        for task, seconds in ("fit", timing.fit_seconds), (f"predict {timing.new_rows:,}", timing.predict_seconds):
            cpu, gpu = seconds["cpu"], seconds.get("cuda")
            on_gpu = (f"{gpu * 1000:,.1f}", f"{cpu / gpu:.1f}") if gpu else ("-", "-")
            rows.append((timing.name, shape, str(timing.trees), task, f"{cpu * 1000:,.1f}", *on_gpu))
    numbers = "CPU ms", "GPU ms", "Speed-up"
    show_table(("Workload", "Rows x features", "Trees", "Task", *numbers), rows, ("Trees", *numbers))
    for timing in timings:
        if timing.fault or "cuda" not in timing.fit_seconds:
            say(f"{timing.name}: {timing.fault or 'it does not fit in the free memory of the GPU'}")


def _processor_name() -> str:
    with suppress(OSError):  # `platform` knows only the architecture on Linux
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
