# The tuples that a shard of the factorization machine trains on between two merges.
#
# Needs: core/lists.

cdef extern from * nogil:
    int bits_in "__builtin_popcountll" (uint64_t)


cdef class Batch:
    """Tuples labelled ±1. Their columns are overwritten with slots, which number the features
    that the batch touches, in ascending order. The last slot is the bias.

    With `ties`, each positive t in one of `groups` (offsets of tuples) also pays
    ½ ties[target t, target m] (F(t) − F(m))², where m is the group's best other positive.
    """
    cdef Lists tuples
    cdef const float[::1] labels
    cdef const int64_t[::1] groups
    cdef Lists ties
    cdef int32_t[::1] feature_of  # by slot, and then a number above every feature
    cdef int32_t[::1] touches  # by slot
    cdef float tuple_length
    cdef size used  # slots
    cdef readonly size count

    def __init__(self, tuples, const float[::1] labels, const int64_t[::1] groups=None,
                 Lists ties=None):
        self.tuples, self.labels, self.groups, self.ties = Lists(tuples), labels, groups, ties
        self.count = self.tuples.count
        self.tuple_length = 1 + len(tuples.columns) / <float>max(self.count, 1)
        self.number_slots(tuples.columns, tuples.width)

    cdef number_slots(self, int32_t[::1] entries, size features):
        """A slot is the count of lower bits in a bitmap, which unlike a table stays in cache."""
        cdef size words = features // 64 + 1, e, w, used = 0
        cdef Scratch memory = Scratch(12 * words)
        cdef uint64_t* bitmap = <uint64_t*>memory.memory
        cdef int32_t* before = <int32_t*>(bitmap + words)
        cdef unsigned* columns = <unsigned*>&entries[0]
        cdef uint64_t bits, one = 1
        with nogil:
            memset(bitmap, 0, 8 * words)
            bitmap[features // 64] = one << features % 64
            for e in range(entries.shape[0]):
                bitmap[columns[e] // 64] |= one << columns[e] % 64
            for w in range(words):
                before[w] = <int32_t>used
                used += bits_in(bitmap[w])
        self.feature_of, self.touches = np.empty(used + 1, np.int32), np.zeros(used, np.int32)
        cdef int32_t* touches = &self.touches[0]
        with nogil:
            for w in range(words):
                bits, e = bitmap[w], before[w]
                while bits:
                    self.feature_of[e] = <int32_t>(64 * w + trailing_zeros(bits))
                    bits, e = bits & bits - 1, e + 1
            for e in range(entries.shape[0]):
                w = columns[e] // 64
                w = before[w] + bits_in(bitmap[w] & (one << columns[e] % 64) - 1)
                columns[e] = <unsigned>w
                touches[w] += 1
        self.used, self.feature_of[used], touches[used - 1] = used, 0x7FFFFFFF, <int32_t>self.count

    cdef size slots_below(self, int32_t feature) noexcept nogil:
        cdef size low = 0, high = self.used
        while low < high:
            if self.feature_of[(low + high) // 2] < feature:
                low = (low + high) // 2 + 1
            else:
                high = (low + high) // 2
        return low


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
