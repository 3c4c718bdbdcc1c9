# The ways a model can say how it scores. Each is a queries × items matrix that is never held,
# only produced a tile at a time. An instance has scratch memory, so it serves one thread.
#
# Needs: core/lists, search/selection, search/filters.

cdef enum:
    FROM_SHORTLIST = 100  # the places of a two-stage ranking that the shortlist fills

SHORTLIST_PLACES = FROM_SHORTLIST


cdef class Scores:
    cdef readonly size width
    cdef readonly size count
    cdef size tile_queries  # how many queries are best filled together
    cdef size tile_width  # 0 if only whole rows can be filled
    cdef bint two_stage  # whether lists begin with the best of a `shortlist`

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        """Write a tile. Each row may run on, with any values, to the end of its last vector."""

    cdef void fill_list(self, size query, Span items, float* out) noexcept nogil:
        """Write the very scores that `fill` gives these items. `out` has room for a whole row."""
        cdef size e
        self.fill(query, 1, 0, self.width, out, 0)
        for e in range(items.length):  # ascending, so nothing is overwritten before it is read
            out[e] = out[items.columns[e]]

    cdef bint shortlist(self, size query, Filter filter, size filter_query,
                        Scored* out) noexcept nogil:
        """Score the most promising of the items that pass a filter, and say whether that is all
        of them. If it is not, there are at least FROM_SHORTLIST. `out.scores` comes with room for
        a whole row."""
        return False

    cdef bint narrow_to(self, size keep) except -1:
        """If it can, have `shortlist` give a few items that are sure to hold the best `keep`, and
        then count as all of them. The filter may have no `only` list and no caps."""
        return False

    cdef bint falls_short(self, size query, size column, float score) noexcept nogil:
        """Whether it is known, without filling them, that no columns from here on beat a score."""
        return False

    cdef size rank_of_dropped(self, size query, const float* weights) noexcept nogil:
        """If there is a quick and sure way, the rank of the item dropped from a query's cart among
        the items outside the cart, with scores multiplied by any `weights`. Otherwise 0."""
        return 0


cdef class Precomputed(Scores):
    """Scores worked out already. A single row stands for every query."""
    cdef const float[:, ::1] rows

    def __init__(self, const float[:, ::1] rows, size count):
        self.rows, self.count, self.width, self.tile_queries = rows, count, rows.shape[1], 1

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        memcpy(out, &self.rows[query if self.rows.shape[0] > 1 else 0, 0], 4 * self.width)

    cdef void fill_list(self, size query, Span items, float* out) noexcept nogil:
        gather(&self.rows[query if self.rows.shape[0] > 1 else 0, 0], items, out)


cdef class Patched(Scores):
    """Scores in which the flagged queries get one fixed row instead."""
    cdef Scores scores
    cdef const uint8_t[::1] flags
    cdef const float[::1] row

    def __init__(self, Scores scores not None, const uint8_t[::1] flags, const float[::1] row):
        require(scores.width == row.shape[0], "scores and their patch differ in length")
        self.scores, self.flags, self.row = scores, flags, row
        self.count, self.width = scores.count, scores.width
        self.tile_queries, self.tile_width = scores.tile_queries, scores.tile_width
        self.two_stage = scores.two_stage

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        cdef size q
        self.scores.fill(query, queries, column, columns, out, stride)
        for q in range(queries):
            if self.flags[query + q]:
                memcpy(out + q * stride, &self.row[column], 4 * columns)

    cdef void fill_list(self, size query, Span items, float* out) noexcept nogil:
        if self.flags[query]:
            gather(&self.row[0], items, out)
        else:
            self.scores.fill_list(query, items, out)

    cdef bint shortlist(self, size query, Filter filter, size filter_query,
                        Scored* out) noexcept nogil:
        if not self.flags[query]:
            return self.scores.shortlist(query, filter, filter_query, out)
        memcpy(out.scores, &self.row[0], 4 * self.width)
        filter.apply(filter_query, out.scores, 0, self.width)
        out.items, out.count = NULL, self.width
        return True

    cdef bint narrow_to(self, size keep) except -1:
        return self.scores.narrow_to(keep)

    cdef bint falls_short(self, size query, size column, float score) noexcept nogil:
        return not self.flags[query] and self.scores.falls_short(query, column, score)

    cdef size rank_of_dropped(self, size query, const float* weights) noexcept nogil:
        return 0 if self.flags[query] else self.scores.rank_of_dropped(query, weights)


cdef inline void gather(const float* row, Span items, float* out) noexcept nogil:
    cdef size e
    for e in range(items.length):
        out[e] = row[items.columns[e]]
