# Lists that hold only so many items of one kind.
#
# Needs: search/selection.

cdef class Caps:
    """Each row of `groups` puts every item in a group, or with −1 in none. A list may hold
    `limits[g]` items of group g."""
    cdef const int32_t[:, ::1] groups
    cdef const int32_t[::1] limits

    def __init__(self, const int32_t[:, ::1] groups, const int32_t[::1] limits):
        self.groups, self.limits = groups, limits

    cdef size scratch_bytes(self, size keep) noexcept:
        return best_bytes(looked_at(keep)) + 8 * looked_at(keep) + 4 * self.limits.shape[0]

    cdef bint admits(self, size item, const int32_t* taken) noexcept nogil:
        cdef size row, group
        for row in range(self.groups.shape[0]):
            group = self.groups[row, item]
            if group >= 0 and taken[group] >= self.limits[group]:
                return False
        return True

    cdef size choose(self, Scored scored, size keep, void* memory, int32_t* ids,
                     float* values) noexcept nogil:
        """Go down the ranking, passing over the items of full groups, and return how many were
        taken. The scores are spoilt."""
        cdef size most = looked_at(keep), count = 0, j, row, item
        cdef int32_t* places = <int32_t*>(<char*>memory + best_bytes(most))
        cdef float* scores = <float*>(places + most)
        cdef int32_t* taken = <int32_t*>(scores + most)
        cdef Best best
        memset(taken, 0, 4 * self.limits.shape[0])
        while True:
            best = best_of(scored, most, memory)
            write_best(&best, True, places, scores)
            for j in range(best.count):
                item, scored.scores[places[j]] = item_at(scored, places[j]), -INFINITY
                if count < keep and self.admits(item, taken):
                    ids[count], values[count] = <int32_t>item, scores[j]
                    count += 1
                    for row in range(self.groups.shape[0]):
                        if self.groups[row, item] >= 0:
                            taken[self.groups[row, item]] += 1
            if count == keep or best.count < most:
                return count
            for j in range(scored.count):  # so that every round takes at least one more
                if not self.admits(item_at(scored, j), taken):
                    scored.scores[j] = -INFINITY


cdef inline size looked_at(size keep) noexcept nogil:
    """How far down the ranking one round goes."""
    return 3 * keep + 8
