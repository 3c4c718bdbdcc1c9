# The ranker as a way of scoring: the network on a shortlist, on any list, or on every item.
#
# Needs: core/arrays, core/lists, search/selection, search/filters, search/scores, ranker/history,
# ranker/links, ranker/signals, ranker/network, ranker/shortlist.

cdef struct Waiting:  # items that will go through the network together
    int32_t items[BATCH_ITEMS]
    int32_t positions[BATCH_ITEMS]  # in the list that is being scored
    size count


cdef class NetworkScores(Scores):
    """The network's score for each item, plus any `bonus`. Without a `first_stage`, every item is
    ranked by that."""
    cdef QueryReader reader
    cdef PackedNetwork network
    cdef Shortlister first_stage
    cdef const float* bonus
    cdef object bonus_array
    cdef Scratch memory
    cdef float* bias
    cdef float* new_signals  # signals × BATCH_ITEMS
    cdef float* own_signals
    cdef void* selection

    def __init__(self, QueryReader reader not None, PackedNetwork network not None,
                 Shortlister first_stage=None, bonus=None):
        self.reader, self.network, self.first_stage = reader, network, first_stage
        self.bonus, self.bonus_array = <const float*>data_or_null(bonus, b"f", 4), bonus
        self.count, self.width, self.tile_queries = reader.carts.count, reader.signals.width, 1
        self.two_stage = first_stage is not None
        cdef size links = reader.n_links, s
        require(network.weights.shape[0] == links + N_OWN + N_QUERY
                and network.items.shape[0] == self.width
                and (bonus is None or length_of(bonus) == self.width),
                "the network does not match its signals")
        if self.two_stage:
            require(first_stage.prior.shape[0] == self.width
                    and first_stage.slopes.shape[0] == links, "the first stage does not match")
            for s in range(links):
                require(reader.groups[s] or (<Link>reader.links[s]).table.sparse is not None,
                        "two stages need sparse tables")
        cdef size floats = network.n_units + BATCH_ITEMS * (2 * links + N_OWN)
        self.memory = Scratch(4 * floats + best_bytes(first_stage.keep if self.two_stage else 0))
        self.bias = <float*>self.memory.memory
        memset(self.bias, 0, 4 * floats)
        self.new_signals = self.bias + network.n_units
        self.own_signals = self.new_signals + BATCH_ITEMS * links
        self.selection = self.bias + floats

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        """Every item as if it were new to the customer, in runs, and then their own again."""
        cdef Waiting run
        cdef size first = 0, e
        self.reader.read_whole(query)
        cdef Span bought = self.reader.shopper.bought
        self.score(bought, self.reader.slots.first_scores)
        while first < self.width:
            run.count = min(<size>BATCH_ITEMS, self.width - first)
            for e in range(BATCH_ITEMS):
                run.items[e] = run.positions[e] = <int32_t>(first + e)
            self.score_waiting(&run, self.new_signals, 0, out)
            first += BATCH_ITEMS
        for e in range(bought.length):
            out[bought.columns[e]] = self.reader.slots.first_scores[e]

    cdef void fill_list(self, size query, Span items, float* out) noexcept nogil:
        self.reader.read_whole(query)
        self.score(items, out)

    cdef bint shortlist(self, size query, Filter filter, size filter_query,
                        Scored* out) noexcept nogil:
        cdef Span items
        self.reader.read_linked(query)
        cdef bint complete = self.first_stage.choose(self.reader, filter, filter_query,
                                                     self.selection, &items)
        self.score(items, out.scores)
        out.items, out.count = items.columns, items.length
        return complete

    cdef void score(self, Span items, float* out) noexcept nogil:
        """Score ascending items for the query that was read. Those that the customer never bought
        go apart, since most of their signals are 0."""
        cdef Span bought = self.reader.shopper.bought
        cdef Waiting new, own
        cdef OwnSignals signals
        cdef float* to
        cdef size place = 0, e, k
        cdef int32_t item
        new.count = own.count = 0
        self.network.write_bias(&self.reader.shopper.signals, self.bias)
        for e in range(items.length):
            item = items.columns[e]
            prefetch_row(&self.network.items[item, 0], self.network.n_units)
            while place < bought.length and bought.columns[place] < item:
                place += 1
            if place < bought.length and bought.columns[place] == item:
                describe_own(&self.reader.shopper, place, &signals)
                to = self.own_signals + BATCH_ITEMS * self.reader.n_links + own.count
                for k in range(sizeof(OwnSignals) // 4):
                    to[BATCH_ITEMS * k] = (<float*>&signals)[k]
                if add_waiting(&own, item, e):
                    self.score_waiting(&own, self.own_signals, N_OWN, out)
            elif add_waiting(&new, item, e):
                self.score_waiting(&new, self.new_signals, 0, out)
        self.score_waiting(&own, self.own_signals, N_OWN, out)
        self.score_waiting(&new, self.new_signals, 0, out)

    cdef void score_waiting(self, Waiting* waiting, float* signals, size beside_links,
                            float* out) noexcept nogil:
        cdef float scores[BATCH_ITEMS]
        cdef size count = waiting.count, e
        for e in range(count, (count + 3) // 4 * 4):
            waiting.items[e] = waiting.items[0]
        self.reader.write_links(waiting.items, count, signals, BATCH_ITEMS)
        self.network.score(waiting.items, count, signals, self.reader.n_links + beside_links,
                           self.bias, scores)
        for e in range(count if self.bonus else 0):
            scores[e] += self.bonus[waiting.items[e]]
        for e in range(count):
            out[waiting.positions[e]] = scores[e]
        waiting.count = 0


cdef inline bint add_waiting(Waiting* waiting, int32_t item, size position) noexcept nogil:
    """Says whether that fills it."""
    waiting.items[waiting.count], waiting.positions[waiting.count] = item, <int32_t>position
    waiting.count += 1
    return waiting.count == BATCH_ITEMS
