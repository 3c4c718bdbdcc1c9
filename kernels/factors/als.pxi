# Implicit ALS in the basis where the fixed side's Gram matrix, penalty included, is the identity.
# Row x then solves (I + Σ (|c| − 1) y yᵀ) x = Σ max(c, 0) y over its entries, and a step of
# conjugate gradients costs entries × width.
#
# Needs: core/arrays, core/tiles.
from libc.math cimport fabs, logf

cdef enum:
    ALS_BLOCK = 48  # rows rotated, solved and added to the Gram matrix while in cache
    ALS_GROUP = 8  # short rows stepped in turn, so that their chains of latency overlap
    ALS_GROUP_ENTRIES = 192
    ALS_AHEAD = 12

cdef enum Pass:
    RESIDUAL  # out = b − A p
    PRODUCT  # out = A p
    CURVATURE  # only p · A p, which is all that the last step needs

cdef real[8] EDGE = [1, 1, 1, 1, 0, 0, 0, 0]

cdef struct Problem:
    const int32_t* columns
    const real* confidence
    const real* fixed
    size width
    size entries


cdef inline real entries_pass(const Problem* problem, size start, size stop, const real* p,
                              real* out, vec* sums, size vectors, Pass kind,
                              bint look_ahead) noexcept nogil:
    """One pass over a row's entries, four at a time. Returns out · out for RESIDUAL, or p · A p."""
    cdef const real* y[4]
    cdef real last[4]
    cdef vec dots[4]
    cdef vec v, result = splat(0)
    cdef four c, present, wanted, extra, scores
    cdef four one = load_four(&EDGE[0]), squares = one - one
    cdef size e = start, j, width = vectors * LANES
    cdef int i
    for j in range(vectors):
        v = load(p + j * LANES)
        sums[j] = splat(0) - v if kind == RESIDUAL else v
    while e < stop:
        if e + ALS_AHEAD + 4 <= problem.entries:
            c = load_four(problem.confidence + e)
            if look_ahead:
                for i in range(4):
                    prefetch_row(problem.fixed + problem.columns[e + ALS_AHEAD + i] * width, width)
        else:
            for i in range(4):
                last[i] = problem.confidence[min(e + i, stop - 1)]
            c = load_four(last)
        # The row's last entry stands in, with no weight, for those missing from its last four.
        for i in range(4):
            y[i] = problem.fixed + problem.columns[min(e + i, stop - 1)] * width
        present = load_four(&EDGE[4 - min(stop - e, 4)])
        wanted = positive_part(c * present)
        extra = wanted + wanted - (c + one) * present
        if vectors > TILE_VECTORS:
            p = afresh(p)
        for i in range(4):
            dots[i] = load(p) * load(y[i])
        for j in range(1, vectors):
            v = load(p + j * LANES)
            for i in range(4):
                dots[i] = muladd(v, load(y[i] + j * LANES), dots[i])
        scores = totals(dots)
        if kind == CURVATURE:
            squares = squares + extra * scores * scores
        else:
            scores = wanted - extra * scores if kind == RESIDUAL else extra * scores
            dots[0], dots[1] = spread(scores, 0), spread(scores, 1)
            dots[2], dots[3] = spread(scores, 2), spread(scores, 3)
            for i in range(4 if vectors > TILE_VECTORS else 0):
                y[i] = afresh(y[i])
            for j in range(vectors):
                v = sums[j]
                for i in range(4):
                    v = muladd(dots[i], load(y[i] + j * LANES), v)
                sums[j] = v
        e += 4
    for j in range(vectors):
        result = muladd(sums[j], sums[j] if kind == RESIDUAL else load(p + j * LANES), result)
        if kind != CURVATURE:
            store(out + j * LANES, sums[j])
    return total(result) + total_of_four(squares)


cdef inline void solve_group(const Problem* problem, const int64_t* offsets, size rows, real* x,
                             real* work, vec* sums, size vectors, int steps,
                             real tolerance) noexcept nogil:
    cdef size width = vectors * LANES, i, j, at
    cdef real* r = work
    cdef real* p = work + ALS_GROUP * width
    cdef real* q = work + 2 * ALS_GROUP * width
    cdef real norm[ALS_GROUP]
    cdef real enough[ALS_GROUP]
    cdef real curvature[ALS_GROUP]
    cdef real previous
    cdef vec length, v, squares
    cdef bint busy = True, out_of_cache = (offsets[rows] - offsets[0]) * width > 1 << 15
    cdef int step
    for i in range(rows):
        if offsets[i] == offsets[i + 1]:
            memset(x + i * width, 0, width * sizeof(real))
        norm[i] = entries_pass(problem, offsets[i], offsets[i + 1], x + i * width, r + i * width,
                               sums, vectors, RESIDUAL, True)
        enough[i] = tolerance * max(norm[i] * <real>1e-4, dot(x + i * width, x + i * width, width))
        for j in range(vectors):
            store(p + i * width + j * LANES, sums[j])
    for step in range(steps):
        busy = False
        for i in range(rows):
            curvature[i] = 0
            if norm[i] > enough[i]:
                busy = True
                if step == steps - 1:
                    curvature[i] = entries_pass(problem, offsets[i], offsets[i + 1], p + i * width,
                                                NULL, sums, vectors, CURVATURE, out_of_cache)
                else:
                    curvature[i] = entries_pass(problem, offsets[i], offsets[i + 1], p + i * width,
                                                q + i * width, sums, vectors, PRODUCT, out_of_cache)
        if not busy:
            break
        for i in range(rows):
            if not curvature[i] > 0:
                norm[i] = 0
                continue
            length = splat(norm[i] / curvature[i])
            for j in range(vectors):
                at = i * width + j * LANES
                store(x + at, muladd(length, load(p + at), load(x + at)))
            if step == steps - 1:
                continue
            squares = splat(0)
            for j in range(vectors):
                at = i * width + j * LANES
                v = load(r + at) - length * load(q + at)
                store(r + at, v)
                squares = muladd(v, v, squares)
            previous, norm[i] = norm[i], total(squares)
            length = splat(norm[i] / previous)
            for j in range(vectors):
                at = i * width + j * LANES
                store(p + at, muladd(length, load(p + at), load(r + at)))


cdef void solve_block(const Problem* problem, const int64_t* offsets, size rows, real* x,
                      real* work, int steps, real tolerance) noexcept nogil:
    cdef vec sums[13]
    cdef size vectors = problem.width // LANES, n
    while rows:
        n = 1
        while n < min(rows, <size>ALS_GROUP) and offsets[n + 1] - offsets[0] <= ALS_GROUP_ENTRIES:
            n += 1
        # A constant count of vectors keeps the sums in registers.
        if vectors == 1:
            solve_group(problem, offsets, n, x, work, sums, 1, steps, tolerance)
        elif vectors == 2:
            solve_group(problem, offsets, n, x, work, sums, 2, steps, tolerance)
        elif vectors == 3:
            solve_group(problem, offsets, n, x, work, sums, 3, steps, tolerance)
        elif vectors == 4:
            solve_group(problem, offsets, n, x, work, sums, 4, steps, tolerance)
        elif vectors == 7:
            solve_group(problem, offsets, n, x, work, sums, 7, steps, tolerance)
        elif vectors == 8:
            solve_group(problem, offsets, n, x, work, sums, 8, steps, tolerance)
        elif vectors == 13:  # 100 factors on AVX2
            solve_group(problem, offsets, n, x, work, sums, 13, steps, tolerance)
        else:
            solve_group(problem, offsets, n, x, work, <vec*>(work + 3 * ALS_GROUP * problem.width),
                        vectors, steps, tolerance)
        offsets += n
        x += n * problem.width
        rows -= n


def als_solve(confidence, size first, fixed, lower, int steps, real tolerance, x, gram):
    """Improve the rows `x`, which go with the rows of `confidence` from `first` on, after moving
    them to the basis of `fixed` by `lower`, and add their Gram matrix to `gram`. Either may be
    None. A row stops at a residual of tolerance × ‖x‖."""
    offsets, columns, values, _ = confidence
    cdef real* rows = <real*>data_of(x, b"f", sizeof(real), 2)
    cdef const real* triangle = <const real*>data_or_null(lower, b"f", sizeof(real), 2)
    cdef real* products = <real*>data_or_null(gram, b"f", sizeof(real), 2)
    cdef const int64_t* offset = <const int64_t*>data_of(offsets, b"i", 8) + first
    cdef size height = length_of(x), width = length_of(x, 1), start = 0, n
    cdef Problem problem = Problem(
        <const int32_t*>data_of(columns, b"i", 4), <const real*>data_of(values, b"f", sizeof(real)),
        <const real*>data_of(fixed, b"f", sizeof(real), 2), width, length_of(columns))
    cdef Scratch work = Scratch((3 * ALS_GROUP + 1) * width * sizeof(real))
    with nogil:
        while start < height:
            n = min(<size>ALS_BLOCK, height - start)
            if triangle:
                rotate(rows + start * width, n, width, triangle, LOWER)
            solve_block(&problem, offset + start, n, rows + start * width, <real*>work.memory, steps,
                        tolerance * tolerance)
            if products:
                add_gram(rows + start * width, n, width, products)
            start += n


def als_confidences(lines, real scale):
    """Turn counts of lines into 1 + scale × log(1 + lines), in place."""
    cdef real* values = <real*>data_of(lines, b"f", sizeof(real))
    cdef size e, count = length_of(lines)
    with nogil:
        for e in range(count):
            values[e] = 1 + scale * logf(1 + values[e])


def als_whiten(const real[:, ::1] upper, real[:, ::1] x):
    """x = x @ upper."""
    cdef size start = 0
    with nogil:
        while start < x.shape[0]:
            rotate(&x[start, 0], min(<size>ALS_BLOCK, x.shape[0] - start), x.shape[1],
                   &upper[0, 0], UPPER)
            start += ALS_BLOCK


def als_entry_loss(const int64_t[::1] offsets, const int32_t[::1] columns,
                   const real[::1] confidence, const real[:, ::1] fixed, const real[:, ::1] x):
    """What the stored entries add to the loss of a matrix that has none."""
    cdef double loss = 0, score, c
    cdef size i, e
    with nogil:
        for i in range(x.shape[0]):
            for e in range(offsets[i], offsets[i + 1]):
                score = dot(&x[i, 0], &fixed[columns[e], 0], x.shape[1])
                c = confidence[e]
                loss += fabs(c) * ((c > 0) - score) * ((c > 0) - score) - score * score
    return loss
