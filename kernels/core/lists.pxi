# Sparse rows as the kernels see them.
#
# Needs: core/arrays.

cdef struct Span:
    const int32_t* columns
    const float* values
    size length
    int32_t dropped


cdef class Lists:
    """A list of columns for each query: row `rows[q]` of a matrix, less column `dropped[q]`.

    Row −1 is empty and column −1 drops nothing. Without `rows`, query q is row q.
    """
    cdef const int64_t* offsets
    cdef const int32_t* columns
    cdef const float* values
    cdef const int32_t* rows
    cdef const int32_t* dropped
    cdef tuple arrays
    cdef size width
    cdef readonly size count

    def __init__(self, matrix, rows=None, dropped=None):
        offsets, columns, values, self.width = matrix
        self.arrays = offsets, columns, values, rows, dropped
        self.offsets = <const int64_t*>data_of(offsets, b"i", 8)
        self.columns = <const int32_t*>data_of(columns, b"i", 4)
        self.values = <const float*>data_of(values, b"f", 4)
        self.rows = <const int32_t*>data_or_null(rows, b"i", 4)
        self.dropped = <const int32_t*>data_or_null(dropped, b"i", 4)
        self.count = length_of(rows) if self.rows else length_of(offsets) - 1

    cdef size entries(self) noexcept:
        """The length of all the queries' lists, with their dropped columns."""
        cdef size q, n = 0
        for q in range(self.count):
            n += span_of(self, q).length
        return n


cdef inline size row_of(Lists lists, size query) noexcept nogil:
    return lists.rows[query] if lists.rows else query


cdef inline Span span_of(Lists lists, size query) noexcept nogil:
    cdef size row = row_of(lists, query), start
    if row < 0:
        return Span(NULL, NULL, 0, -1)
    start = lists.offsets[row]
    return Span(&lists.columns[start], &lists.values[start], lists.offsets[row + 1] - start,
                lists.dropped[query] if lists.dropped else -1)


cdef size longest_list(Lists lists, size start, size stop) noexcept:
    cdef size q, longest = 0
    for q in range(start, stop):
        longest = max(longest, span_of(lists, q).length)
    return longest


cdef inline size place_in(Span row, size column) noexcept nogil:
    """Where a sorted row has a column, or −1."""
    cdef size low = 0, length = row.length, half
    while length > 1:
        half = length // 2
        low += half if row.columns[low + half] <= column else 0
        length -= half
    return low if length and row.columns[low] == column else -1


cdef inline float value_at(Span row, size column) noexcept nogil:
    cdef size place = place_in(row, column)
    return row.values[place] if place >= 0 else 0


def find_columns(Lists lists, const int32_t[:, ::1] columns, size start, size stop,
                 int64_t[:, ::1] out):
    """For each row's columns, the number of the matrix's entry there, or −1."""
    cdef size q, j, place
    with nogil:
        for q in range(start, stop):
            for j in range(columns.shape[1]):
                place = place_in(span_of(lists, q), columns[q, j])
                out[q, j] = lists.offsets[q] + place if place >= 0 else -1


cdef inline size merge(Span a, Span b, int32_t* columns, float* values) noexcept nogil:
    """Write the sum of two sorted lists, unless `columns` is NULL, and return its length."""
    cdef size i = 0, j = 0, at = 0
    cdef int32_t column
    cdef float value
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
        if columns:
            columns[at], values[at] = column, value
        at += 1
    return at


def merge_lists(Lists first not None, Lists second not None):
    """The offsets, columns and values of the sum of each query's two sorted lists."""
    cdef size room = first.entries() + second.entries(), q, end = 0
    offsets = new_array(first.count + 1, cnp.NPY_INT64)
    columns, values = new_array(room, cnp.NPY_INT32), new_array(room, cnp.NPY_FLOAT32)
    cdef int64_t* offset = <int64_t*>cnp.PyArray_DATA(offsets)
    cdef int32_t* column = <int32_t*>cnp.PyArray_DATA(columns)
    cdef float* value = <float*>cnp.PyArray_DATA(values)
    offset[0] = 0
    with nogil:
        for q in range(first.count):
            end += merge(span_of(first, q), span_of(second, q), column + end, value + end)
            offset[q + 1] = end
    return (offsets, columns, values) if end == room else (offsets, columns[:end], values[:end])


def merge_rows(Lists first, Lists second, size start, size stop, int64_t[::1] offsets,
               int32_t[::1] columns=None, float[::1] values=None):
    """The same in two passes. Without `columns`, each row's length goes to `offsets`."""
    cdef size q
    with nogil:
        for q in range(start, stop):
            if columns is None:
                offsets[q] = merge(span_of(first, q), span_of(second, q), NULL, NULL)
            else:
                merge(span_of(first, q), span_of(second, q), &columns[offsets[q]],
                      &values[offsets[q]])


def copy_lists(Lists lists, size start, size stop, const int64_t[::1] offsets, int32_t[::1] columns,
               float[::1] values):
    """Write each query's whole list from its offset on."""
    cdef Span row
    cdef size q
    with nogil:
        for q in range(start, stop):
            if q + 16 < stop:
                prefetch(&lists.offsets[max(row_of(lists, q + 16), 0)])
                row = span_of(lists, q + 8)
                prefetch(row.columns)
                prefetch(row.values)
            row = span_of(lists, q)
            if row.length:
                memcpy(&columns[offsets[q]], row.columns, 4 * row.length)
                memcpy(&values[offsets[q]], row.values, 4 * row.length)
