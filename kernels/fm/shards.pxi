# Training the factorization machine on threads that never share a record. A shard trains on
# private copies of the records that its batch touches.
#
# Needs: core/lists, fm/machine, fm/batches.

cdef class Shard:
    """Private copies of the records that one batch touches."""
    cdef Machine machine
    cdef Batch batch
    cdef Hyper hyper  # with the fields' ends as slots
    cdef Scratch records
    cdef Scratch partners
    cdef size room

    def __init__(self, Machine machine not None):
        self.machine, self.partners = machine, Scratch(4 * 2 * MAX_FIELDS * machine.hyper.width)

    cdef take_up(self, Batch batch):
        cdef size slot, length = self.machine.records.shape[1]
        cdef const float* records = &self.machine.records[0, 0]
        require(batch.tuples.width + 1 == self.machine.records.shape[0], "a batch's features")
        self.batch, self.hyper = batch, self.machine.hyper
        for slot in range(self.hyper.fields):
            self.hyper.field_end[slot] = <int32_t>batch.slots_below(self.hyper.field_end[slot])
        if batch.used > self.room:
            self.room = min(batch.used + batch.used // 4, self.machine.records.shape[0])
            self.records = Scratch(4 * self.room * length)
        with nogil:
            for slot in range(batch.used):
                prefetch_row(records + length * batch.feature_of[min(slot + 4, batch.used - 1)],
                             length)
                memcpy(<float*>self.records.memory + slot * length,
                       records + length * batch.feature_of[slot], 4 * length)

    @property
    def used(self):
        return self.batch.used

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
    cdef Hyper hyper = shard.hyper
    cdef const float* labels = &shard.batch.labels[0]
    cdef float* records = <float*>shard.records.memory
    cdef float* partners = <float*>shard.partners.memory
    cdef size q, count = shard.batch.count, bias = shard.batch.used - 1
    cdef float margin, slope = 0, next_slope = 0
    cdef double wrong = 0
    cdef Tuple t
    for q in range(count + 1):
        if q < count:
            t = tuple_of(&hyper, shard.batch.tuples, q, 1)
            margin = labels[q] * forward(&hyper, records, bias, &t, partners + (q & 1) * width, 1,
                                         width)
            next_slope = -labels[q] * miss_chance(margin)
            wrong += shortfall(margin)
        if q:
            t = tuple_of(&hyper, shard.batch.tuples, q - 1, 1)
            backward(&hyper, records, bias, &t, slope, partners + (~q & 1) * width, 1, width, True)
        slope = next_slope
    return wrong


cdef inline int32_t target_of(Shard shard, const Tuple* t) noexcept nogil:
    cdef int32_t slot = t.slots[t.field_start[TARGET_FIELD]]
    return shard.batch.feature_of[slot] - shard.machine.hyper.field_end[0]


cdef inline double descend(Shard shard, size start, size stop, bint tied) noexcept nogil:
    cdef Hyper hyper = shard.hyper
    cdef size width = hyper.width
    cdef int fields = MAX_FIELDS
    cdef const float* labels = &shard.batch.labels[0]
    cdef float* records = <float*>shard.records.memory
    cdef float* partners = <float*>shard.partners.memory
    cdef float* rival_partners = partners + MAX_FIELDS * width
    cdef size q, best = -1, second = -1, bias = shard.batch.used - 1
    cdef float score, slope, pull, best_score = -INFINITY, second_score = -INFINITY
    cdef double wrong = 0
    cdef Tuple t, rival
    if tied:
        for q in range(start, stop):
            if labels[q] > 0:
                t = tuple_of(&hyper, shard.batch.tuples, q, fields)
                score = forward(&hyper, records, bias, &t, partners, fields, width)
                if score > best_score:
                    second, second_score, best, best_score = best, best_score, q, score
                elif score > second_score:
                    second, second_score = q, score
    for q in range(start, stop):
        t = tuple_of(&hyper, shard.batch.tuples, q, fields)
        score = forward(&hyper, records, bias, &t, partners, fields, width)
        slope = -labels[q] * miss_chance(labels[q] * score)
        wrong += shortfall(labels[q] * score)
        pull = 0
        if tied and labels[q] > 0 and second >= 0:
            rival = tuple_of(&hyper, shard.batch.tuples, second if q == best else best, fields)
            pull = value_at(span_of(shard.batch.ties, target_of(shard, &t)),
                            target_of(shard, &rival))
            if pull != 0:
                pull *= score - forward(&hyper, records, bias, &rival, rival_partners, fields, width)
        backward(&hyper, records, bias, &t, slope + pull, partners, fields, width, True)
        if tied and pull != 0:
            backward(&hyper, records, bias, &rival, -pull, rival_partners, fields, width, False)
    return wrong
