# The ranker as a way of scoring: the network on a shortlist, on any list, or on every item.
#
# Needs: core/arrays, core/lists, search/selection, search/filters, search/scores, ranker/history,
# ranker/links, ranker/signals, ranker/network, ranker/shortlist.

cdef struct Waiting:  # items that will go through the network together
    int32_t items[BATCH_ITEMS]
    int32_t positions[BATCH_ITEMS]  # in the list that is being scored
    size count


cdef class NetworkScores(Scores):
    """A network's score for each item, plus any `bonus`.

    `stages_for(occasion)` gives the `PackedNetwork` and the `Shortlister` for an `Occasion`, and is
    asked only about those that occur. If the shortlisters are None, a network ranks every item.
    """
    cdef QueryReader reader
    cdef void* networks[N_OCCASIONS]
    cdef void* first_stages[N_OCCASIONS]
    cdef list kept_alive
    cdef const float* bonus
    cdef Scratch memory
    cdef float* bias
    cdef float* new_signals  # signals × BATCH_ITEMS
    cdef float* own_signals
    cdef void* selection

    def __init__(self, QueryReader reader not None, stages_for, bonus=None):
        self.reader, self.kept_alive = reader, [bonus]
        self.bonus = <const float*>data_or_null(bonus, b"f", 4)
        self.count, self.width, self.tile_queries = reader.carts.count, reader.signals.width, 1
        require(bonus is None or length_of(bonus) == self.width, "no bonus for each item")
        cdef size links = reader.n_links, units = 0, keep = 0, query
        cdef Occasion occasion
        cdef PackedNetwork network
        cdef Shortlister first_stage
        for query in range(self.count):
            occasion = reader.occasion_of(query)
            if not self.networks[<int>occasion]:
                network, first_stage = stages_for(<int>occasion)
                if query == 0:
                    self.two_stage = first_stage is not None
                self.check(network, first_stage)
                self.kept_alive += network, first_stage
                self.networks[<int>occasion] = <void*>network
                self.first_stages[<int>occasion] = <void*>first_stage
                units = max(units, network.n_units)
                keep = max(keep, first_stage.keep if self.two_stage else 0)
        cdef size floats = units + BATCH_ITEMS * (2 * links + N_OWN)
        self.memory = Scratch(4 * floats + best_bytes(keep))
        self.bias = <float*>self.memory.memory
        memset(self.bias, 0, 4 * floats)
        self.new_signals = self.bias + units
        self.own_signals = self.new_signals + BATCH_ITEMS * links
        self.selection = self.bias + floats

    cdef check(self, PackedNetwork network, Shortlister first_stage):
        cdef size links = self.reader.n_links, s
        require(network is not None and network.weights.shape[0] == links + N_OWN + N_QUERY
                and network.items.shape[0] == self.width, "the network does not match its signals")
        require(self.two_stage == (first_stage is not None), "only some have a first stage")
        if self.two_stage:
            require(first_stage.prior.shape[0] == self.width
                    and first_stage.slopes.shape[0] == links, "the first stage does not match")
            for s in range(links):
                require(self.reader.groups[s]
                        or (<Link>self.reader.links[s]).table.sparse is not None,
                        "two stages need sparse tables")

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
        cdef bint complete = (<Shortlister>self.first_stages[<int>self.reader.occasion]).choose(
            self.reader, filter, filter_query, self.selection, &items)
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
        cdef void* network = self.networks[<int>self.reader.occasion]
        new.count = own.count = 0
        (<PackedNetwork>network).write_bias(&self.reader.shopper.signals, self.bias)
        for e in range(items.length):
            item = items.columns[e]
            prefetch_row(&(<PackedNetwork>network).items[item, 0], (<PackedNetwork>network).n_units)
            while place < bought.length and bought.columns[place] < item:
                place += 1
            if place < bought.length and bought.columns[place] == item:
                describe_own(&self.reader.shopper, place, &signals)
                to = self.own_signals + BATCH_ITEMS * self.reader.n_links + own.count
                for k in range(<size>sizeof(OwnSignals) // 4):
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
        (<PackedNetwork>self.networks[<int>self.reader.occasion]).score(
            waiting.items, count, signals, self.reader.n_links + beside_links, self.bias, scores)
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
