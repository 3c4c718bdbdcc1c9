"""Dense arrays laid out for the vector kernels."""

import numpy as np
from numpy.typing import DTypeLike

from fastrec._kernels import native
from fastrec.engine import cluster
from fastrec.engine.blas import serial_blas
from fastrec.engine.threads import cut, run

# Nanoseconds to draw one number. Every seeded model changes with these.
_NORMAL_NS = 5
_UNIFORM_NS = 2


def padded(width: int, dtype: DTypeLike = np.float32) -> int:
    """`width` rounded up to whole vectors: on a cluster, to the widest that a node may have."""
    lanes = (64 if cluster.active() else 4 * native.VECTOR_LANES) // np.dtype(dtype).itemsize
    return -(-width // lanes) * lanes


def aligned_zeros(rows: int, width: int, dtype: DTypeLike = np.float32) -> np.ndarray:
    """Zeros that start on a cache line: a vector load that straddles two costs double."""
    itemsize = np.dtype(dtype).itemsize
    memory = np.zeros(rows * width + 64 // itemsize, dtype)
    skip = -memory.ctypes.data % 64 // itemsize
    return memory[skip : skip + rows * width].reshape(rows, width)


def empty_square(n: int) -> np.ndarray:
    """A square matrix whose rows are aligned, and may be written up to a whole vector."""
    return aligned_zeros(n, padded(n))[:, :n]


def pad(array: np.ndarray, dtype: DTypeLike = np.float32, threads: int | None = 1) -> np.ndarray:
    """An aligned copy whose rows are filled out to whole vectors with zeros."""
    rows, width = array.shape
    out = aligned_zeros(rows, padded(width, dtype), dtype)

    def copy(start: int, stop: int) -> None:
        out[start:stop, :width] = array[start:stop]

    run(copy, cut(rows, row_ns=width), threads)
    return out


def fill_normal(out: np.ndarray, scale: float, seed: int, threads: int | None) -> None:
    """Fill with N(0, scale²)."""
    _fill(out, "standard_normal", _NORMAL_NS, scale, seed, threads)


def fill_uniform(
    out: np.ndarray, scale: float, seed: int, threads: int | None, low: float = 0
) -> None:
    """Fill uniformly from [low, low + scale)."""
    _fill(out, "random", _UNIFORM_NS, scale, seed, threads)
    if low:
        out += low


def _fill(
    out: np.ndarray, method: str, draw_ns: float, scale: float, seed: int, threads: int | None
) -> None:
    """Each chunk has its own generator, so the bounds of chunks shape the numbers."""

    def draw(start: int, stop: int) -> None:
        part = out[start:stop]
        generator = np.random.default_rng([seed, start])
        np.multiply(getattr(generator, method)(part.shape, np.float32), scale, out=part)

    run(draw, cut(len(out), row_ns=draw_ns * out.shape[1]), threads)


def matmul(left: np.ndarray, right: np.ndarray, threads: int | None) -> np.ndarray:
    """left @ right, with the rows of `left` shared among the pool."""
    out = aligned_zeros(len(left), right.shape[1], left.dtype)
    with serial_blas():
        run(
            lambda start, stop: np.matmul(left[start:stop], right, out=out[start:stop]),
            cut(len(left), row_ns=right.size / 40 + right.shape[1], multiple=96),
            threads,
        )
    return out


def row_norms(vectors: np.ndarray, threads: int | None) -> np.ndarray:
    """The rows' lengths, with a tiny one for a zero row so that its cosines are 0."""
    norms = np.empty(len(vectors), np.result_type(vectors, np.float32))

    def measure(start: int, stop: int) -> None:
        part = vectors[start:stop].astype(norms.dtype, copy=False)
        np.sqrt(np.einsum("ij,ij->i", part, part), out=norms[start:stop])

    run(measure, cut(len(vectors), row_ns=5 + vectors.shape[1] / 4), threads)
    norms[norms == 0] = 1e-10
    return norms


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Each row scaled to length 1. A row of zeros stays so."""
    vectors = vectors.astype(np.result_type(vectors, np.float32), copy=False)
    return vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-30)[:, None]


def absolute_sums(vectors: np.ndarray, threads: int | None, most: int = 12_000) -> np.ndarray:
    """Σ_i |v_i · v_j| for each j. Beyond `most` vectors, the sum is estimated from that many,
    spaced evenly by cumulative length, so that the cost stays linear."""
    chosen = vectors
    if len(vectors) > most:
        lengths = np.linalg.norm(vectors, axis=1).astype(np.float64) + 1e-30
        ends = lengths.cumsum()
        at = ends.searchsorted((np.arange(most) + 0.5) * (ends[-1] / most))
        chosen = (vectors[at] * (ends[-1] / most / lengths[at])[:, None]).astype(np.float32)
    out = np.empty(len(vectors))

    def add_up(start: int, stop: int) -> None:
        for first in range(start, stop, 32):
            products = vectors[first : min(first + 32, stop)] @ chosen.T
            out[first : first + len(products)] = np.abs(products, out=products).sum(axis=1)

    with serial_blas():
        run(add_up, cut(len(vectors), row_ns=len(chosen) + chosen.size / 40), threads)
    return out
