# What may not be offered to a query.
#
# Needs: core/arrays, core/lists, search/variety.

cdef inline void lower_to(float* scores, const float* mask, size n) noexcept nogil:
    cdef size j
    for j in range(n):
        scores[j] = mask[j] if mask[j] < scores[j] else scores[j]


cdef class Filter:
    """Leaves out the columns in each of `excluded`, those not in the sorted `only`, and those
    whose `mask` is −∞ (it is +∞ for the rest). Excluded columns may come in any order.
    `caps` then limits how many of a list may be alike."""
    cdef Lists first
    cdef Filter rest
    cdef Lists only
    cdef const float* mask
    cdef object mask_array
    cdef Caps caps

    def __init__(self, excluded=(), Lists only=None, mask=None, Caps caps=None):
        self.only, self.mask_array, self.caps = only, mask, caps
        self.mask = <const float*>data_or_null(mask, b"f", 4)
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

    cdef void mark_excluded(self, size query, uint64_t* bits, size width) noexcept nogil:
        """Set a bit for each column in the query's excluded lists."""
        cdef Span listed
        cdef size e, column
        if self.first is not None:
            listed = span_of(self.first, query)
            for e in range(listed.length):
                column = listed.columns[e]
                if <size_t>column < <size_t>width and column != listed.dropped:
                    bits[column // 64] |= <uint64_t>1 << column % 64
        if self.rest is not None:
            self.rest.mark_excluded(query, bits, width)

    cdef void apply(self, size query, float* scores, size column, size columns) noexcept nogil:
        """Set what is left out to −∞, and with it a vector's worth after the last column."""
        self.strike(query, scores, column, columns, -INFINITY)
        if self.mask:
            lower_to(scores, &self.mask[column], columns)
        store(scores + columns, splat(-INFINITY))

    cdef void apply_to_list(self, size query, Span items, float* scores) noexcept nogil:
        """The same for the scores of the query's `only` list."""
        cdef Span excluded
        cdef size e, place
        if self.first is not None:
            excluded = span_of(self.first, query)
            for e in range(excluded.length):
                place = place_in(items, excluded.columns[e])
                if place >= 0 and excluded.columns[e] != excluded.dropped:
                    scores[place] = -INFINITY
        if self.rest is not None:
            self.rest.apply_to_list(query, items, scores)
        for e in range(items.length if self.mask else 0):
            scores[e] = min(scores[e], self.mask[items.columns[e]])
