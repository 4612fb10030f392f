"""The `gpuforest` command.

A command imports the libraries that it needs when it runs, so that the help appears at once.
"""

import atexit
import gc
import io
import sys

import typer

from gpuforest.cli.curves import curves
from gpuforest.cli.demo import demo
from gpuforest.cli.explain import explain
from gpuforest.cli.fit import fit
from gpuforest.cli.info import info
from gpuforest.cli.options import StrictCommand, with_groups
from gpuforest.cli.predict import predict, prioritize
from gpuforest.cli.recalibrate import recalibrate
from gpuforest.cli.run_config import run_config
from gpuforest.cli.study import evaluate, study
from gpuforest.cli.suggest import suggest
from gpuforest.cli.terminal import reporting_errors, showing_choices

app = typer.Typer(
    help="Predict drug responses from gene expression, and say how sure each prediction is. Start with 'demo'.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in demo, curves, study, fit, predict, prioritize, suggest, explain, evaluate, recalibrate, run_config, info:
    app.command(cls=StrictCommand)(reporting_errors()(showing_choices()(with_groups(command))))


def main() -> None:
    # The libraries make a million objects that never die. Searching them for cycles takes a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a drug's name must not crash an ASCII terminal
    app()
