# Folding the shards' copies back into the factorization machine, in shard order.
#
# Needs: fm/machine, fm/shards.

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
                memcpy(&first.machine.records[feature, 0], copy[0], 4 * length)
            else:
                combine(&first.machine.hyper, feature, &first.machine.records[feature, 0], copy,
                        touched, n, first.batch.tuple_length)


cdef inline void combine(const Hyper* hyper, int32_t feature, float* record, const float** copy,
                         const float* touched, size n, float tuple_length) noexcept nogil:
    """Adding the changes would overshoot on a busy feature, which each shard has already moved to
    its optimum; averaging would slow a rare one. With a = Σ step size × curvature over a shard's
    touches, the change Σ δ (1 + a) / (1 + Σ a) does each where it is right. The squared gradients
    estimate the curvature. A tuple's features correct the same error, and so do a vector's
    lanes: hence the tuple's length and the trace. Without the trace, 64 factors diverge.
    """
    cdef size width = hyper.width, s, j, lane
    cdef float trace[MAX_SHARDS]
    cdef vec value, sum, grown, penalty, a, change, weight, growth, one = splat(1)
    cdef int field = 0
    while field < hyper.fields - 1 and feature >= hyper.field_end[field]:
        field += 1
    for s in range(n):
        growth = splat(0)
        for j in range(width // LANES):
            grown = load(copy[s] + width + j * LANES)
            growth = muladd(grown - load(record + width + j * LANES), rsqrt(grown), growth)
        trace[s] = total(growth)
    for j in range(width // LANES):
        lane = j * LANES
        value, sum = load(record + lane), load(record + width + lane)
        penalty = load(hyper.penalty + field * width + lane)
        change, weight, growth = splat(0), one, splat(0)
        for s in range(n):
            grown = load(copy[s] + width + lane)
            a = muladd(splat(tuple_length), grown - sum, splat(touched[s]) * penalty)
            a = splat(hyper.rate[field]) * muladd(a, rsqrt(grown), splat(2 * trace[s]))
            change = muladd(load(copy[s] + lane) - value, one + a, change)
            weight, growth = weight + a, growth + (grown - sum)
        store(record + lane, value + change / weight)
        store(record + width + lane, sum + growth)
