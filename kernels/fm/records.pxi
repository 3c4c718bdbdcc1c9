# A feature of Rendle's factorization machine, and its step of Adagrad.
#
# A record is the feature's vector, padded to `width`, and then a tail of one more vector. The tail
# repeats four numbers: the linear weight, its Adagrad sum, the Adagrad sum that the whole vector
# shares, and a spare. Sharing that sum halves the memory, and a step is then two operations a lane.

cdef enum:
    LINEAR_WEIGHT = 0
    LINEAR_SUM = 1
    VECTOR_SUM = 2

cdef float[8] ONE_AT_THREE = [0, 0, 0, 1, 0, 0, 0, 0]

cdef struct Features:
    # Those of one tuple, or of one of its fields.
    const int32_t* slots
    const float* values
    size count
    size ahead  # how far the slots may be read past each feature

cdef struct Totals:
    # Each is still to be added up across its lanes.
    vec squares  # Σ ‖x v‖²
    vec linear  # Σ x w

cdef struct Step:
    # What the features of a field share in one step, laid out as a tail is.
    vec growth
    vec linear_pull
    vec linear_decay
    vec own_pull
    vec decay


cdef inline vec tail_lane(int place) noexcept nogil:
    """1 at one of a tail's four places, and 0 at the others."""
    return load_four(&ONE_AT_THREE[3 - place])


cdef inline void add_lanes(const float* records, size width, Features features, size first,
                           int vectors, float* sums, Totals* added) noexcept nogil:
    """The part of `add_up` in a few vectors from lane `first` on, whose sums stay in registers."""
    cdef vec sum[8]
    cdef vec squares[4]
    cdef vec x, v, linear = splat(0)
    cdef const float* record
    cdef size e
    cdef int j
    for j in range(vectors):
        sum[j] = squares[j % 4] = splat(0)
    for e in range(features.count):
        x, record = splat(features.values[e]), records + (width + LANES) * features.slots[e] + first
        for j in range(vectors):
            v = x * load(record + j * LANES)
            sum[j], squares[j % 4] = sum[j] + v, muladd(v, v, squares[j % 4])
        linear = muladd(x, load(record + width - first), linear)
    for j in range(vectors):
        store(sums + first + j * LANES, sum[j])
    for j in range(min(vectors, 4)):
        added.squares = added.squares + squares[j]
    added.linear = linear * (tail_lane(LINEAR_WEIGHT) * splat(4.0 / LANES))


cdef inline Totals add_up(const float* records, size width, Features features,
                          float* sums) noexcept nogil:
    """Write Σ x v to `sums`."""
    cdef Totals added = Totals(splat(0), splat(0))
    cdef size lane = 0
    while lane + 8 * LANES <= width:
        add_lanes(records, width, features, lane, 8, sums, &added)
        lane += 8 * LANES
    if lane + 4 * LANES <= width:
        add_lanes(records, width, features, lane, 4, sums, &added)
        lane += 4 * LANES
    if lane + 2 * LANES <= width:
        add_lanes(records, width, features, lane, 2, sums, &added)
        lane += 2 * LANES
    if lane < width:
        add_lanes(records, width, features, lane, 1, sums, &added)
    return added


cdef inline Step step_of(float rate, float penalty, float slope, float own,
                         float mean_square) noexcept nogil:
    """For a weight's gradient x slope + λ w, and a vector's x (partner − own x v) + λ v.

    `mean_square` is the mean over lanes of that bracket's square.
    """
    return Step(
        muladd(splat(slope * slope), tail_lane(LINEAR_SUM),
               splat(mean_square) * tail_lane(VECTOR_SUM)),
        splat(-rate * slope) * tail_lane(LINEAR_WEIGHT),
        splat(-rate * penalty) * tail_lane(LINEAR_WEIGHT),
        splat(rate * own),
        splat(-rate * penalty))


cdef inline vec step_tail(float* tail, vec x, const Step* step) noexcept nogil:
    """Move the linear weight and both sums. Returns 1 / √(the vector's sum)."""
    cdef vec grown = muladd(x * x, step.growth, load(tail)), scales = rsqrt(grown)
    cdef vec change = muladd(grown, step.linear_decay, x * step.linear_pull)
    store(tail, muladd(spread(scales, LINEAR_SUM), change, grown))
    return spread(scales, VECTOR_SUM)


cdef inline void step_features(float* records, size width, Features features, const Step* step,
                               const float* partner, float multiple) noexcept nogil:
    """`partner` times `multiple` is −rate × the partner of `step_of`."""
    cdef vec x, v, scale, own, kept, pull, first_pull = splat(multiple) * load(partner)
    cdef float* record
    cdef size e, j
    for e in range(features.count):
        x, record = splat(features.values[e]), records + (width + LANES) * features.slots[e]
        prefetch_row(records + (width + LANES) * features.slots[e + features.ahead], width + LANES)
        scale = step_tail(record + width, x, step)
        own = muladd(x * x, step.own_pull, step.decay)
        if width == LANES:  # the same, with less to wait for
            v = load(record)
            store(record, muladd(scale, muladd(own, v, x * first_pull), v))
            continue
        kept, pull = muladd(scale, own, splat(1)), scale * (x * splat(multiple))
        for j in range(width // LANES):
            store(record + j * LANES,
                  muladd(pull, load(partner + j * LANES), kept * load(record + j * LANES)))


cdef inline void step_bias(float* tail, float rate, float slope) noexcept nogil:
    cdef Step step = step_of(rate, 0, slope, 0, 0)
    step_tail(tail, splat(1), &step)


cdef inline float shortfall(float margin) noexcept nogil:
    """max(0, −margin), without a branch that each wrong guess would miss."""
    return (fabsf(margin) - margin) * <float>0.5
