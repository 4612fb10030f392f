"""Each drug's ranking of all genes, and the files in which gene set enrichment tools read it."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gpuforest.engine.atomic import atomic_write
from gpuforest.io import write_table
from gpuforest.io.frames import name_some
from gpuforest.io.writing import check_can_be_folder, check_output, text_field
from gpuforest.measures import MeasureName
from gpuforest.study.data.screen import FeatureTables, ResponseTables, gather_screen
from gpuforest.study.data.settings import settings_for_fitting
from gpuforest.study.data.splits import split_for_fitting
from gpuforest.study.model.evidence import GeneTests

_INDEX_FILE = "drugs.csv"
_LONGEST_NAME = 100
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


def rank_genes(
    features: FeatureTables,
    responses: ResponseTables,
    *,
    measure: MeasureName,
    drugs: Iterable[str] | None = None,
    split: pd.Series | None = None,
    genes_in: Iterable[str] | None = None,
    samples: pd.DataFrame | None = None,
    id_map: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Score every gene for every drug, by the test behind the `q_value` of `Panel.top_genes`. No model is fitted.

    Parameters
    ----------
    features, responses, measure, drugs, split, genes_in, samples, id_map
        As in `fit_panel`. With tissues in `samples`, the scores are adjusted for them.

    Returns
    -------
    DataFrame
        Genes by drugs: z scores, which are positive where a higher level goes with sensitivity. NaN where the gene
        or the response does not vary.

    Examples
    --------
    >>> from gpuforest.study import rank_genes
    >>> from gpuforest.datasets import make_screen
    >>> screen = make_screen(200, 20)
    >>> scores = rank_genes(screen.features, screen.responses, measure="viability")
    >>> scores["Alphanib"].idxmax() in screen.biomarkers["Alphanib"]
    True
    """
    settings = settings_for_fitting(measure)
    screen = gather_screen(features, responses, settings.response, drugs, genes_in, samples=samples, id_map=id_map)
    return GeneTests(screen, split_for_fitting(screen, settings, split)).scores()


def write_gene_rankings(scores: pd.DataFrame, folder: str | os.PathLike[str]) -> dict[str, Path]:
    """Write a `.rnk` file for each drug, as GSEA, fgsea and GSEApy read it, and `drugs.csv`, which lists the files.

    Parameters
    ----------
    scores : DataFrame
        Genes by drugs, as from `rank_genes`. A gene without a score is left out.
    folder : path-like
        It is made if need be.

    Returns
    -------
    dict of str to Path
        Each drug's file, whose name has only letters, digits and underscores.

    Raises
    ------
    FileExistsError
        If the folder already holds rankings, which might be from other data.

    Examples
    --------
    >>> from gpuforest.study import write_gene_rankings
    >>> import pandas as pd
    >>> scores = pd.DataFrame({"SN-38": {"ABCG2": -4.1, "SLFN11": 12.3}})
    >>> write_gene_rankings(scores, "rankings")["SN-38"].name
    'SN_38.rnk'
    """
    check_rankings_folder(folder)
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = {drug: Path(folder, f"{name}.rnk") for drug, name in zip(scores, _file_names(scores), strict=True)}
    genes = pd.Index([text_field(re.sub(r'[\s"#]', "_", str(gene)), "\t") for gene in scores.index])
    for drug, path in paths.items():
        ranked = scores[drug].set_axis(genes).dropna().sort_values(ascending=False, kind="stable")
        with atomic_write(path) as file:  # with so many digits, as GSEA orders ties arbitrarily
            file.write("".join(map("{}\t{:.9f}\n".format, ranked.index.tolist(), ranked.tolist())).encode())
    write_table(
        pd.DataFrame({"drug": list(paths), "file": [path.name for path in paths.values()]}), Path(folder, _INDEX_FILE)
    )
    return paths


def check_rankings_folder(folder: str | os.PathLike[str], other_outputs: Iterable[Path] = ()) -> None:
    """Raise unless it can take rankings without losing a file, or mixing them with those of another run."""
    check_can_be_folder(folder := Path(folder))
    if {folder.resolve(), (folder / _INDEX_FILE).resolve()} & set(map(Path.resolve, other_outputs)):
        raise ValueError(f"The rankings in {folder} would take the name of another output. Choose two names.")
    if taken := sorted(path.name for pattern in (_INDEX_FILE, "*.rnk") for path in folder.glob(pattern)):
        raise FileExistsError(f"{folder} already holds {name_some(taken, 3)}. Choose another folder, or delete them.")
    check_output(next(parent for parent in (folder / _INDEX_FILE).resolve().parents if parent.exists()) / ".rnk")


def _file_names(drugs: Iterable[object]) -> list[str]:
    """Safe on any system, and apart even where case is ignored. GSEA's command line also refuses hyphens."""
    names: dict[str, str] = {}
    for drug in drugs:
        letters = "".join(
            letter for letter in unicodedata.normalize("NFKD", str(drug)) if not unicodedata.combining(letter)
        )
        stem = re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")[:_LONGEST_NAME] or "drug"
        name, copies = f"{stem}_" if _WINDOWS_DEVICE.fullmatch(stem) else stem, 1
        while name.lower() in names:
            name = f"{stem}__{(copies := copies + 1)}"
        names[name.lower()] = name
    return list(names.values())
