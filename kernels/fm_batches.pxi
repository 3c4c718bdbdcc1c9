# The tuples that a shard of the factorization machine trains on between two merges.

cdef class Batch:
    """Tuples labelled ±1. Their columns are overwritten with slots, which number the features
    that the batch touches; a batch that comes again in the next epoch is ready at once.

    With `ties`, each positive t in one of `groups` (offsets of tuples) also pays
    ½ ties[target t, target m] (F(t) − F(m))², where m is the group's best other positive.
    """
    cdef Lists tuples
    cdef const float[::1] labels
    cdef const int64_t[::1] groups
    cdef Lists ties
    cdef int32_t[::1] columns
    cdef int32_t[::1] feature_of  # by slot; slot 0 is the bias
    cdef int32_t[::1] touches  # by slot
    cdef size used
    cdef float tuple_length
    cdef readonly size count

    def __init__(self, tuples, const float[::1] labels, const int64_t[::1] groups=None,
                 Lists ties=None):
        self.tuples, self.columns = Lists(tuples), tuples.columns
        self.labels, self.groups, self.ties, self.count = labels, groups, ties, self.tuples.count
        self.tuple_length = 1 + self.columns.shape[0] / <float>max(self.count, 1)

    cdef number_slots(self, int32_t[::1] slot_of):
        """`slot_of` comes as all −1, and has the bias last."""
        cdef size e, used = 1, most = min(self.columns.shape[0] + 1, slot_of.shape[0])
        cdef int32_t[::1] feature_of = np.empty(most, np.int32), touches = np.empty(most, np.int32)
        cdef int32_t* columns = &self.columns[0]
        cdef int32_t slot
        feature_of[0], touches[0] = <int32_t>slot_of.shape[0] - 1, <int32_t>self.count
        with nogil:
            for e in range(self.columns.shape[0]):
                slot = slot_of[columns[e]]
                if slot < 0:
                    slot = slot_of[columns[e]] = <int32_t>used
                    feature_of[slot], touches[slot] = columns[e], 0
                    used += 1
                columns[e] = slot
                touches[slot] += 1
        self.feature_of, self.touches = feature_of[:used].copy(), touches[:used].copy()
        self.used = used


def deal_rows(Lists rows, const int64_t[::1] counts, int64_t rare, uint64_t salt, uint64_t batches,
              size start, size stop, int32_t[::1] out):
    """Give each row a random batch. Rows go together if their rarest column is the same one, and
    its count is at most `rare`."""
    cdef size q, e
    cdef int64_t rarest
    cdef uint64_t key
    cdef Span row
    with nogil:
        for q in range(start, stop):
            row, rarest = span_of(rows, q), (rare + 1) << 32
            for e in range(row.length):
                rarest = min(rarest, min(counts[row.columns[e]], rare + 1) << 32 | row.columns[e])
            key = salt + (rarest & 0xFFFFFFFFLL if rarest >> 32 <= rare else rows.width + q)
            for e in range(2):
                key = (key ^ key >> 32) * 0x9E3779B97F4A7C15ULL
            out[q] = <int32_t>((key >> 32) * batches >> 32)
