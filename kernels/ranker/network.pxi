# BasketRanker's signals for a query and an item, and the network that turns them into a score.
# Serving, training and explaining all get their signals from here, so they cannot drift apart.
# fastrec/models/ranker/signals.py names the signals, in the order in which they are written.

cdef enum:
    VISITS = 24  # a customer's last visits, a bit each: as many as a float holds exactly
    PAIR_SIGNALS = 12
    QUERY_SIGNALS = 11

REMEMBERED_VISITS = VISITS

cdef extern from * nogil:
    """
    /* log2 and its inverse, exact at powers of two and straight in between. Any smooth scale
       serves a learned network, and this one is two instructions that compilers vectorise. */
    static inline float rough_log(float x) {
        int32_t bits; memcpy(&bits, &x, 4);
        return (float)(bits - 0x3F800000) * 0x1p-23f;
    }
    static inline float rough_exp(float x) {
        int32_t bits = (int32_t)(x * 0x1p23f) + 0x3F800000; memcpy(&x, &bits, 4);
        return x;
    }
    static inline float squashed(float x) {
        return __builtin_copysignf(rough_log(1 + __builtin_fabsf(x)), x);
    }
    """
    float rough_log(float x)
    float rough_exp(float x)
    float squashed(float x)
    float root "__builtin_sqrtf" (float x)
    int leading_zeros "__builtin_clz" (unsigned)


cdef struct Visit:
    float age  # in days
    float by_order  # weights that fall with the visits and the days since
    float by_age
    float smallness  # 1 / √size
    float likeness  # to the cart


cdef class Shop:
    """What the signals are read from.

    `items` is signals × items, padded to whole vectors, and its first row is the log of an item's
    share of sales. `lines` and `masks` are customers × items: bit k of a mask says that the item
    was bought k visits before the last. `ages` has those visits' ages in days, then −1.
    """
    cdef const float[:, ::1] items
    cdef Lists lines
    cdef Lists masks
    cdef const float[:, ::1] ages

    def __init__(self, const float[:, ::1] items, lines, masks, const float[:, ::1] ages):
        require(lines.shape == masks.shape and ages.shape[0] == lines.height
                and ages.shape[1] == VISITS, "the customers' records differ in size")
        require(items.shape[0] > 0 and items.shape[1] == whole_vectors(lines.width),
                "item signals are not padded to the catalogue's width")
        self.items, self.lines, self.masks, self.ages = items, Lists(lines), Lists(masks), ages


cdef class Network(Scores):
    """output · relu(units × signals) + last unit × signals − long_tail × log share of sales.

    The signals are: a row from each of `sums`, of which the first `cart_sums` are over the cart;
    the item's; the pair's; and the query's. The network runs across the catalogue without the
    pair's, which are zero for an item never bought, and then again on the customer's own items.
    """
    cdef Shop shop
    cdef Lists carts
    cdef const int32_t[::1] customers
    cdef tuple sums
    cdef const float[:, ::1] units
    cdef const float[::1] output
    cdef float long_tail
    cdef size n_sums, cart_sums, n_item, n_candidate, stride
    cdef Scratch memory
    cdef void** sources
    cdef float* rows  # the sums for the current query
    cdef float* block  # signals × STRIP, gathered
    cdef float* hidden  # units × STRIP
    cdef float* bias  # what the query's signals add to each unit
    cdef float* context  # the query's signals
    cdef Visit visits[VISITS]
    cdef size n_visits
    cdef float all_likeness
    cdef Span bought, recent

    def __init__(self, Shop shop not None, Lists carts not None, const int32_t[::1] customers,
                 sums, size cart_sums, const float[:, ::1] units, const float[::1] output,
                 float long_tail):
        self.shop, self.carts, self.customers, self.sums = shop, carts, customers, tuple(sums)
        self.units, self.output, self.long_tail = units, output, long_tail
        self.count, self.width, self.tile_queries = carts.count, shop.lines.width, 1
        self.n_sums, self.cart_sums, self.n_item = len(sums), cart_sums, shop.items.shape[0]
        self.n_candidate = self.n_sums + self.n_item + PAIR_SIGNALS
        self.stride = tile_stride(self.width)
        require(units.shape[0] == output.shape[0] + 1 and customers.shape[0] == self.count
                and units.shape[1] == self.n_candidate + QUERY_SIGNALS,
                "the network does not match its signals")
        cdef size n_units = units.shape[0], s
        cdef size floats = self.n_sums * self.stride + STRIP * (self.n_candidate + n_units + 1)
        self.memory = Scratch(4 * (floats + n_units + QUERY_SIGNALS) + 8 * self.n_sums + 64)
        self.sources = <void**>self.memory.memory
        self.rows = <float*>self.memory.memory + (2 * self.n_sums + 15) // 16 * 16
        self.block = self.rows + self.n_sums * self.stride
        self.hidden = self.block + STRIP * (self.n_candidate + 1)
        self.bias = self.hidden + STRIP * n_units
        self.context = self.bias + n_units
        memset(self.block, 0, 4 * STRIP * self.n_candidate)
        cdef Scores source
        for s, source in enumerate(self.sums):
            require(source.width == self.width and source.count == self.count,
                    "a sum differs from the queries")
            self.sources[s] = <void*>source

    cdef void prepare(self, size query) noexcept nogil:
        """Work out all that the query's items share."""
        cdef size in_cart = self.read_customer(query), s, j
        cdef size padded = whole_vectors(self.width)
        cdef float scale
        cdef float* row
        for s in range(self.n_sums):
            row = self.rows + s * self.stride
            (<Scores>self.sources[s]).fill(query, 1, 0, self.width, row, self.stride)
            memset(row + self.width, 0, 4 * (padded - self.width))
            scale = 1 / root(max(in_cart, 1)) if s < self.cart_sums else 1
            for j in range(padded):
                row[j] = squashed(row[j] * scale)
        for s in range(self.units.shape[0]):
            self.bias[s] = 0
            for j in range(QUERY_SIGNALS):
                self.bias[s] += self.units[s, self.n_candidate + j] * self.context[j]

    cdef size read_customer(self, size query) noexcept nogil:
        """Describe the customer's visits and the query. Returns the size of the cart."""
        cdef Span cart = span_of(self.carts, query), recent = Span(NULL, NULL, 0, -1)
        cdef size customer = self.customers[query], in_cart = 0, repeats = 0, entries = 0, e, k
        cdef const float* log_share = &self.shop.items[0, 0]
        cdef float sizes[VISITS]
        cdef float shared[VISITS]
        cdef float rarity = 0, closest = 0, age
        cdef unsigned mask
        cdef Visit* visit
        self.bought, self.n_visits, self.all_likeness = recent, 0, 0
        if customer >= 0:
            self.bought = span_of(self.shop.lines, customer)
            recent = span_of(self.shop.masks, customer)
            while self.n_visits < VISITS and self.shop.ages[customer, self.n_visits] >= 0:
                self.n_visits += 1
        self.recent = recent
        for k in range(VISITS):
            sizes[k] = shared[k] = 0
        for e in range(recent.length):
            mask = mask_at(recent, e)
            while mask:
                sizes[trailing_zeros(mask)] += 1
                entries += 1
                mask &= mask - 1
        for e in range(cart.length):
            if cart.columns[e] != cart.dropped:
                in_cart += 1
                rarity += 1 - log_share[cart.columns[e]]
                mask = mask_at(recent, place_in(recent, cart.columns[e]))
                repeats += mask != 0
                while mask:  # sharing a rare item says more than sharing a common one
                    shared[trailing_zeros(mask)] += 1 - log_share[cart.columns[e]]
                    mask &= mask - 1
        rarity /= max(in_cart, 1)
        memset(self.visits, 0, sizeof(self.visits))
        for k in range(self.n_visits):
            visit, age = self.visits + k, self.shop.ages[customer, k]
            visit.age, visit.by_age = age, rough_exp(-min(age / 30, <float>60))
            visit.by_order, visit.smallness = rough_exp(-0.5 * k), 1 / root(max(sizes[k], 1))
            if shared[k] > 0:
                visit.likeness = shared[k] / rarity * visit.smallness / root(in_cart)
            self.all_likeness += visit.likeness * visit.likeness
            closest = max(closest, visit.likeness)
        cdef float* out = self.context
        out[0] = 1
        out[1] = squashed(in_cart)
        out[2] = in_cart == 0
        out[3] = self.n_visits == 0
        out[4] = squashed(self.n_visits)
        out[5] = squashed(self.bought.length)
        out[6] = squashed(self.visits[0].age)
        out[7] = (entries - recent.length) / <float>(entries + 1)
        out[8] = repeats / <float>(in_cart + 1)
        out[9] = closest
        out[10] = rarity
        return in_cart

    cdef void describe(self, size item, size place, float* out, size step) noexcept nogil:
        """Write an item's signals `step` apart. `place` is its entry in the history, or −1."""
        cdef size s
        for s in range(self.n_sums):
            out[s * step] = self.rows[s * self.stride + item]
        out += self.n_sums * step
        for s in range(self.n_item):
            out[s * step] = self.shop.items[s, item]
        out += self.n_item * step
        if place < 0:
            for s in range(PAIR_SIGNALS):
                out[s * step] = 0
            return
        cdef unsigned mask = mask_at(self.recent, place if self.recent.length == self.bought.length
                                     else place_in(self.recent, item))
        cdef size last = trailing_zeros(mask) if mask else VISITS - 1, count = 0
        cdef size first = 31 - leading_zeros(mask) if mask else last
        cdef float by_order = 0, by_age = 0, smallness = 0, likeness = 0, closest = 0
        cdef Visit* visit
        while mask:
            visit = self.visits + trailing_zeros(mask)
            count += 1
            by_order += visit.by_order
            by_age += visit.by_age
            smallness += visit.smallness
            likeness += visit.likeness * visit.likeness
            closest = max(closest, visit.likeness)
            mask &= mask - 1
        out[0] = 1
        out[step] = squashed(self.bought.values[place])
        out[2 * step] = squashed(count)
        out[3 * step] = count / <float>(self.n_visits + 1)
        out[4 * step] = squashed(4 * smallness)
        out[5 * step] = squashed(2 * by_order)
        out[6 * step] = squashed(4 * by_age)
        out[7 * step] = squashed(self.visits[last].age)
        out[8 * step] = squashed(last)
        out[9 * step] = squashed(
            (self.visits[first].age - self.visits[last].age) / max(count - 1, 1))
        out[10 * step] = likeness / (self.all_likeness + <float>0.05)
        out[11 * step] = closest

    cdef void multiply(self, size first, size depth, const float* signals, size stride,
                       size columns) noexcept nogil:
        """Add some rows of signals to the hidden units; the first rows start them afresh."""
        strip(&self.units[0, first], signals, self.hidden,
              Layout(self.units.shape[1], 1, stride, STRIP, first > 0), depth, self.units.shape[0],
              columns)

    cdef void activate(self, const float* log_share, size columns, float* out) noexcept nogil:
        cdef size n = self.output.shape[0], j, unit
        cdef const float* hidden
        cdef const float* output = &self.output[0]
        cdef vec sums[4]
        for j in range(whole_vectors(columns) // LANES):
            hidden = self.hidden + j * LANES
            sums[0] = load(hidden + n * STRIP) + splat(self.bias[n])
            sums[1] = splat(-self.long_tail) * load(log_share + j * LANES)
            sums[2] = sums[3] = splat(0)
            for unit in range(n):
                sums[0], sums[1], sums[2], sums[3] = sums[1], sums[2], sums[3], muladd(
                    vmax(load(hidden + unit * STRIP) + splat(self.bias[unit]), splat(0)),
                    splat(output[unit]), sums[0])  # four sums in turn, so that none waits
            store(out + j * LANES, (sums[0] + sums[1]) + (sums[2] + sums[3]))

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        cdef size j = 0, e, n
        cdef const float* items = &self.shop.items[0, 0]
        cdef float* scores = self.block + STRIP * self.n_candidate
        self.prepare(query)
        while j < self.width:
            n = min(STRIP, self.width - j)
            self.multiply(0, self.n_sums, self.rows + j, self.stride, n)
            self.multiply(self.n_sums, self.n_item, items + j, self.shop.items.shape[1], n)
            self.activate(items + j, n, out + j)
            j += n
        j = 0
        while j < self.bought.length:
            n = min(STRIP, self.bought.length - j)
            for e in range(n):
                self.describe(self.bought.columns[j + e], j + e, self.block + e, STRIP)
            self.multiply(0, self.n_candidate, self.block, STRIP, n)
            self.activate(self.block + self.n_sums * STRIP, n, scores)
            for e in range(n):
                out[self.bought.columns[j + e]] = scores[e]
            j += n

    def signals(self, size query, size item):
        """Every signal of one query and item."""
        require(0 <= query < self.count and 0 <= item < self.width, "no such query or item")
        result = np.empty(self.units.shape[1], np.float32)
        cdef float[::1] out = result
        self.prepare(query)
        self.describe(item, place_in(self.bought, item), &out[0], 1)
        memcpy(&out[self.n_candidate], self.context, 4 * QUERY_SIGNALS)
        return result

    def examples(self, Lists baskets not None, const float[::1] ceiling, const float[::1] starts,
                 size targets, int32_t[:, ::1] items, float[:, :, ::1] signals,
                 float[:, ::1] contexts, float[:, ::1] chances):
        """Draw each query's rivals into `items`, after its `targets`, and describe them all.

        Rivals lie at even steps, from `starts` in [0, 1), along the running sum of about
        2^score, over the items outside the query's basket whose ceiling is not −∞. `chances` gets
        the number of times that an item would be drawn on average, and 0 where `items` is −1.
        """
        require(signals.shape[2] == self.n_candidate and contexts.shape[1] == QUERY_SIGNALS
                and ceiling.shape[0] == self.width, "examples do not match the signals")
        cdef Scratch memory = Scratch(4 * self.stride)
        cdef float* weights = <float*>memory.memory
        cdef size slots = items.shape[1], query, e, item
        cdef float step
        cdef Span basket
        with nogil:
            for query in range(self.count):
                self.fill(query, 1, 0, self.width, weights, self.stride)
                exponentiate(weights, &ceiling[0], self.width)
                for e in range(targets):
                    chances[query, e] = weights[max(items[query, e], 0)]
                basket = span_of(baskets, query)
                for e in range(basket.length):
                    weights[basket.columns[e]] = 0
                step = draw_evenly(weights, self.width, starts[query], &items[query, targets],
                                   slots - targets)
                memcpy(&contexts[query, 0], self.context, 4 * QUERY_SIGNALS)
                for e in range(slots):
                    item = items[query, e]
                    if item < 0 or step == 0:
                        chances[query, e] = 0
                        memset(&signals[query, e, 0], 0, 4 * self.n_candidate)
                    else:
                        chances[query, e] = (
                            chances[query, e] if e < targets else weights[item]) / step
                        self.describe(item, place_in(self.bought, item), &signals[query, e, 0], 1)


cdef inline unsigned mask_at(Span masks, size place) noexcept nogil:
    return <unsigned><int64_t>masks.values[place] & ((1 << VISITS) - 1) if place >= 0 else 0


cdef inline void exponentiate(float* scores, const float* ceiling, size width) noexcept nogil:
    """About 2^(score − best), with a floor; 0 where the ceiling is −∞, and past the end."""
    cdef size padded = whole_vectors(width), j
    cdef vec least = splat(INFINITY), best
    for j in range(width, padded):
        scores[j] = scores[0]
    for j in range(padded // LANES):
        least = vmin(least, splat(0) - load(scores + j * LANES))
    best = splat(-lowest(least))
    for j in range(padded // LANES):
        store(scores + j * LANES, vmax(load(scores + j * LANES) - best, splat(-30)))
    for j in range(width):
        scores[j] = rough_exp(scores[j]) * (ceiling[j] > 0)
    memset(scores + width, 0, 4 * (padded - width))


cdef inline float draw_evenly(const float* weights, size width, float start, int32_t* out,
                              size count) noexcept nogil:
    """Systematic sampling. Returns the weight that one draw stands for."""
    cdef size vectors = whole_vectors(width) // LANES, drawn = 0, v, j
    cdef double whole = 0, passed = 0, after, step
    for v in range(vectors):
        whole += total(load(weights + v * LANES))
    step = whole / count
    for v in range(vectors):
        after = passed + total(load(weights + v * LANES))
        if after > (drawn + start) * step:
            for j in range(v * LANES, (v + 1) * LANES):
                passed += weights[j]
                while drawn < count and weights[j] > 0 and passed > (drawn + start) * step:
                    out[drawn] = <int32_t>j
                    drawn += 1
        passed = after
    for j in range(drawn, count):
        out[j] = -1
    return step
