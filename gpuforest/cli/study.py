"""`gpuforest study` and `gpuforest evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gpuforest.cli import options
from gpuforest.cli.fitting_options import METHOD_NAMES, TUNE, FittingOptions
from gpuforest.cli.new_sample_options import PartlyMeasured
from gpuforest.cli.options import MODEL, GivenSettings, split_names
from gpuforest.cli.terminal import progress_bars, say
from gpuforest.study.data.settings import SPLITS, Settings, settings_for_fitting

if TYPE_CHECKING:
    from gpuforest.study import Study

_Folder = Annotated[Path, Option(metavar="DIR", help="The folder for the report and the tables.")]
_SPLIT = (
    "holdout tests a fifth of the samples, cv each fifth in turn, and tissue each tissue in turn. Or a table that "
    "marks each sample train, calibration or test."
)
_SUGGESTED = "Also test how much the predictions improve if K drugs from 'suggest' are measured on each test sample."
_PERMUTE = "Add a control that learns from shuffled data: responses or features, or for multi_drug genes or drugs."


def study(
    given: FittingOptions,
    settings: GivenSettings,
    out: _Folder,
    method: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help=f"Any of {METHOD_NAMES}.", show_default=Settings.method, rich_help_panel=MODEL),
    ] = None,
    tune: Annotated[bool, Option(help=TUNE, rich_help_panel=MODEL)] = True,
    split: Annotated[str, Option(metavar="NAME", help=_SPLIT)] = "holdout",
    permute: Annotated[list[str] | None, Option(metavar="WHAT", help=_PERMUTE)] = None,
    suggested: Annotated[int, Option(metavar="K", min=0, help=_SUGGESTED)] = 0,
) -> None:
    """Test how well the responses can be predicted, on samples that are held back, and write a report.

    Genes, thresholds and settings are chosen without the test samples. If the study is stopped, the same
    command goes on from where it was.

    Example: `gpuforest study --features expression.csv --responses ln_ic50.csv --measure ln_ic50 --out study`
    """
    settings_for_fitting(given.measure, **settings)  # a slip is reported before the slow part
    from gpuforest.study import run_study
    from gpuforest.study.evaluating.folder import check_folder

    if split not in SPLITS and not Path(split).exists():
        raise ValueError(f"--split {split} is not a file, or one of {', '.join(SPLITS)}.")
    check_folder(out, [*given.files, split])
    with given.arguments(None if split in SPLITS else Path(split)) as arguments:
        arguments.setdefault("split", split)
        result = run_study(
            **arguments,
            **settings,
            out=out,
            method=split_names(method) or Settings.method,
            tune=tune,
            suggested=suggested,
            permute=split_names(permute),
        )
    _present(result, out)


def evaluate(new: PartlyMeasured, responses: options.Responses, out: _Folder) -> None:
    """Test a saved model on your own measured samples, and write a report.

    The responses must be of the model's measure, in the same unit. Samples that it was fitted on are left out.

    Example: `gpuforest evaluate model.gpf --features organoids.csv --responses measured.csv --out check`
    """
    from gpuforest.study.evaluating import outside
    from gpuforest.study.evaluating.folder import check_folder

    check_folder(out, [*new.files, *responses])
    panel = new.open_model(records=True)
    with progress_bars() as progress:
        features, truth, keywords = new.read_with_responses(panel, responses, new.response_column)
        result = outside.evaluate(panel, features, truth, out=out, progress=progress, **keywords)
    _present(result, out)


def _present(result: "Study", out: Path) -> None:
    from gpuforest.cli.summaries import show_study
    from gpuforest.report import write_report
    from gpuforest.study.evaluating.folder import REPORT_FILE

    show_study(result)
    write_report(result, out / REPORT_FILE)
    say(f"Open {out / REPORT_FILE} in a browser. The tables lie beside it.")
