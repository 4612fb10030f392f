import numpy as np
import pandas as pd
import pytest

from gpuforest.io import TableError, compounds_of, read_features, read_responses, read_samples
from gpuforest.io.frames import numeric_table

WIDE = "sample,A,B\n007,0.5,1.5\ns2,,-2\n"
LONG = "sample,drug,response\n007,A,0.5\n007,B,1.5\ns2,B,-2\n"
GDSC = """DATASET,NLME_ID,COSMIC_ID,CELL_LINE_NAME,SANGER_MODEL_ID,DRUG_ID,DRUG_NAME,MIN_CONC,MAX_CONC,LN_IC50,AUC
GDSC2,343,11,PFSK-1,SIDM1,1003,Camptothecin,0.0001,0.1,-1.5,0.9
GDSC2,343,11,PFSK-1,SIDM1,1062,Selumetinib,0.01,10,2.5,0.8
GDSC2,343,11,PFSK-1,SIDM1,1736,Selumetinib,0.01,10,4.5,0.7
"""


@pytest.mark.parametrize(
    "content",
    [
        LONG,
        "Screen 4\n" + LONG.replace(",", ";").replace(".", ","),
        "LN IC50,Compound,Cell line,AUC\n0.5,A,007,1\n1.5,B,007,1\n-2,B,s2,1\nNA,A,s2,1\n",
        "line,drug,note,potency\n007,A,ok,0.5\n007,B,,1.5\ns2,B,,-2\n",
        '"sample","drug","response"\n"1","007","A",0.5\n"2","007","B",1.5\n"3","s2","B",-2\n',
        "sample,drug,dose,response\n007,A,1,0.5\n007,B,2,1.5\ns2,B,2,-2\n",
        "sample,drug,dose,IC50\n007,A,1,0.5\n007,B,2,1\ns2,B,2,-2\n007,B,2,2\n",
        "line,tissue,agent,y\n007,lung,A,0.5\n007,lung,B,1.5\ns2,skin,B,-2\n",
        "drug,007,s2\nA,0.5,\nB,1.5,-2\n",
        "sample,replicate,A,B\n007,1,0.5,1\n007,2,,2\ns2,1,,-1\ns2,2,,-3\n",
    ],
    ids=[
        "plain",
        "European",
        "other names",
        "one column of numbers",
        "R",
        "one dose",
        "replicates",
        "unnamed",
        "drug rows",
        "rows",
    ],
)
def test_long_tables_read_as_the_wide_one(saved, content):
    expected = read_responses(saved(WIDE), "ln_ic50")
    np.testing.assert_array_equal(expected, [[0.5, 1.5], [np.nan, -2]])
    pd.testing.assert_frame_equal(read_responses(saved(content), "ln_ic50"), expected)


@pytest.mark.parametrize(
    ("measure", "column", "values"),
    [("ln_ic50", None, [-1.5, 2.5, 4.5]), ("auc", None, [0.9, 0.8, 0.7]), ("low", "auc", [0.9, 0.8, 0.7])],
)
def test_gdscs_download_keeps_two_ids_of_a_name_apart(saved, measure, column, values):
    table = read_responses(saved(GDSC), measure, column)
    drugs = ["Camptothecin", "Selumetinib_1062", "Selumetinib_1736"]
    assert table.loc["11"].to_dict() == dict(zip(drugs, values, strict=True))
    assert list(compounds_of(numeric_table(table, "")).values()) == ["Camptothecin", "Selumetinib", "Selumetinib"]


def test_a_wide_table_joins_a_suffix_only_to_a_column_without_it():
    table = pd.DataFrame(columns=["Selumetinib", "Selumetinib_1736", "Drug_1", "Drug_2"])
    assert list(compounds_of(table).values()) == ["Selumetinib", "Selumetinib", "Drug_1", "Drug_2"]


def test_wide_tables_with_odd_columns(saved):
    assert read_responses(saved("id,drug,b\ns1,0.5,1\n"), "low").shape == (1, 2)
    assert read_responses(saved("id,a,split\ns1,0.5,test\n"), "low", "a").to_dict() == {"a": {"s1": 0.5}}


def test_ids_that_pandas_wrote_as_floats(saved):
    table = read_responses(saved("cosmic_id,drug_id,auc\n11.0,1003.0,0.5\n"), "auc")
    assert table.to_dict() == {"1003": {"11": 0.5}}


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (GDSC, ["low"], "clearly holds the measure low.*'LN_IC50', 'AUC'.*--response-column"),
        (GDSC, ["low", "IC50"], "no column 'IC50'.*'LN_IC50'"),
        ("sample,drug,AUC\ns1,A,0.5\n", ["ln_ic50"], "'AUC', which is an area under the curve"),
        ("sample,drug,aac_recomputed\ns1,A,0.5\n", ["auc"], "high values sensitive.*Use the measure act_area"),
        ("sample,drug,AAC,n\ns1,A,0.5,3\n", ["low", "AAC"], "high values sensitive"),
        ("sample,drug,pIC50\ns1,A,6.5\n", ["ln_ic50"], "Use the measure high"),
        ("sample,drug,log10_IC50\ns1,A,-0.5\n", ["ln_ic50"], "no ln IC50"),
        ("sample,drug,IC50 (uM)\ns1,A,0.5\n", ["ln_ic50"], "not logged"),
        ("sample,A_AUC,B_AUC\ns1,0.5,0.7\n", ["viability"], "'A_AUC', which is an area under"),
        ("sample,drug,auc_old,auc_new\ns1,A,0.5,0.6\n", ["auc"], "'auc_old', 'auc_new'.*--response-column"),
        ("id,agent,target,y\ns1,A,P,1\ns1,B,Q,2\ns2,A,P,3\n", ["low"], "'agent', 'target'.*--drug-column"),
        ("id,drug,hours,y\ns1,A,24,1\ns1,A,72,2\ns2,A,24,3\ns2,A,72,4\n", ["low", "y"], "differ in the column 'hours'"),
        ("id,dose,A\ns1,1,0.9\ns1,10,0.3\ns2,1,0.8\ns2,10,0.5\n", ["low"], "differ in the column 'dose'"),
        (LONG + "s3,b,3\n", ["low"], "both 'B' and 'b' as a drug"),
        (LONG + "s3,B,~8\n", ["low"], "line 5, column 'response': '~8'"),
        (LONG + "s3,,3\n", ["low"], "line 5 has no drug"),
        ("drug,auc\nA,1\nB,2\n", ["auc"], "no column of sample ids"),
    ],
)
def test_faults_are_named(saved, content, arguments, message):
    with pytest.raises(TableError, match=message):
        read_responses(saved(content), *arguments)


def test_ccles_summary_reads_as_pandas_pivots_it(shared_data):
    path = shared_data / "ccle" / "response_summary.csv.gz"
    expected = pd.read_csv(path).pivot(index="ccle_name", columns="drug", values="act_area")
    table = read_responses(path, "act_area")
    assert table.shape == expected.shape
    np.testing.assert_allclose(table.loc[expected.index, expected.columns], expected)


@pytest.mark.parametrize(("slope", "right", "wrong"), [(-10, "low", "act_area"), (10, "high", "viability")])
def test_a_measure_that_goes_against_the_curves_is_refused(saved, slope, right, wrong):
    rows = [f"s{sample},A,{dose},{slope * dose + sample * dose}" for sample in range(5) for dose in (1, 2, 8)]
    path = saved("\n".join(["sample,drug,dose,response", *rows]))
    assert len(read_responses(path, right).points) == 15
    with pytest.raises(TableError, match=f"Use the measure {right}"):
        read_responses(path, wrong)


def test_a_wide_table_may_have_whole_responses_under_the_name_drug(saved):
    responses = read_responses(saved("sample,drug,other\ns1,1,3\ns2,0,4\n"), "low")
    assert responses.to_dict() == {"drug": {"s1": 1, "s2": 0}, "other": {"s1": 3, "s2": 4}}


def test_both_spellings_of_an_accent_are_one_sample(saved):
    apart, whole = "Re\N{COMBINING ACUTE ACCENT}my", "R\N{LATIN SMALL LETTER E WITH ACUTE}my"
    long = read_responses(saved(f"sample,drug,auc\n{apart},A,0.1\n{whole},B,0.2\n"), "auc")
    assert long.T.to_dict() == {whole: {"A": 0.1, "B": 0.2}}
    assert read_features(saved(f",{apart}\nTP53,1\n"), samples=long.index).to_dict() == {"TP53": {whole: 1}}
    assert read_samples(saved(f"sample,tissue\n{apart},lung\n")).index.tolist() == [whole]


@pytest.mark.parametrize(
    "content", ["sample,drug,ic50\ns1,A,0.01\ns1,A,1\ns2,A,>8\ns2,A,>8\n", "sample,A\ns1,0.01\ns1,1\ns2,>8\ns2,>8\n"]
)
def test_replicates_of_plain_ic50s_have_their_geometric_mean(content, tmp_path):
    (tmp_path / "r.csv").write_text(content)
    assert read_responses(tmp_path / "r.csv", "ic50")["A"].tolist() == [pytest.approx(0.1), 8]


@pytest.mark.parametrize("cell", ["#DIV/0!", "#NUM!", "#VALUE!"])
def test_a_failed_formula_does_not_make_annotation_of_a_lone_samples_drug(saved, cell):
    with pytest.raises(TableError, match=f"line 2, column 'B': '{cell}' is not a finite number"):
        read_responses(saved(f"sample,A,B,C\ns1,1.2,{cell},2.5\n"), "ln_ic50", samples=["s1"])
