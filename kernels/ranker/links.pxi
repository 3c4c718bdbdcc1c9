# The ranker's link signals: a table's rows, summed over the cart or over the customer's taste.
#
# In a large catalogue those rows reach few of the items. Each item reached is given a slot, and
# the sums are kept by slot, side by side, so that a query costs nothing for the other items.
#
# Needs: core/lists, search/sums.

cdef enum:
    MOST_LINKS = 16


cdef class Link:
    """One link signal: the table's rows, summed over the cart or else over the customer's row of
    `rows`. The table is items × items, or with `groups`, between the groups that items are in."""
    cdef Table table
    cdef bint over_cart
    cdef object rows
    cdef const int32_t[::1] group_array
    cdef const int32_t* groups
    cdef size n_items

    def __init__(self, Table table not None, rows=None, const int32_t[::1] groups=None):
        self.table, self.rows, self.over_cart, self.group_array = table, rows, rows is None, groups
        self.n_items = table.width if groups is None else groups.shape[0]
        require(table.height == table.width <= self.n_items + 1, "a table is not square")
        if groups is not None:
            require(0 <= np.min(groups) and np.max(groups) < table.width, "no such group")
            self.groups = &groups[0]

    cdef void sum_groups(self, Span items, float* out) noexcept nogil:
        cdef size e
        memset(out, 0, 4 * self.table.width)
        for e in range(items.length):
            if items.columns[e] != items.dropped:
                self.table.add(self.groups[items.columns[e]], items.values[e], out)


@cython.internal
cdef class Slots:
    """One thread's sums. They stay between queries, and `clear` undoes only what was written."""
    cdef Scratch memory
    cdef int32_t* slot_of  # −1 for an item without one
    cdef int32_t* items
    cdef float* sums  # links × stride
    cdef float* first_scores
    cdef float* group_scores
    cdef int32_t* shortlist
    cdef uint64_t* marks  # a bit for each item, all 0 between uses
    cdef size count, stride, n_links
    cdef bint by_item  # whether whole rows were written, so that an item is its own slot

    def __init__(self, size width, size n_links):
        self.stride, self.n_links = (width + 127) // 64 * 64, n_links
        self.memory = Scratch(4 * self.stride * (5 + n_links) + self.stride // 8)
        self.slot_of = <int32_t*>self.memory.memory
        self.items, self.shortlist = self.slot_of + self.stride, self.slot_of + 2 * self.stride
        self.first_scores = <float*>(self.slot_of + 3 * self.stride)
        self.group_scores = self.first_scores + self.stride
        self.sums = self.group_scores + self.stride
        self.marks = <uint64_t*>(self.sums + n_links * self.stride)
        memset(self.slot_of, 0xFF, 4 * self.stride)
        memset(self.sums, 0, 4 * self.stride * n_links + self.stride // 8)

    cdef inline size take(self, int32_t item) noexcept nogil:
        """An item's slot, which is new if it had none."""
        if self.slot_of[item] < 0:
            self.slot_of[item], self.items[self.count] = <int32_t>self.count, item
            self.count += 1
        return self.slot_of[item]

    cdef void clear(self, size link) noexcept nogil:
        memset(self.sums + link * self.stride, 0, 4 * (self.stride if self.by_item else self.count))

    cdef void release_from(self, size first) noexcept nogil:
        cdef size slot
        for slot in range(first, self.count):
            self.slot_of[self.items[slot]] = -1
        self.count = first

    cdef void add_rows(self, size link, Span rows, Lists table) noexcept nogil:
        cdef float* sums = self.sums + link * self.stride
        cdef int32_t* slot_of = self.slot_of
        cdef int32_t* items = self.items
        cdef int32_t count = <int32_t>self.count, item, slot, is_new
        cdef float weight
        cdef size r, e
        cdef Span row
        for r in range(min(rows.length, 2)):
            prefetch_span(span_of(table, rows.columns[r]))
        for r in range(rows.length):
            if r + 6 < rows.length:
                prefetch(&table.offsets[rows.columns[r + 6]])
            if r + 2 < rows.length:
                prefetch_span(span_of(table, rows.columns[r + 2]))
            if rows.columns[r] == rows.dropped:
                continue
            row, weight = span_of(table, rows.columns[r]), rows.values[r]
            for e in range(row.length):  # `take` without a branch, which could not be predicted
                item = row.columns[e]
                is_new = slot_of[item] >> 31
                slot = slot_of[item] + (is_new & (count + 1))
                slot_of[item], items[count] = slot, item
                count -= is_new
                sums[slot] += weight * row.values[e]
        self.count = count

    cdef inline void mark(self, size item) noexcept nogil:
        self.marks[item >> 6] |= <uint64_t>1 << (item & 63)

    cdef inline bint is_marked(self, size item) noexcept nogil:
        return self.marks[item >> 6] >> (item & 63) & 1

    cdef size list_marked(self) noexcept nogil:
        """Move the marked items to `shortlist`, ascending, and return how many they are."""
        cdef size word, count = 0
        cdef uint64_t bits
        for word in range(self.stride // 64):
            bits = self.marks[word]
            while bits:
                self.shortlist[count] = <int32_t>(64 * word + trailing_zeros(bits))
                count += 1
                bits &= bits - 1
        memset(self.marks, 0, self.stride // 8)
        return count


cdef inline void prefetch_span(Span row) noexcept nogil:
    prefetch_row(row.values, min(row.length, 128))
    prefetch_row(<const float*>row.columns, min(row.length, 128))
