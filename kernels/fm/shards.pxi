# Training a factorization machine on threads that never share a record. A shard trains on private
# copies of the records that its batch touches.
#
# Needs: core/logistic, fm/records, fm/machine, fm/batches.

cdef class Shard:
    """Private copies of the records that one batch touches. A subclass says how to `descend`."""
    cdef Machine machine
    cdef Batch batch
    cdef Settings settings  # with the fields' ends as slots
    cdef Scratch records
    cdef size room

    def __init__(self, Machine machine not None):
        self.machine = machine

    cdef take_up(self, Batch batch):
        cdef size slot, length = self.machine.records.shape[1]
        cdef const float* records = &self.machine.records[0, 0]
        require(batch.tuples.width + 1 == self.machine.records.shape[0], "a batch's features")
        self.batch, self.settings = batch, self.machine.settings
        for slot in range(self.settings.fields):
            self.settings.field_end[slot] = <int32_t>batch.slots_below(self.settings.field_end[slot])
        if batch.used > self.room:
            self.room = min(batch.used + batch.used // 4, self.machine.records.shape[0])
            self.records = Scratch(4 * self.room * length)
        with nogil:
            for slot in range(batch.used):
                prefetch_row(records + length * batch.feature_of[min(slot + 12, batch.used - 1)],
                             length)
                copy_vectors(records + length * batch.feature_of[slot],
                             <float*>self.records.memory + slot * length, length)

    @property
    def used(self):
        return self.batch.used

    def train(self, Batch batch not None):
        """One pass over the batch. Returns how far its scores were wrong, in all."""
        cdef double wrong
        self.take_up(batch)
        with nogil:
            wrong = self.descend()
        return wrong

    cdef double descend(self) noexcept nogil:
        return 0


cdef class PlainShard(Shard):
    """For a machine of one field. Labels are ±1 with logistic loss, or any numbers if `squared`."""
    cdef Scratch sums
    cdef bint squared

    def __init__(self, Machine machine not None, bint squared=False):
        self.machine, self.squared = machine, squared
        self.sums = Scratch(2 * 4 * machine.settings.width)

    cdef double descend(self) noexcept nogil:
        # A constant width unrolls the loops over a vector.
        if self.settings.width == LANES:
            return descend_plain(self, LANES)
        if self.settings.width == 2 * LANES:
            return descend_plain(self, 2 * LANES)
        if self.settings.width == 64:
            return descend_plain(self, 64)
        return descend_plain(self, self.settings.width)


cdef inline double descend_plain(PlainShard shard, size width) noexcept nogil:
    """A tuple is scored just before the previous one's step, so that neither waits for the other's
    sigmoid. That suits shuffled rows."""
    cdef const float* labels = &shard.batch.labels[0]
    cdef const float* weights = NULL
    cdef float* records = <float*>shard.records.memory
    cdef float* sums = <float*>shard.sums.memory
    cdef size q, count = shard.batch.count, bias = shard.batch.used - 1
    cdef float rate = shard.settings.rate[0], penalty = shard.settings.penalty[0]
    cdef float slope = 0, next_slope = 0, mean_square = 0, weight = 1, next_weight = 1
    cdef double wrong = 0
    cdef Scoring scoring = Scoring(0, 0)
    cdef Step step
    if shard.batch.weights is not None:
        weights = &shard.batch.weights[0]
    for q in range(count + 1):
        if q < count:
            scoring = score_tuple(records, width, bias, features_of(shard.batch.tuples, q, 0),
                                  shard.settings.per_factor, sums + (q & 1) * width)
            next_weight = weights[q] if weights else <float>1
            if shard.squared:
                next_slope = next_weight * (scoring.score - labels[q])
                wrong += fabsf(next_slope)
            else:
                next_slope = -next_weight * labels[q] * first_lane(
                    logistic(splat(-labels[q] * scoring.score)))
                wrong += next_weight * shortfall(labels[q] * scoring.score)
        if q:
            step = step_of(rate, penalty * weight, slope, slope, slope * slope * mean_square)
            step_features(records, width, features_of(shard.batch.tuples, q - 1, 2), &step,
                          sums + (~q & 1) * width, -rate * slope)
            step_bias(records + (width + LANES) * bias + width, rate, slope)
        slope, mean_square, weight = next_slope, scoring.mean_square, next_weight
    return wrong
