import numpy as np
import pytest
from references import dense, random_matrix
from scipy import sparse

from fastrec.engine import sparse as ours
from fastrec.engine.sparse import as_csr

SHAPES = [(0, 3), (3, 0), (1, 1), (17, 33), (3000, 400)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("threads", [1, 3])
def test_passes_agree_with_numpy(shape, threads):
    a, b = random_matrix(*shape), random_matrix(*shape, seed=1)
    matrix = as_csr(a, threads)
    rows, columns = np.arange(shape[0]) % 5, np.arange(shape[1]) % 3
    assert np.array_equal(dense(ours.transpose(matrix, threads)), a.T)
    assert ours.check(ours.transpose(matrix, threads))
    assert np.array_equal(ours.row_sums(matrix, threads, columns), a @ columns)
    assert np.array_equal(ours.row_sums(matrix, threads, squared=True), (a * a).sum(1))
    scaled = ours.scaled(matrix, rows, columns, threads)
    assert np.array_equal(dense(scaled), rows[:, None] * a * columns)
    assert np.array_equal(dense(ours.add(matrix, as_csr(b))), a + b)
    assert np.array_equal(dense(ours.stack([matrix, as_csr(b)])), np.vstack([a, b]))
    assert np.array_equal(dense(matrix.where(matrix.values > 2)), a * (a > 2))
    chosen = np.arange(-1, shape[0])[::-1]
    with_empty = np.vstack([a, np.zeros((1, shape[1]))])
    assert np.array_equal(dense(ours.take_rows(matrix, chosen, threads)), with_empty[chosen])


def test_unsorted_repeated_and_read_only_entries_become_canonical():
    arrays = np.array([1, 2, 3, 4]), np.array([2, 0, 2, 1]), np.array([0, 3, 4])
    given = sparse.csr_array(arrays, shape=(2, 3))
    for array in (given.data, given.indices, given.indptr):
        array.setflags(write=False)
    matrix = as_csr(given)
    assert matrix.columns.tolist() == [0, 2, 1]
    assert matrix.values.tolist() == [2, 4, 4]
    assert given.indices.tolist() == [2, 0, 2, 1]


@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.csc_matrix, sparse.lil_array, list])
def test_other_formats_are_converted(kind):
    a = random_matrix(5, 7)
    assert np.array_equal(dense(as_csr(kind(a))), a)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    ("part", "place", "value", "message"),
    [
        ("indices", 1, 4, "column 4"),
        ("indices", 1, -1, "column -1"),
        ("indices", 1, 2**32 + 1, "entry in column"),
        ("indptr", 2, 0, "offsets"),
        ("indptr", 1, 99, "offsets"),
        ("indptr", 4, 99, "offsets"),
        ("indptr", 0, -1, "offsets"),
        ("data", 0, np.nan, "NaN"),
        ("data", 0, np.inf, "infinity"),
    ],
)
def test_malformed_matrices_are_refused(kind, part, place, value, message):
    matrix = kind(np.eye(4))
    matrix.indices = matrix.indices.astype(np.int64)
    getattr(matrix, part)[place] = value
    with pytest.raises(ValueError, match=message):
        as_csr(matrix)
