# Ranking one query at a time, from a list of items where that spares scoring them all.
#
# A two-stage ranking is the best FROM_SHORTLIST of the shortlist, and then all other items by their
# scores. Those are lowered, if need be, to follow on. So a list is the start of every longer one.
#
# Needs: core/lists, search/selection, search/filters, search/scores.

cdef enum:
    SHORT_LIST = 32  # a list of under one item in this many is cheaper to score than a row


cdef inline bint by_lists(Scores scores, Filter filter, size first) noexcept:
    """Whether these queries are ranked one at a time, and not in tiles."""
    cdef size listed = 0, q
    if scores.two_stage or filter.caps is not None:
        return True
    if filter.only is None:
        return False
    for q in range(scores.count):
        listed += span_of(filter.only, first + q).length
    return listed * SHORT_LIST < scores.count * scores.width


@cython.internal
cdef class ListRanker:
    """Query q of `scores` is query `first + q` of the filter. Lists have up to `keep` items."""
    cdef Scores scores
    cdef Filter filter
    cdef size first, keep, query
    cdef Scratch memory
    cdef float* row
    cdef void* buffer
    cdef Scored scored
    cdef bint shortlisted
    cdef bint complete  # whether `scored` ranks every item that may be offered
    cdef int32_t head_items[FROM_SHORTLIST]
    cdef float head_scores[FROM_SHORTLIST]
    cdef float spare_scores[FROM_SHORTLIST + LANES]
    cdef size head_count

    def __init__(self, Scores scores, Filter filter, size first, size keep, bint narrowed=False):
        self.scores, self.filter, self.first, self.keep = scores, filter, first, keep
        self.shortlisted = scores.two_stage or narrowed
        cdef size stride = whole_vectors(scores.width) + LANES
        cdef size n_bytes = best_bytes(max(keep, <size>FROM_SHORTLIST))
        if filter.caps is not None:
            n_bytes += filter.caps.scratch_bytes(keep)
        self.memory = Scratch(4 * stride + n_bytes)
        self.row = <float*>self.memory.memory
        self.buffer = self.row + stride

    cdef void start(self, size query) noexcept nogil:
        """Score as few of a query's items as will rank its first places."""
        cdef Span listed
        self.query, self.complete, self.head_count = query, True, 0
        self.scored = Scored(NULL, self.row, self.scores.width)
        if self.shortlisted:
            self.complete = self.scores.shortlist(query, self.filter, self.first + query,
                                                  &self.scored)
            return
        if self.filter.only is not None:
            listed = span_of(self.filter.only, self.first + query)
            if listed.length * SHORT_LIST < self.scores.width:
                self.scores.fill_list(query, listed, self.row)
                self.filter.apply_to_list(self.first + query, listed, self.row)
                self.scored = Scored(listed.columns, self.row, listed.length)
                return
        self.score_row()

    cdef void score_row(self) noexcept nogil:
        self.scores.fill(self.query, 1, 0, self.scores.width, self.row, 0)
        self.filter.apply(self.first + self.query, self.row, 0, self.scores.width)
        self.scored = Scored(NULL, self.row, self.scores.width)

    cdef void find_head(self) noexcept nogil:
        """Set aside the part of the shortlist that leads the ranking, in column order."""
        cdef Best best
        cdef size j
        if not self.head_count:
            best = best_of(self.scored, FROM_SHORTLIST, self.buffer)
            write_best(&best, False, self.head_items, self.head_scores)
            self.head_count = best.count
            for j in range(best.count):
                self.head_items[j] = item_at(self.scored, self.head_items[j])

    cdef void finish(self) noexcept nogil:
        """Rank the items after the shortlist's places too."""
        cdef float last = INFINITY, following = -INFINITY, lowering
        cdef size j
        if self.complete:
            return
        self.find_head()
        self.score_row()
        for j in range(self.head_count):
            last, self.row[self.head_items[j]] = min(last, self.head_scores[j]), -INFINITY
        for j in range(self.scores.width):
            following = max(following, self.row[j])
        if following >= last:
            lowering = following - last + <float>1e-6 * (1 + fabsf(following) + fabsf(last))
            for j in range(self.scores.width):
                self.row[j] -= lowering
        for j in range(self.head_count):
            self.row[self.head_items[j]] = self.head_scores[j]
        self.complete = True

    cdef void write_top(self, int32_t* ids, float* values) noexcept nogil:
        """Best first, padded with −1 and −∞. With caps, this spoils the query's scores."""
        cdef size count = 0, j
        cdef Best best
        if self.keep > FROM_SHORTLIST:
            self.finish()
        if self.filter.caps is None:
            best = best_of(self.scored, self.keep, self.buffer)
            write_best(&best, True, ids, values)
            count = best.count
            for j in range(count):
                ids[j] = item_at(self.scored, ids[j])
        else:
            if not self.complete:
                self.find_head()
                memcpy(self.spare_scores, self.head_scores, 4 * self.head_count)
                count = self.filter.caps.choose(
                    Scored(&self.head_items[0], &self.spare_scores[0], self.head_count), self.keep,
                    self.buffer, ids, values)
            if count < self.keep:
                self.finish()
                count = self.filter.caps.choose(self.scored, self.keep, self.buffer, ids, values)
        for j in range(count, self.keep):
            ids[j], values[j] = -1, -INFINITY

    cdef size rank(self, size item, size depth) noexcept nogil:
        """An item's place from 1; or 0 if it may not be offered, or may lie beyond `depth`."""
        cdef size place = item, rank = 0
        if self.scored.items:
            place = place_in(Span(self.scored.items, NULL, self.scored.count, -1), item)
        if 0 <= place < self.scored.count and self.scored.scores[place] > -INFINITY:
            store(self.scored.scores + self.scored.count, splat(-INFINITY))
            rank = rank_of(self.scored.scores, whole_vectors(self.scored.count) // LANES, place)
        if self.complete or 0 < rank <= FROM_SHORTLIST:
            return rank
        if depth <= FROM_SHORTLIST:
            return 0
        self.finish()
        return self.rank(item, depth)
