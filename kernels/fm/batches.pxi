# The tuples that a shard of the factorization machine trains on between two merges.
#
# Needs: core/lists, core/random.

cdef enum:
    SORTED_LENGTHS = 128

cdef extern from * nogil:
    int bits_in "__builtin_popcountll" (uint64_t)


cdef class Batch:
    """Tuples with their labels, and any weights or offsets of `groups` of them.

    Their columns are overwritten with slots, which number the features that the batch touches, in
    ascending order. The last slot is the bias.
    """
    cdef Lists tuples
    cdef const float[::1] labels
    cdef const int64_t[::1] groups
    cdef const float[::1] weights
    cdef int32_t[::1] feature_of  # by slot, and then a number above every feature
    cdef int32_t[::1] touches  # by slot
    cdef float tuple_length
    cdef size used  # slots
    cdef readonly size count

    def __init__(self, tuples, const float[::1] labels, const float[::1] weights=None,
                 const int64_t[::1] groups=None):
        self.tuples, self.labels, self.weights, self.groups = Lists(tuples), labels, weights, groups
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
            out[q] = <int32_t>high_product(scrambled(key), batches)


def shuffle_rows(Lists tuples, int32_t[::1] rows, size window, uint64_t seed):
    """Shuffle the numbers of some rows, and sort each `window` of them by the rows' lengths.

    Returns the offsets that the rows have in that order.
    """
    cdef size count = rows.shape[0], q, other, first = 0
    cdef int64_t[::1] offsets = np.zeros(count + 1, np.int64)
    cdef int64_t[::1] keys = np.empty(count, np.int64)  # a length above a row's number
    cdef size places[SORTED_LENGTHS + 1]
    with nogil:
        for q in range(count):
            other = random_below(&seed, q + 1)
            keys[q] = keys[other]
            keys[other] = span_of(tuples, rows[q]).length << 32 | rows[q]
        while first < count:
            memset(places, 0, sizeof(places))
            for q in range(first, min(first + window, count)):
                places[min(keys[q] >> 32, SORTED_LENGTHS - 1) + 1] += 1
            for q in range(SORTED_LENGTHS):
                places[q + 1] += places[q]
            for q in range(first, min(first + window, count)):
                other = min(keys[q] >> 32, SORTED_LENGTHS - 1)
                rows[first + places[other]] = <int32_t>keys[q]
                offsets[first + places[other] + 1] = keys[q] >> 32
                places[other] += 1
            first += window
        for q in range(count):
            offsets[q + 1] += offsets[q]
    return offsets.base


def row_digests(Lists rows):
    """A hash of each row's entries other than zeros."""
    cdef uint64_t[::1] digests = np.zeros(rows.count, np.uint64)
    cdef size q, e
    cdef Span row
    with nogil:
        for q in range(rows.count):
            row = span_of(rows, q)
            for e in range(row.length):
                if row.values[e] != 0:
                    digests[q] += scrambled(<uint64_t>row.columns[e] << 32
                                            | (<const unsigned*>row.values)[e])
    return digests.base
