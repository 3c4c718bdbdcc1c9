# Training the factorization machine on threads that never share a record. A shard trains on
# private copies of the records that its batch touches, and the copies are merged in shard order.

cdef inline float lookup(Span row, int32_t column) noexcept nogil:
    cdef size low = 0, n = row.length
    if n == 0:
        return 0
    while n > 1:
        low += n // 2 if row.columns[low + n // 2] <= column else 0
        n -= n // 2
    return row.values[low] if row.columns[low] == column else 0


cdef class Shard:
    """Private copies of the records that one batch touches."""
    cdef Machine machine
    cdef int32_t[::1] slot_of  # by feature; −1 if untouched
    cdef int32_t[::1] feature_of  # by slot
    cdef int32_t[::1] touches  # by slot
    cdef int32_t[::1] slots  # by entry of the batch
    cdef Scratch records
    cdef Scratch partners
    cdef size used
    cdef float tuple_length

    def __init__(self, Machine machine not None):
        self.machine = machine
        self.slot_of = np.full(machine.records.shape[0], -1, np.int32)
        self.partners = Scratch(4 * 2 * MAX_FIELDS * machine.hyper.width)
        self.reserve(0)

    cdef reserve(self, size entries):
        cdef size slots = min(entries + 1, self.slot_of.shape[0])
        self.slots = np.zeros(entries + FM_AHEAD, np.int32)
        self.feature_of, self.touches = np.empty((2, slots), np.int32)
        self.records = Scratch(4 * slots * self.machine.records.shape[1])

    cdef void copy_in(self, const int32_t* columns, size entries, size tuples) noexcept nogil:
        cdef size e, length = self.machine.records.shape[1], used = 1
        cdef int32_t slot
        cdef int32_t* slot_of = &self.slot_of[0]
        cdef int32_t* touches = &self.touches[0]
        cdef int32_t* slots = &self.slots[0]
        self.feature_of[0], touches[0] = <int32_t>self.slot_of.shape[0] - 1, <int32_t>tuples
        slot_of[self.feature_of[0]] = 0
        for e in range(entries):
            slot = slot_of[columns[e]]
            if slot < 0:
                slot = slot_of[columns[e]] = <int32_t>used
                self.feature_of[slot], touches[slot] = columns[e], 0
                used += 1
            slots[e] = slot
            touches[slot] += 1
        for e in range(used):
            prefetch_row(&self.machine.records[self.feature_of[min(e + 4, used - 1)], 0], length)
            memcpy(<float*>self.records.memory + e * length,
                   &self.machine.records[self.feature_of[e], 0], 4 * length)
        self.used, self.tuple_length = used, 1 + entries / <float>max(tuples, 1)

    def train(self, Lists tuples, const float[::1] labels, size start, size stop,
              const int64_t[::1] groups=None, Lists ties=None):
        """One pass over tuples start..stop, labelled ±1. Returns Σ max(0, −label × F).

        With `ties`, each positive t in one of `groups` (offsets of tuples) also pays
        ½ ties[target t, target m] (F(t) − F(m))², where m is the group's best other positive.
        """
        cdef size first = tuples.offsets[start], entries = tuples.offsets[stop] - first, e
        cdef const Hyper* hyper = &self.machine.hyper
        cdef double wrong = 0
        for e in range(self.used):
            self.slot_of[self.feature_of[e]] = -1
        if entries + FM_AHEAD > self.slots.shape[0]:
            self.reserve(entries + entries // 4)
        with nogil:
            self.copy_in(&tuples.columns[first], entries, stop - start)
            if ties is not None:
                for e in range(groups.shape[0] - 1):
                    wrong += descend(self, tuples, &labels[0], first, groups[e], groups[e + 1],
                                     MAX_FIELDS, hyper.width, ties, True)
            elif hyper.fields == MAX_FIELDS:
                wrong = descend(self, tuples, &labels[0], first, start, stop, MAX_FIELDS,
                                hyper.width, None, False)
            elif hyper.width == LANES:
                wrong = descend(self, tuples, &labels[0], first, start, stop, 1, LANES, None, False)
            else:
                wrong = descend(self, tuples, &labels[0], first, start, stop, 1, hyper.width, None,
                                False)
        return wrong


cdef inline Tuple local_tuple(Shard shard, Lists tuples, size first, size q,
                              int fields) noexcept nogil:
    return tuple_of(&shard.machine.hyper, span_of(tuples, q),
                    &shard.slots[tuples.offsets[q] - first], fields)


cdef inline int32_t target_of(const Hyper* hyper, Lists tuples, size q,
                              const Tuple* t) noexcept nogil:
    return span_of(tuples, q).columns[t.field_start[TARGET_FIELD]] - hyper.field_end[0]


cdef inline double descend(Shard shard, Lists tuples, const float* labels, size first, size start,
                           size stop, int fields, size width, Lists ties,
                           bint tied) noexcept nogil:
    cdef Hyper hyper = shard.machine.hyper
    cdef float* records = <float*>shard.records.memory
    cdef float* partners = <float*>shard.partners.memory
    cdef float* rival_partners = partners + MAX_FIELDS * width
    cdef size q, best = -1, second = -1, m
    cdef float score, slope, pull, best_score = -INFINITY, second_score = -INFINITY
    cdef double wrong = 0
    cdef Tuple t, rival
    if tied:
        for q in range(start, stop):
            if labels[q] > 0:
                t = local_tuple(shard, tuples, first, q, fields)
                score = forward(&hyper, records, 0, &t, partners, fields, width)
                if score > best_score:
                    second, second_score, best, best_score = best, best_score, q, score
                elif score > second_score:
                    second, second_score = q, score
    for q in range(start, stop):
        t = local_tuple(shard, tuples, first, q, fields)
        score = forward(&hyper, records, 0, &t, partners, fields, width)
        slope = -labels[q] * miss_chance(labels[q] * score)
        wrong += max(-labels[q] * score, <float>0)
        pull = 0
        if tied and labels[q] > 0 and second >= 0:
            m = second if q == best else best
            rival = local_tuple(shard, tuples, first, m, fields)
            pull = lookup(span_of(ties, target_of(&hyper, tuples, q, &t)),
                          target_of(&hyper, tuples, m, &rival))
            if pull != 0:
                pull *= score - forward(&hyper, records, 0, &rival, rival_partners, fields, width)
        backward(&hyper, records, &t, slope + pull, partners, fields, width, True)
        if tied and pull != 0:
            backward(&hyper, records, &rival, -pull, rival_partners, fields, width, False)
    return wrong


cdef enum:
    MAX_SHARDS = 32


def merge_shards(list shards, size own):
    """Fold the shards' changes into the machine, for the features that fall to shard `own`.

    Adding the changes would overshoot on a busy feature, which each shard has already moved to
    its optimum; averaging would slow a rare one. With a = Σ step size × curvature over a shard's
    touches, the change Σ δ (1 + a) / (1 + Σ a) does each where it is right. The squared gradients
    estimate the curvature. A tuple's features correct the same error, and so do a vector's
    lanes: hence the tuple's length and the trace. Without the trace, 64 factors diverge.
    """
    cdef size count = len(shards), s, slot, n, j, lane, claims = 0
    cdef Shard shard = shards[own], other
    cdef const Hyper* hyper = &shard.machine.hyper
    cdef size width = hyper.width
    cdef const int32_t* slot_of[MAX_SHARDS]
    cdef const int32_t* touches[MAX_SHARDS]
    cdef const float* copies[MAX_SHARDS]
    cdef const float* copy[MAX_SHARDS]
    cdef float touched[MAX_SHARDS]
    cdef float trace[MAX_SHARDS]
    cdef int32_t feature, found
    cdef int field
    cdef float* record
    cdef vec value, sum, grown, penalty, a, change, weight, growth, one = splat(1)
    cdef int32_t[::1] claimed = np.empty(shard.used, np.int32)
    for s in range(count):
        other = shards[s]
        slot_of[s], touches[s] = &other.slot_of[0], &other.touches[0]
        copies[s] = <float*>other.records.memory
    with nogil:
        for slot in range(shard.used):
            feature = shard.feature_of[slot]
            s = <unsigned>feature % <unsigned>count  # a different first claim spreads the work
            while slot_of[s][feature] < 0:
                s = s + 1 if s + 1 < count else 0
            claimed[claims] = feature
            claims += s == own
        for slot in range(claims):
            feature = claimed[min(slot + 3, claims - 1)]
            prefetch_row(&shard.machine.records[feature, 0], 2 * width)
            for s in range(count):
                prefetch_row(copies[s] + 2 * width * max(slot_of[s][feature], 0), 2 * width)
            feature, n = claimed[slot], 0
            for s in range(count):
                found = slot_of[s][feature]
                if found >= 0:
                    copy[n], touched[n] = copies[s] + 2 * width * found, touches[s][found]
                    n += 1
            record = &shard.machine.records[feature, 0]
            if n == 1:
                memcpy(record, copy[0], 8 * width)
                continue
            field = 0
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
                    a = muladd(splat(shard.tuple_length), grown - sum, splat(touched[s]) * penalty)
                    a = splat(hyper.rate[field]) * muladd(a, rsqrt(grown), splat(2 * trace[s]))
                    change = muladd(load(copy[s] + lane) - value, one + a, change)
                    weight, growth = weight + a, growth + (grown - sum)
                store(record + lane, value + change / weight)
                store(record + width + lane, sum + growth)
