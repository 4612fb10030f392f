from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from gpuforest.engine.arrays import to_host
from gpuforest.engine.devices import choose_device
from gpuforest.engine.growing import binning
from gpuforest.engine.growing.binning import bin_features
from gpuforest.kernels.layout import Table, Values
from gpuforest.kernels.rules.bins import MISSING
from tests.support.recipes import COLUMNS, CRITERIA, assert_same_forest, grow, make_recipe

ANY_MAX_BINS = st.one_of(st.just(255), st.integers(2, 255), st.integers(2, 12))


def binned(X, max_bins=255, device="cpu", rows=None, n_jobs=1):
    *arrays, values = bin_features(X, rows, max_bins, choose_device(device, n_jobs))
    return Table(*map(to_host, arrays), Values(*map(to_host, values)))


def kept_column(table, feature):
    """A feature's values, as `Values` says to find them."""
    values, n_rows = table.values, table.codes.shape[1]
    flat, (start, stop) = np.concatenate([values.single, values.double]), values.first[feature : feature + 2]
    if values.row_step:
        return flat[start + np.arange(n_rows) * values.row_step]
    assert (np.diff(values.rows[start:stop]) > 0).all()
    return np.bincount(values.rows[start:stop], flat[start:stop], n_rows)


def assert_sound(X, table, max_bins):
    """Each bin is a run of the column's distinct values, which stay apart if there are bins enough. None is lost."""
    for feature, (x, codes) in enumerate(zip(X.T, table.codes, strict=True)):
        present = ~np.isnan(x)
        assert np.array_equal(codes != MISSING, present)
        x, codes = x[present], codes[present]
        n_bins, n_distinct = len(np.unique(codes)), len(np.unique(x))
        bounds = np.array([[x[codes == k].min(), x[codes == k].max()] for k in range(n_bins)]).reshape(-1, 2)
        assert (bounds[1:, 0] > bounds[:-1, 1]).all()
        assert n_bins == n_distinct if n_distinct <= max_bins else n_bins <= max_bins
        assert (table.zoom_octets[feature] > 0) == (n_bins < n_distinct)
        levels = table.levels[table.first_level[feature] :][codes]
        if n_bins < n_distinct:
            levels = np.where(np.isnan(levels), kept_column(table, feature)[present], levels)
        assert np.array_equal(levels, x)


@given(data=st.data(), max_bins=ANY_MAX_BINS, dtype=st.sampled_from([np.float32, np.float64]))
def test_any_floats_fall_into_ordered_bins(device, data, max_bins, dtype):
    shape = st.tuples(st.integers(1, 30), st.integers(1, 3))
    X = data.draw(arrays(dtype, shape, elements={"allow_infinity": False}))
    assert_sound(X, binned(X, max_bins, device), max_bins)


@settings(max_examples=100)
@given(
    n_rows=st.integers(1, 3000),
    missing=st.sampled_from([0, 0.1, 0.9]),
    max_bins=ANY_MAX_BINS,
    seed=st.integers(0, 1000),
)
def test_long_columns_with_ties_and_gaps_fall_into_ordered_bins(fast_device, n_rows, missing, max_bins, seed):
    X = make_recipe(n_rows, 5, seed=seed, missing=missing).X
    X = np.hstack([X, X[:, :2].round(1), np.minimum(X[:, :2], -1), np.maximum(X[:, :2], 1)])
    assert_sound(X, binned(X, max_bins, fast_device), max_bins)


@pytest.mark.parametrize("max_bins", [2, 16, 255])
@pytest.mark.parametrize("missing", [0, 0.5])
def test_no_bin_holds_much_more_than_its_share(max_bins, missing):
    codes = binned(make_recipe(20_000, 1, missing=missing).X, max_bins).codes[0]
    sizes = np.bincount(codes[codes != MISSING])
    assert sizes.max() <= sizes.sum() / (0.75 * max_bins) + 1  # a quarter of the bins go to the tails


def test_both_tails_get_ever_finer_bins():
    sizes = np.bincount(binned(COLUMNS["log_normal"](np.random.default_rng(0), (50_000, 1))).codes[0])
    assert sizes[0] == sizes[-1] == 1
    assert max(sizes[:10].sum(), sizes[-10:].sum()) < 50_000 / 255 / 4


def test_a_value_that_fills_most_of_a_column_gets_a_bin_of_its_own():
    X = COLUMNS["mostly_zero"](np.random.default_rng(0), 20_000)[:, None]
    table = binned(X)
    assert np.array_equal(table.levels[table.codes[0]] == 0, X[:, 0] == 0)


@pytest.mark.parametrize("zeros", [0.5, 0.9, 0.97])
def test_the_bins_that_a_tie_cannot_use_go_to_the_rest_of_the_column(fast_device, zeros):
    random = np.random.default_rng(0)
    x = random.random(20_000) * (random.random(20_000) > zeros)
    sizes = np.bincount(binned(x[:, None], device=fast_device).codes[0])[1:]
    assert sizes.max() <= 2 * np.count_nonzero(x) / 127  # half of the bins, each within twice its share


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_contiguous_floats_are_read_in_place(order, dtype):
    X = np.asarray(make_recipe(300, 4).X, dtype, order)
    table = binned(X)
    assert np.shares_memory(table.values.single if dtype is np.float32 else table.values.double, X)
    assert_sound(X, table, 255)


@pytest.mark.parametrize(("step", "kept"), [(1, np.float32), (2**24 + 1, np.float64)])
def test_only_columns_with_mixed_bins_are_copied_in_the_narrowest_exact_type(fast_device, step, kept):
    X = np.column_stack([np.arange(300) % 7, np.arange(300) * step, np.arange(300) % 2])
    table = binned(X, device=fast_device)
    assert table.values.single.nbytes + table.values.double.nbytes == 300 * np.dtype(kept).itemsize
    assert_sound(X, table, 255)


def test_a_sparse_matrix_may_repeat_and_shuffle_its_entries(fast_device):
    random = np.random.default_rng(0)
    X = sparse.csc_matrix((random.normal(size=900), random.integers(0, 400, 900), [0, 3, 900]), shape=(400, 2))
    before = X.indices.copy()
    table = binned(X, 16, fast_device)
    assert np.array_equal(X.indices, before)
    X.sum_duplicates()
    assert_sound(X.toarray(), table, 16)


@pytest.mark.parametrize("step", [2, -1])
def test_a_sparse_matrix_may_hold_a_strided_view(step):
    recipe = make_recipe(600, 1)
    X = sparse.csc_matrix(recipe.X)
    X.data = np.repeat(X.data, 2)[::2] if step == 2 else X.data[::-1].copy()[::-1]
    assert_same_forest(grow(replace(recipe, X=X)), grow(recipe))


@pytest.mark.parametrize("column", [[1, 2, 3, 3, 3, 3], [1, 1, 1, 1, 2, 3]])
def test_two_bins_still_part_a_column_that_is_tied_at_either_end(column):
    assert binned(np.array(column, float)[:, None], max_bins=2).codes.max() == 1


def test_short_gpu_memory_shrinks_the_blocks_and_keeps_the_bins(stand_in):
    X = np.random.default_rng(0).integers(0, 100, (3000, 12))
    stand_in.free_bytes, stand_in.largest_allocation = 600_000, 60_000  # the whole table takes 288,000 bytes
    assert_sound(X, binned(X, device="cuda"), 255)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nan_is_missing_whatever_its_sign(device, dtype):
    X = np.array([[2], [-np.nan], [1], [np.nan], [3]], dtype)  # 0 / 0 gives the negative one on x86
    assert_sound(X, binned(X, device=device), 255)


@pytest.mark.parametrize("form", [np.asfortranarray, sparse.csc_matrix, lambda X: X[::-1].copy()[::-1]])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_chosen_rows_bin_alike_in_any_layout_and_across_blocks(fast_device, form, n_jobs):
    X, rows = make_recipe(450, 600).X, np.flatnonzero(np.arange(450) % 3)
    found = binned(form(X), device=fast_device, rows=rows, n_jobs=n_jobs)
    for column in (0, 255, 256, 599):
        alone = binned(X[rows][:, [column]])
        assert np.array_equal(found.codes[column], alone.codes[0])
    assert_sound(X[rows][:, :9], found._replace(codes=found.codes[:9]), 255)


@pytest.mark.parametrize("n_features", [1, 5, 64, 65])
@pytest.mark.parametrize("criterion", CRITERIA[::2])
def test_a_table_kept_by_row_grows_the_same_forest(monkeypatch, fast_device, n_features, criterion):
    recipe = make_recipe(2500, n_features, criterion, min_leaf=3)  # nodes from several cached blocks to a few rows
    assert not len(binned(recipe.X).codes_by_row)
    by_column = grow(recipe, fast_device)
    monkeypatch.setattr(binning, "_TALL_CELLS", 0)
    table = binned(recipe.X)
    assert np.array_equal(table.codes_by_row, table.codes.T)
    assert np.shares_memory(table.codes_by_row, table.codes) == (n_features <= 64)
    assert_same_forest(grow(recipe, fast_device), by_column)
