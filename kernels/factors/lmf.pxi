# Logistic matrix factorization (Johnson 2014): one step of Adagrad for each row, with the other
# side's factors held still.
#
# Needs: core/lists, core/random, core/logistic.

cdef inline void add_logistic_gradient(const float* fixed, size width, const float* x,
                                       const int32_t* columns, const float* weights, size count,
                                       float label, float* gradient) noexcept nogil:
    """gradient += Σ weight (label − σ(x · y)) y. Both arrays run on to a multiple of four."""
    cdef const float* y[4]
    cdef vec dots[4]
    cdef vec v
    cdef four errors
    cdef size e, j
    cdef int i
    for e in range(0, count, 4):
        for i in range(4):
            y[i], dots[i] = fixed + columns[e + i] * width, splat(0)
        for j in range(width // LANES):
            v = load(x + j * LANES)
            for i in range(4):
                dots[i] = muladd(v, load(y[i] + j * LANES), dots[i])
        errors = load_four(weights + e) * (splat(label) - logistic(totals(dots)))
        dots[0], dots[1] = spread(errors, 0), spread(errors, 1)
        dots[2], dots[3] = spread(errors, 2), spread(errors, 3)
        for j in range(width // LANES):
            v = load(gradient + j * LANES)
            for i in range(4):
                v = muladd(dots[i], load(y[i] + j * LANES), v)
            store(gradient + j * LANES, v)


cdef inline void end_at_four(int32_t* columns, float* weights, size count) noexcept nogil:
    cdef int i
    for i in range(3):
        columns[count + i], weights[count + i] = 0, 0


def lmf_step(Lists liked, const float[:, ::1] fixed, float[:, ::1] factors, float[:, ::1] sums,
             float rate, float penalty, size negatives, size most_negatives, uint64_t seed,
             size start, size stop):
    """Step the rows start..stop of `factors`, whose Adagrad sums are `sums`.

    A row draws `negatives` columns for each of its entries, up to `most_negatives`, from all the
    entries of `liked`.
    """
    cdef size width = factors.shape[1], entries = liked.offsets[liked.count], q, e, j, count
    cdef size room = max(longest_list(liked, start, stop), most_negatives) + 3
    cdef Scratch memory = Scratch(4 * width + 12 * room)
    cdef float* gradient = <float*>memory.memory
    cdef float* weights = gradient + width
    cdef int32_t* columns = <int32_t*>(weights + room)
    cdef int32_t* drawn = columns + room
    cdef float* x
    cdef uint64_t state
    cdef Span row
    cdef vec g, sum
    with nogil:
        for q in range(start, stop):
            row, x, state = span_of(liked, q), &factors[q, 0], scrambled(seed + q)
            if not row.length:
                continue
            count = min(row.length * negatives, most_negatives)
            for e in range(count):
                drawn[e] = liked.columns[random_below(&state, entries)]
            for j in range(width // LANES):
                store(gradient + j * LANES, splat(-penalty) * load(x + j * LANES))
            memcpy(columns, row.columns, 4 * row.length)
            memcpy(weights, row.values, 4 * row.length)
            end_at_four(columns, weights, row.length)
            for e in range(count):
                prefetch_row(&fixed[drawn[e], 0], width)
            add_logistic_gradient(&fixed[0, 0], width, x, columns, weights, row.length, 1, gradient)
            for e in range(count):
                weights[e] = 1
            end_at_four(drawn, weights, count)
            add_logistic_gradient(&fixed[0, 0], width, x, drawn, weights, count, 0, gradient)
            for j in range(width // LANES):
                g = load(gradient + j * LANES)
                sum = muladd(g, g, load(&sums[q, j * LANES]))
                store(&sums[q, j * LANES], sum)
                store(x + j * LANES, muladd(splat(rate) * g, rsqrt(sum), load(x + j * LANES)))
