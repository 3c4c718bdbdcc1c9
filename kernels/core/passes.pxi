# Passes over a whole sparse matrix, which set up a larger job.
#
# Needs: core/lists.

ctypedef fused number:
    float
    double


def find_faults(const int64_t[::1] offsets, const int32_t[::1] columns, const float[::1] values,
                size width, size start, size stop):
    """Bits: 1 bad offsets, 2 a column out of range, 4 a value not finite, 8 not ascending."""
    cdef size first = offsets[start], last = offsets[stop]
    cdef int faults
    if not 0 <= first <= last <= columns.shape[0] == values.shape[0]:
        return 1
    if (start == 0 and first) or (stop + 1 == offsets.shape[0] and last != columns.shape[0]):
        return 1
    with nogil:
        faults = faults_of(&offsets[0], &columns[0], &values[0], width, start, stop)
    return faults


cdef int faults_of(const int64_t* offsets, const int32_t* columns, const float* values, size width,
                   size start, size stop) noexcept nogil:
    cdef size i, e, first = offsets[start], last = offsets[stop], descents = 0
    cdef unsigned outside = 0, endless = 0
    cdef const unsigned* bits = <const unsigned*>values
    for i in range(start, stop):
        if not offsets[i] <= offsets[i + 1] <= last:
            return 1
        if first < offsets[i] < offsets[i + 1]:  # a new row may start lower
            descents -= columns[offsets[i]] <= columns[offsets[i] - 1]
    for e in range(first, last):
        outside |= <unsigned>columns[e] >= <unsigned>width
        endless |= (bits[e] & 0x7F800000) == 0x7F800000
    for e in range(first + 1, last):
        descents += columns[e] <= columns[e - 1]
    return outside << 1 | endless << 2 | (descents > 0) << 3


def count_columns(const int32_t[::1] columns, int64_t[::1] counts):
    cdef size e
    with nogil:
        for e in range(columns.shape[0]):
            counts[columns[e]] += 1


def transpose_rows(const int64_t[::1] offsets, const int32_t[::1] columns,
                   const number[::1] values, size start, size stop, int64_t[::1] cursors,
                   int32_t[::1] out_columns, number[::1] out_values):
    cdef size i, e, at
    with nogil:
        for i in range(start, stop):
            for e in range(offsets[i], offsets[i + 1]):
                at = cursors[columns[e]]
                cursors[columns[e]] = at + 1
                out_columns[at], out_values[at] = <int32_t>i, values[e]


def sum_rows(Lists lists, const float[::1] column_scale, bint squared, size start, size stop,
             double[::1] out):
    """Σ value × column_scale for each row; with `squared`, the values' squares."""
    cdef size i, e
    cdef Span row
    cdef double sum, value
    with nogil:
        for i in range(start, stop):
            row, sum = span_of(lists, i), 0
            for e in range(row.length):
                value = row.values[e]
                if squared:
                    value *= value
                sum += value if column_scale is None else value * column_scale[row.columns[e]]
            out[i] = sum


def scale_rows(Lists lists, const float[::1] row_scale, const float[::1] column_scale, size start,
               size stop, float[::1] out):
    cdef size i, e
    with nogil:
        for i in range(start, stop):
            for e in range(lists.offsets[i], lists.offsets[i + 1]):
                out[e] = lists.values[e] * row_scale[i] * column_scale[lists.columns[e]]


def total_columns(const int64_t[::1] offsets, const int32_t[::1] columns, const int32_t[::1] counts,
                  const double[::1] marks, size start, size stop, double[:, ::1] out):
    """For each column, add up its counts in out[:, 0] and keep its highest row mark in out[:, 1]."""
    cdef size i, e
    cdef double mark
    with nogil:
        if marks is None:
            for e in range(offsets[start], offsets[stop]):
                out[columns[e], 0] += counts[e]
        else:
            for i in range(start, stop):
                mark = marks[i]
                for e in range(offsets[i], offsets[i + 1]):
                    out[columns[e], 0] += counts[e]
                    out[columns[e], 1] = max(out[columns[e], 1], mark)


cdef size longest_row(const int64_t[::1] offsets, size start, size stop) noexcept:
    cdef size i, longest = 0
    for i in range(start, stop):
        longest = max(longest, offsets[i + 1] - offsets[i])
    return longest


cdef inline int find_places(int32_t* keys, size n, int32_t* places) except -1 nogil:
    """Where each of n distinct keys comes in ascending order. `keys` has a vector to spare.

    A place is the number of lower keys, a count with no branch to miss.
    """
    cdef size e, j
    cdef int32_t place
    if n > 256:
        with gil:
            np.asarray(<int32_t[:n]>places)[np.argsort(<int32_t[:n]>keys)] = np.arange(n)
        return 0
    for j in range(LANES):
        keys[n + j] = 0x7FFFFFFF
    for e in range(n):
        place = 0
        for j in range(whole_vectors(n) // LANES):
            place += count_below(load_ids(keys + j * LANES), keys[e])
        places[e] = place
    return 0


def places_in_rows(const int64_t[::1] offsets, const int32_t[::1] keys):
    """Each entry's place, from 0, when its row is sorted by keys that are distinct within it."""
    cdef size i, n, height = offsets.shape[0] - 1
    cdef Scratch memory = Scratch(4 * longest_row(offsets, 0, height))
    cdef int32_t[::1] places = np.empty(keys.shape[0], np.int32)
    with nogil:
        for i in range(height):
            n = offsets[i + 1] - offsets[i]
            memcpy(memory.memory, &keys[offsets[i]], 4 * n)
            find_places(<int32_t*>memory.memory, n, &places[offsets[i]])
    return places.base


def relabel_rows(const int64_t[::1] offsets, const int32_t[::1] columns, const int32_t[::1] counts,
                 const int32_t[::1] labels, size start, size stop, int32_t[::1] out_columns,
                 float[::1] out_values):
    """Give the columns new, distinct numbers and sort each row by them."""
    cdef size i, e, first, n, longest = longest_row(offsets, start, stop)
    cdef Scratch memory = Scratch(8 * longest)
    cdef int32_t* places = <int32_t*>memory.memory
    cdef int32_t* row = places + longest
    with nogil:
        for i in range(start, stop):
            first, n = offsets[i], offsets[i + 1] - offsets[i]
            for e in range(n):
                row[e] = labels[columns[first + e]]
            find_places(row, n, places)
            for e in range(n):
                out_columns[first + places[e]] = row[e]
                out_values[first + places[e]] = counts[first + e]
