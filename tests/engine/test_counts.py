import numpy as np
import pytest
from references import dense, random_matrix

from fastrec._kernels import native
from fastrec.engine.counts import Counts
from fastrec.engine.sparse import as_csr, check, log1p, offsets_from


@pytest.mark.parametrize("shape", [(1, 1), (9, 15), (9, 34), (5, 513), (20_000, 40)])
@pytest.mark.parametrize("dropped", [0, 1])
def test_totals_and_relabelling(shape, dropped):
    lines, rng = random_matrix(*shape, 0.5), np.random.default_rng(0)
    matrix, marks = as_csr(lines), rng.normal(size=shape[0])
    counts = Counts(matrix.offsets, matrix.columns, matrix.values.astype(np.int32), shape[1])
    sums, highest = counts.totals(marks, 3)
    assert np.array_equal(sums, lines.sum(0))
    assert np.array_equal(highest, np.where(lines > 0, marks[:, None], -np.inf).max(0))
    labels = rng.permutation(shape[1] + 2)[: shape[1]]
    labels[: dropped * 3] = -1
    expected = np.zeros((shape[0], shape[1] + 2))
    expected[:, labels[labels >= 0]] = lines[:, labels >= 0]
    relabelled = counts.relabelled(labels, shape[1] + 2, 3)
    assert check(relabelled)
    assert np.array_equal(dense(relabelled), expected)
    assert np.array_equal(dense(log1p(matrix, 3)), np.log1p(lines))


def test_places_within_rows():
    sizes = [0, 1, 15, 16, 17, 256, 257, 0, 900]
    rows = [np.random.default_rng(n).permutation(n).astype(np.int32) for n in sizes]
    keys = 7 * np.concatenate(rows) - 100
    assert np.array_equal(native.places_in_rows(offsets_from(sizes), keys), np.concatenate(rows))
