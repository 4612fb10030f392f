import pytest

from gpuforest.io import TableError, read_features, read_gene_names

EXPECTED = {"TP53": {"906826": 1.5, "HT-29": 2}, "HLA-A": {"906826": 3, "HT-29": 4}}
BY_ROW = ",TP53,HLA-A\n906826,1.5,3\nHT-29,2,4\n"
BY_COLUMN = ",906826,HT-29\nTP53,1.5,2\nHLA-A,3,4\n"
GDSC = "GENE_SYMBOLS\tGENE_title\tDATA.906826\tDATA.HT-29\nTP53\tp53, a\t1.5\t2\n\t\t9\t9\nHLA-A\tMHC\t3\t4\n\t\t8\t8\n"
DEPMAP = ",TP53 (7157),HLA-A (3105)\n906826,1.5,3\nHT-29,2,4\n"
HINTS = [{"samples": ["906826", "HT-29", "other"]}, {"genes": ["TP53", "HLA-A", "absent"]}]


@pytest.mark.parametrize("hint", [{}, *HINTS])
@pytest.mark.parametrize("content", [BY_ROW, "Gene Symbol" + BY_COLUMN, GDSC, DEPMAP])
def test_layouts_that_explain_themselves(saved, content, hint):
    assert read_features(saved(content), **hint).to_dict() == EXPECTED


@pytest.mark.parametrize("hint", HINTS)
@pytest.mark.parametrize("content", [BY_COLUMN, BY_COLUMN[1:], "sample" + BY_COLUMN, "gene" + BY_ROW])
def test_known_names_decide_the_orientation(saved, content, hint):
    assert read_features(saved(content), **hint).to_dict() == EXPECTED


def test_gdscs_second_array_of_a_line_stays_apart(saved):
    table = read_features(saved("GENE_SYMBOLS\tGENE_title\tDATA.15\tDATA.15.1\nTP53\tp53\t1\t2\n"), samples=["15"])
    assert table.to_dict() == {"TP53": {"15": 1, "15.1": 2}}


def test_names_on_both_axes_need_a_header_that_decides(saved):
    content = ",1,2\n1,5,6\n2,7,8\n"
    with pytest.raises(TableError, match="samples as rows or as columns"):
        read_features(saved(content), samples=["1", "2"])
    assert read_features(saved("sample" + content), samples=["1", "2"]).loc["1", "2"] == 6
    assert read_features(saved("gene" + content), samples=["1", "2"]).loc["1", "2"] == 7


def test_one_line_named_like_a_gene_does_not_confuse(saved):
    samples = ["MET", *(f"s{number}" for number in range(11))]
    table = read_features(saved(f",{','.join(samples)}\nMET{',1' * 12}\n"), samples=samples)
    assert list(table.index) == samples


def test_names_that_r_or_pandas_changed_match_the_known_ones(saved):
    assert read_features(saved(",X906826,HT.29\nTP53,1.5,2\nHLA-A,3,4\n"), **HINTS[0]).to_dict() == EXPECTED
    assert read_features(saved(BY_ROW.replace("HLA-A", "HLA.A")), **HINTS[1]).to_dict() == EXPECTED
    assert list(read_features(saved("id,a\n906826.0,1\n"), **HINTS[0]).index) == ["906826"]
    with pytest.raises(TableError, match="how R writes each of 'A 1', 'A-1'"):
        read_features(saved("gene,A.1\nTP53,1\n"), samples=["A-1", "A 1"])


@pytest.mark.parametrize("content", [BY_ROW, DEPMAP])
@pytest.mark.parametrize("gene", ["TP53", "TP53 (7157)"])
def test_genes_come_back_spelled_as_asked(saved, content, gene):
    assert read_features(saved(content), genes=[gene]).to_dict() == {gene: EXPECTED["TP53"]}


def test_genes_with_one_symbol_are_never_confused(saved):
    path = saved("id,A (1),A (2),B (3)\ns1,1,2,3\n")
    assert list(read_features(path).columns) == ["A (1)", "A (2)", "B"]
    assert read_features(path, genes=["A (2)", "B (4)"]).to_dict() == {"A (2)": {"s1": 2}}
    assert read_features(path, genes=["A"]).to_dict() == {"A": {"s1": 1.5}}
    assert read_features(saved("id,A\ns1,1\n"), genes=["A (1)", "A (2)"]).empty


def test_only_the_wanted_genes_are_parsed(saved):
    assert read_features(saved("gene,s1\nA,1\nB,high\nB,2\n"), genes=["A"]).to_dict() == {"A": {"s1": 1}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("gene,s1,s2\nA,1,2\nB,3,high\n", "line 3, column 's2': 'high'"),
        ("id,state,A\ns1,ctrl,1\ns1,treated,5\ns2,ctrl,2\ns2,treated,6\n", "differ in the column 'state'"),
        ("gene,s1\n1-Mar,1\n1-Mar,2\n", "'1-Mar' among its genes"),
        ("sample,gene,tpm\ns1,A,1\ns1,B,2\ns2,A,3\n", "a row for each pair of sample and gene"),
        ("gene,sample,tpm\nA,s1,1\nB,s1,2\nA,s2,3\n", "a row for each pair of sample and gene"),
    ],
)
def test_faults_are_named(saved, content, message):
    with pytest.raises(TableError, match=message):
        read_features(saved(content))


@pytest.mark.parametrize("content", ["TP53\nHLA-A\n", "gene\r\nTP53\r\n\r\n HLA-A", "TP53,HLA-A\n", "TP53,\nHLA-A,\n"])
def test_a_list_of_genes(saved, content):
    assert read_gene_names(saved(content)) == ["TP53", "HLA-A"]


@pytest.mark.parametrize("content", [BY_ROW, BY_COLUMN, GDSC, DEPMAP, "TP53\t0.5\nHLA-A\t0.25\n"])
def test_the_genes_of_a_table(saved, content):
    assert {"TP53", "HLA-A"} <= set(read_gene_names(saved(content)))


def test_a_comment_names_no_gene(saved):
    assert read_gene_names(saved("# MYC targets\nTP53\n#KRAS\nHLA-A\n")) == ["TP53", "HLA-A"]


def test_a_list_of_names_with_spaces(saved):
    assert read_gene_names(saved("BRAF mut\nTP53\n")) == ["BRAF mut", "TP53"]
    assert {"BRAF mut", "NRAS mut"} <= set(read_gene_names(saved("BRAF mut\nNRAS mut\n")))
