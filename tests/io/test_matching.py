import logging

import pytest

from gpuforest import io

HGNC = """hgnc_id\tsymbol\tname\talias_symbol\tprev_symbol\tdate_symbol_changed\tentrez_id\tensembl_gene_id\tpubmed_id
HGNC:1\tSEPTIN2\tseptin 2\t"KIAA1|SHARED"\t"SEPT2|DIFF6"\t2019-01-01\t47\tENSG00000000011\t48
HGNC:2\tMYC\ta gene\t"SHARED|DIFF6|SEPTIN2"\t\t\t48\tENSG00000000012\t47
"""


@pytest.fixture
def hgnc(saved):
    return io.ReadOptions(gene_map=io.read_gene_map(saved(HGNC, "hgnc.txt")))


@pytest.mark.parametrize("label", ["SEPTIN2", "SEPT2", "DIFF6", "KIAA1", "47", "ENSG00000000011.9", "HGNC:1"])
@pytest.mark.parametrize("gene", ["SEPTIN2", "SEPT2", "ENSG00000000011"])
def test_a_gene_is_found_under_any_name_in_the_map(saved, hgnc, label, gene):
    table = io.read_features(saved(f"gene,s1\n{label},1.5\n48,2.5\n"), genes=[gene, "MYC"], options=hgnc)
    assert table.loc["s1"].to_dict() == {gene: 1.5, "MYC": 2.5}


def test_an_alias_of_two_genes_is_neither(saved, hgnc):
    assert io.read_features(saved("gene,s1\nSHARED,1.5\n"), genes=["SEPTIN2", "MYC"], options=hgnc).empty


def test_probes_are_fitted_as_their_genes_mean(saved):
    annotation = """^Annotation\n#ID = the probe\n!platform_table_begin\nID\tGene title\tGene symbol\tGene ID\tGI
1007_s_at\ta gene\tMYC\t48\t5\n1053_at\ta gene\tMYC\t48\t6\n117_at\ttwo\tMYC///TP53\t48///49\t7\n!platform_table_end
"""
    options = io.ReadOptions(gene_map=io.read_gene_map(saved(annotation, "array.txt")))
    table = io.read_features(saved("ID_REF,s1\n1007_s_at,1\n1053_at,2\n117_at,9\n"), options=options)
    assert table.loc["s1"].to_dict() == {"MYC": 1.5, "117_at": 9}


def test_a_true_tie_names_its_candidates_and_the_option(saved):
    path = saved("tumour,control,A\ns1,s2,0.5\ns2,s1,1.5\n")
    with pytest.raises(io.TableError, match=r"'tumour' and 'control'.*--sample-column"):
        io.read_responses(path, "low", samples=["s1", "s2"])
    table = io.read_responses(path, "low", samples=["s1", "s2"], options=io.ReadOptions(sample_columns="Control"))
    assert table["A"].to_dict() == {"s2": 0.5, "s1": 1.5}


def test_row_numbers_are_never_matched_with_ids(saved):
    table = io.read_features(saved(",line,A\n1,3,0.5\n2,1,1.5\n3,2,2.5\n"), samples=["1", "2", "3"])
    assert table["A"].to_dict() == {"3": 0.5, "1": 1.5, "2": 2.5}


def test_numbers_that_match_are_ids_whatever_their_name(saved):
    table = io.read_features(saved("A,code,B\n0.5,906,1\n1.5,907,2\n"), samples=["906", "907"])
    assert table.to_dict("index") == {"906": {"A": 0.5, "B": 1}, "907": {"A": 1.5, "B": 2}}


def test_overrides_choose_drugs_and_genes_and_must_exist(saved):
    path = saved("id,agent,target,y\ns1,A,P,1\ns1,B,Q,2\ns2,A,P,3\n")
    assert list(io.read_responses(path, "low", options=io.ReadOptions(drug_columns="target"))) == ["P", "Q"]
    path = saved("probe,symbol,s1\n1_at,MYC,1\n2_at,MYC,2\n")
    assert list(io.read_features(path)) == ["MYC"]
    assert list(io.read_features(path, options=io.ReadOptions(gene_columns="probe"))) == ["1_at", "2_at"]
    with pytest.raises(io.TableError, match=r"No table has 'prob', which --gene-column names.*'probe'"):
        io.read_features(path, options=io.ReadOptions(gene_columns="prob"))


def test_every_choice_and_count_is_told(saved, caplog):
    caplog.set_level(logging.INFO, "gpuforest.io")
    features = saved("gene,note,s1,s2\nA,one,1,2\nA,two,3,4\nB,,5,6\n", "x.csv")
    io.read_screen(features, saved("line,agent,AAC\ns1,D,0.1\ns1,D,0.3\ns1,E,0.2\ns3,D,0.2\n"), "act_area")
    for told in (
        "2 sample ids from the column 'line', 1 of them in the other table",
        "2 drugs from the column 'agent'",
        "activity area from the column 'AAC'; high is sensitive",
        "replicates, for 1 of 3 responses",
        "2 features from the column 'gene'",
        "names that repeat (1): 'A'",
    ):
        assert told in caplog.text


def test_both_spellings_of_an_accent_are_one_drug_or_tissue(saved):
    apart, whole = "Dabe\N{COMBINING ACUTE ACCENT}", "Dab\N{LATIN SMALL LETTER E WITH ACUTE}"
    assert list(io.read_responses(saved(f"sample,drug,auc\ns1,{apart},0.1\ns2,{whole},0.2\n"), "auc")) == [whole]
    assert set(io.read_samples(saved(f"sample,tissue\ns1,{apart}\ns2,{whole}\n"))["tissue"]) == {whole}


@pytest.mark.parametrize(
    ("features", "responses", "column"),
    [
        (",Mouse,G\n0,13,3.5\n1,11,1.5\n2,12,2.5\n", ",Mouse,A\n0,11,0.1\n1,12,0.2\n2,13,0.3\n", "Mouse"),
        ("ID,Line,G\n1,c,3.5\n2,a,1.5\n3,b,2.5\n", "ID,Line,A\n1,a,0.1\n2,b,0.2\n3,c,0.3\n", "Line"),
    ],
)
def test_tables_are_not_joined_on_the_numbers_of_their_rows(saved, features, responses, column):
    paths = saved(features, "features.csv"), saved(responses, "responses.csv")
    with pytest.raises(io.TableError, match=f"'{column}'.*row numbers.*--sample-column"):
        io.read_screen(*paths, "auc")
    features, responses = io.read_screen(*paths, "auc", options=io.ReadOptions(sample_columns=column))
    assert dict(zip(responses["A"], features.loc[responses.index, "G"], strict=True)) == {0.1: 1.5, 0.2: 2.5, 0.3: 3.5}


def test_serial_numbers_are_no_drug_and_remarks_are_no_ids(saved):
    assert list(io.read_responses(saved("S.No,Line,A\n1,a,0.1\n2,b,0.2\n"), "auc")) == ["A"]
    table = io.read_features(saved("Mouse,remark,G\n11,late,1.5\n12,redo,2.5\n"), genes=["G"])
    assert table["G"].to_dict() == {"11": 1.5, "12": 2.5}


def test_a_map_between_overlapping_numbers_is_not_ignored(saved):
    options = io.ReadOptions(id_map=io.read_id_map(saved("rna_id,screen_id\n1,2\n2,3\n3,4\n", "map.csv")))
    with pytest.raises(io.TableError, match="'screen_id' and 'rna_id', for different samples"):
        io.read_responses(saved("sample,A\n2,0.1\n3,0.2\n4,0.3\n"), "auc", samples=["1", "2", "3"], options=options)


@pytest.mark.parametrize(
    "content",
    [
        "sample,A,A,B,B\n{},24h,72h,24h,72h\ns1,0.5,1.5,0.1,0.2\ns2,2.5,3.5,0.3,0.4\n",
        "sample,A,,B,\n{},24h,72h,24h,72h\ns1,0.5,1.5,0.1,0.2\ns2,2.5,3.5,0.3,0.4\n",
        "drug,s1,s1,s2,s2\n{},24h,72h,24h,72h\nA,0.5,1.5,2.5,3.5\nB,0.1,0.2,0.3,0.4\n",
        "drug,{},s1,s2\nA,24h,0.5,2.5\nA,72h,1.5,3.5\nB,24h,0.1,0.3\nB,72h,0.2,0.4\n",
    ],
)
def test_conditions_are_not_averaged_on_either_side_of_a_wide_table(saved, content):
    with pytest.raises(io.TableError, match="'24h', '72h', so they are not averaged"):
        io.read_responses(saved(content.format("time")), "auc", samples=["s1", "s2"])
    table = io.read_responses(saved(content.format("replicate")), "auc", samples=["s1", "s2"])
    assert table["A"].to_dict() == {"s1": 1, "s2": 3}


def test_a_first_sample_with_only_text_is_no_header_row(saved):
    path = saved("sample,A,B,C\ns1,ND,ND,ND\ns2,0.1,0.2,0.3\ns3,0.4,0.5,0.6\n")
    with pytest.raises(io.TableError, match="sample 's1', column 'A': 'ND'"):
        io.read_responses(path, "auc", samples=["s1", "s2", "s3"])


def test_genes_that_became_german_dates_are_not_averaged(saved):
    with pytest.raises(io.TableError, match="into dates"):
        io.read_features(saved("gene;s1\n01. Mrz;1\n01. Mrz;2\nTP53;3\n"))


def test_columns_of_tpm_for_several_samples_are_not_one_sample(saved):
    path = saved("gene,TPM,TPM\n,s1,s2\nTP53,1.5,2.5\nMYC,3.5,4.5\n")
    assert io.read_features(path, samples=["s1", "s2"])["MYC"].to_dict() == {"s1": 3.5, "s2": 4.5}


def test_patients_numbered_like_the_samples_are_no_rival_ids(saved):
    table = io.read_samples(saved("id,patient\n1,1\n2,1\n3,2\n4,3\n"), samples=["1", "2", "3", "4"])
    assert table["patient"].to_dict() == {"1": "1", "2": "1", "3": "2", "4": "3"}
