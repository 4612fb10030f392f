"""`gpuforest recalibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from gpuforest.cli import options
from gpuforest.cli.new_sample_options import NewSamples
from gpuforest.cli.terminal import progress_bars, say

_ADAPT = "Move the predictions onto your assay's scale. Without it, only intervals, sets and probabilities change."


def recalibrate(
    new: NewSamples,
    responses: options.Responses,
    out: Annotated[Path, Option(help="The new model file to write.")],
    response_column: options.ResponseColumn = None,
    records: options.Records = True,
    adapt: Annotated[bool, Option(help=_ADAPT)] = True,
) -> None:
    """Adapt a saved model to your own measured samples, so that its answers hold for samples like them.

    The responses must be of the model's measure, in the same unit. Samples that it was fitted on are left out.
    The new model remembers --harmonize.

    Example: `gpuforest recalibrate model.gpf --features organoids.csv --responses measured.csv --out ours.gpf`
    """
    from gpuforest import study
    from gpuforest.cli.model_files import check_model_output, save_model
    from gpuforest.cli.summaries import show_panel

    check_model_output(out, [*new.files, *responses], records)
    panel = new.open_model(records)
    with progress_bars() as progress:
        features, measured, keywords = new.read_with_responses(panel, responses, response_column)
        panel = study.recalibrate(panel, features, measured, adapt=adapt, progress=progress, **keywords)
    saved = save_model(panel, out, records)
    show_panel(panel)
    if adapt and any(model.is_relative for model in panel.models.values()):
        say("The thresholds that are only relative have moved onto your scale with the predictions.")
    say(saved)
