import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from gpuforest.io import TableError, read_features, read_samples, read_table, read_text_table

VALUES = {"a": [0.1, np.nan], "b": pd.array([1, None], "Int64"), "c": ["0.5", "NA"], "d": [True, False]}
LAYOUTS = {
    "index": lambda table: table,
    "unnamed index": lambda table: table.rename_axis(None),
    "column": lambda table: table.reset_index(),
    "filtered rows": lambda table: table.reset_index().set_axis([9, 4]),
    "categories": lambda table: table.reset_index().astype({"sample": "category"}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["007", "NA"], ["007", "NA"]),
        ([906826, 5], ["906826", "5"]),
        ([1503362.0, 5.0], ["1503362", "5"]),
        (range(1, 3), ["1", "2"]),
    ],
)
def test_ids_are_found_wherever_pandas_puts_them(tmp_path, layout, ids, expected):
    LAYOUTS[layout](pd.DataFrame(VALUES, pd.Index(ids, name="sample"))).to_parquet(tmp_path / "a.parquet")
    table = read_table(tmp_path / "a.parquet")
    assert (list(table.index), list(table.columns)) == (expected, list(VALUES))
    np.testing.assert_array_equal(table, [[0.1, 1, 0.5, 1], [np.nan, np.nan, np.nan, 0]])


def test_text_and_transposed_tables(tmp_path):
    pd.DataFrame({"gene": ["A", "B"], "s1": [1.5, np.nan], "s2": [3, 4]}).to_parquet(tmp_path / "a.parquet")
    assert read_text_table(tmp_path / "a.parquet").to_numpy().tolist() == [["A", "1.5", "3"], ["B", "", "4"]]
    assert read_features(tmp_path / "a.parquet", genes={"A"}).to_dict() == {"A": {"s1": 1.5, "s2": 3}}


def test_an_unnamed_index_of_numbers_can_hold_the_ids_of_text(tmp_path):
    pd.DataFrame({"tissue": ["lung", "skin", "lung"]}, [906826, 5, 77]).to_parquet(tmp_path / "a.parquet")
    assert list(read_samples(tmp_path / "a.parquet").index) == ["906826", "5", "77"]


@pytest.mark.parametrize(("cells", "message"), [(["1", "x"], "row 2, column 'a': 'x'"), ([[1], [2]], "holds list")])
def test_what_is_no_number_is_named(tmp_path, cells, message):
    pd.DataFrame({"id": ["s1", "s2"], "a": cells}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(TableError, match=message):
        read_table(tmp_path / "a.parquet")


def test_columns_that_a_model_lacks_are_not_read(tmp_path):
    pd.DataFrame({"id": ["s1"], "A": [1.5], "B": [2.5]}).to_parquet(path := tmp_path / "a.parquet")
    damaged = pq.read_metadata(path).row_group(0).column(2)
    with path.open("r+b") as file:
        file.seek(damaged.dictionary_page_offset)
        file.write(b"\xff" * damaged.total_compressed_size)
    assert read_features(path, genes=["A"]).to_dict() == {"A": {"s1": 1.5}}
    with pytest.raises(TableError, match="not a complete Parquet file"):
        read_features(path)


def test_a_broken_file_is_named(saved):
    with pytest.raises(TableError, match=r"a\.parquet is not a complete Parquet file"):
        read_table(saved("id,a\ns1,1\n", "a.parquet"))
