"""The CPU time of every command, public function and method, on a small and a large synthetic input."""

import argparse
import inspect
import logging
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import typer

from benchmarks.interfaces.entries import SECTIONS
from benchmarks.interfaces.inputs import SIZES, Inputs
from docs.public_names import MODULES, is_constructed_by_users, public_members, public_names
from gpuforest.cli import app


def _public() -> Iterator[tuple[str, Any]]:
    """Names, each with what an entry must cover for it."""
    yield from ((f"gpuforest {name}", name) for name in typer.main.get_command(app).commands)
    for name, thing in (pair for module in MODULES for pair in public_names(module)):
        if not inspect.isclass(thing) or is_constructed_by_users(thing):
            yield name, thing
        for attribute, member in public_members(thing) if inspect.isclass(thing) else ():
            yield f"{name}.{attribute}", getattr(member, "__func__", member)


def _time(section: str, given: Inputs, covered: set[Any]) -> dict[str, float]:
    times = {}
    for entry in SECTIONS[section](given):
        times[entry.name] = entry.seconds()
        covered.update(entry.covers)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interfaces", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS), metavar="NAME", help=" ".join(SECTIONS))
    add("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    options, covered = parser.parse_args(), set()
    warnings.simplefilter("ignore")
    logging.disable()
    print(*(f"{name}: {SIZES[name]}" for name in options.sizes), sep="\n")
    with tempfile.TemporaryDirectory() as folder:
        warm_up = Inputs(SIZES["small"], Path(tempfile.mkdtemp(dir=folder)))
        inputs = {name: Inputs(SIZES[name], Path(tempfile.mkdtemp(dir=folder))) for name in options.sizes}
        for section in options.only:
            if section != "commands":
                _time(section, warm_up, covered)  # takes the imports and any compiling
            table = pd.DataFrame({name: _time(section, given, covered) for name, given in inputs.items()})
            if len(inputs) > 1:
                table["growth"] = (table["large"] / table["small"].clip(1e-3)).round(1)
            table = table.sort_values(options.sizes[-1], ascending=False).round(3)
            print(f"\n{section}, in CPU seconds\n{table.to_string()}", flush=True)
    if len(options.only) == len(SECTIONS):
        print("\nNot covered:", ", ".join(name for name, thing in _public() if thing not in covered))


if __name__ == "__main__":
    main()
