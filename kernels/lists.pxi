# Sparse rows as the kernels see them, and the passes over them that set up a larger job.

cdef struct Span:
    const int32_t* columns
    const float* values
    size length
    int32_t dropped


cdef class Lists:
    """A list of columns for each query: row `rows[q]` of a matrix, less column `dropped[q]`.

    Row −1 is empty and column −1 drops nothing. Without `rows`, query q is row q.
    """
    cdef const int64_t[::1] offsets
    cdef const int32_t[::1] columns
    cdef const float[::1] values
    cdef const int32_t[::1] rows
    cdef const int32_t[::1] dropped
    cdef size width
    cdef readonly size count

    def __init__(self, matrix, const int32_t[::1] rows=None, const int32_t[::1] dropped=None):
        self.offsets, self.columns, self.values, self.width = matrix
        self.rows, self.dropped = rows, dropped
        self.count = self.offsets.shape[0] - 1 if rows is None else rows.shape[0]

    def entries(self):
        """The length of all the queries' lists, with their dropped columns."""
        cdef size q, n = 0
        for q in range(self.count):
            n += span_of(self, q).length
        return n


cdef inline size row_of(Lists lists, size query) noexcept nogil:
    return query if lists.rows is None else lists.rows[query]


cdef inline Span span_of(Lists lists, size query) noexcept nogil:
    cdef size row = row_of(lists, query), start
    if row < 0:
        return Span(NULL, NULL, 0, -1)
    start = lists.offsets[row]
    return Span(&lists.columns[start], &lists.values[start], lists.offsets[row + 1] - start,
                -1 if lists.dropped is None else lists.dropped[query])


def merge_lists(Lists first, Lists second, size start, size stop, size at, int64_t[::1] ends,
                int32_t[::1] columns, float[::1] values):
    """Write each query's list, or the sum of its two sorted lists, from position `at` on."""
    cdef Span a, b = Span(NULL, NULL, 0, -1)
    cdef size q, i, j
    cdef int32_t column
    cdef float value
    with nogil:
        for q in range(start, stop):
            a = span_of(first, q)
            if second is not None:
                b = span_of(second, q)
            i = j = 0
            while i < a.length or j < b.length:
                if j == b.length or (i < a.length and a.columns[i] <= b.columns[j]):
                    column, value = a.columns[i], a.values[i]
                    i += 1
                    if column == a.dropped:
                        continue
                    if j < b.length and b.columns[j] == column:
                        value += b.values[j]
                        j += 1
                else:
                    column, value = b.columns[j], b.values[j]
                    j += 1
                columns[at], values[at] = column, value
                at += 1
            ends[q] = at
    return at


ctypedef fused number:
    float
    double


def find_faults(const int64_t[::1] offsets, const int32_t[::1] columns, const float[::1] values,
                size width, size start, size stop):
    """Bits: 1 bad offsets, 2 a column out of range, 4 a value not finite, 8 not ascending."""
    cdef size i, e, first = offsets[start], last = offsets[stop], descents = 0
    cdef int faults = 0
    cdef unsigned outside = 0, endless = 0
    if not 0 <= first <= last <= columns.shape[0] == values.shape[0]:
        return 1
    if (start == 0 and first) or (stop + 1 == offsets.shape[0] and last != columns.shape[0]):
        return 1
    cdef const int32_t* column = &columns[0]
    cdef const unsigned* bits = <const unsigned*>&values[0]
    with nogil:
        for i in range(start, stop):
            if not offsets[i] <= offsets[i + 1] <= last:
                faults = 1
                break
            if first < offsets[i] < offsets[i + 1]:  # a new row may start lower
                descents -= column[offsets[i]] <= column[offsets[i] - 1]
        for e in range(first, last):
            outside |= <unsigned>column[e] >= <unsigned>width
            endless |= (bits[e] & 0x7F800000) == 0x7F800000
        for e in range(first + 1, last):
            descents += column[e] <= column[e - 1]
    return faults | outside << 1 | endless << 2 | (descents > 0) << 3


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
    cdef double mark = 0
    with nogil:
        for i in range(start, stop):
            if marks is not None:
                mark = marks[i]
            for e in range(offsets[i], offsets[i + 1]):
                out[columns[e], 0] += counts[e]
                out[columns[e], 1] = max(out[columns[e], 1], mark)


def relabel_rows(const int64_t[::1] offsets, const int32_t[::1] columns, const int32_t[::1] counts,
                 const int32_t[::1] labels, size start, size stop, int32_t[::1] out_columns,
                 float[::1] out_values):
    """Give the columns new, distinct numbers and sort each row by them.

    An entry's place is the number of lower labels in its row, a count with no branch to miss.
    """
    cdef size i, e, j, first, n, longest = 0, place
    for i in range(start, stop):
        longest = max(longest, offsets[i + 1] - offsets[i])
    cdef Scratch memory = Scratch(4 * longest)
    cdef int32_t* row = <int32_t*>memory.memory
    with nogil:
        for i in range(start, stop):
            first, n = offsets[i], offsets[i + 1] - offsets[i]
            for e in range(n):
                row[e] = labels[columns[first + e]]
            if n > 256:
                with gil:
                    order = np.argsort(<int32_t[:n]>row)
                    np.asarray(out_columns[first:first + n])[:] = np.take(<int32_t[:n]>row, order)
                    np.asarray(out_values[first:first + n])[:] = np.take(counts, first + order)
                continue
            for j in range(LANES):
                row[n + j] = 0x7FFFFFFF
            for e in range(n):
                place = first
                for j in range(whole_vectors(n) // LANES):
                    place += count_below(load_ids(row + j * LANES), row[e])
                out_columns[place], out_values[place] = row[e], counts[first + e]
