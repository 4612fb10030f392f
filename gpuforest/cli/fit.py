"""`gpuforest fit`."""

import math
from collections.abc import Collection
from pathlib import Path
from typing import Annotated

from typer import Option

from gpuforest.cli import options
from gpuforest.cli.terminal import count, progress_bars, say, show_table
from gpuforest.io import check_output, name_some, read_table
from gpuforest.study import Panel, Settings, fit_panel
from gpuforest.study.flags import MEANINGS
from gpuforest.study.settings import Measure, Method, Score

_MODEL = "Model"


def fit(
    features: options.Features,
    responses: Annotated[
        Path, Option(help="A table of the same form with a column per drug. Empty cells are not measured.")
    ],
    measure: Annotated[
        Measure,
        Option(
            metavar="NAME",
            help="What the responses are. Low is sensitive for viability, ln_ic50, auc and low; "
            "high is sensitive for act_area and high.",
        ),
    ],
    threshold: Annotated[
        float, Option(help="The response that separates sensitive from resistant, such as viability 0.5.")
    ],
    out: Annotated[Path, Option(help="The model file to write.")],
    drugs: Annotated[
        list[str] | None, Option(metavar="NAMES", help="Fit only these, separated by commas.", show_default="all drugs")
    ] = None,
    method: Annotated[
        Method,
        Option(
            metavar="NAME",
            help="morgoth splits on response and class together; sauron_rf on the response.",
            rich_help_panel=_MODEL,
        ),
    ] = Settings.method,
    genes: Annotated[int, Option(help="Genes to pick per drug, by mRMR.", rich_help_panel=_MODEL)] = Settings.genes,
    trees: Annotated[int, Option(help="Trees per drug.", rich_help_panel=_MODEL)] = Settings.trees,
    alpha: Annotated[
        float, Option(help="Error rate of intervals and sets: 0.1 gives 90% coverage.", rich_help_panel=_MODEL)
    ] = Settings.alpha,
    score: Annotated[
        Score,
        Option(
            metavar="NAME",
            help="How sets are built: true_class gives the smallest, mondrian covers each class on its "
            "own, and summation is never empty.",
            rich_help_panel=_MODEL,
        ),
    ] = Settings.score,
    seed: options.Seed = Settings.seed,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
) -> None:
    """Fit one calibrated forest per drug, and save them in one model file.

    The tables are joined on sample id. A fifth of each drug's samples is set aside, to calibrate
    its intervals and sets and to score it.

    Example: `gpuforest fit --features expression.csv --responses viability.csv --measure viability
    --threshold 0.5 --out model.gpf`
    """
    check_output(out, [features, responses])
    with progress_bars() as progress:
        tables = []
        progress("Reading tables", 0, 2)
        for path in features, responses:
            tables.append(read_table(path))
            progress("Reading tables", 1, 2)
        panel = fit_panel(
            *tables,
            measure=measure,
            threshold=threshold,
            drugs=_split_names(drugs, tables[1].columns) if drugs else None,
            method=method,
            genes=genes,
            trees=trees,
            alpha=alpha,
            score=score,
            seed=seed,
            device=device,
            n_jobs=jobs,
            progress=progress,
        )
    panel.save(out)
    show_panel(panel)
    say(f"Saved {count(len(panel.models), 'drug')} to {out}.")


def _split_names(values: list[str], known: Collection[str]) -> list[str]:
    """Split at commas, except in a value that is a drug's whole name."""
    names = (name for value in values for name in ([value] if value in known else value.split(",")))
    return [name for name in names if name.strip()]


def show_panel(panel: Panel) -> None:
    samples = panel.samples
    say(f"{count(len(samples.matched), 'sample')} matched by id.")
    for ids, reason in [
        (samples.features_only, "with features but no responses"),
        (samples.responses_only, "with responses but no features"),
        (samples.without_genes, "with every feature missing"),
    ]:
        if ids:
            say(f"Left out {count(len(ids), 'sample')} {reason}: {name_some(ids, 3)}.")

    numeric = ["samples", "sensitive", "PCC", "MCC"]
    rows = [
        [
            drug,
            str(len(model.training_samples) + len(model.calibration_samples)),
            f"{model.balance.sensitive / sum(model.balance):.1%}",
            "-" if math.isnan(model.pcc) else f"{model.pcc:.2f}",
            f"{model.mcc:.2f}",
            ", ".join(model.importances.index[:3]),
            " ".join(model.flags),
        ]
        for drug, model in panel.models.items()
    ]
    show_table(["drug", *numeric, "top genes", "flags"], rows, numeric)
    say("PCC scores the predicted responses and MCC the calls, on samples set aside: 0 is chance, 1 perfect.")
    for flag, meaning in MEANINGS.items():
        if any(flag in model.flags for model in panel.models.values()):
            say(f"{flag}: {meaning}.", "yellow")
    for drug, reason in panel.skipped.items():
        say(f"Skipped {drug}: it {reason}.", "yellow")
