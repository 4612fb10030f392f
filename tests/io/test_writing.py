import csv

import pandas as pd
import pytest

from gpuforest.io import check_output, write_table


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
