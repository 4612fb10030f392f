import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gpuforest.io import write_table
from gpuforest.io.writing import check_output


def test_formulas_become_text_and_all_else_is_kept(tmp_path):
    formulas = ["=1+1", "+SUM(A1)", "-1+2", "@A1", "\t=1"]
    ordinary = ["007", "-5", "5-FU", "(+)-JQ1", 'a,"b"', "NA"]
    write_table(pd.DataFrame({"sample": formulas + ordinary, "=drug": -1e-7}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["sample", "'=drug"]
    assert [row[0] for row in rows] == [f"'{formula}" for formula in formulas] + ordinary
    assert {float(row[1]) for row in rows} == {-1e-7}


@pytest.mark.parametrize(("name", "separator"), [("a.csv.gz", ","), ("a.tsv", "\t"), ("a.tsv.gz", "\t")])
def test_the_name_decides_the_format(tmp_path, name, separator):
    table = pd.DataFrame({"sample": ["Müller", "b"], "value": [0.25, None]})
    write_table(table, tmp_path / name)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / name, sep=separator), table)


def test_an_input_is_recognised_under_another_name(tmp_path):
    (tmp_path / "input.csv").write_text("data")
    (tmp_path / "link.csv").symlink_to(tmp_path / "input.csv")
    with pytest.raises(ValueError, match="also an input"):
        check_output(tmp_path / "link.csv", [tmp_path / "input.csv"])


@pytest.mark.parametrize("name", [".", "absent/out.csv"])
def test_an_unwritable_place_is_refused(tmp_path, name):
    with pytest.raises(OSError, match="Cannot write"):
        check_output(tmp_path / name)


def test_checking_leaves_nothing_behind(tmp_path):
    check_output(tmp_path / "out.csv", [tmp_path / "absent.csv"])
    assert not list(tmp_path.iterdir())


def test_csv_holds_what_pandas_would_write(tmp_path):
    floats = np.random.default_rng(0).lognormal(0, 20, 4)
    table = pd.DataFrame(
        {
            "text": ["a\nb", "c\rd", None, ""],
            "float": floats,
            "whole": [1.0, -2.0, 0.0, 3.0],
            "gaps": [np.nan, np.inf, -np.inf, 0.5],
            "single": np.float32([0.1, 0.2, 0.3, 4]),
            "int": pd.array([1, None, 3, 2**40], "Int64"),
            "bool": [True, False, True, True],
            "category": pd.Categorical(["x", None, "y,z", "x"]),
            "mixed": [1, True, -1e-7, None],
            7: None,
        }
    )
    write_table(table, tmp_path / "ours.csv")
    table.to_csv(tmp_path / "theirs.csv", index=False, lineterminator="\r\n")
    ours, theirs = (pd.read_csv(tmp_path / name, engine="python") for name in ("ours.csv", "theirs.csv"))
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-15, atol=0)


@pytest.mark.parametrize("cells", [[], [None, "a"]])
def test_no_row_is_lost_or_gained(tmp_path, cells):
    write_table(pd.DataFrame({"a": cells}), tmp_path / "out.csv")
    assert len(pd.read_csv(tmp_path / "out.csv")) == len(cells)


def test_text_stays_text_in_a_workbook(tmp_path):
    texts = ["=1+1", "#N/A", "007", "SEPT2", "-5"]
    write_table(pd.DataFrame({"=sample": texts, "value": [0.25, None, 3, np.inf, -1]}), tmp_path / "out.xlsx")
    names, values = openpyxl.load_workbook(tmp_path / "out.xlsx").active.columns
    assert [(cell.value, cell.data_type) for cell in names] == [(text, "s") for text in ["=sample", *texts]]
    assert [cell.value for cell in values] == ["value", 0.25, None, 3, "inf", -1]


def test_a_table_too_long_for_a_sheet_is_refused(tmp_path):
    with pytest.raises(ValueError, match="do not fit in a sheet"):
        write_table(pd.DataFrame({"a": np.zeros(2**20)}), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_parquet_keeps_text_unchanged(tmp_path):
    table = pd.DataFrame({"sample": ["=A1", "007"], "value": [0.25, None]})
    write_table(table, tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), table)
