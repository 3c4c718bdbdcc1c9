# Keeping the best of a stream of scores. The tie rule lives here and in `rank_of`: of two equal
# scores, the lower column wins. −∞ is never kept.
#
# Scores above a threshold are appended to a buffer. When it is full, bisection finds a higher
# threshold by vector counts. The buffer stays in column order, and no step branches on a score.

cdef struct Best:
    float* scores
    int32_t* ids
    size count
    size keep
    size capacity
    float threshold


cdef inline size best_bytes(size keep) noexcept nogil:
    return 8 * (best_capacity(keep) + 6 * LANES)


cdef inline size best_capacity(size keep) noexcept nogil:
    return whole_vectors(3 * keep + 32)


cdef inline Best empty_best(void* memory, size keep) noexcept nogil:
    return Best(<float*>memory, <int32_t*>(<char*>memory + best_bytes(keep) // 2), 0, keep,
                best_capacity(keep), -INFINITY)


cdef inline int64_t ordinal(float score) noexcept nogil:
    """An integer that sorts as the score does."""
    cdef int32_t bits
    memcpy(&bits, &score, 4)
    return bits if bits >= 0 else -<int64_t>(bits & 0x7FFFFFFF)


cdef inline float from_ordinal(int64_t number) noexcept nogil:
    cdef int32_t bits = <int32_t>(number if number >= 0 else -number)
    cdef float score
    memcpy(&score, &bits, 4)
    return score if number >= 0 else -score


cdef inline float between(float low, float high) noexcept nogil:
    return from_ordinal((ordinal(low) + ordinal(high)) >> 1)


cdef void shrink(Best* best, size slack) noexcept nogil:
    """Cut the buffer to its best `keep` scores and at most `slack` more."""
    if best.count <= best.keep + slack:
        return
    cdef size vectors = whole_vectors(best.count) // LANES, j, n, ties = best.keep
    cdef vec v, pivot, up = splat(INFINITY), down = splat(-INFINITY), nothing = down
    cdef unsigned kept, tied
    store(best.scores + best.count, nothing)
    for j in range(vectors):
        v = load(best.scores + j * LANES)
        up, down = if_above(v, nothing, vmin(up, v), up), vmax(down, v)
    # The last score to keep lies in [low, high]; both always move to scores in the buffer.
    cdef float low = lowest(up), high = -lowest(splat(0) - down)
    while low < high:
        pivot, up, down, n = splat(between(low, high)), splat(INFINITY), nothing, 0
        for j in range(vectors):
            v = load(best.scores + j * LANES)
            n += count_bits(above(v, pivot))
            up = if_above(v, pivot, vmin(up, v), up)
            down = if_above(v, pivot, down, vmax(down, v))
        if n < best.keep:
            high, ties = -lowest(splat(0) - down), best.keep - n
        else:
            low = lowest(up)
            if n <= best.keep + slack:
                ties = n
                break
    pivot, n = splat(low), 0
    for j in range(vectors):
        v = load(best.scores + j * LANES)
        kept, tied = above(v, pivot), equal(v, pivot)
        if count_bits(tied) <= ties:
            kept |= tied
            ties -= count_bits(tied)
        else:
            while ties:
                kept |= tied & -tied
                tied &= tied - 1
                ties -= 1
        compress(kept, v, load_ids(best.ids + j * LANES), best.scores + n, best.ids + n)
        n += count_bits(kept)
    best.count, best.threshold = n, low


cdef inline void append(Best* best, vec v, size column, bint skip_zeros) noexcept nogil:
    cdef unsigned kept = above(v, splat(best.threshold))
    if skip_zeros:
        kept &= ~equal(v, splat(0))
    compress(kept, v, ids_from(<int32_t>column), best.scores + best.count, best.ids + best.count)
    best.count += count_bits(kept)


cdef inline void make_room(Best* best) noexcept nogil:
    """Call after at most four appends."""
    if best.count >= best.capacity:
        shrink(best, best.keep // 4 + 2)


cdef void first_threshold(Best* best, const float* scores, size vectors, float floor) noexcept nogil:
    """The n-th highest of 16 groups' maxima is no higher than the n-th highest score. Starting
    just under it lets about 15 scores into the buffer for a top ten, and spares the bisections."""
    cdef vec highest[4]
    cdef float maxima[16]
    cdef float bound = floor
    cdef size j, reached
    cdef int i, g
    for g in range(16 // LANES):
        highest[g] = splat(-INFINITY)
    for j in range(vectors * LANES // 16):
        for g in range(16 // LANES):
            highest[g] = vmax(load(scores + 16 * j + g * LANES), highest[g])
    for g in range(16 // LANES):
        store(maxima + g * LANES, highest[g])
    for i in range(16):
        reached = 0
        for g in range(16 // LANES):
            reached += count_bits(above(highest[g], splat(maxima[i]))
                                  | equal(highest[g], splat(maxima[i])))
        bound = max(bound, maxima[i] if reached >= best.keep else floor)
    if bound > floor:  # a process may have told the processor to read the tiniest floats as 0
        best.threshold = -FLT_MIN if -FLT_MIN < bound < FLT_MIN else from_ordinal(ordinal(bound) - 1)


cdef inline void offer(Best* best, const float* scores, size column, size vectors,
                       bint skip_zeros) noexcept nogil:
    """Consider whole vectors of scores. Four that hold nothing of note cost one branch."""
    cdef size j = 0
    cdef int i
    cdef vec v[4]
    cdef vec highest
    if vectors * LANES >= 128 and best.keep <= 16 and best.threshold == -INFINITY:
        first_threshold(best, scores, vectors, 0 if skip_zeros else -INFINITY)
    while j + 4 <= vectors:
        for i in range(4):
            v[i] = load(scores + (j + i) * LANES)
        highest = splat(best.threshold)  # folded in this order, a NaN hides no score
        for i in range(4):
            highest = vmax(v[i], highest)
        if above(highest, splat(best.threshold)):
            for i in range(4):
                append(best, v[i], column + (j + i) * LANES, skip_zeros)
            make_room(best)
        j += 4
    while j < vectors:
        append(best, load(scores + j * LANES), column + j * LANES, skip_zeros)
        j += 1
    make_room(best)


cdef inline void offer_one(Best* best, float score, size column) noexcept nogil:
    best.scores[best.count], best.ids[best.count] = score, <int32_t>column
    best.count += score > best.threshold
    make_room(best)


cdef float rough_threshold(const float* scores, size vectors, size keep) noexcept nogil:
    """A number that `keep` of the scores are above, and as a rule not many more; or else −∞."""
    cdef size enough = keep + keep // 4 + 4, j, count
    cdef vec highest = splat(0), pivot
    cdef ivec tally
    cdef int step
    if vectors * LANES <= enough:
        return -INFINITY
    for j in range(vectors):
        highest = vmax(load(scores + j * LANES), highest)
    cdef float high = -lowest(splat(0) - highest), low = high / 4096, found = -INFINITY
    for step in range(8):
        pivot, tally = splat(between(low, high)), no_tally()
        for j in range(vectors):
            tally = tally_above(tally, load(scores + j * LANES), pivot)
        count = tally_total(tally)
        if count < keep:
            high = first_lane(pivot)
        else:
            low = found = first_lane(pivot)
            if count <= enough:
                break
    return found


cdef void write_best(Best* best, bint ranked, int32_t* ids, float* scores) noexcept nogil:
    """Write the `best.count` winners, in column order or best first."""
    cdef size i, j, gap = 1, n
    cdef float score
    cdef int32_t column
    shrink(best, 0)
    n = best.count
    if ranked and n <= 16 * LANES:
        store(best.scores + n, splat(-INFINITY))
        for i in range(n):
            j = rank_of(best.scores, whole_vectors(n) // LANES, i) - 1
            ids[j], scores[j] = best.ids[i], best.scores[i]
        return
    memcpy(ids, best.ids, 4 * n)
    memcpy(scores, best.scores, 4 * n)
    if not ranked:
        return
    while gap < n // 3:  # Shell sort: counting ranks would be quadratic
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, n):
            score, column, j = scores[i], ids[i], i
            while j >= gap and (scores[j - gap] < score
                                or (scores[j - gap] == score and ids[j - gap] > column)):
                scores[j], ids[j] = scores[j - gap], ids[j - gap]
                j -= gap
            scores[j], ids[j] = score, column
        gap //= 3


cdef inline size rank_of(const float* scores, size vectors, size column) noexcept nogil:
    """The place, from 1, of one column among whole vectors of scores."""
    cdef vec own = splat(scores[column])
    cdef size j, home = column // LANES
    cdef ivec lower = no_tally(), higher = no_tally()
    cdef unsigned tied = equal(load(scores + home * LANES), own) & ((1u << (column % LANES)) - 1)
    for j in range(home):
        lower = tally_above(lower, own, load(scores + j * LANES))
    for j in range(home, vectors):
        higher = tally_above(higher, load(scores + j * LANES), own)
    return 1 + home * LANES + count_bits(tied) + tally_total(higher - lower)


cdef struct Scored:
    # One query's scores, with room for a vector after them.
    const int32_t* items  # ascending, or NULL if the scores are those of every column
    float* scores
    size count


cdef inline int32_t item_at(Scored scored, size place) noexcept nogil:
    return scored.items[place] if scored.items else <int32_t>place


cdef inline Best best_of(Scored scored, size keep, void* memory) noexcept nogil:
    """The ids in the result are places in `scored`."""
    cdef Best best = empty_best(memory, keep)
    store(scored.scores + scored.count, splat(-INFINITY))
    offer(&best, scored.scores, 0, whole_vectors(scored.count) // LANES, False)
    return best
