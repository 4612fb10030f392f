"""Time gpuforest beside other forests, with the same threads and tree settings."""

import argparse
import sys
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmarks import cases, report
from benchmarks.contenders import PEERS
from benchmarks.machine import Machine, find_machine
from benchmarks.results import Result, note_baseline, set_ratios
from benchmarks.runner import run_case
from benchmarks.startup import startup


def main() -> int:
    started, options = time.perf_counter(), _parse_options()
    machine = find_machine(options.peers)
    scaled = [f"Rows and trees are scaled by {options.scale:g}."] * (options.scale != 1)
    facts = "".join(f"- {line}\n" for line in machine.describe() + scaled)
    heading = f"# Benchmark\n\n{facts}\n{report.LEGEND}\n"
    print(heading, flush=True)
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)

    sections: list[report.Section] = []
    for name, jobs in _plan(options, machine).items():
        sections.append(section := report.Section(name))
        for case, baseline, run in jobs:
            section.descriptions[case], results = run(machine, options.scale)
            set_ratios(results)
            note_baseline(results, [row for row in section.results if row.case == baseline])
            section.results += results
            if options.out:
                report.write(options.out, heading, sections)
        print(section.markdown(), flush=True)
        if options.out and name == "reference":
            _draw_chart(section.results, ". ".join([machine.hardware, *scaled]), options.out)
    print(f"Finished in {time.perf_counter() - started:.0f} s.", file=sys.stderr)
    return any(row.is_ours and not row.has_time for section in sections for row in section.results)


def _plan(options: argparse.Namespace, machine: Machine) -> dict[str, list[tuple]]:
    """The chosen sections, with each case's name, its baseline, and the function that runs it."""

    def chosen(*names: str) -> bool:
        return not options.only or any(name in options.only for name in names)

    plan = {}
    for name, members in cases.sections(bool(machine.gpu), options.data).items():
        wanted = {one for case in members if chosen(name, case.name) for one in (case.name, case.baseline)}
        plan[name] = [(case.name, case.baseline, partial(run_case, case)) for case in members if case.name in wanted]
    plan["startup"] = [("startup", None, startup)] * chosen("startup")
    return {name: jobs for name, jobs in plan.items() if jobs}


def _draw_chart(results: list[Result], subtitle: str, folder: Path) -> None:
    if not find_spec("matplotlib"):
        print("Skipped the chart: Matplotlib is not installed.", file=sys.stderr)
        return
    from benchmarks.chart import draw

    draw(results, subtitle, folder / "reference.png")


def _parse_options() -> argparse.Namespace:
    names = {name: [case.name for case in members] for name, members in cases.sections(False, None).items()}
    listing = "".join(f"\n  {name}: {' '.join(members)}" for name, members in names.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="sections and their cases:" + listing + "\n  startup",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    known = [*names, "startup", *(case for members in names.values() for case in members)]
    add = parser.add_argument
    add("--only", nargs="+", choices=known, metavar="NAME", help="sections or cases (default: all)")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), metavar="NAME", help=" ".join(PEERS))
    add("--data", type=Path, metavar="FOLDER", help="holds the real screens, in gdsc/ and ccle/")
    add("--scale", type=float, default=1, metavar="X", help="multiplies rows and trees, for a quick check")
    add("--out", type=Path, metavar="FOLDER", help="gets results.md, results.csv and reference.png")
    options = parser.parse_args()
    if not 0 < options.scale < float("inf"):
        parser.error("--scale must be a positive number.")
    if options.data and not (options.data / "gdsc").is_dir():
        parser.error(f"{options.data} has no folder named gdsc.")
    return options


if __name__ == "__main__":
    sys.exit(main())
