# Declarations of simd.h, and aligned memory. `real` is set by the file that includes this one.
cimport cython
from libc.float cimport FLT_MAX, FLT_MIN
from libc.math cimport INFINITY, NAN, fabsf, sqrt, sqrtf
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

import numpy as np

cdef extern from "simd.h" nogil:
    # Declared as numbers so that Cython lets +, - and * through to the C compiler.
    ctypedef float vec
    ctypedef float four
    ctypedef int ivec
    ctypedef int svec
    enum:
        LANES
        TILE_VECTORS
        VECTOR_BYTES
    void prefetch(const void* address)
    vec load(const real* source)
    void store(real* to, vec v)
    vec splat(real x)
    vec muladd(vec a, vec b, vec c)
    real total(vec v)
    const real* afresh(const real* address)
    real first_lane(vec v)
    uint64_t high_product(uint64_t a, uint64_t b)
    four load_four(const real* source)
    four totals(const vec* vectors)
    four positive_part(four f)
    real total_of_four(four f)
    vec spread(four f, int constant)
    vec vmin(vec a, vec b)
    vec vmax(vec a, vec b)
    vec magnitude(vec v)
    unsigned above(vec a, vec b)
    unsigned equal(vec a, vec b)
    vec if_above(vec a, vec b, vec yes, vec no)
    vec rsqrt(vec v)
    float lowest(vec v)
    int count_bits(unsigned bits)
    ivec load_ids(const int32_t* source)
    ivec ids_from(int32_t first)
    int count_below(ivec ids, int32_t limit)
    ivec no_tally()
    ivec tally_above(ivec tally, vec a, vec b)
    int tally_total(ivec tally)
    vec lane_numbers()
    void compress(unsigned bits, vec v, ivec ids, float* to, int32_t* ids_to)
    svec load_shorts(const void* source)
    void store_shorts(int16_t* to, svec v)
    svec splat_short(int x)
    svec splat_two_shorts(int32_t x)
    svec add_byte_products(svec sums, svec a, svec b)
    uint64_t shorts_above(svec a, svec b)
    int instruction_set_count()

cdef extern from * nogil:
    int trailing_zeros "__builtin_ctzll" (uint64_t)

ctypedef Py_ssize_t size

VECTOR_LANES = LANES
INSTRUCTION_SET_COUNT = instruction_set_count()


cdef inline size whole_vectors(size n) noexcept nogil:
    return (n + LANES - 1) // LANES * LANES


cdef inline vec lane_products(const real* a, const real* b, size width) noexcept nogil:
    """a · b over whole vectors, still to be added up across the lanes."""
    cdef vec sum = splat(0)
    cdef size j
    for j in range(width // LANES):
        sum = muladd(load(a + j * LANES), load(b + j * LANES), sum)
    return sum


cdef inline real dot(const real* a, const real* b, size width) noexcept nogil:
    return total(lane_products(a, b, width))


cdef inline void copy_vectors(const real* source, real* to, size width) noexcept nogil:
    """For rows too short to repay a call of memcpy."""
    cdef size j
    for j in range(width // LANES):
        store(to + j * LANES, load(source + j * LANES))


cdef inline void prefetch_row(const real* row, size width) noexcept nogil:
    cdef size line
    for line in range((width * <size>sizeof(real) + 63) // 64):
        prefetch(<const char*>row + 64 * line)


cdef inline void require(bint holds, str otherwise) except *:
    if not holds:
        raise ValueError(f"shapes do not agree: {otherwise}")


@cython.internal
cdef class Scratch:
    """Uninitialised memory on a cache-line boundary, with a vector to spare at its end."""
    cdef void* memory
    cdef void* block
    cdef object array

    def __cinit__(self, size n_bytes):
        cdef size_t start
        if n_bytes >= 1 << 22:  # NumPy asks for huge pages, which spare random access the TLB
            self.array = np.empty(n_bytes + 128, np.uint8)
            start = self.array.ctypes.data
        else:
            self.block = malloc(n_bytes + 128)
            if not self.block:
                raise MemoryError(f"cannot allocate {n_bytes:,} bytes")
            start = <size_t>self.block
        self.memory = <void*>((start + 63) & ~<size_t>63)

    def __dealloc__(self):
        free(self.block)
