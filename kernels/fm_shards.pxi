# Training the factorization machine on threads that never share a record. A shard trains on
# private copies of the records that its batch touches, and the copies are merged in shard order.

cdef class Shard:
    """Private copies of the records that one batch touches."""
    cdef Machine machine
    cdef Batch batch
    cdef int32_t[::1] slot_of  # by feature; −1 if untouched
    cdef Scratch records
    cdef Scratch partners
    cdef size room

    def __init__(self, Machine machine not None):
        self.machine = machine
        self.slot_of = np.full(machine.records.shape[0], -1, np.int32)
        self.partners = Scratch(4 * 2 * MAX_FIELDS * machine.hyper.width)

    cdef take_up(self, Batch batch):
        cdef size slot, length = self.machine.records.shape[1]
        if self.batch is not None:
            for slot in range(self.batch.used):
                self.slot_of[self.batch.feature_of[slot]] = -1
        self.batch = batch
        if not batch.used:
            batch.number_slots(self.slot_of)
        if batch.used > self.room:
            self.room = min(batch.used + batch.used // 4, self.slot_of.shape[0])
            self.records = Scratch(4 * self.room * length)
        with nogil:
            for slot in range(batch.used):
                prefetch_row(
                    &self.machine.records[batch.feature_of[min(slot + 4, batch.used - 1)], 0], length)
                self.slot_of[batch.feature_of[slot]] = <int32_t>slot
                memcpy(<float*>self.records.memory + slot * length,
                       &self.machine.records[batch.feature_of[slot], 0], 4 * length)

    def train(self, Batch batch not None):
        """One pass over the batch. Returns Σ max(0, −label × F)."""
        cdef const Hyper* hyper = &self.machine.hyper
        cdef size group
        cdef double wrong = 0
        self.take_up(batch)
        with nogil:
            if batch.ties is not None:
                for group in range(batch.groups.shape[0] - 1):
                    wrong += descend(self, batch.groups[group], batch.groups[group + 1], True)
            elif hyper.fields == MAX_FIELDS:
                wrong = descend(self, 0, batch.count, False)
            elif hyper.width == LANES:
                wrong = descend_plain(self, LANES)
            else:
                wrong = descend_plain(self, hyper.width)
        return wrong


cdef inline float shortfall(float margin) noexcept nogil:
    """max(0, −margin), without a branch that each wrong guess would miss."""
    return (fabsf(margin) - margin) * <float>0.5


cdef inline double descend_plain(Shard shard, size width) noexcept nogil:
    """A tuple is scored just before the previous one's step, so that neither waits for the other's
    sigmoid. That suits shuffled rows; a basket's tuples share too many features for it."""
    cdef Hyper hyper = shard.machine.hyper
    cdef const float* labels = &shard.batch.labels[0]
    cdef float* records = <float*>shard.records.memory
    cdef float* partners = <float*>shard.partners.memory
    cdef size q, count = shard.batch.count
    cdef float margin, slope = 0, next_slope = 0
    cdef double wrong = 0
    cdef Tuple t
    for q in range(count + 1):
        if q < count:
            t = tuple_of(&hyper, shard.batch.tuples, q, NULL, 1)
            margin = labels[q] * forward(&hyper, records, 0, &t, partners + (q & 1) * width, 1, width)
            next_slope = -labels[q] * miss_chance(margin)
            wrong += shortfall(margin)
        if q:
            t = tuple_of(&hyper, shard.batch.tuples, q - 1, NULL, 1)
            backward(&hyper, records, &t, slope, partners + (~q & 1) * width, 1, width, True)
        slope = next_slope
    return wrong


cdef inline int32_t target_of(const Hyper* hyper, const int32_t* feature_of,
                              const Tuple* t) noexcept nogil:
    return feature_of[t.slots[t.field_start[TARGET_FIELD]]] - hyper.field_end[0]


cdef inline double descend(Shard shard, size start, size stop, bint tied) noexcept nogil:
    cdef Hyper hyper = shard.machine.hyper
    cdef size width = hyper.width
    cdef int fields = MAX_FIELDS
    cdef const float* labels = &shard.batch.labels[0]
    cdef const int32_t* feature_of = &shard.batch.feature_of[0]
    cdef float* records = <float*>shard.records.memory
    cdef float* partners = <float*>shard.partners.memory
    cdef float* rival_partners = partners + MAX_FIELDS * width
    cdef size q, best = -1, second = -1
    cdef float score, slope, pull, best_score = -INFINITY, second_score = -INFINITY
    cdef double wrong = 0
    cdef Tuple t, rival
    if tied:
        for q in range(start, stop):
            if labels[q] > 0:
                t = tuple_of(&hyper, shard.batch.tuples, q, feature_of, fields)
                score = forward(&hyper, records, 0, &t, partners, fields, width)
                if score > best_score:
                    second, second_score, best, best_score = best, best_score, q, score
                elif score > second_score:
                    second, second_score = q, score
    for q in range(start, stop):
        t = tuple_of(&hyper, shard.batch.tuples, q, feature_of, fields)
        score = forward(&hyper, records, 0, &t, partners, fields, width)
        slope = -labels[q] * miss_chance(labels[q] * score)
        wrong += shortfall(labels[q] * score)
        pull = 0
        if tied and labels[q] > 0 and second >= 0:
            rival = tuple_of(&hyper, shard.batch.tuples, second if q == best else best, feature_of,
                             fields)
            pull = value_at(span_of(shard.batch.ties, target_of(&hyper, feature_of, &t)),
                            target_of(&hyper, feature_of, &rival))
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
    cdef vec tuple_length = splat(shard.batch.tuple_length)
    cdef int32_t[::1] claimed = np.empty(shard.batch.used, np.int32)
    for s in range(count):
        other = shards[s]
        slot_of[s], touches[s] = &other.slot_of[0], &other.batch.touches[0]
        copies[s] = <float*>other.records.memory
    with nogil:
        for slot in range(shard.batch.used):
            feature = shard.batch.feature_of[slot]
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
                    a = muladd(tuple_length, grown - sum, splat(touched[s]) * penalty)
                    a = splat(hyper.rate[field]) * muladd(a, rsqrt(grown), splat(2 * trace[s]))
                    change = muladd(load(copy[s] + lane) - value, one + a, change)
                    weight, growth = weight + a, growth + (grown - sum)
                store(record + lane, value + change / weight)
                store(record + width + lane, sum + growth)
