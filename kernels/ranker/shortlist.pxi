# The ranker's first stage. It looks only at the items that a query's links reach, and at those
# that do best without any link.
#
# Needs: core/lists, search/selection, search/filters, search/scores, ranker/scales, ranker/links,
# ranker/signals.

cdef class Shortlister:
    """An item's first score is its `prior` plus `slopes` · its link signals. The shortlist is the
    customer's own items, and the `keep` others that score best, with any that tie with the last.

    `order` lists the items by falling prior. The search goes down it past `keep` items that may be
    offered, and on until it has `pool` to choose from, or more if the filter left hardly a linked one.
    """
    cdef const float[::1] prior, slopes
    cdef const int32_t[::1] order
    cdef size keep, pool

    def __init__(self, const float[::1] prior, const int32_t[::1] order, const float[::1] slopes,
                 size keep, size pool):
        require(prior.shape[0] == order.shape[0] and keep >= FROM_SHORTLIST, "a short first stage")
        self.prior, self.order, self.slopes = prior, order, slopes
        self.keep, self.pool = keep, max(pool, keep + 1)

    cdef bint choose(self, QueryReader reader, Filter filter, size query, void* buffer,
                     Span* out) noexcept nogil:
        """List the shortlist of a query that was read, and say whether no item was cut from it."""
        cdef size own = reader.shopper.bought.length, slot
        cdef bint complete = self.gather(reader, filter, query) <= self.keep
        cdef float* scores = reader.slots.first_scores
        cdef float lowest_kept = -FLT_MAX
        cdef Best best
        if not complete:
            self.add_links(reader)
            best = best_of(Scored(NULL, scores + own, reader.slots.count - own), self.keep, buffer)
            shrink(&best, 0)
            lowest_kept = INFINITY
            for slot in range(best.count):
                lowest_kept = min(lowest_kept, best.scores[slot])
        mark_from(reader.slots, 0, own, -FLT_MAX)
        mark_from(reader.slots, own, reader.slots.count, lowest_kept)
        out[0] = Span(reader.slots.shortlist, NULL, reader.slots.list_marked(), -1)
        return complete

    cdef size gather(self, QueryReader reader, Filter filter, size query) noexcept nogil:
        """Give a slot to each item to consider, and each slot its prior, or −∞ if the filter
        leaves its item out. Returns how many may be offered, besides the customer's own."""
        cdef int32_t* slot_of = reader.slots.slot_of
        cdef float* scores = reader.slots.first_scores
        cdef size own = reader.shopper.bought.length, found = 0, passed = 0, e, slot
        cdef size linked = reader.slots.count - own, pool = self.pool, listed_others = self.pool + 1
        cdef int32_t item
        cdef Span only
        if filter.only is not None:
            only, listed_others = span_of(filter.only, query), 0
            for e in range(only.length):
                reader.slots.mark(only.columns[e])
                listed_others += not 0 <= slot_of[only.columns[e]] < own
            # The search below would reach all of so short a list, after many other items.
            for e in range(only.length if listed_others <= self.pool else 0):
                reader.slots.take(only.columns[e])
        take_excluded(reader.slots, filter, query, False)
        self.write_priors(reader.slots, filter)
        take_excluded(reader.slots, filter, query, True)
        for slot in range(own, reader.slots.count):
            found += scores[slot] > -INFINITY
        if 32 * found < linked and pool > self.keep + 1:
            pool *= 8  # as among launches, where groups are all there is to go by
        for e in range(self.order.shape[0] if listed_others > self.pool else 0):
            item = self.order[e]
            if ((filter.mask and filter.mask[item] < 0)
                    or (filter.only is not None and not reader.slots.is_marked(item))):
                continue
            if slot_of[item] < 0:
                scores[reader.slots.take(item)] = self.prior[item]
                found += 1
            passed += slot_of[item] >= own and scores[slot_of[item]] > -INFINITY
            if passed > self.keep and found >= pool:
                break
        if filter.only is not None:
            memset(reader.slots.marks, 0, reader.slots.stride // 8)
        return found

    cdef void write_priors(self, Slots slots, Filter filter) noexcept nogil:
        cdef float* scores = slots.first_scores
        cdef const int32_t* items = slots.items
        cdef const float* prior = &self.prior[0]
        cdef size count = slots.count, slot
        for slot in range(count):
            scores[slot] = prior[items[slot]]
        for slot in range(count if filter.mask else 0):
            scores[slot] = min(scores[slot], filter.mask[items[slot]])
        for slot in range(count if filter.only is not None else 0):
            scores[slot] = scores[slot] if slots.is_marked(items[slot]) else -INFINITY

    cdef void add_links(self, QueryReader reader) noexcept nogil:
        """Links between the same groups are added up for each group, and looked up once."""
        cdef float* scores = reader.slots.first_scores
        cdef float* by_group = reader.slots.group_scores
        cdef const int32_t* items = reader.slots.items
        cdef const int32_t* groups
        cdef size count = reader.slots.count, s, slot, n_groups
        cdef bint any_added = False
        for s in range(reader.n_links):
            groups = reader.groups[s]
            if span_of(<Lists>reader.rows[s], reader.query).length:
                if not groups:
                    add_squashed(reader.sums_of(s), reader.scales[s], self.slopes[s], count, scores)
                    continue
                n_groups = (<Link>reader.links[s]).table.width
                memset(by_group, 0, 0 if any_added else 4 * n_groups)
                add_squashed(reader.sums_of(s), reader.scales[s], self.slopes[s], n_groups, by_group)
                any_added = True
            if any_added and (s + 1 == reader.n_links or reader.groups[s + 1] != groups):
                for slot in range(count):
                    scores[slot] += by_group[groups[items[slot]]]
                any_added = False


cdef inline void add_squashed(const float* sums, float scale, float slope, size count,
                              float* out) noexcept nogil:
    cdef size j
    for j in range(count):
        out[j] += slope * squashed(sums[j] * scale)


cdef void take_excluded(Slots slots, Filter filter, size query, bint strike) noexcept nogil:
    """Give the excluded items slots, and with `strike` a score of −∞."""
    cdef Span excluded
    cdef size e, slot
    if filter.first is not None:
        excluded = span_of(filter.first, query)
        for e in range(excluded.length):
            if excluded.columns[e] != excluded.dropped:
                slot = slots.take(excluded.columns[e])
                if strike:
                    slots.first_scores[slot] = -INFINITY
    if filter.rest is not None:
        take_excluded(slots, filter.rest, query, strike)


cdef inline void mark_from(Slots slots, size start, size stop, float lowest_kept) noexcept nogil:
    """Mark the items of those slots in a range whose first score is at least `lowest_kept`."""
    cdef unsigned kept
    cdef vec scores
    while start < stop:
        scores = load(slots.first_scores + start)
        kept = above(scores, splat(lowest_kept)) | equal(scores, splat(lowest_kept))
        kept &= (1u << min(stop - start, <size>LANES)) - 1
        while kept:
            slots.mark(slots.items[start + trailing_zeros(kept)])
            kept &= kept - 1
        start += LANES
