# Training the basket-sensitive factorization machine with logistic loss.
#
# A row of a batch holds the tuples that differ only in their target: a customer or none, the
# targets, and the basket's items. The first target has the row's label and the rest are negatives.
# The basket is summed once for them all, and it and the customer take one step for them all.
#
# Needs: core/lists, core/logistic, fm/records, fm/machine, fm/shards.

cdef enum:
    CUSTOMER = 0
    TARGET = 1
    BASKET = 2
    MAX_TARGETS = 128

cdef struct Associations:
    float customer_target
    float target_basket
    float within_basket
    float customer_basket

cdef struct ScoredRow:
    Features fields[MAX_FIELDS]
    float* customer  # x
    float* basket  # s
    float* partner  # what multiplies a target's vector
    float basket_squares
    float scores[MAX_TARGETS]


cdef class BasketShard(Shard):
    """`associations` are the four γ.

    With `ties`, each positive t of a basket also pays ½ ties[target t, target m] (F(t) − F(m))²,
    where m is the basket's best other positive. The batch's `groups` are then its baskets.
    """
    cdef Associations switches
    cdef Lists ties
    cdef Scratch memory
    cdef ScoredRow row, rival
    cdef float* work

    def __init__(self, Machine machine not None, associations, Lists ties=None):
        cdef size width = machine.settings.width
        require(machine.settings.fields == MAX_FIELDS, "a machine's fields")
        self.machine, self.ties, self.memory = machine, ties, Scratch(8 * 4 * width)
        self.switches = Associations(associations[0], associations[1], associations[2],
                                     associations[3])
        self.work = <float*>self.memory.memory
        self.row.customer, self.rival.customer = self.work + 2 * width, self.work + 3 * width
        self.row.basket, self.rival.basket = self.work + 4 * width, self.work + 5 * width
        self.row.partner, self.rival.partner = self.work + 6 * width, self.work + 7 * width

    cdef double descend(self) noexcept nogil:
        cdef size group
        cdef double wrong = 0
        if self.ties is None:
            return self.descend_rows(0, self.batch.count, -1, -1)
        for group in range(self.batch.groups.shape[0] - 1):
            wrong += self.descend_tied(self.batch.groups[group], self.batch.groups[group + 1])
        return wrong

    cdef double descend_tied(self, size start, size stop) noexcept nogil:
        cdef size q, best = -1, second = -1
        cdef float score, best_score = -INFINITY, second_score = -INFINITY
        for q in range(start, stop):
            if self.batch.labels[q] > 0:
                self.score_row(q, 1, &self.row)
                score = self.row.scores[0]
                if score > best_score:
                    second, second_score, best, best_score = best, best_score, q, score
                elif score > second_score:
                    second, second_score = q, score
        return self.descend_rows(start, stop, best, second)

    cdef double descend_rows(self, size start, size stop, size best, size second) noexcept nogil:
        """`best` and `second` are the rows of the two best positives, or −1."""
        cdef float slopes[MAX_TARGETS]
        cdef float label, pull
        cdef double wrong = 0
        cdef size q, t, targets
        for q in range(start, stop):
            self.score_row(q, MAX_TARGETS, &self.row)
            targets, label, pull = self.row.fields[TARGET].count, self.batch.labels[q], 0
            for t in range(whole_vectors(targets) // LANES):
                store(slopes + t * LANES, logistic(load(self.row.scores + t * LANES)))
            for t in range(targets):
                wrong += shortfall((-1 if t else label) * self.row.scores[t])
            if label > 0 and second >= 0:
                self.score_row(second if q == best else best, 1, &self.rival)
                pull = value_at(span_of(self.ties, self.target_of(&self.row)),
                                self.target_of(&self.rival))
                pull *= self.row.scores[0] - self.rival.scores[0]
            slopes[0] += pull - (label > 0)
            self.step_row(&self.row, slopes, 1)
            if pull != 0:
                slopes[0] = -pull
                self.step_row(&self.rival, slopes, 0)
        return wrong

    cdef int32_t target_of(self, const ScoredRow* row) noexcept nogil:
        return (self.batch.feature_of[row.fields[TARGET].slots[0]]
                - self.machine.settings.field_end[CUSTOMER])

    cdef void score_row(self, size q, size most, ScoredRow* row) noexcept nogil:
        """Score the first `most` targets of a row."""
        if self.settings.width == 64:  # the default: a constant unrolls the loops
            score_targets(self, q, most, row, 64)
        else:
            score_targets(self, q, most, row, self.settings.width)

    cdef void step_row(self, const ScoredRow* row, const float* slopes,
                       float penalised) noexcept nogil:
        """`slopes` are the loss's derivatives by the targets' scores."""
        if self.settings.width == 64:
            step_targets(self, row, slopes, penalised, 64)
        else:
            step_targets(self, row, slopes, penalised, self.settings.width)


cdef inline Features part_of(Features features, size start, size stop) noexcept nogil:
    return Features(features.slots + start, features.values + start, stop - start, features.ahead)


cdef inline void weighted_sum(float a, const float* x, float b, const float* y, size width,
                              float* out) noexcept nogil:
    cdef size j
    for j in range(width // LANES):
        store(out + j * LANES, muladd(splat(a), load(x + j * LANES), splat(b) * load(y + j * LANES)))


cdef inline void score_targets(BasketShard shard, size q, size most, ScoredRow* row,
                               size width) noexcept nogil:
    cdef const float* records = <float*>shard.records.memory
    cdef const float* target
    cdef Associations switches = shard.switches
    cdef Features features = features_of(shard.batch.tuples, q, 1)
    cdef size first = features.slots[0] < shard.settings.field_end[CUSTOMER], after = first, t
    while after < features.count and features.slots[after] < shard.settings.field_end[TARGET]:
        after += 1
    row.fields[CUSTOMER] = part_of(features, 0, first)
    row.fields[TARGET] = part_of(features, first, min(after, first + most))
    row.fields[BASKET] = part_of(features, after, features.count)
    cdef Totals customer = add_up(records, width, row.fields[CUSTOMER], row.customer)
    cdef Totals basket = add_up(records, width, row.fields[BASKET], row.basket)
    cdef vec shared = customer.linear + basket.linear
    row.basket_squares = total(basket.squares)
    if switches.within_basket:
        shared = muladd(splat(0.5), lane_products(row.basket, row.basket, width) - basket.squares,
                        shared)
    if switches.customer_basket:
        shared = shared + lane_products(row.customer, row.basket, width)
    weighted_sum(switches.customer_target, row.customer, switches.target_basket, row.basket, width,
                 row.partner)
    cdef float base = total(shared) + records[(width + LANES) * (shard.batch.used - 1) + width]
    for t in range(row.fields[TARGET].count):
        target = records + (width + LANES) * row.fields[TARGET].slots[t]
        row.scores[t] = base + target[width] + dot(target, row.partner, width)


cdef inline void step_targets(BasketShard shard, const ScoredRow* row, const float* slopes,
                              float penalised, size width) noexcept nogil:
    cdef float* records = <float*>shard.records.memory
    cdef float* targets = shard.work  # Σ slope × a target's vector
    cdef float* partner = shard.work + width
    cdef const Settings* settings = &shard.settings
    cdef Associations switches = shard.switches
    cdef size count = row.fields[TARGET].count, t
    cdef float slope = 0, own, squares
    cdef Step step
    add_up(records, width, Features(row.fields[TARGET].slots, slopes, count, 0), targets)
    squares = settings.per_factor * dot(row.partner, row.partner, width)
    for t in range(count):
        step = step_of(settings.rate[TARGET], penalised * settings.penalty[TARGET], slopes[t], 0,
                       slopes[t] * slopes[t] * squares)
        step_features(records, width, part_of(row.fields[TARGET], t, t + 1), &step, row.partner,
                      -settings.rate[TARGET] * slopes[t])
        slope += slopes[t]

    weighted_sum(switches.customer_target, targets, slope * switches.customer_basket, row.basket,
                 width, partner)
    step = step_of(settings.rate[CUSTOMER], penalised * count * settings.penalty[CUSTOMER], slope, 0,
                   settings.per_factor * dot(partner, partner, width))
    step_features(records, width, row.fields[CUSTOMER], &step, partner, -settings.rate[CUSTOMER])

    own = slope * switches.within_basket
    weighted_sum(slope * switches.customer_basket, row.customer, own, row.basket, width, partner)
    weighted_sum(switches.target_basket, targets, 1, partner, width, partner)
    squares = own * own * row.basket_squares / max(row.fields[BASKET].count, 1)
    step = step_of(settings.rate[BASKET], penalised * count * settings.penalty[BASKET], slope, own,
                   settings.per_factor * (dot(partner, partner, width) + squares))
    step_features(records, width, row.fields[BASKET], &step, partner, -settings.rate[BASKET])
    step_bias(records + (width + LANES) * (shard.batch.used - 1) + width, settings.rate[BASKET],
              slope)
