# The ways a model can say how it scores. Each is a queries × items matrix that is never held,
# only produced a tile at a time. An instance has scratch memory, so it serves one thread.
from libc.math cimport sqrtf


cdef class Scores:
    cdef readonly size width
    cdef readonly size count
    cdef size tile_queries  # how many queries are best filled together
    cdef size tile_width  # 0 if only whole rows can be filled

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        """Write a tile. Each row may run on, with any values, to the end of its last vector."""


cdef class Given(Scores):
    """Scores worked out already. A single row stands for every query."""
    cdef const float[:, ::1] rows

    def __init__(self, const float[:, ::1] rows, size count):
        self.rows, self.count, self.width, self.tile_queries = rows, count, rows.shape[1], 1

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        memcpy(out, &self.rows[query if self.rows.shape[0] > 1 else 0, 0], 4 * self.width)


cdef class Panels:
    """Item vectors, transposed in strips so that the dense product reads them in order."""
    cdef Scratch memory
    cdef readonly size width
    cdef readonly size depth

    def __init__(self, const float[:, :] vectors):
        self.width, self.depth = vectors.shape[0], vectors.shape[1]
        cdef size strips = (self.width + STRIP - 1) // STRIP, s, j, d
        self.memory = Scratch(4 * strips * STRIP * self.depth)
        cdef float* out = <float*>self.memory.memory
        with nogil:
            for s in range(strips):
                if (s + 1) * STRIP > self.width:
                    memset(out, 0, 4 * STRIP * self.depth)
                for d in range(self.depth):
                    for j in range(min(STRIP, self.width - s * STRIP)):
                        out[j] = vectors[s * STRIP + j, d]
                    out += STRIP

    cdef void multiply(self, const float* a, size a_row, size rows, size column, size columns,
                       float* out, size stride, bint add) noexcept nogil:
        cdef Layout at = Layout(a_row, 1, STRIP, stride, add)
        cdef size j = 0
        while j < columns:
            strip(a, <float*>self.memory.memory + (column + j) * self.depth, out + j, at,
                  self.depth, rows, columns - j)
            j += STRIP

    def add_products(self, const float[:, ::1] vectors, size columns, float[:, :] out):
        """out[:, :columns] += vectors @ items[:columns].T, running on to a whole vector."""
        with nogil:
            self.multiply(&vectors[0, 0], vectors.shape[1], vectors.shape[0], 0, columns,
                          &out[0, 0], out.strides[0] // 4, True)


cdef class Products(Scores):
    """Query vectors times item vectors."""
    cdef const float[:, ::1] vectors
    cdef Panels items

    def __init__(self, const float[:, ::1] vectors, Panels items not None):
        require(vectors.shape[1] >= items.depth, "query vectors are shorter than item vectors")
        self.vectors, self.items = vectors, items
        self.count, self.width = vectors.shape[0], items.width
        self.tile_queries, self.tile_width = 8 * TILE_ROWS, 1024

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        self.items.multiply(&self.vectors[query, 0], self.vectors.shape[1], queries, column,
                            columns, out, stride, False)


cdef class Dots(Scores):
    """The same from item vectors as they lie, for queries too few to be worth packing them.

    With `cosine`, a score is divided by the length of the item's vector.
    """
    cdef const float[:, ::1] vectors
    cdef const float[:, ::1] items
    cdef Scratch memory
    cdef bint cosine

    def __init__(self, const float[:, ::1] vectors, const float[:, ::1] items, bint cosine=False):
        require(vectors.shape[1] == items.shape[1] > 0, "query and item vectors differ in length")
        self.vectors, self.items, self.cosine = vectors, items, cosine
        self.count, self.width, self.tile_queries = vectors.shape[0], items.shape[0], 1
        self.tile_width, self.memory = 4096, Scratch(4 * 6 * whole_vectors(items.shape[1]))

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        cdef size depth = self.items.shape[1], padded = whole_vectors(depth), j = 0
        cdef float* x = <float*>self.memory.memory
        cdef float* last_rows = x + padded
        cdef const float* y
        memset(x, 0, 4 * padded)
        memcpy(x, &self.vectors[query, 0], 4 * depth)
        while j < columns:
            y = &self.items[column + j, 0]
            if (column + j + 3) * depth + padded > self.width * depth:  # would read past the end
                memset(last_rows, 0, 4 * 5 * padded)
                memcpy(last_rows, y, 4 * depth * min(4, self.width - column - j))
                y = last_rows
            if self.cosine:
                four_dots(x, y, depth, True, out + j)
            else:
                four_dots(x, y, depth, False, out + j)
            j += 4


cdef inline void four_dots(const float* x, const float* rows, size depth, bint cosine,
                           float* out) noexcept nogil:
    """A row's last vector runs on into the next row, against the zeros that pad x."""
    cdef vec sums[4]
    cdef vec squares[4]
    cdef vec y
    cdef float lengths[4]
    cdef size d
    cdef int i
    for i in range(4):
        sums[i] = squares[i] = splat(0)
    for d in range(whole_vectors(depth) // LANES):
        for i in range(4):
            y = load(rows + i * depth + d * LANES)
            if i * LANES % 16 == 0:
                prefetch(rows + 1024 + (4 * d + i) * LANES)
            sums[i] = muladd(load(x + d * LANES), y, sums[i])
            if cosine:
                y = if_above(splat(depth - d * LANES), lane_numbers(), y, splat(0))
                squares[i] = muladd(y, y, squares[i])
    cdef four result = totals(sums)
    memcpy(out, &result, 16)
    if cosine:
        result = totals(squares)
        memcpy(lengths, &result, 16)
        for i in range(4):
            out[i] /= sqrtf(lengths[i] + <float>1e-30)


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


cdef class Sums(Scores):
    """For each query, the weighted sum of the rows of a table that its list names.

    Neighbouring queries on one list share its sum, which makes leave-one-out linear in a basket.
    """
    cdef Lists lists
    cdef Table table
    cdef Scratch whole
    cdef size summed_row

    def __init__(self, Lists lists not None, Table table not None):
        require(lists.width <= table.height, "lists name rows that the table lacks")
        self.lists, self.table = lists, table
        self.count, self.width, self.tile_queries = lists.count, table.width, 1
        self.whole, self.summed_row = Scratch(4 * self.width if self.count > 1 else 0), -2

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        cdef Span rows = span_of(self.lists, query)
        cdef size row = row_of(self.lists, query), e
        cdef int32_t dropped = rows.dropped
        cdef bint shared = row == self.summed_row or (
            query + 1 < self.count and row == row_of(self.lists, query + 1))
        if dropped >= 0 and rows.length > SUMMED_AFRESH:
            rows.dropped = -1
        if rows.dropped >= 0 or not shared:
            self.table.sum(rows, out)
        else:
            if row != self.summed_row:
                self.table.sum(rows, <float*>self.whole.memory)
                self.summed_row = row
            memcpy(out, self.whole.memory, 4 * self.width)
        if dropped != rows.dropped:
            for e in range(rows.length):
                if rows.columns[e] == dropped:
                    self.table.add(dropped, -rows.values[e], out)


cdef class Weighted(Scores):
    """The elementwise product of scores and weights."""
    cdef Scores scores
    cdef Sums weights
    cdef Scratch row

    def __init__(self, Scores scores not None, Sums weights not None):
        require(scores.width == weights.width, "scores and weights differ in length")
        self.scores, self.weights = scores, weights
        self.count, self.width, self.tile_queries = scores.count, scores.width, scores.tile_queries
        self.row = Scratch(4 * self.width)

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        cdef float* weights = <float*>self.row.memory
        cdef size q, j
        self.scores.fill(query, queries, 0, self.width, out, stride)
        for q in range(queries):
            self.weights.fill(query + q, 1, 0, self.width, weights, 0)
            for j in range(self.width):
                out[q * stride + j] *= weights[j]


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

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        cdef size q
        self.scores.fill(query, queries, column, columns, out, stride)
        for q in range(queries):
            if self.flags[query + q]:
                memcpy(out + q * stride, &self.row[column], 4 * columns)
