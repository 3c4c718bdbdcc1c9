# The one dense product, C = A B, in tiles whose sums stay in registers. Each element is summed
# in order of depth, so a row comes out the same alone and in a batch.

cdef enum Shape:
    FULL
    LOWER  # B[d, j] = 0 where j > d
    UPPER  # B[d, j] = 0 where j < d

cdef struct Layout:
    size a_row
    size a_depth
    size b_depth
    size c_row
    bint add  # C += A B

cdef enum:
    TILE_ROWS = 6


cdef inline void tile_steps(vec* sums, const real* a, const real* b, Layout at, size start,
                            size stop, int rows, int first, int last) noexcept nogil:
    cdef vec operand[4]
    cdef vec x
    cdef size d
    cdef int i, j
    for d in range(start, stop):
        for j in range(first, last):
            operand[j] = load(b + d * at.b_depth + j * LANES)
        for i in range(rows):
            x = splat(a[i * at.a_row + d * at.a_depth])
            for j in range(first, last):
                sums[4 * i + j] = muladd(x, operand[j], sums[4 * i + j])


cdef inline void tile(const real* a, const real* b, real* c, Layout at, size depth, int rows,
                      int vectors, Shape shape) noexcept nogil:
    """`rows`, `vectors` and `shape` are constants once inlined. A triangle's diagonal block is
    the first (LOWER) or last (UPPER) stretch of the depth, and its zero vectors are skipped."""
    cdef vec sums[24]
    cdef int i, j
    cdef size edge = (vectors - 1) * LANES
    for i in range(rows):
        for j in range(vectors):
            sums[4 * i + j] = splat(0)
            if shape == FULL and at.add:
                prefetch(c + i * at.c_row + j * LANES)
    if shape == FULL:
        tile_steps(sums, a, b, at, 0, depth, rows, 0, vectors)
    elif shape == LOWER:
        if vectors > 1:
            tile_steps(sums, a, b, at, 0, LANES, rows, 0, 1)
        if vectors > 2:
            tile_steps(sums, a, b, at, LANES, 2 * LANES, rows, 0, 2)
        if vectors > 3:
            tile_steps(sums, a, b, at, 2 * LANES, 3 * LANES, rows, 0, 3)
        tile_steps(sums, a, b, at, edge, depth, rows, 0, vectors)
    else:
        edge = depth - edge
        tile_steps(sums, a, b, at, 0, edge, rows, 0, vectors)
        if vectors > 1:
            tile_steps(sums, a, b, at, edge, edge + LANES, rows, 1, vectors)
        if vectors > 2:
            tile_steps(sums, a, b, at, edge + LANES, edge + 2 * LANES, rows, 2, vectors)
        if vectors > 3:
            tile_steps(sums, a, b, at, edge + 2 * LANES, depth, rows, 3, vectors)
    if shape == FULL and at.add:
        for i in range(rows):
            for j in range(vectors):
                sums[4 * i + j] = sums[4 * i + j] + load(c + i * at.c_row + j * LANES)
    for i in range(rows):
        for j in range(vectors):
            store(c + i * at.c_row + j * LANES, sums[4 * i + j])


cdef inline void tile_column(const real* a, const real* b, real* c, Layout at, size depth,
                             size rows, int vectors, Shape shape) noexcept nogil:
    cdef size i = 0
    while i + TILE_ROWS <= rows:
        tile(a + i * at.a_row, b, c + i * at.c_row, at, depth, TILE_ROWS, vectors, shape)
        i += TILE_ROWS
    if shape == FULL and i + 4 <= rows:
        tile(a + i * at.a_row, b, c + i * at.c_row, at, depth, 4, vectors, shape)
        i += 4
    while i < rows:
        tile(a + i * at.a_row, b, c + i * at.c_row, at, depth, 1, vectors, shape)
        i += 1


cdef inline void shaped_strip(const real* a, const real* b, real* c, Layout at, size depth,
                              size rows, size columns, Shape shape) noexcept nogil:
    if columns <= LANES:
        tile_column(a, b, c, at, depth, rows, 1, shape)
    elif columns <= 2 * LANES or TILE_VECTORS == 2:
        tile_column(a, b, c, at, depth, rows, 2, shape)
    elif columns <= 3 * LANES:
        tile_column(a, b, c, at, depth, rows, 3, shape)
    else:
        tile_column(a, b, c, at, depth, rows, 4, shape)


cdef size STRIP = TILE_VECTORS * LANES


cdef void strip(const real* a, const real* b, real* c, Layout at, size depth, size rows,
                size columns) noexcept nogil:
    """The first min(columns, STRIP) columns of C, rounded up to whole vectors."""
    shaped_strip(a, b, c, at, depth, rows, columns, FULL)


cdef inline void multiply(const real* a, const real* b, real* c, Layout at, size depth, size rows,
                          size columns) noexcept nogil:
    """All the columns of C, a strip at a time."""
    cdef size j = 0
    while j < columns:
        strip(a, b + j, c + j, at, depth, rows, columns - j)
        j += STRIP


cdef void rotate(real* x, size rows, size width, const real* triangle, Shape shape) noexcept nogil:
    """X = X T in place: strips go in the order that reads a column before overwriting it."""
    cdef Layout at = Layout(width, 1, width, width, False)
    cdef size strips = (width + STRIP - 1) // STRIP, s, j
    for s in range(strips):
        if shape == LOWER:
            j = s * STRIP
            shaped_strip(x + j, triangle + j * width + j, x + j, at, width - j, rows, width - j,
                         LOWER)
        else:
            j = (strips - 1 - s) * STRIP
            shaped_strip(x, triangle + j, x + j, at, min(j + STRIP, width), rows, width - j, UPPER)


cdef void add_gram(const real* x, size rows, size width, real* gram) noexcept nogil:
    """Add XᵀX to the lower triangle of `gram`. Above the diagonal it is left unspecified."""
    cdef Layout at = Layout(1, width, width, width, True)
    cdef size j = 0, i, n
    while j < width:
        i = j
        while i < width:
            n = min(<size>TILE_ROWS, width - i)
            strip(x + i, x + j, gram + i * width + j, at, rows, n, i + n - j)
            i += n
        j += STRIP
