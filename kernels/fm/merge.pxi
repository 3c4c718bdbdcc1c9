# Folding the shards' copies back into the factorization machine, in shard order.
#
# Needs: fm/records, fm/machine, fm/shards.

cdef enum:
    MAX_SHARDS = 32


def merge_shards(list shards, size start, size stop):
    """Merge the features from that of the first shard's slot `start` up to that of slot `stop`."""
    cdef size count = len(shards), s, n, slot
    cdef Shard first = shards[0], shard
    cdef size length = first.machine.records.shape[1]
    cdef int32_t feature = first.batch.feature_of[start] if start else 0
    cdef int32_t end = first.batch.feature_of[stop]
    # Each shard's next feature, and where that lies.
    cdef int32_t heads[MAX_SHARDS]
    cdef const int32_t* features[MAX_SHARDS]
    cdef const int32_t* touches[MAX_SHARDS]
    cdef const float* copies[MAX_SHARDS]
    cdef size members[MAX_SHARDS]
    cdef const float* copy[MAX_SHARDS]
    cdef float touched[MAX_SHARDS]
    for s in range(count):
        shard = shards[s]
        slot = shard.batch.slots_below(feature)
        features[s], touches[s] = &shard.batch.feature_of[slot], &shard.batch.touches[slot]
        heads[s], copies[s] = features[s][0], <float*>shard.records.memory + slot * length
    with nogil:
        while True:
            feature, n = end, 0
            for s in range(count):
                feature = min(feature, heads[s])
            if feature == end:
                break
            for s in range(count):
                members[n] = s
                n += heads[s] == feature
            for slot in range(n):
                s = members[slot]
                copy[slot], touched[slot] = copies[s], touches[s][0]
                features[s], touches[s] = features[s] + 1, touches[s] + 1
                heads[s], copies[s] = features[s][0], copies[s] + length
                prefetch_row(copies[s], length)
            if n == 1:
                copy_vectors(copy[0], &first.machine.records[feature, 0], length)
            else:
                combine(&first.machine.settings, feature, &first.machine.records[feature, 0], copy,
                        touched, n, first.batch.tuple_length)


cdef inline void combine(const Settings* settings, int32_t feature, float* record, const float** copy,
                         const float* touched, size n, float tuple_length) noexcept nogil:
    """Adding the changes would overshoot on a busy feature, which each shard has already moved to
    its optimum; averaging would slow a rare one. With a = Σ step size × curvature over a shard's
    touches, the change Σ δ (1 + a) / (1 + Σ a) does each where it is right. The squared gradients
    estimate the curvature. A tuple's features correct the same error, and so do a vector's
    lanes: hence the tuple's length and the trace.

    That is the curvature of the steepest direction, and to damp by all of it slows the others. With
    `caution` of it, n shards overshoot by a factor of 2 at most, which still converges.
    """
    cdef size width = settings.width, s, j
    cdef vec shares[MAX_SHARDS]
    cdef vec tail = load(record + width), growth, scales, trace, a, value, change
    cdef vec one = splat(1), weight = one, linear_change = splat(0), all_growth = splat(0)
    cdef float caution = <float>max(n, 4) / 32
    cdef int field = 0
    while field < settings.fields - 1 and feature >= settings.field_end[field]:
        field += 1
    for s in range(n):  # `a` is worked out at the places of the two sums
        growth = load(copy[s] + width) - tail
        scales = rsqrt(load(copy[s] + width) * (one - tail_lane(LINEAR_WEIGHT))
                       + tail_lane(LINEAR_WEIGHT))
        trace = growth * scales
        trace = spread(trace, LINEAR_SUM) + spread(trace, VECTOR_SUM) / splat(settings.per_factor)
        a = muladd(splat(tuple_length), growth, splat(touched[s] * settings.penalty[field]))
        a = splat(caution * settings.rate[field]) * muladd(a, scales, trace + trace)
        shares[s], weight, all_growth = one + a, weight + a, all_growth + growth
        linear_change = muladd(growth, spread(shares[s], LINEAR_SUM), linear_change)
    for j in range(width // LANES):
        value, change = load(record + j * LANES), splat(0)
        for s in range(n):
            change = muladd(load(copy[s] + j * LANES) - value, spread(shares[s], VECTOR_SUM), change)
        store(record + j * LANES, value + change / spread(weight, VECTOR_SUM))
    store(record + width, tail + if_above(tail_lane(LINEAR_WEIGHT), splat(0),
                                          linear_change / spread(weight, LINEAR_SUM), all_growth))
