import gzip

import numpy as np
import pandas as pd
import pytest

from gpuforest.io import TableError, find_column, number_column, read_table, read_text_table

CLEAN = "sample,TP53,EGFR\n007,1.25,-0.5\nNA,2500,\nMüller,0.125,1e-05\n"
VALUES = [[1.25, -0.5], [2500, np.nan], [0.125, 1e-5]]


@pytest.fixture
def read(saved):
    return lambda content, name="table.csv", **options: read_table(saved(content, name), **options)


SPELLINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n "),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "unnamed ids": CLEAN.removeprefix("sample"),
    "R": '"TP53"\t"EGFR"\n"007"\t1.25\t-0.5\n"NA"\t2500\tNA\n"Müller"\t0.125\t1e-05\n',
    "semicolons": CLEAN.replace(",", ";"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "title": "My screen\n" + CLEAN,
    "padded titles": "My screen,,\nDate,2024-03-01,\n,,\n" + CLEAN,
    "title with commas": "Screen of A, B, C, D\n" + CLEAN.replace(",", ";").replace(".", ","),
    "comments": "# from,the,lab\n# second line\n" + CLEAN,
    "title over unnamed ids": "My screen\n" + CLEAN.removeprefix("sample"),
    "title over R's header": "My screen\n" + CLEAN.removeprefix("sample,"),
    "Excel's CSV": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "an accent apart from its letter": CLEAN.replace("ü", "u\N{COMBINING DIAERESIS}"),
    "R's spaces": '"TP53" "EGFR"\n"007" 1.25 -0.5\n"NA" 2500 NA\n"Müller" 0.125 1e-05\n',
    "aligned": " sample  TP53   EGFR\n    007  1.25   -0.5 \n     NA  2500     NA\n Müller 0.125  1e-05\n",
    "spaces before quotes": CLEAN.replace("TP53", ' "TP53"').replace("EGFR", ' "EGFR"'),
    "commented header": "# made in May\n#" + CLEAN,
    "comment among the rows": CLEAN.replace("NA,", "# next, the slow ones\nNA,"),
    "end marker": "!table_begin\n" + CLEAN + "!table_end\n",
    "footer": CLEAN + "Source: our lab,,\n",
    "total": CLEAN + "Total,2501.375,-0.5\n",
    "units": CLEAN.replace("EGFR\n", "EGFR\n,TPM,TPM\n"),
    "row numbers": ",sample,TP53,EGFR\n0,007,1.25,-0.5\n1,NA,2500,\n5,Müller,0.125,1e-05\n",
    "ids last": "TP53,EGFR,line\n1.25,-0.5,007\n2500,,NA\n0.125,1e-05,Müller\n",
    "remarks": 'sample,TP53,Remarks,EGFR\n007,1.25,,-0.5\nNA,2500,"slow,\n\nredo",\nMüller,0.125,,1e-05\n',
    "plus sign": CLEAN.replace("1.25", "+1.25"),
    "typeset minus": CLEAN.replace("-0.5", "\N{MINUS SIGN}0.5"),
    "spreadsheet's missing value": CLEAN.replace("2500,", "2500,#N/A"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_table(read, spelling):
    table = read(SPELLINGS[spelling])
    assert list(table.index) == ["007", "NA", "Müller"]
    assert list(table.columns) == ["TP53", "EGFR"]
    np.testing.assert_array_equal(table, VALUES)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Müller"]),
        ("cp1252", ["Dabemoé", "5 µM"]),
        ("cp1251", ["Иванов", "кожа"]),
        ("mac_roman", ["Müller"]),
        ("mac_roman", ["tête et cou", "São Paulo"]),
        ("cp1252", ["Hélène"]),
        ("gbk", ["细胞株", "顺铂"]),
        ("cp949", ["폐암 세포주", "환자"]),
        ("shift_jis", ["細胞、株", "細胞あいう"]),
    ],
)
def test_a_few_names_far_down_show_the_encoding_which_is_told(read, caplog, encoding, names):
    caplog.set_level("INFO", "gpuforest.io")
    ids = [*(f"s{number}" for number in range(3000)), *names]
    assert list(read(pd.DataFrame(0.5, ids, range(20)).to_csv().encode(encoding)).index) == ids
    assert f"as in {names[0]!r}" in caplog.text


@pytest.mark.parametrize("name", ["µ", "é", "Ã©", "\N{GREEK SMALL LETTER ALPHA}", "细", "😀"])
def test_one_late_character_in_utf8_is_not_misread(read, name):
    ids = [*(f"s{number}" for number in range(30_000)), name]
    assert list(read(pd.DataFrame({"a": 0.5}, ids).to_csv()).index) == ids


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("title", ["", "My screen\n"])
def test_semicolons_in_every_row_are_no_separator(saved, separator, title):
    rows = [["sample", "target"], *([f"A{number}; B", "EGFR;ERBB2"] for number in range(20))]
    table = read_text_table(saved(title + "".join(separator.join(row) + "\n" for row in rows)))
    assert [list(table), *table.to_numpy().tolist()] == rows


def test_gzip(read):
    np.testing.assert_array_equal(read(gzip.compress(CLEAN.encode()), "table.csv.gz"), VALUES)


def test_numbers_survive_to_the_last_bit(read):
    expected = pd.DataFrame(np.random.default_rng(0).lognormal(0, 20, (30, 5)))
    np.testing.assert_array_equal(read(expected.to_csv()), expected)


@pytest.mark.parametrize(
    ("content", "sample", "column"),
    [
        ('id,"a,b"\n"s;1",0.5\n', "s;1", "a,b"),
        ("id,a\ns;1,0.5\n", "s;1", "a"),
        ("id;a,b\ns1;0,5\n", "s1", "a,b"),
        ("My screen of May\ncell line,IC50 (uM)\nHT 29,0.5\n", "HT 29", "IC50 (uM)"),
        ('"a"\n"s1";0,5\n', "s1", "a"),
    ],
)
def test_one_separator_in_a_name_does_not_hide_the_real_one(read, content, sample, column):
    assert read(content).to_dict() == {column: {sample: 0.5}}


@pytest.mark.parametrize(("sep", "decimal"), [",.", ";,", "\t,", " ."])
def test_a_table_wider_than_the_csv_modules_field_limit(read, sep, decimal):
    expected = pd.DataFrame(np.random.default_rng(0).random((2, 8000))).add_prefix("gene, type ")
    np.testing.assert_array_equal(read(expected.to_csv(sep=sep, decimal=decimal, index_label="id")), expected)


@pytest.mark.parametrize("content", [",a\n1,0.5\n", "sample,cell_line,a\n1,HT-29,0.5\n", ",ID1,a\n1,7,0.5\n"])
def test_whole_numbers_can_be_ids(read, content):
    assert read(content, columns={"a"}).to_dict() == {"a": {"1": 0.5}}


def test_columns_that_are_not_asked_for_may_hold_anything(read):
    table = read("id,note,a,b,b,note\ns1,lung,1.5,inf,2,slow\n", columns={"a", "absent"})
    assert table.to_dict() == {"a": {"s1": 1.5}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no samples"),
        ("id,a\n", "has no samples"),
        ("id,a\ns1,1\ns1 ,2\n", "repeats the sample id 's1'"),
        ("id,a,a\ns1,1,2\n", "repeats the column name 'a'"),
        ("id,a,b\n\ns1,1,2\ns2,3,high\n", "line 4, column 'b': 'high'"),
        ("id,a\ns1,1_2\ns2,3\n", "line 2, column 'a': '1_2'"),
        ("id,a,b\ns1,1,2\ns2,-Inf,2\n", "line 3, column 'a': '-Inf'"),
        ("id,a,b\ns1,1,2\ns2,3\n", "line 3 has 2 fields"),
        ("id,a,b\ns1,1,2\ns2,3,4,5\n", "line 3 has 4 fields"),
        ("key,a,b\ns1,1,2,\ns2,3,4,\n", "all end in an empty field"),
        ("sample_id,a\ns1,0,5\n", "one field fewer than the rows"),
        ("id,a,\ns1,1,2\n", "column 3, which has no name"),
        ("id,a\ns1,1\n,2\n", "line 3 has no sample id"),
        ("a,b\ns1,,1\n,2,3\ns3,4,5\n", "line 3 has no sample id"),
        ('id,a\ns1,1\n"s2,2\ns3,3\n', "line 3 has a stray or unclosed quote"),
        ("id\ns1\n", "single column"),
        ("s1,0.5,0.25\ns2,0.1,0.2\n", "line 1 holds numbers"),
        ("id\ta\ns1\t1,234\ns2\t12\n", "'1,234', which could be a decimal or thousands"),
        ("id;a\ns1;1.234\ns2;12\n", "'1.234', which could be a decimal or thousands"),
        ("id;a\ns1;0,5\ns2;1.234\n", "line 2, column 'a' has '0,5', but .*line 3, column 'a' has '1.234'"),
        ("id,a,b\ns1,ND,1\ns2,ND,2\ns3,0.5,3\n", "line 2, column 'a': 'ND'"),
        ("id,a,b\ns1,>8,1\ns2,>8,2\n", "line 2, column 'a': '>8'"),
        (bytes(range(256)), "not text in UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(read, content, message):
    with pytest.raises(TableError, match=f"table.csv.*{message}"):
        read(content)


@pytest.mark.parametrize("content", [CLEAN.encode(), gzip.compress(CLEAN.encode())[:-12]], ids=["plain", "cut"])
def test_a_broken_gzip_file_is_named(read, content):
    with pytest.raises(TableError, match=r"table\.csv\.gz is not a complete gzip file"):
        read(content, "table.csv.gz")


def test_real_expression_reads_as_in_pandas(shared_data):
    path = shared_data / "ccle" / "expression.csv.gz"
    expected = pd.read_csv(path, index_col=0)
    table = read_table(path)
    assert (list(table.index), list(table.columns)) == (list(expected.index), list(expected.columns))
    np.testing.assert_allclose(table, expected, rtol=1e-14)


@pytest.mark.parametrize("header", ["key,a", "cosmic_id,1003"])
def test_a_title_is_not_taken_for_the_header_of_one_column(read, header):
    assert read(f"My screen\n{header}\ns1,2\ns2,3\n").to_dict() == {header.split(",")[1]: {"s1": 2, "s2": 3}}


def test_a_fault_far_down_a_large_table_has_the_right_place(read):
    table = pd.DataFrame(np.ones((700, 500), int), dtype=object)
    table.iloc[650, 7] = "x"
    with pytest.raises(TableError, match="line 652, column '7': 'x'"):
        read(table.to_csv())


@pytest.mark.parametrize("separator", [",", "\t"])
def test_the_labels_of_a_wide_table_may_hold_quotes_and_separators(read, separator):
    expected = pd.DataFrame(np.ones((4, 100)), ['a,"b"', "c\td", "e\nf", "g"])
    content = expected.to_csv(sep=separator)
    assert list(read(content).index) == list(expected.index)
    with pytest.raises(TableError, match="line 7 has 102 fields"):
        read(content + separator.join("1" * 102) + "\n" + content.splitlines()[-1].replace("g", "h"))


def test_text_tables_keep_text_and_know_their_lines(saved):
    table = read_text_table(saved("\ufeffPlates\n\nBar Code;Tag;CONC\n007; NA ;0,5\n\n8;;\n9;B;x\n"))
    assert table.to_dict("list") == {"Bar Code": ["007", "8", "9"], "Tag": ["NA", "", "B"], "CONC": ["0,5", "", "x"]}
    assert (find_column(table, "plate", "bar_code", "tag"), find_column(table, "well")) == ("Bar Code", None)
    np.testing.assert_array_equal(number_column(table.iloc[:2], "CONC"), [0.5, np.nan])
    with pytest.raises(TableError, match=r"table\.csv, line 7, column 'CONC': 'x'"):
        number_column(table[table["Tag"] == "B"], "CONC")


@pytest.mark.parametrize(("cell", "message"), [("inf", "not a finite number"), ("38.027", "decimal or thousands")])
def test_a_text_column_follows_the_rules_for_numbers(saved, cell, message):
    with pytest.raises(TableError, match=f"line 2.*{message}"):
        number_column(read_text_table(saved(f"id;a\ns1;{cell}\n")), "a")
