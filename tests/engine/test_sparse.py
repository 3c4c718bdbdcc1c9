import numpy as np
import pytest
from references import dense, random_matrix
from scipy import sparse

from fastrec._kernels import native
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
    assert np.array_equal(dense(ours.add(matrix, as_csr(b), threads)), a + b)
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


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("value", [np.float32, np.float64])
def test_plain_rows_are_those_of_the_general_way(index, value):
    matrix, rows = sparse.csr_matrix(random_matrix(9, 30, 0.2), dtype=value), np.int32([8, 0, 8, 3])
    matrix.indptr, matrix.indices = matrix.indptr.astype(index), matrix.indices.astype(index)
    for chosen, expected in ((None, as_csr(matrix)), (rows, as_csr(matrix[rows]))):
        got = native.plain_rows(matrix, 9, 30, chosen)
        assert all(map(np.array_equal, got, expected))


@pytest.mark.parametrize(
    ("name", "spoilt"),
    [
        ("indptr", [0, 4, 3]),
        ("indptr", [0, -1, 3]),
        ("indptr", [1, 2, 3]),
        ("indptr", [0, 2, 2]),
        ("indptr", [0, 3]),
        ("indices", [0, 3, 1]),
        ("indices", [-1, 2, 1]),
        ("indices", [0, 2**32 + 2, 1]),
        ("indices", [2, 0, 1]),
        ("indices", [2, 2, 1]),
        ("indices", np.array([0, 2, 1], ">i4")),
        ("indices", np.array([0, 0, 2, 0, 1])[::2]),
        ("data", [1, np.nan, 3]),
        ("data", [1, 1e300, 3]),
        ("data", [1.0, 2.0]),
        ("data", [1, 2, 3]),
    ],
)
def test_anything_unusual_is_left_to_the_general_way(name, spoilt):
    matrix = sparse.csr_matrix([[1.0, 0, 2], [0, 3, 0]])
    assert native.plain_rows(matrix, 2, 3)
    assert not (native.plain_rows(matrix, 2, 4) or native.plain_rows(matrix.T, 3, 2))
    setattr(matrix, name, np.asarray(spoilt))
    assert native.plain_rows(matrix, 2, 3) is None
