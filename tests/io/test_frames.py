import numpy as np
import pandas as pd
import pytest

from gpuforest.io import TableError
from gpuforest.io.frames import numeric_table


def test_labels_become_text_and_values_floats_without_touching_the_original():
    original = pd.DataFrame({7: pd.array([1, None], "Int64"), " b": [True, False], "c": ["0.5", None]}, [10, 20])
    before = original.copy()
    table = numeric_table(original, "the table")
    assert (list(table.index), list(table.columns)) == (["10", "20"], ["7", "b", "c"])
    np.testing.assert_array_equal(table, [[1, 1, 0.5], [np.nan, 0, np.nan]])
    pd.testing.assert_frame_equal(original, before)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"a": [1, "lung"]}, ["s1", "s2"]), "sample 's2', column 'a': 'lung'"),
        (pd.DataFrame({"a": [np.inf]}, ["s1"]), "sample 's1', column 'a': 'inf'"),
        (pd.DataFrame({"a": [1, 2]}, [1, "1"]), "repeats the sample id '1'"),
        (pd.DataFrame({"a": [1, 2]}, ["s1", None]), "lacks a sample id at position 2"),
    ],
)
def test_faults_are_named(table, message):
    with pytest.raises(TableError, match=f"the table.*{message}"):
        numeric_table(table, "the table")


def test_an_array_is_refused_for_having_no_ids():
    with pytest.raises(TypeError, match="DataFrame indexed by sample id"):
        numeric_table(np.ones((2, 2)), "the table")
