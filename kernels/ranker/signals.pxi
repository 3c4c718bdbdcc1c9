# All of the ranker's signals for a query. Serving, training and explaining get them from here, so
# they cannot drift apart. An item's signals are its links, then `OwnSignals`, then the item's own.
#
# Needs: core/arrays, core/lists, search/sums, ranker/scales, ranker/history, ranker/links.

cdef enum Occasion:  # each has a network of its own; fastrec/models/ranker/state.py has this order
    WITH_CART
    CUSTOMER_WITHOUT_CART
    GUEST_WITHOUT_CART
    N_OCCASIONS


cdef class SignalSources:
    """What the signals are read from. It can be shared between threads."""
    cdef Histories histories
    cdef tuple links
    cdef const float[:, ::1] items  # items × their signals
    cdef size width
    cdef list spare_slots

    def __init__(self, Histories histories not None, links, const float[:, ::1] items):
        self.histories, self.links, self.items = histories, tuple(links), items
        self.width, self.spare_slots = histories.lines.width, []
        require(items.shape[0] == self.width and len(links) <= MOST_LINKS, "items or links differ")
        cdef Link link
        for link in self.links:
            require(link.n_items == self.width, "a table differs from the items")


cdef class QueryReader:
    """The signals of a chunk of queries, one query at a time, on one thread."""
    cdef SignalSources signals
    cdef Lists carts
    cdef const int32_t* customers
    cdef list kept_alive
    cdef size n_links
    cdef void* links[MOST_LINKS]
    cdef void* rows[MOST_LINKS]  # the `Lists` that each link is summed over
    cdef void* sums[MOST_LINKS]  # for a link between items, its `Sums`
    cdef const int32_t* groups[MOST_LINKS]
    cdef bint over_cart[MOST_LINKS]
    cdef float scales[MOST_LINKS]
    cdef Slots slots
    cdef Shopper shopper
    cdef size query  # the one that was read last
    cdef Occasion occasion  # of that query
    cdef size customer  # whose `shopper` it is
    cdef size customers_slots  # how many slots their history has taken, or −1 if it has none

    def __init__(self, SignalSources signals not None, Lists carts not None, customers):
        self.signals, self.carts, self.n_links = signals, carts, len(signals.links)
        self.customers = <const int32_t*>data_of(customers, b"i", 4)
        require(length_of(customers) == carts.count, "carts and customers differ in number")
        self.customer, self.customers_slots = -2, -1
        self.kept_alive = [customers]
        cdef Link link
        cdef size s
        for s, link in enumerate(signals.links):
            rows = carts if link.over_cart else Lists(link.rows, customers)
            sums = None if link.groups else Sums(rows, link.table)
            self.kept_alive += rows, sums
            self.links[s], self.rows[s], self.sums[s] = <void*>link, <void*>rows, <void*>sums
            self.groups[s], self.over_cart[s] = link.groups, link.over_cart
        spare = signals.spare_slots
        self.slots = spare.pop() if spare else Slots(signals.width, self.n_links)

    def __dealloc__(self):
        if self.slots is not None and self.signals is not None:
            self.signals.spare_slots.append(self.slots)

    cdef Occasion occasion_of(self, size query) noexcept nogil:
        cdef Span cart = span_of(self.carts, query)
        cdef size customer = self.customers[query]
        if cart.length > 1 or (cart.length == 1 and cart.columns[0] != cart.dropped):
            return WITH_CART
        if customer >= 0 and self.signals.histories.ages[customer, 0] >= 0:
            return CUSTOMER_WITHOUT_CART
        return GUEST_WITHOUT_CART

    def occasion_at(self, size query):
        require(0 <= query < self.carts.count, "no such query")
        return <int>self.occasion_of(query)

    cdef void read_shopper(self, size query) noexcept nogil:
        cdef size s
        self.query, self.occasion = query, self.occasion_of(query)
        if self.customers[query] != self.customer:
            self.customer, self.customers_slots = self.customers[query], -1
            read_customer(&self.shopper, self.signals.histories, self.customer)
        read_cart(&self.shopper, self.signals.histories, span_of(self.carts, query))
        for s in range(self.n_links):
            self.scales[s] = 1 / sqrtf(max(self.shopper.cart_size, 1)) if self.over_cart[s] else 1

    cdef inline float* sums_of(self, size link) noexcept nogil:
        return self.slots.sums + link * self.slots.stride

    cdef inline void sum_whole(self, size link, size query) noexcept nogil:
        if self.groups[link]:
            (<Link>self.links[link]).sum_groups(span_of(<Lists>self.rows[link], query),
                                                self.sums_of(link))
        else:
            (<Sums>self.sums[link]).fill(query, 1, 0, 0, self.sums_of(link), 0)

    cdef void read_whole(self, size query) noexcept nogil:
        """Read a query, with its links to every item."""
        cdef size s
        self.read_shopper(query)
        self.slots.by_item, self.customers_slots = True, -1
        for s in range(self.n_links):
            self.sum_whole(s, query)

    cdef void read_linked(self, size query) noexcept nogil:
        """Read a query, with a slot for each of the customer's items, in their order, and then for
        each item that is linked. The customer's part is kept from the query before."""
        cdef size s, e
        self.read_shopper(query)
        cdef bint same_customer = self.customers_slots >= 0
        for s in range(self.n_links):
            if not self.groups[s] and (self.over_cart[s] or not same_customer):
                self.slots.clear(s)
        self.slots.release_from(max(self.customers_slots, 0))
        self.slots.by_item = False
        if not same_customer:
            for e in range(self.shopper.bought.length):
                self.slots.take(self.shopper.bought.columns[e])
            self.sum_linked(query, False)
            self.customers_slots = self.slots.count
        self.sum_linked(query, True)

    cdef void sum_linked(self, size query, bint over_cart) noexcept nogil:
        cdef size s
        for s in range(self.n_links):
            if self.over_cart[s] != over_cart:
                continue
            if self.groups[s]:
                self.sum_whole(s, query)
            else:
                self.slots.add_rows(s, span_of(<Lists>self.rows[s], query),
                                    (<Link>self.links[s]).table.sparse)

    cdef void write_links(self, const int32_t* items, size count, float* out,
                          size stride) noexcept nogil:
        """A row of `out` for each link signal of ascending items. Unless all were read, each item
        needs a slot."""
        cdef const int32_t* place_of
        cdef const float* sums
        cdef float scale
        cdef size s, e
        for s in range(self.n_links):
            sums, scale, place_of = self.sums_of(s), self.scales[s], self.groups[s]
            if not place_of and not self.slots.by_item:
                place_of = self.slots.slot_of
            if not place_of and count and items[count - 1] - items[0] == count - 1:
                memcpy(out, sums + items[0], 4 * count)
            else:
                for e in range(count):
                    out[e] = sums[place_of[items[e]] if place_of else items[e]]
            for e in range(count):
                out[e] = squashed(out[e] * scale)
            out += stride

    cdef void describe(self, int32_t item, float* out) noexcept nogil:
        """All of one item's signals, less the query's."""
        cdef size place = place_in(self.shopper.bought, item)
        if not self.slots.by_item:
            self.slots.take(item)
        self.write_links(&item, 1, out, 1)
        out += self.n_links
        if place >= 0:
            describe_own(&self.shopper, place, <OwnSignals*>out)
        else:
            memset(out, 0, sizeof(OwnSignals))
        memcpy(out + N_OWN, &self.signals.items[item, 0], 4 * self.signals.items.shape[1])

    def signals_of(self, size query, size item):
        """Every signal of one query and item, the query's last."""
        require(0 <= query < self.carts.count and 0 <= item < self.signals.width, "no such item")
        cdef size before_query = self.n_links + N_OWN + self.signals.items.shape[1]
        result = np.empty(before_query + N_QUERY, np.float32)
        cdef float[::1] out = result
        self.read_whole(query)
        self.describe(<int32_t>item, &out[0])
        memcpy(&out[before_query], &self.shopper.signals, sizeof(QuerySignals))
        return result
