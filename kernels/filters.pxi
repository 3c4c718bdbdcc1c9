# What may not be offered to a query.

cdef inline void lower_to(float* scores, const float* ceiling, size n) noexcept nogil:
    cdef size j
    for j in range(n):
        scores[j] = ceiling[j] if ceiling[j] < scores[j] else scores[j]


cdef class Filter:
    """Leaves out the columns in each of `excluded`, those not in the sorted `only`, and those
    whose `ceiling` is −∞ (it is +∞ for the rest). Excluded columns may come in any order."""
    cdef Lists first
    cdef Filter rest
    cdef Lists only
    cdef const float* ceiling
    cdef object ceiling_array

    def __init__(self, excluded=(), Lists only=None, ceiling=None):
        self.only, self.ceiling_array = only, ceiling
        self.ceiling = <const float*>data_or_null(ceiling, b"f", 4)
        if excluded:
            self.first = excluded[0]
        if len(excluded) > 1:
            self.rest = Filter(excluded[1:])

    cdef void strike(self, size query, float* scores, size column, size columns,
                     float struck) noexcept nogil:
        """Apply the query's own lists to its scores for `columns` columns from `column` on."""
        cdef Span listed
        cdef size e, j, done = 0
        if self.first is not None:
            listed = span_of(self.first, query)
            for e in range(listed.length):
                j = listed.columns[e] - column
                if <size_t>j < <size_t>columns and listed.columns[e] != listed.dropped:
                    scores[j] = struck
        if self.rest is not None:
            self.rest.strike(query, scores, column, columns, struck)
        if self.only is not None:
            listed = span_of(self.only, query)
            for e in range(listed.length):
                if column <= listed.columns[e] < column + columns:
                    for j in range(done, listed.columns[e] - column):
                        scores[j] = struck
                    done = listed.columns[e] - column + 1
            for j in range(done, columns):
                scores[j] = struck

    cdef void apply(self, size query, float* scores, size column, size columns) noexcept nogil:
        """Set what is left out to −∞, and with it a vector's worth after the last column."""
        self.strike(query, scores, column, columns, -INFINITY)
        if self.ceiling:
            lower_to(scores, &self.ceiling[column], columns)
        store(scores + columns, splat(-INFINITY))
