"""Made-up ids and values, and helpers that write them as public files lay them out."""

import numpy as np
import pandas as pd

N = 12
GENES = ["TP53", "EGFR", "HLA-A", "MYC", "KRAS", "BID"]
ENTREZ = [str(7000 + 11 * n) for n in range(6)]
ENSEMBL = [f"ENSG{100 + n:011}" for n in range(6)]
DEPMAP = [f"{gene} ({number})" for gene, number in zip(GENES, ENTREZ, strict=True)]
DRUGS = ["Alphanib", "Betanib"]
COSMIC, ACH, SIDM, NAMES, CCLE, TCGA, GSM = (
    [pattern.format(n + 10) for n in range(N)]
    for pattern in ("9068{}", "ACH-0000{}", "SIDM000{}", "CL-{}", "CL{}_LUNG", "TCGA-AB-00{}-01", "GSM50{}")
)
X = np.random.default_rng(0).normal(6, 2, (N, 6)).round(3)
Y = np.random.default_rng(1).normal(0, 2, (N, 2)).round(3)
PAIRS = [(sample, drug) for drug in range(2) for sample in range(N)]
TISSUES = ["lung", "skin", "bone"] * 4


def text(*rows, sep=","):
    return "".join(sep.join(map(str, row)) + "\n" for row in rows)


def beside(values, *labels):
    return [[*own, *row] for *own, row in zip(*labels, values, strict=True)]


def quoted(names):
    return [f'"{name}"' for name in names]


def wide(ids, values=Y, names=DRUGS):
    return text(["sample", *names], *beside(values, ids))


def assert_holds(table, values, ids, names):
    assert (sorted(table.index), sorted(table.columns)) == (sorted(ids), sorted(names))
    np.testing.assert_allclose(table.loc[ids, names], values)


def tabs(*rows):
    return text(*rows, sep="\t")


GDSC_EXPRESSION = tabs(
    ["GENE_SYMBOLS", "GENE_title", *(f"DATA.{own}" for own in COSMIC)],
    *beside(X.T, GENES, [f"protein {gene}, type 1" for gene in GENES]),
    ["", "", *X[:, 0]],
)
DETAILS = pd.DataFrame(
    [*zip(NAMES, COSMIC, "Y" * N, TISSUES, "x" * N, strict=True), ("TOTAL:", None, N, None, None)],
    columns=[
        "Sample Name",
        "COSMIC identifier",
        "Drug\nResponse",
        "GDSC\nTissue descriptor 1",
        "GDSC\nTissue\ndescriptor 2",
    ],
)
