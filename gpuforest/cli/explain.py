"""`gpuforest explain`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from gpuforest.cli.new_sample_options import PartlyMeasured
from gpuforest.cli.terminal import say


def explain(
    new: PartlyMeasured,
    sample: Annotated[str, Option(metavar="ID", help="The sample in the features table.")],
    drug: Annotated[str, Option(metavar="NAME", help="The drug in the model.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the page, the graph and the tables.")],
) -> None:
    """Show which genes led to one prediction, and which training samples the sample resembles.

    Writes an HTML page, the forest graph as GraphML, and CSV files. No file is ever overwritten.

    Example: `gpuforest explain model.gpf --features new_samples.csv --sample S0901 --drug Alphanib --out why`
    """
    from gpuforest.cli.summaries import show_flags
    from gpuforest.report.explanation_page import PAGE_FILE, write_explanation
    from gpuforest.report.words import Units
    from gpuforest.study import explain_prediction

    panel = new.open_model(records=True)
    features, keywords = new.read(panel)
    explanation = explain_prediction(panel, features, sample, drug, **keywords)
    write_explanation(explanation, out)
    answer, units = explanation.answer, Units(panel.settings.response)
    predicted, lower, upper = map(units.written, answer[["prediction", "lower", "upper"]])
    say(
        f"{answer['drug']} on {answer['sample']}: {units.name} {predicted} ({lower} to {upper}){units.suffix}, "
        f"called {answer['class']}."
    )
    show_flags(explanation.answer.to_frame().T)
    if not panel.has_records:
        say(
            f"The neighbours and the silhouette need the records that fit wrote to {new.model}.training.",
            "yellow",
        )
    say(f"Open {out / PAGE_FILE} in a browser. The graph and the tables lie beside it.")
