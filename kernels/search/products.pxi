# Scores that are a query's vector times an item's.
#
# Needs: core/arrays, core/tiles, core/lists, search/scores.

cdef float UNDERFLOWED = 1e-33  # more than a sum of squares can lose


cdef class Panels:
    """Item vectors, transposed in strips so that the dense product reads them in order."""
    cdef Scratch memory
    cdef float* reach  # for each strip, the length of the longest vector from there on
    cdef readonly size width
    cdef readonly size depth

    def __init__(self, const float[:, :] vectors):
        self.width, self.depth = vectors.shape[0], vectors.shape[1]
        cdef size strips = (self.width + STRIP - 1) // STRIP, s, j, d
        self.memory = Scratch(4 * strips * (STRIP * self.depth + 1))
        cdef float* out = <float*>self.memory.memory + strips * STRIP * self.depth
        cdef vec squares, longest = splat(0)
        self.reach = out
        with nogil:
            for s in range(strips - 1, -1, -1):
                out -= STRIP * self.depth
                if (s + 1) * STRIP > self.width:
                    memset(out, 0, 4 * STRIP * self.depth)
                for d in range(self.depth):
                    for j in range(min(STRIP, self.width - s * STRIP)):
                        out[d * STRIP + j] = vectors[s * STRIP + j, d]
                for j in range(STRIP // LANES):
                    squares = splat(UNDERFLOWED)
                    for d in range(self.depth):
                        squares = muladd(load(out + d * STRIP + j * LANES),
                                         load(out + d * STRIP + j * LANES), squares)
                    longest = vmax(squares, longest)
                self.reach[s] = sqrtf(-lowest(splat(0) - longest))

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
    """Query vectors times item vectors. With the long item vectors first, as popular items' are,
    a search for the best can stop early: no product exceeds that of the two lengths."""
    cdef const float* vectors
    cdef size length
    cdef object array
    cdef Panels items
    cdef Scratch lengths  # of the query vectors, once needed

    def __init__(self, vectors, Panels items not None):
        self.vectors, self.array = <const float*>data_of(vectors, b"f", 4, 2), vectors
        self.items, self.length = items, length_of(vectors, 1)
        require(self.length >= items.depth, "query vectors are shorter than item vectors")
        self.count, self.width = length_of(vectors), items.width
        self.tile_queries, self.tile_width = 8 * TILE_ROWS, 1024
        self.lengths = Scratch(4 * self.count)
        memset(self.lengths.memory, 0, 4 * self.count)

    cdef bint falls_short(self, size query, size column, float score) noexcept nogil:
        cdef float* length = <float*>self.lengths.memory + query
        cdef const float* x = self.vectors + query * self.length
        cdef double squares = 0
        cdef size d, depth = self.items.depth
        if length[0] == 0:
            for d in range(depth):
                squares += <double>x[d] * x[d]
            length[0] = <float>(sqrt(squares) * (1 + 3e-7 * (depth + 4)))  # allows for rounding
        return <double>length[0] * self.items.reach[column // STRIP] <= score

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        self.items.multiply(self.vectors + query * self.length, self.length, queries, column,
                            columns, out, stride, False)

    cdef void fill_list(self, size query, Span items, float* out) noexcept nogil:
        """Each lane sums one item's product in order of depth, as a tile does."""
        cdef const float* x = self.vectors + query * self.length
        cdef const float* starts[LANES]
        cdef float lanes[LANES]
        cdef size depth = self.items.depth, v, d, item
        cdef int i
        cdef vec sums
        for v in range(whole_vectors(items.length) // LANES):
            for i in range(LANES):
                item = items.columns[min(v * LANES + i, items.length - 1)]
                starts[i] = (<float*>self.items.memory.memory + item // STRIP * STRIP * depth
                             + item % STRIP)
            sums = splat(0)
            for d in range(depth):
                for i in range(LANES):
                    lanes[i] = starts[i][d * STRIP]
                sums = muladd(splat(x[d]), load(lanes), sums)
            store(out + v * LANES, sums)


cdef class UnpackedProducts(Scores):
    """The same from item vectors as they lie, for queries too few to be worth packing them.

    With `cosine`, a score is divided by the length of the item's vector.
    """
    cdef const float* vectors
    cdef const float* items
    cdef tuple arrays
    cdef size depth
    cdef Scratch memory
    cdef bint cosine

    def __init__(self, vectors, items, bint cosine=False):
        self.vectors = <const float*>data_of(vectors, b"f", 4, 2)
        self.items = <const float*>data_of(items, b"f", 4, 2)
        self.arrays, self.depth, self.cosine = (vectors, items), length_of(items, 1), cosine
        require(length_of(vectors, 1) == self.depth > 0, "query and item vectors differ in length")
        self.count, self.width, self.tile_queries = length_of(vectors), length_of(items), 1
        self.tile_width, self.memory = 4096, Scratch(4 * 6 * whole_vectors(self.depth))

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        cdef size depth = self.depth, padded = whole_vectors(depth), j = 0
        cdef float* copies = self.pad_query(query)
        cdef const float* y
        while j < columns:
            y = self.items + (column + j) * depth
            if (column + j + 3) * depth + padded > self.width * depth:  # would read past the end
                memset(copies, 0, 4 * 5 * padded)
                memcpy(copies, y, 4 * depth * min(4, self.width - column - j))
                y = copies
            score_four(self, y, out + j)
            j += 4

    cdef void fill_list(self, size query, Span items, float* out) noexcept nogil:
        cdef float* copies = self.pad_query(query)
        cdef size j, i, item
        store(copies + 4 * self.depth, splat(0))
        for j in range(0, items.length, 4):
            for i in range(4):
                item = items.columns[min(j + i, items.length - 1)]
                memcpy(copies + i * self.depth, self.items + item * self.depth, 4 * self.depth)
            score_four(self, copies, out + j)

    cdef float* pad_query(self, size query) noexcept nogil:
        """Copy a query's vector to the start of the memory. Returns the room after it."""
        cdef size padded = whole_vectors(self.depth)
        memset(self.memory.memory, 0, 4 * padded)
        memcpy(self.memory.memory, self.vectors + query * self.depth, 4 * self.depth)
        return <float*>self.memory.memory + padded


cdef inline void score_four(UnpackedProducts scores, const float* rows, float* out) noexcept nogil:
    if scores.cosine:
        four_dots(<float*>scores.memory.memory, rows, scores.depth, True, out)
    else:
        four_dots(<float*>scores.memory.memory, rows, scores.depth, False, out)


cdef inline float cosine_length(float squares) noexcept nogil:
    """Never 0, so that a vector of zeros has cosines of 0."""
    return sqrtf(squares + <float>1e-30)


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
            out[i] /= cosine_length(lengths[i])
