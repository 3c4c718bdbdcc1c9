# Training examples for the ranker: the items that a query's hidden items compete with.
#
# Needs: core/lists, search/selection, search/filters, search/ranking, ranker/scales,
# ranker/history, ranker/scores.

cdef class RivalSampler:
    """Draws rivals from three strata, each by systematic sampling: up to `own` from the customer's
    own items and the rest from the shortlist's others, both as about 2^score; and with two stages,
    `tail` more from the whole catalogue, as `tail_ends`, a running sum that ends at 1.

    A rival is never in the query's row of `baskets`. Query q of `scores` is query `first + q` of
    `baskets`, of the filter, and of the arrays given to `draw`.
    """
    cdef NetworkScores scores
    cdef Filter filter
    cdef Lists baskets
    cdef const double[::1] tail_ends
    cdef size own, tail
    cdef Scratch memory
    cdef float* weights
    cdef float* own_weights
    cdef Scored listed

    def __init__(self, NetworkScores scores not None, Filter filter not None,
                 Lists baskets not None, size own, size tail, const double[::1] tail_ends):
        require(not scores.two_stage or tail_ends.shape[0] == scores.width, "no tail for each item")
        self.scores, self.filter, self.baskets, self.tail_ends = scores, filter, baskets, tail_ends
        self.own, self.tail = own, tail if scores.two_stage else 0
        self.memory = Scratch(8 * tile_stride(scores.width))
        self.weights = <float*>self.memory.memory
        self.own_weights = self.weights + tile_stride(scores.width)

    def draw(self, size first, const float[::1] starts, size targets, int32_t[:, ::1] items,
             float[:, :, ::1] signals, float[:, ::1] contexts, float[:, ::1] chances):
        """Draw each query's rivals into `items`, after its `targets`, and describe them all.

        `starts` are in [0, 1). `chances` gets the number of times that an item would be drawn on
        average, and 0 for an unused slot.
        """
        require(contexts.shape[1] == N_QUERY and signals.shape[2] == (
            self.scores.reader.n_links + N_OWN + self.scores.reader.signals.items.shape[1]),
            "examples do not match the signals")
        cdef size slots = items.shape[1], q, e
        with nogil:
            for q in range(first, first + self.scores.count):
                self.weigh(q - first, q)
                self.draw_one(q, starts[q], targets, slots, &items[q, 0], &chances[q, 0])
                memcpy(&contexts[q, 0], &self.scores.reader.shopper.signals, sizeof(QuerySignals))
                for e in range(slots):
                    if chances[q, e] > 0:
                        self.scores.reader.describe(items[q, e], &signals[q, e, 0])
                    else:
                        memset(&signals[q, e, 0], 0, 4 * signals.shape[2])

    cdef void weigh(self, size query, size filter_query) noexcept nogil:
        """Score the query's shortlist, and turn the scores into weights."""
        self.listed = Scored(NULL, self.weights, self.scores.width)
        if self.scores.two_stage:
            self.scores.shortlist(query, self.filter, filter_query, &self.listed)
        else:
            self.scores.fill(query, 1, 0, self.scores.width, self.weights, 0)
            self.filter.apply(filter_query, self.weights, 0, self.scores.width)
        exponentiate(self.weights, self.listed.count)

    cdef inline size place_of(self, size item) noexcept nogil:
        if not self.listed.items:
            return item
        return place_in(Span(self.listed.items, NULL, self.listed.count, -1), item)

    cdef void draw_one(self, size query, float start, size targets, size slots, int32_t* items,
                       float* chances) noexcept nogil:
        cdef Span bought = self.scores.reader.shopper.bought, basket = span_of(self.baskets, query)
        cdef size count = self.listed.count, n_own = 0, at = 0, e, place
        cdef float own_step, new_step
        for e in range(targets):
            place = self.place_of(items[e]) if items[e] >= 0 else -1
            chances[e] = self.weights[place] if place >= 0 else 0
        for e in range(basket.length):
            place = self.place_of(basket.columns[e])
            if place >= 0:
                self.weights[place] = 0
        for e in range(bought.length):  # move the own items' weights to an array of their own
            while self.listed.items and at < count and self.listed.items[at] < bought.columns[e]:
                at += 1
            place, self.own_weights[e] = at if self.listed.items else bought.columns[e], 0
            if place < count and item_at(self.listed, place) == bought.columns[e]:
                self.own_weights[e], self.weights[place] = self.weights[place], 0
                n_own += self.own_weights[e] > 0
        n_own = min(n_own, self.own)
        cdef size first_new = targets + n_own, first_tail = slots - self.tail
        own_step = draw_evenly(Scored(bought.columns, self.own_weights, bought.length), start, n_own,
                               items + targets, chances + targets)
        new_step = draw_evenly(self.listed, start, first_tail - first_new, items + first_new,
                               chances + first_new)
        for e in range(first_tail, slots):
            items[e] = self.tail_item((e - first_tail + <double>start) / self.tail)
            chances[e] = self.tail_chance(items[e]) * (
                self.place_of(items[e]) < 0 and place_in(basket, items[e]) < 0)
        for e in range(targets):
            if items[e] >= 0 and self.place_of(items[e]) < 0:
                chances[e] = self.tail_chance(items[e])
            elif items[e] >= 0 and place_in(bought, items[e]) >= 0:
                chances[e] = chances[e] / own_step if own_step > 0 else 1
            elif items[e] >= 0:
                chances[e] = chances[e] / new_step if new_step > 0 else 1

    cdef inline int32_t tail_item(self, double share) noexcept nogil:
        cdef size low = 0, high = self.tail_ends.shape[0] - 1, middle
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self.tail_ends[middle] <= share else (low, middle)
        return <int32_t>low

    cdef inline float tail_chance(self, size item) noexcept nogil:
        return <float>(self.tail * (self.tail_ends[item] - (self.tail_ends[item - 1] if item else 0)))


cdef inline void exponentiate(float* scores, size count) noexcept nogil:
    """About 2^(score − best), with a floor; 0 for −∞."""
    cdef size j
    cdef vec highest = splat(-FLT_MAX)
    store(scores + count, splat(-INFINITY))
    for j in range(whole_vectors(count) // LANES):
        highest = vmax(load(scores + j * LANES), highest)
    cdef float best = -lowest(splat(0) - highest)
    for j in range(count):
        scores[j] = rough_exp(max(scores[j] - best, <float>-30)) * (scores[j] > -INFINITY)


cdef inline float draw_evenly(Scored weights, float start, size count, int32_t* items,
                              float* chances) noexcept nogil:
    """Draw at even steps along the running sum of the weights, and return the step."""
    cdef size vectors = whole_vectors(weights.count) // LANES, drawn = 0, v, j
    cdef double whole = 0, passed = 0, after, step
    store(weights.scores + weights.count, splat(0))
    for v in range(vectors):
        whole += total(load(weights.scores + v * LANES))
    step = whole / max(count, 1)
    for v in range(vectors):
        after = passed + total(load(weights.scores + v * LANES))
        if after > (drawn + start) * step:
            for j in range(v * LANES, (v + 1) * LANES):
                passed += weights.scores[j]
                while drawn < count and weights.scores[j] > 0 and passed > (drawn + start) * step:
                    items[drawn], chances[drawn] = item_at(weights, j), weights.scores[j] / step
                    drawn += 1
        passed = after
    for j in range(drawn, count):
        items[j], chances[j] = -1, 0
    return step
