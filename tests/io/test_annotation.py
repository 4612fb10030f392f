"""Columns and labels that look like something else."""

import numpy as np
import pandas as pd
import pytest

from gpuforest import io
from gpuforest.io.frames import numeric_table
from gpuforest.io.joining import without_tied_samples

NAMES = [f"s{number}" for number in range(12)]
WIDE = pd.DataFrame(np.random.default_rng(0).normal(5, 1, (12, 3)).round(2), NAMES, ["A", "B", "C"])


@pytest.mark.parametrize("name", ["passage", "Passage no.", "Age", "doubling time (h)"])
def test_what_describes_the_samples_is_no_drug(saved, name):
    path = saved(WIDE.assign(**{name: np.arange(12) * 1.5}).to_csv(index_label="sample"))
    assert list(io.read_responses(path, "low")) == ["A", "B", "C"]
    assert list(io.read_responses(path, "low", name)) == [name]


@pytest.mark.parametrize("name", ["baseMean", "log2FoldChange", "gene_length", "chromStart", "Start (bp)", "Max Conc"])
def test_what_describes_the_genes_or_drugs_is_no_sample(saved, name):
    table = WIDE.assign(**{name: np.arange(1, 13) * 1.5})
    assert list(io.read_features(saved(table.to_csv()), genes=NAMES).index) == ["A", "B", "C"]
    assert list(io.read_responses(saved(table.to_csv(index_label="drug")), "low").index) == ["A", "B", "C"]
    assert name in io.read_features(saved(table.to_csv()), samples=[name, "A"]).index


def test_whole_numbers_among_decimals_are_refused_under_any_name(saved):
    path = saved(WIDE.assign(Durchgang=range(3, 15)).to_csv())
    with pytest.raises(io.TableError, match="whole numbers in the column 'Durchgang', unlike its other drugs"):
        io.read_responses(path, "low")
    with pytest.raises(io.TableError, match="whole numbers in the column 'Durchgang', unlike its other samples"):
        io.read_features(path, genes=NAMES)


@pytest.mark.parametrize("cells", [8, range(900, 912), [">8"] * 11 + [3], [8] * 11 + [3]])
def test_a_weak_drug_may_have_whole_responses(saved, cells):
    assert "weak" in io.read_responses(saved(WIDE.assign(weak=cells).to_csv()), "low")


@pytest.mark.parametrize("numbers", [["0.5", ""], [">8", ""], ["3", "20"]])
def test_a_column_of_mostly_words_with_measurements_is_refused(saved, numbers):
    table = WIDE.assign(D=["inactive", "ND", "n.t.", "failed", "no fit"] * 2 + numbers)
    for corner, read in (
        ("sample", lambda path: io.read_responses(path, "low")),
        ("drug", lambda path: io.read_responses(path, "low")),
        ("sample", io.read_features),
        ("gene", io.read_features),
    ):
        with pytest.raises(io.TableError, match="line 2, column 'D': 'inactive' is not a finite number"):
            read(saved(table.to_csv(index_label=corner)))
    assert list(io.read_responses(saved(table.rename(columns={"D": "Remarks"}).to_csv()), "low")) == ["A", "B", "C"]


@pytest.mark.parametrize("date", ["44256", "1-Mar", "01-mars", "Mar-01", "01.03.2021", "3/1/21 0:00", "3月1日"])
@pytest.mark.parametrize("is_for_a_model", [False, True])
def test_genes_that_became_the_same_date_are_not_averaged(saved, date, is_for_a_model):
    path = saved(f"gene,s1\nTP53,1\nMYC,2\nKRAS,3\n{date},4\n{date},5\n")
    with pytest.raises(io.TableError, match=f"'{date}' among its genes"):
        io.read_features(path, genes=["TP53", date] if is_for_a_model else None)


def test_entrez_ids_are_no_dates(saved):
    assert io.read_features(saved("gene,s1\n7157,1\n44256,4\n44256,5\n")).loc["s1", "44256"] == 4.5


@pytest.mark.parametrize("corner", ["", "No."])
def test_ids_from_1_do_not_lose_to_text(saved, corner):
    content = corner + ",{},G\n1,late,1.5\n2,redo,2.5\n3,slow,3.5\n"
    assert list(io.read_features(saved(content.format("Comment")), genes=["G"]).index) == ["1", "2", "3"]
    assert list(io.read_features(saved(content.format("Cell line")), genes=["G"]).index) == ["late", "redo", "slow"]
    with pytest.raises(io.TableError, match=r"sample ids in 'Diagnosis'.*row numbers"):
        io.read_features(saved(content.format("Diagnosis")), genes=["G"])


def test_an_id_that_the_map_ties_to_two_samples_joins_their_mean(saved):
    features = pd.DataFrame({"G": [1.0, 2, 5]}, ["r2", "r1", "r3"])
    responses = pd.DataFrame({"A": [0.1, 0.2]}, ["x", "y"])
    id_map = pd.DataFrame({"rna": ["r1", "r2", "r3"], "line": ["x", "x", "y"]})
    paths = saved(features.to_csv(), "features.csv"), saved(responses.to_csv())
    read, joined = io.read_screen(*paths, "low", options=io.ReadOptions(id_map=id_map))
    assert dict(zip(joined["A"], read.loc[joined.index, "G"], strict=True)) == {0.1: 1.5, 0.2: 5}
    assert list(read.index) == ["r1", "r3"]
    assert without_tied_samples(numeric_table(features, "x"), [responses], id_map)["G"].tolist() == [1.5, 5]
    with pytest.raises(io.TableError, match=r"'x', which the id map ties to 'r1', 'r2'. Their 'name' differs"):
        io.read_screen(*paths, "low", options=io.ReadOptions(id_map=id_map.assign(name=["T-T", "TT", "Y"])))


@pytest.mark.parametrize("groups", [["LN_IC50"] * 4, ["KINASE", "KINASE", "CHEMO", "CHEMO"], ["A", "A", "B", "C"]])
@pytest.mark.parametrize("is_turned", [False, True])
def test_a_group_above_or_before_the_names_is_not_averaged(saved, groups, is_turned):
    plain = WIDE.set_axis(["TP53", "MYC", "KRAS"], axis=1).assign(EGFR=np.arange(12) + 0.5)
    grouped = plain.set_axis(pd.MultiIndex.from_arrays([groups, plain.columns]), axis=1)
    path, expected = saved((grouped.T if is_turned else grouped).to_csv()), plain.to_dict()
    assert io.read_responses(path, "low", samples=NAMES).to_dict() == expected
    assert io.read_features(path, samples=NAMES).to_dict() == expected
    assert io.read_features(path, genes=NAMES).T.to_dict() == expected


@pytest.mark.parametrize("is_turned", [False, True])
def test_two_kinds_of_value_for_each_gene_are_not_averaged(saved, is_turned):
    table = pd.concat({"expression": WIDE, "copies": WIDE}, axis=1, names=["kind", "gene"])
    with pytest.raises(io.TableError, match=r"for each gene\. They differ in .* 'expression', 'copies'"):
        io.read_features(saved((table.T if is_turned else table).to_csv()), samples=NAMES)


def test_one_of_two_measures_above_the_drugs_can_be_chosen(saved):
    path = saved(pd.concat({"AUC": WIDE / 10, "LN_IC50": WIDE}, axis=1).to_csv())
    assert io.read_responses(path, "ln_ic50", "LN_IC50").to_dict() == WIDE.to_dict()
    with pytest.raises(io.TableError, match="several columns for each drug"):
        io.read_responses(path, "low")


def test_the_spread_of_a_drug_is_no_drug(saved):
    path = saved(WIDE.assign(**{"A SD": 0.1, "B (sem)": 0.2, "Tegafur SE": 0.3}).to_csv())
    assert list(io.read_responses(path, "low")) == ["A", "B", "C", "Tegafur SE"]


def test_a_first_gene_is_not_taken_for_the_ids(saved):
    with pytest.raises(io.TableError, match="no sample ids: it starts with the feature 'A'"):
        io.read_features(saved(WIDE.to_csv(index=False)), genes=["A", "B", "C"])


def test_a_first_sample_is_not_taken_for_the_header(saved):
    with pytest.raises(io.TableError, match="line 1 holds the sample 's0'"):
        io.read_responses(saved("s0,1,2\ns1,3,4\ns2,5,6\n"), "low", samples=NAMES)
