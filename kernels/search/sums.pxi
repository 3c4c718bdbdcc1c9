# Scores that are sums of a table's rows, and their product with personal weights.
#
# Needs: core/lists, search/cooccurrence, search/scores.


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

cdef float NEAR_TIE = 4e-6  # more than the relative rounding error of a sum of SUMMED_AFRESH rows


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
        cdef Rivals rivals = Rivals(self.outside, &self.table.dense[item, 0], weights, -weight,
                                    self.width, self.width - rows.length)
        if weights:
            return sure_rank(own * weights[item], rivals, True)
        return sure_rank(own, rivals, False)


cdef struct Rivals:
    # Their scores are (sums + scale × row) × weights, and NaN for those that do not compete.
    const float* sums
    const float* row
    const float* weights
    float scale
    size width
    size count


cdef inline void compare(Rivals* rivals, size column, bint weighted, vec less_own, vec least_doubt,
                         ivec* higher, ivec* lower) noexcept nogil:
    """Count the scores surely above and below one. Rounding grows with what is taken off."""
    cdef vec weight = load(rivals.weights + column) if weighted else splat(1)
    cdef vec taken = load(rivals.row + column) * weight
    cdef vec lead = muladd(splat(rivals.scale), taken,
                           muladd(load(rivals.sums + column), weight, less_own))
    cdef vec doubt = muladd(magnitude(taken), splat(NEAR_TIE * fabsf(rivals.scale)), least_doubt)
    higher[0] = tally_above(higher[0], lead, doubt)
    lower[0] = tally_above(lower[0], splat(0) - doubt, lead)


cdef inline size sure_rank(float own, Rivals rivals, bint weighted) noexcept nogil:
    """The rank of a score among its rivals, or 0 if any is near it."""
    cdef vec less_own = splat(-own), doubt = splat(NEAR_TIE * fabsf(own))
    cdef ivec higher = no_tally(), lower = no_tally()
    cdef size j
    for j in range(rivals.width // LANES):
        compare(&rivals, j * LANES, weighted, less_own, doubt, &higher, &lower)
    # The last vector overlaps the one before, to stay in bounds.
    less_own = if_above(splat(LANES - rivals.width % LANES), lane_numbers(), splat(NAN), less_own)
    compare(&rivals, rivals.width - LANES, weighted, less_own, doubt, &higher, &lower)
    return 1 + tally_total(higher) if tally_total(higher + lower) == rivals.count else 0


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
