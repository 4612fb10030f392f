"""`gpuforest predict` and `gpuforest prioritize`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gpuforest.cli.new_sample_options import PartlyMeasured
from gpuforest.cli.options import read_if_given
from gpuforest.cli.terminal import progress_bars, say
from gpuforest.study.data.settings import Listing, Order

if TYPE_CHECKING:
    import pandas as pd

    from gpuforest.cli.summaries import FlaggedNames
    from gpuforest.study import Panel
    from gpuforest.study.model.new_samples.cohort import Cohort

_Table = Annotated[Path, Option(help="The table to write: .csv or .tsv (also as .gz), .xlsx or .parquet.")]
_Curves = Annotated[
    Path | None, Option(metavar="TABLE", help="Also write the curves of a functional_rf model, with their bands.")
]
_BY = (
    "viability puts first the drugs that leave the fewest cells alive, and needs a model of viabilities. probability "
    "puts first those most likely to work, and selectivity those to which the sample is unusually sensitive."
)
_LISTING = "probability lists the drugs that are likely to work, and sets those for which resistance is ruled out."
_RANKING = "A page with a printable sheet for each sample (.html), or a table (.csv, .tsv, .xlsx or .parquet)."
_TARGETS = "What each drug acts on: a table with a column named like target. GDSC's table of responses has one."
_LEAST = "The lowest probability at which a drug is listed. Raise it for shorter, surer lists."


def predict(new: PartlyMeasured, out: _Table, curves: _Curves = None) -> None:
    """Predict each new sample's response to every drug of a model.

    Writes a row for each sample and drug: the prediction, its interval (lower, upper), whether that is sensitive or
    resistant (class), the classes that cannot be ruled out (set), the probability that the sample is sensitive, and
    any warnings (flags). Features on another scale than in training are refused, unless you give --harmonize.

    Example: `gpuforest predict model.gpf --features new_samples.csv --out predictions.csv`
    """
    from gpuforest.cli.predicted_curves import check_curves_output, write_predicted_curves
    from gpuforest.cli.summaries import show_relative
    from gpuforest.io.frames import count
    from gpuforest.io.writing import check_output

    check_output(out, new.files)
    if _is_page(out):
        raise ValueError(f"predict writes a table, such as predictions.csv. For a page like {out}, use prioritize.")
    panel = new.open_model(records="profiles")
    check_curves_output(panel, curves, out, new.files)
    cohort, flagged = _write_predictions(panel, new, out, lambda block: block)
    say(f"Wrote {count(len(cohort.features), 'sample')} by {count(len(panel.models), 'drug')} to {out}.")
    write_predicted_curves(panel, cohort, curves, new.device, new.jobs)
    flagged.show()
    show_relative(panel)


def prioritize(
    new: PartlyMeasured,
    out: Annotated[Path, Option(help=_RANKING)],
    by: Annotated[
        Order | None, Option(metavar="ORDER", help=_BY, show_default="the first that suits the model")
    ] = None,
    listing: Annotated[Listing, Option(metavar="RULE", help=_LISTING)] = "probability",
    min_probability: Annotated[float | None, Option(metavar="P", help=_LEAST, show_default="0.5")] = None,
    every_drug: Annotated[bool, Option("--all", help="List the other drugs too, after the likely ones.")] = False,
    targets: Annotated[Path | None, Option(metavar="TABLE", help=_TARGETS)] = None,
) -> None:
    """Rank the drugs that are likely to work on each new sample.

    In a table, a sample with no such drug gets one row without a drug. A page also shows the genes behind each drug.

    Example: `gpuforest prioritize model.gpf --features new_samples.csv --out ranked.csv`
    """
    from gpuforest.io import read_targets
    from gpuforest.io.frames import count
    from gpuforest.io.writing import check_output
    from gpuforest.study.applying.ranking import ListRule, rank_predictions
    from gpuforest.study.applying.targets import targets_of, with_targets

    check_output(out, [*new.files, *filter(None, [targets])])
    panel, served = new.open_model(records="profiles"), set()
    rule, totals = ListRule.for_panel(panel, by, listing, min_probability), []
    known = targets_of(panel, read_if_given(read_targets, targets, options=new.reading))

    def rank(block: "pd.DataFrame") -> "pd.DataFrame":
        ranked = with_targets(rank_predictions(panel, block, rule, every_drug or _is_page(out)), known)
        listed = ranked.loc[ranked["effective"], ["sample", "probability"]]
        served.update(listed["sample"].unique())
        totals.append((len(listed), listed["probability"].sum()))
        return ranked

    def write_page(blocks: "Iterable[pd.DataFrame]", cohort: "Cohort", samples: "pd.DataFrame | None") -> None:
        from gpuforest.report.ranking_page import write_sheets

        write_sheets(blocks, out, panel, cohort, rule, every_drug, samples)

    cohort, flagged = _write_predictions(panel, new, out, rank, write_page if _is_page(out) else None)
    say(f"Wrote {count(len(cohort.features), 'sample')} to {out}; {len(served):,} of them with an effective drug.")
    if served:
        n_listed, n_working = map(sum, zip(*totals, strict=True))
        say(f"Listed {count(n_listed, 'drug')}, by {rule.by}. Expect about {n_working / n_listed:.0%} of them to work.")
    flagged.show()


def _is_page(out: Path) -> bool:
    return out.suffix.lower() in (".html", ".htm")


def _write_predictions(
    panel: "Panel",
    new: PartlyMeasured,
    out: Path,
    change: Callable[["pd.DataFrame"], "pd.DataFrame"],
    write_page: Callable[..., None] | None = None,
) -> tuple["Cohort", "FlaggedNames"]:
    """Write a block of samples at a time, as the whole table may not fit in memory. Return the samples and flags."""
    from gpuforest.cli.summaries import FlaggedNames
    from gpuforest.io.writing import write_blocks
    from gpuforest.study.model.predicting import cohort_of, predict_blocks

    flagged = FlaggedNames()
    with progress_bars() as progress:
        features, keywords = new.read(panel)
        cohort, samples = cohort_of(panel, features, **keywords), keywords["samples"]
        del features, keywords
        blocks = map(flagged.note, map(change, predict_blocks(panel, cohort, new.device, new.jobs, progress)))
        if write_page:
            write_page(blocks, cohort, samples)
        else:
            write_blocks(blocks, out)
    if panel.settings.response.is_given_unlogged and not write_page:
        say("The columns ic50 and the like are in the unit of training. The other responses are natural logarithms.")
    return cohort, flagged
