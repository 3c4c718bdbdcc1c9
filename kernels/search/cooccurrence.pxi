# The best entries in each row of a product of two sparse matrices. Every similarity is this
# kernel, with its scaling folded into the operands.
#
# Needs: core/arrays, core/lists, search/selection, search/filters.

cdef enum:
    QUIET = 4  # a row with under one term for this many columns is read back term by term
    STRETCH = 1024  # columns of a busy row that are offered and cleared while in cache
    CACHED_ENTRIES = 1 << 21  # a larger matrix comes from memory, so more of a row is prefetched

cdef float[7] LAST_OF_FOUR = [0, 0, 0, 1, 1, 1, 1]


cdef inline void scatter_four(Span row, size e, const float* weights, float* sums,
                              int32_t* touched) noexcept nogil:
    """A row's columns are distinct, so four are read before any is written."""
    cdef size column[4]
    cdef float sum[4]
    cdef int i
    for i in range(4):
        column[i] = <unsigned>row.columns[e + i]
        sum[i] = sums[column[i]] + weights[i] * row.values[e + i]
    for i in range(4):
        sums[column[i]] = sum[i]
    if touched:
        memcpy(touched + e, row.columns + e, 16)


cdef inline void scatter(Span row, float weight, float* sums, int32_t* touched) noexcept nogil:
    """sums += weight × row, and its columns go to any `touched`."""
    cdef float weights[4]
    cdef size e = 0
    cdef int i
    if row.length < 4:
        for e in range(row.length):
            sums[row.columns[e]] += weight * row.values[e]
            if touched:
                touched[e] = row.columns[e]
        return
    for i in range(4):
        weights[i] = weight
    while e + 4 < row.length:
        scatter_four(row, e, weights, sums, touched)
        e += 4
    # The last four overlap those before, with no weight there: a second loop would be mispredicted.
    for i in range(4):
        weights[i] = weight * LAST_OF_FOUR[row.length - e - 1 + i]
    scatter_four(row, row.length - 4, weights, sums, touched)


cdef inline size add_rows(Span left, Lists right, float* sums, int32_t* touched) noexcept nogil:
    """sums += left × right. Returns the number of terms, whose columns go to any `touched`."""
    cdef size e, line, terms = 0
    cdef Span ahead, row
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
            row = span_of(right, left.columns[e])
            scatter(row, left.values[e], sums, touched + terms if touched else NULL)
            terms += row.length
    return terms


cdef class Accumulator:
    """A row of sums, and room to read it back. Sums and marks are all zero between calls."""
    cdef Scratch memory
    cdef float* sums
    cdef float* values  # of a quiet row's terms
    cdef int32_t* touched  # their columns
    cdef uint64_t* marks  # a bit for each column
    cdef uint64_t* marked_words  # a bit for each word of those
    cdef readonly size width

    def __init__(self, size width):
        cdef size padded = width // 4096 * 4096 + 4096, terms = padded // QUIET + 64
        cdef size n_bytes = 4 * padded + 8 * terms + padded // 8 + padded // 512
        self.width, self.memory = width, Scratch(n_bytes)
        memset(self.memory.memory, 0, n_bytes)
        self.sums = <float*>self.memory.memory
        self.values = self.sums + padded
        self.touched = <int32_t*>(self.values + terms)
        self.marks = <uint64_t*>(self.touched + terms)
        self.marked_words = self.marks + padded // 64


cdef inline void drain_busy(Best* best, float* sums, size width, const float* mask) noexcept nogil:
    """Offer every sum, and clear it."""
    cdef size column = 0, columns
    while column < width:
        columns = min(<size>STRETCH, width - column)
        if mask:
            lower_to(sums + column, mask + column, columns)
        offer(best, sums + column, column, whole_vectors(columns) // LANES, True)
        memset(sums + column, 0, 4 * columns)
        column += columns


cdef inline void drain_quiet(Best* best, Accumulator row, size terms, size width,
                             const float* mask) noexcept nogil:
    """The same through the row's terms. Only sums near the top are put in order of columns."""
    cdef float* sums = row.sums
    cdef float* values = row.values
    cdef const int32_t* touched = row.touched
    cdef size e, j, column, word
    cdef uint64_t bits, words, one = 1
    for e in range(terms):  # a column's later terms find 0
        values[e] = sums[touched[e]]
        sums[touched[e]] = 0
    for e in range(terms if mask else 0):
        values[e] = values[e] if mask[touched[e]] > 0 else 0
    memset(values + terms, 0, 4 * 64)
    cdef vec v, floor = splat(rough_threshold(values, whole_vectors(terms) // LANES, best.keep))
    for e in range(0, terms, 64):
        bits = 0
        for j in range(64 // LANES):
            v = load(values + e + j * LANES)
            bits |= <uint64_t>(above(v, floor) & ~equal(v, splat(0))) << j * LANES
        while bits:
            j, bits = e + trailing_zeros(bits), bits & bits - 1
            column = touched[j]
            sums[column] = values[j]
            row.marks[column >> 6] |= one << (column & 63)
            row.marked_words[column >> 12] |= one << (column >> 6 & 63)
    for e in range(width // 4096 + 1):
        words, row.marked_words[e] = row.marked_words[e], 0
        while words:
            word, words = 64 * e + trailing_zeros(words), words & words - 1
            bits, row.marks[word] = row.marks[word], 0
            while bits:
                column, bits = 64 * word + trailing_zeros(bits), bits & bits - 1
                offer_one(best, sums[column], column)
                sums[column] = 0


cdef size product_row(Lists left, size q, Lists right, Filter filter, bint ranked,
                      Accumulator accumulator, Best best, int32_t* columns,
                      float* values) noexcept nogil:
    """Write the largest non-zero entries of row q of left × right, and return how many."""
    cdef size width = right.width, terms = 0, e = 0
    cdef Span row = span_of(left, q)
    while e < row.length and terms * QUIET < width:
        terms += span_of(right, row.columns[e]).length
        e += 1
    if terms * QUIET < width:
        terms = add_rows(row, right, accumulator.sums, accumulator.touched)
        filter.strike(q, accumulator.sums, 0, width, 0)
        drain_quiet(&best, accumulator, terms, width, filter.mask)
    else:
        add_rows(row, right, accumulator.sums, NULL)
        filter.strike(q, accumulator.sums, 0, width, 0)
        drain_busy(&best, accumulator.sums, width, filter.mask)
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
