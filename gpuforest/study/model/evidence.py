"""What the screen itself says of the genes that models rely on. No model depends on it."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from gpuforest.engine.arithmetic import ratio
from gpuforest.io.frames import name_some, note
from gpuforest.pharma.associations import Associations, centred, normal_scores
from gpuforest.study.data.arrays import rounded_to_bits
from gpuforest.study.data.samples import UNKNOWN_TISSUE, tissues_of
from gpuforest.study.data.screen import Screen
from gpuforest.study.data.splits import Split
from gpuforest.study.model.drug.answers import words_at
from gpuforest.study.model.drug.drug_model import DrugModel, top_gene_columns

Evidence = dict[str, Any]  # the columns `drug`, `gene` and `_STATISTICS`, in a form that a model file can hold

_NUMBERS = ["effect", "q_value", "stability", "general_share"]
EVIDENCE_COLUMNS = [*_NUMBERS, "marks"]
_STATISTICS = [*_NUMBERS, "is_tissue_marker"]
_KEYS = ["drug", "gene"]
GENES_KEPT = 50  # of each drug. The statistics of all genes would be large, and would tell the responses
_FALSE_DISCOVERY_RATE = 0.05
_FEWEST_OTHER_COMPOUNDS = 3  # fewer say too little of a sample's general sensitivity
_LEAST_Q = 1e-300


class GeneTests:
    """Every gene against every drug to fit, on a split's known samples. A patient counts once.

    If tissues are known, samples are only compared within a tissue, and those without one are left out.
    """

    def __init__(self, screen: Screen, split: Split, n_jobs: int | None = None) -> None:
        self.screen, self.seed = screen, split.order.seed
        rows, tissues = split.known, tissues_of(screen.features.ids, screen.tissues)
        if (has_tissue := tissues[rows] != UNKNOWN_TISSUE).any():
            rows = rows[has_tissue]
            if len(unknown := screen.features.ids[tissues == UNKNOWN_TISSUE]):
                note(
                    screen.features_source,
                    f"the tests of genes leave out {name_some(unknown, 3)}, which have no tissue",
                )
        _, first, patients = np.unique(split.order.places[rows], return_index=True, return_inverse=True)
        codes = np.unique(tissues[rows], return_inverse=True)[1]
        self.tissues = codes[first]
        is_kept = codes == self.tissues[patients]  # a mean over two tissues would belong to neither
        is_averaged = is_kept & (np.bincount(patients[is_kept])[patients] > 1)

        def by_patient(table: np.ndarray) -> np.ndarray:
            values = table[rows[first]]
            if is_averaged.any():
                means = pd.DataFrame(table[rows[is_averaged]]).groupby(patients[is_averaged]).mean()
                values[means.index] = means.to_numpy()
            return values

        self._by_patient, self.all_responses = by_patient, by_patient(screen.responses.to_numpy())
        self.responses = self.all_responses[:, screen.responses.columns.get_indexer(screen.drugs)]
        self.adjusted = Associations(by_patient(screen.features.values()), self.responses, self.tissues, n_jobs)

    def scores(self) -> pd.DataFrame:
        """Genes by drugs: z scores that are positive where a higher level goes with sensitivity."""
        signed = self.screen.measure.signed(-self.adjusted.z_scores.T)
        return pd.DataFrame(signed, self.screen.features.genes.rename("gene"), pd.Index(self.screen.drugs, name="drug"))

    def statistics(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """The statistics of the `drug` and `gene` in each row."""
        drugs = pd.Index(self.screen.drugs).get_indexer(pairs["drug"])
        genes = self.screen.features.genes.get_indexer(pairs["gene"])
        places = [np.flatnonzero(drugs == drug) for drug in range(len(self.screen.drugs))]
        adjusted, chosen = self.adjusted, [genes[rows] for rows in places]
        is_tissue_marker = self._mark_tissues(drugs, genes)
        stabilities, table = adjusted.stabilities(chosen, self.seed), np.empty((len(pairs), len(_STATISTICS)))
        for drug, drug_genes in enumerate(chosen):
            table[places[drug]] = np.transpose(
                [
                    adjusted.effects(self.responses[:, drug], drug_genes),
                    adjusted.q_values(drug)[drug_genes],
                    stabilities[drug],
                    self._general_shares(drug, drug_genes),
                    is_tissue_marker[places[drug]],
                ]
            )
        table[np.isnan(table[:, 1]), : len(_NUMBERS)] = np.nan
        return pairs[_KEYS].assign(**dict(zip(_STATISTICS, table.T, strict=True)))

    def _mark_tissues(self, drugs: np.ndarray, genes: np.ndarray) -> np.ndarray:
        """For each pair, whether it passes Bonferroni's test over all tissues together, and fades within them."""
        if not np.ptp(self.tissues):
            return np.zeros(len(genes), bool)
        columns, places = np.unique(genes, return_inverse=True)
        levels = self._by_patient(self.screen.features.values().take(columns, axis=1))
        plain = np.abs(Associations(levels, self.responses, 0 * self.tissues).z_scores[drugs, places])
        passes = 2 * ndtr(-plain) * len(self.screen.features.genes) < _FALSE_DISCOVERY_RATE
        return passes & (2 * np.nan_to_num(np.abs(self.adjusted.z_scores[drugs, genes])) < plain)

    @cached_property
    def _by_compound(self) -> tuple[pd.Index, np.ndarray, np.ndarray]:
        """All the table's compounds, each patient's normal score for them, and whether it has one."""
        scores = np.where(np.isnan(self.all_responses), np.nan, normal_scores(self.all_responses, self.tissues))
        means = pd.DataFrame(scores.T).groupby([self.screen.compounds[drug] for drug in self.screen.responses]).mean()
        return means.index, means.fillna(0).to_numpy(), means.notna().to_numpy()

    def _general_shares(self, drug: int, genes: np.ndarray) -> np.ndarray:
        """The part of each gene's association that goes when the mean response to the other compounds is held fixed."""
        compounds, scores, is_known = self._by_compound
        others = compounds != self.screen.compounds[self.screen.drugs[drug]]
        is_measured = self.adjusted.is_measured[:, drug]
        counts = is_known[others].sum(axis=0)
        is_usable = is_measured & (counts >= _FEWEST_OTHER_COMPOUNDS)
        if 2 * is_usable.sum() <= is_measured.sum():
            return np.full(len(genes), np.nan)
        both = np.column_stack([self.adjusted.responses[:, drug], others @ scores / counts.clip(1)])
        y, general = centred(np.where(is_usable[:, None], both, np.nan), self.tissues).T
        X, slope = self.adjusted.genes[:, genes], y @ general / (general @ general or 1)
        return ratio(slope * general @ X, y @ X, np.nan).clip(0, 1)


def evidence_for(models: Iterable[DrugModel], screen: Screen, split: Split, n_jobs: int | None) -> Evidence:
    """The evidence on the models' most important genes."""
    pairs = [(model.drug, gene) for model in models for gene in top_gene_columns(model, GENES_KEPT)["gene"]]
    table = GeneTests(screen, split, n_jobs).statistics(pd.DataFrame(pairs, columns=_KEYS))
    names = {key: pd.Index(table[key], dtype=object) for key in _KEYS}
    # Each number is rounded by its own size. They then compress well.
    return names | {name: rounded_to_bits(table[name].to_numpy()[None], 12, axis=0)[0] for name in _STATISTICS}


def evidence_over_rounds(genes: pd.DataFrame, screen: Screen, splits: Iterable[Split], n_jobs: int | None) -> Evidence:
    """On these drugs' genes: the median of all rounds, also of those whose model did not list the gene."""
    pairs = genes[_KEYS].drop_duplicates()
    rounds = pd.concat([GeneTests(screen, split, n_jobs).statistics(pairs) for split in splits])
    return dict(rounds.groupby(_KEYS, as_index=False).median().items())


def with_evidence(genes: pd.DataFrame, evidence: Evidence) -> pd.DataFrame:
    """A table of drugs and genes, with `EVIDENCE_COLUMNS`. They are missing where there is no evidence."""
    known = pd.DataFrame(evidence, columns=[*_KEYS, *_STATISTICS]).set_index(_KEYS)
    table = known.reindex(pd.MultiIndex.from_frame(genes[_KEYS])).astype(float)
    table["q_value"] = table["q_value"].clip(_LEAST_Q)
    numbers = {name: np.array([float(f"{value:.3g}") for value in table[name]]) for name in _NUMBERS}
    is_found, share = numbers["q_value"] < _FALSE_DISCOVERY_RATE, numbers["general_share"]
    verdicts = {
        "this drug": is_found & (share <= 0.5),
        "drugs in general": is_found & (share > 0.5),
        "this drug or all": is_found,
        "tissue": table["is_tissue_marker"] > 0.5,
        "unclear": table["is_tissue_marker"].notna(),
    }
    first = np.select(list(verdicts.values()), list(range(len(verdicts))), -1)
    return genes.assign(**numbers, marks=words_at(list(verdicts), first))


def marks_its_drug(genes: pd.DataFrame) -> pd.Series:
    """Which rows from `with_evidence` are significant, and not known to mark drugs in general."""
    return genes["marks"].isin(["this drug", "this drug or all"])
