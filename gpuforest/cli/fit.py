"""`gpuforest fit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from gpuforest.cli.fitting_options import METHOD_NAMES, TUNE, FittingOptions
from gpuforest.cli.options import MODEL, GivenSettings, Records
from gpuforest.cli.terminal import say
from gpuforest.study.data.settings import Settings, settings_for_fitting

_RANKED_FROM = "features", "responses", "measure", "split", "genes_in", "samples"


def fit(
    given: FittingOptions,
    settings: GivenSettings,
    out: Annotated[Path, Option(help="The model file to write.")],
    method: Annotated[
        str, Option(metavar="NAME", help=f"One of {METHOD_NAMES}.", rich_help_panel=MODEL)
    ] = Settings.method,
    tune: Annotated[bool, Option(help=TUNE, rich_help_panel=MODEL)] = False,
    split: Annotated[
        Path | None, Option(metavar="TABLE", help="Marks each sample train, calibration or test (not used).")
    ] = None,
    top_genes: Annotated[
        Path | None, Option(metavar="CSV", help="Also write each drug's top genes, with their evidence.")
    ] = None,
    gene_rankings: Annotated[
        Path | None, Option(metavar="DIR", help="Also write each drug's ranking of all genes, as a .rnk file for GSEA.")
    ] = None,
    records: Records = True,
) -> None:
    """Learn a model for each drug, and save them in one file.

    The tables are joined on sample id. The printed scores come from samples that were held out of training. The
    training samples' ids, responses and features go into a second file, MODEL.training.

    Example: `gpuforest fit --features expression.csv --responses viability.csv --measure viability --out model.gpf`
    """
    settings_for_fitting(given.measure, **settings)  # a slip is reported before the slow part
    from gpuforest.cli.model_files import check_model_output, save_model
    from gpuforest.cli.summaries import show_match, show_panel
    from gpuforest.io import write_table
    from gpuforest.io.writing import check_output
    from gpuforest.study import fit_panel, rank_genes, write_gene_rankings
    from gpuforest.study.fitting.gene_rankings import check_rankings_folder

    inputs = [*given.files, *filter(None, [split])]
    taken = check_model_output(out, inputs, records)
    if top_genes:
        check_output(top_genes, inputs)
        if top_genes.resolve() in map(Path.resolve, taken):
            raise ValueError(f"--out and --top-genes both write {top_genes}. Choose two names.")
    if gene_rankings:
        check_rankings_folder(gene_rankings, [*taken, *filter(None, [top_genes])])
    with given.arguments(split) as arguments:
        panel = fit_panel(**arguments, **settings, method=method, tune=tune)
    saved = save_model(panel, out, records)
    if top_genes:
        write_table(panel.top_genes(), top_genes)
    if gene_rankings:
        tables = {name: value for name, value in arguments.items() if name in _RANKED_FROM}
        write_gene_rankings(rank_genes(**tables, drugs=list(panel.models)), gene_rankings)
    show_match(panel.samples)
    show_panel(panel)
    if (top_genes or gene_rankings) and "tissues" not in panel.input_hashes:
        say("Without tissues (--samples), a gene that marks a sensitive tissue looks like a biomarker.", "yellow")
    say(saved)
