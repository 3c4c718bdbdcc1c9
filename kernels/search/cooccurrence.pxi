# The best entries in each row of a product of two sparse matrices. Every similarity is this
# kernel, with its scaling folded into the operands.
#
# Needs: core/arrays, core/lists, search/selection, search/filters.

cdef enum:
    BLOCK = 16  # columns that share one "touched" flag
    STRETCH = 64 * BLOCK  # columns whose flags share a cache line
    CACHED_ENTRIES = 1 << 21  # a larger matrix comes from memory, so more of a row is prefetched


cdef inline void scatter(Span row, float weight, float* sums, uint8_t* touched) noexcept nogil:
    """sums += weight × row. A row's columns are distinct, so four are read before any is written."""
    cdef size e = 0
    cdef int i
    cdef size column[4]
    cdef float sum[4]
    while e + 4 <= row.length:
        for i in range(4):
            column[i] = <unsigned>row.columns[e + i]
            sum[i] = sums[column[i]] + weight * row.values[e + i]
        for i in range(4):
            sums[column[i]] = sum[i]
            if touched:
                touched[column[i] >> 4] = 1
        e += 4
    while e < row.length:
        sums[row.columns[e]] += weight * row.values[e]
        if touched:
            touched[row.columns[e] >> 4] = 1
        e += 1


cdef inline void add_rows(Span left, Lists right, float* sums, uint8_t* touched) noexcept nogil:
    cdef size e, line
    cdef Span ahead
    cdef bint far = right.offsets[right.count] > CACHED_ENTRIES
    for e in range(left.length):
        if e + 8 < left.length:
            prefetch(&right.offsets[left.columns[e + 8]])
        if e + 4 < left.length:
            ahead = span_of(right, left.columns[e + 4])
            prefetch(ahead.columns)
            prefetch(ahead.values)
            prefetch(ahead.columns + 16)
            prefetch(ahead.values + 16)
            if far:
                for line in range(2, 8):
                    prefetch(ahead.columns + min(16 * line, ahead.length))
                    prefetch(ahead.values + min(16 * line, ahead.length))
        if left.columns[e] != left.dropped:
            scatter(span_of(right, left.columns[e]), left.values[e], sums, touched)


cdef class Accumulator:
    """A row of sums and its flags. Both are all zero between calls, so it can be used again."""
    cdef Scratch memory
    cdef float* sums
    cdef uint8_t* touched
    cdef readonly size width

    def __init__(self, size width):
        self.width = width
        cdef size padded = (width + STRETCH - 1) // STRETCH * STRETCH
        self.memory = Scratch(4 * padded + padded // BLOCK)
        memset(self.memory.memory, 0, 4 * padded + padded // BLOCK)
        self.sums = <float*>self.memory.memory
        self.touched = <uint8_t*>(self.sums + padded)


cdef inline void drain(Best* best, float* sums, size column, size vectors, size width,
                       const float* mask) noexcept nogil:
    cdef size j
    if mask:
        lower_to(sums + column, mask + column, min(vectors * LANES, width - column))
    offer(best, sums + column, column, vectors, True)
    for j in range(vectors):
        store(sums + column + j * LANES, splat(0))


cdef inline void drain_touched(Best* best, float* sums, uint8_t* touched, size column, size width,
                               const float* mask) noexcept nogil:
    cdef uint64_t words[8]
    cdef uint64_t flags = 0
    cdef int i
    memcpy(words, touched, 64)
    for i in range(8):
        flags |= words[i]
    if not flags:
        return
    memset(touched, 0, 64)
    flags = 0
    for i in range(8):  # the multiplication gathers eight flags into the top byte
        flags |= (words[i] * 0x0102040810204080ULL >> 56) << 8 * i
    while flags:
        drain(best, sums, column + BLOCK * trailing_zeros(flags), BLOCK // LANES, width, mask)
        flags &= flags - 1


cdef size product_row(Lists left, size q, Lists right, Filter filter, bint ranked,
                      Accumulator accumulator, Best best, int32_t* columns,
                      float* values) noexcept nogil:
    """Write the largest non-zero entries of row q of left × right, and return how many."""
    cdef float* sums = accumulator.sums
    cdef uint8_t* touched = accumulator.touched
    cdef size width = right.width, work = 0, e = 0, column
    cdef Span row = span_of(left, q)
    while e < row.length and work * 24 < width:
        work += span_of(right, row.columns[e]).length
        e += 1
    # A busy row is scanned whole; a quiet one only where it was touched.
    cdef bint quiet = work * 24 < width
    if quiet:
        add_rows(row, right, sums, touched)
    else:
        add_rows(row, right, sums, NULL)
    filter.strike(q, sums, 0, width, 0)
    for e in range((width + STRETCH - 1) // STRETCH):
        column = e * STRETCH
        if quiet:
            drain_touched(&best, sums, touched + 64 * e, column, width, filter.mask)
        else:
            drain(&best, sums, column, whole_vectors(min(<size>STRETCH, width - column)) // LANES,
                  width, filter.mask)
    write_best(&best, ranked, columns, values)
    return best.count


def product_rows(Lists left, Lists right, size keep, Filter filter not None, bint ranked,
                 Accumulator accumulator, size start, size stop, int32_t[::1] counts,
                 int32_t[::1] columns, float[::1] values):
    """Write the `keep` best entries of rows start..stop of left × right, end to end."""
    cdef Scratch memory = Scratch(best_bytes(keep))
    cdef size q, at = 0
    with nogil:
        for q in range(start, stop):
            counts[q] = <int32_t>product_row(left, q, right, filter, ranked, accumulator,
                                             empty_best(memory.memory, keep), &columns[at],
                                             &values[at])
            at += counts[q]


def ranked_product(Lists row, Lists right, size keep, Filter filter not None,
                   Accumulator accumulator):
    """The same for one row and best first, as new arrays of columns and of float64 values."""
    cdef Scratch memory = Scratch(best_bytes(keep) + 8 * keep)
    cdef int32_t* found = <int32_t*>(<char*>memory.memory + best_bytes(keep))
    cdef float* scores = <float*>(found + keep)
    cdef size n = 0, i
    if keep:
        with nogil:
            n = product_row(row, 0, right, filter, True, accumulator,
                            empty_best(memory.memory, keep), found, scores)
    columns, values = new_array(n, cnp.NPY_INT32), new_array(n, cnp.NPY_FLOAT64)
    memcpy(cnp.PyArray_DATA(columns), found, 4 * n)
    for i in range(n):
        (<double*>cnp.PyArray_DATA(values))[i] = scores[i]
    return columns, values
