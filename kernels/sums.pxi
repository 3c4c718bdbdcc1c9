# Scores that are sums of a table's rows, and their product with personal weights.
from libc.math cimport NAN, fabsf


cdef class Table:
    """Rows of item scores, dense or sparse, and the row that stands for an empty sum."""
    cdef const float[:, :] dense
    cdef Lists sparse
    cdef const float[::1] empty
    cdef size height
    cdef readonly size width

    def __init__(self, matrix, const float[::1] empty=None):
        (self.height, self.width), self.empty = matrix.shape, empty
        require(empty is None or empty.shape[0] == self.width, "a table's rows differ in length")
        if isinstance(matrix, np.ndarray):
            require(matrix[:1].flags.c_contiguous, "a table's rows are not contiguous")
            self.dense = matrix
        else:
            self.sparse = Lists(matrix)

    cdef void sum(self, Span rows, float* out) noexcept nogil:
        cdef size j = 0
        if rows.length == 0 and self.empty is not None:
            memcpy(out, &self.empty[0], 4 * self.width)
        elif self.sparse is not None:
            memset(out, 0, 4 * self.width)
            add_rows(rows, self.sparse, out, NULL)
        elif self.width < LANES:
            memset(out, 0, 4 * self.width)
            for j in range(rows.length):
                if rows.columns[j] != rows.dropped:
                    self.add(rows.columns[j], rows.values[j], out)
        else:
            while j + 8 * LANES <= self.width:
                sum_columns(self, rows, j, 8, out)
                j += 8 * LANES
            while j < self.width:  # the last vector overlaps the one before, to stay in bounds
                sum_columns(self, rows, min(j, self.width - LANES), 1, out)
                j += LANES

    cdef void add(self, size row, float weight, float* out) noexcept nogil:
        cdef size j
        cdef const float* values
        if self.sparse is not None:
            scatter(span_of(self.sparse, row), weight, out, NULL)
        else:
            values = &self.dense[row, 0]
            for j in range(self.width):
                out[j] += weight * values[j]


cdef inline void sum_columns(Table table, Span rows, size column, int vectors,
                             float* out) noexcept nogil:
    cdef vec sums[8]
    cdef vec weight
    cdef const float* row
    cdef size e
    cdef int j
    for j in range(vectors):
        sums[j] = splat(0)
    for e in range(rows.length):
        if rows.columns[e] != rows.dropped:
            row, weight = &table.dense[rows.columns[e], 0] + column, splat(rows.values[e])
            for j in range(vectors):
                sums[j] = muladd(weight, load(row + j * LANES), sums[j])
    for j in range(vectors):
        store(out + column + j * LANES, sums[j])


cdef enum:
    # Up to this size a list less one row is summed afresh, so that exact ties stay exact.
    SUMMED_AFRESH = 16
    # Past this size, gathering the dropped item's own score costs more than a whole row.
    QUICKLY_RANKED = 128

cdef float NEAR_TIE = 4e-6  # of a score: what subtracting a row may differ from summing without it


cdef class Sums(Scores):
    """For each query, the weighted sum of the rows of a table that its list names.

    Neighbouring queries on one list share its sum, which makes leave-one-out linear in a basket.
    """
    cdef Lists lists
    cdef Table table
    cdef Scratch memory
    cdef float* whole  # the sum of list `summed_row`
    cdef float* outside  # the sum of list `ranked_row`, with NaN in that list's columns
    cdef size summed_row
    cdef size ranked_row

    def __init__(self, Lists lists not None, Table table not None):
        require(lists.width <= table.height, "lists name rows that the table lacks")
        self.lists, self.table, self.summed_row, self.ranked_row = lists, table, -2, -2
        self.count, self.width, self.tile_queries = lists.count, table.width, 1
        if self.count > 1:
            self.memory = Scratch(8 * whole_vectors(self.width))
            self.whole = <float*>self.memory.memory
            self.outside = self.whole + whole_vectors(self.width)

    cdef const float* row(self, size query, float* spare) noexcept nogil:
        """A query's scores, in `spare` unless they are kept already."""
        cdef Span rows = span_of(self.lists, query)
        cdef size row = row_of(self.lists, query), place = -1
        cdef bint shared = row == self.summed_row or (
            query + 1 < self.count and row == row_of(self.lists, query + 1))
        if not shared or (rows.dropped >= 0 and rows.length <= SUMMED_AFRESH):
            self.table.sum(rows, spare)
            return spare
        if rows.dropped >= 0:
            place, rows.dropped = place_in(rows, rows.dropped), -1
        if row != self.summed_row:
            self.table.sum(rows, self.whole)
            self.summed_row = row
        if place < 0:
            return self.whole
        memcpy(spare, self.whole, 4 * self.width)
        self.table.add(rows.columns[place], -rows.values[place], spare)
        return spare

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        cdef const float* row = self.row(query, out)
        if row != out:
            memcpy(out, row, 4 * self.width)

    cdef size rank_of_dropped(self, size query, const float* weights) noexcept nogil:
        cdef Span rows = span_of(self.lists, query)
        cdef size e, item = rows.dropped
        cdef float own = 0, weight = 0
        if (self.table.sparse is not None or rows.length > QUICKLY_RANKED or self.count == 1
                or item < 0 or self.width < max(self.lists.width, <size>LANES)):
            return 0
        if row_of(self.lists, query) != self.ranked_row:
            self.ranked_row, rows.dropped = row_of(self.lists, query), -1
            self.table.sum(rows, self.outside)
            for e in range(rows.length):
                self.outside[rows.columns[e]] = NAN
        for e in range(rows.length):
            weight += rows.values[e] * (rows.columns[e] == item)
            own += (rows.values[e] * (rows.columns[e] != item)
                    * self.table.dense[rows.columns[e], item])
        cdef Rivals rivals = Rivals(self.outside, &self.table.dense[item, 0], weights, -weight)
        if weights:
            return sure_rank(own * weights[item], rivals, self.width, True)
        return sure_rank(own, rivals, self.width, False)


cdef struct Rivals:
    const float* sums
    const float* row
    const float* weights
    float scale


cdef inline vec rival_scores(Rivals* rivals, size column, bint weighted) noexcept nogil:
    cdef vec v = muladd(splat(rivals.scale), load(rivals.row + column), load(rivals.sums + column))
    return v * load(rivals.weights + column) if weighted else v


cdef inline size sure_rank(float own, Rivals rivals, size width, bint weighted) noexcept nogil:
    """The rank of a score among (sums + scale × row) × weights, or 0 if any is near it."""
    cdef vec high = splat(own + NEAR_TIE * fabsf(own))
    cdef vec low = splat(from_ordinal(ordinal(own - NEAR_TIE * fabsf(own)) - 1))
    # The last vector overlaps the one before, to stay in bounds.
    cdef vec v = if_above(splat(LANES - width % LANES), lane_numbers(), low,
                          rival_scores(&rivals, width - LANES, weighted))
    cdef ivec higher = tally_above(no_tally(), v, high), not_lower = tally_above(no_tally(), v, low)
    cdef size j
    for j in range(width // LANES):
        v = rival_scores(&rivals, j * LANES, weighted)
        higher, not_lower = tally_above(higher, v, high), tally_above(not_lower, v, low)
    return 0 if tally_total(not_lower - higher) else 1 + tally_total(higher)


cdef class Weighted(Scores):
    """The elementwise product of scores and weights."""
    cdef Scores scores
    cdef Sums weights
    cdef Scratch spare

    def __init__(self, Scores scores not None, Sums weights not None):
        require(scores.width == weights.width, "scores and weights differ in length")
        self.scores, self.weights = scores, weights
        self.count, self.width, self.tile_queries = scores.count, scores.width, scores.tile_queries
        self.spare = Scratch(4 * self.width)

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        cdef const float* weights
        cdef size q, j
        self.scores.fill(query, queries, 0, self.width, out, stride)
        for q in range(queries):
            weights = self.weights.row(query + q, <float*>self.spare.memory)
            for j in range(self.width):
                out[q * stride + j] *= weights[j]

    cdef size rank_of_dropped(self, size query, const float* weights) noexcept nogil:
        if weights:
            return 0
        return self.scores.rank_of_dropped(query, self.weights.row(query, <float*>self.spare.memory))
