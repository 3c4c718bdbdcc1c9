# Bayesian personalized ranking (Rendle et al. 2009), a block of purchases at a time.
#
# A block is one range of customers and one group of items. Its negatives come from the same group,
# so blocks that share neither can train at once.
#
# Needs: core/lists, core/random, core/logistic.

cdef enum:
    TRIPLES_AT_ONCE = 1024  # drawn together, so that their rows can be prefetched
    TRIPLES_AHEAD = 12

cdef struct Triple:
    float* customer
    float* liked
    float* other


def split_by_group(Lists liked, const uint8_t[::1] group_of, size start, size stop,
                   int64_t[::1] bounds, int32_t[::1] customers, int32_t[::1] items):
    """Sort the entries of rows start..stop by their item's group, in the places that they had.

    `bounds` gets where each group starts, and where the last one ends.
    """
    cdef size groups = bounds.shape[0] - 1, q, e, at
    cdef int64_t[::1] cursors = np.zeros(groups, np.int64)
    with nogil:
        for e in range(liked.offsets[start], liked.offsets[stop]):
            cursors[group_of[liked.columns[e]]] += 1
        bounds[0] = liked.offsets[start]
        for q in range(groups):
            bounds[q + 1] = bounds[q] + cursors[q]
            cursors[q] = bounds[q]
        for q in range(start, stop):
            for e in range(liked.offsets[q], liked.offsets[q + 1]):
                at = cursors[group_of[liked.columns[e]]]
                cursors[group_of[liked.columns[e]]] = at + 1
                customers[at], items[at] = <int32_t>q, liked.columns[e]


cdef inline size step_triples(const Triple* triples, size count, size width,
                              const float* customer_rates, float rate, float penalty) noexcept nogil:
    """Score four triples, and then step each. Returns how many were already in the right order."""
    cdef vec margins[4]
    cdef float misses[LANES]
    cdef vec x, liked, other, pull, kept = splat(<float>1 - rate * penalty)
    cdef size first, j, right = 0
    cdef Triple scored[4]
    cdef Triple triple, ahead
    cdef int i
    for first in range(0, count, 4):
        for i in range(4):
            scored[i], margins[i] = triples[min(first + i, count - 1)], splat(0)
        for j in range(width // LANES):
            for i in range(4):
                other = load(scored[i].other + j * LANES) - load(scored[i].liked + j * LANES)
                margins[i] = muladd(load(scored[i].customer + j * LANES), other, margins[i])
        store(misses, logistic(totals(margins)))
        for i in range(min(4, count - first)):
            triple, pull = triples[first + i], splat(rate * misses[i])
            right += misses[i] < <float>0.5
            ahead = triples[min(first + i + TRIPLES_AHEAD, count - 1)]
            for j in range(width // LANES):
                prefetch(ahead.customer + j * LANES)
                prefetch(ahead.liked + j * LANES)
                prefetch(ahead.other + j * LANES)
                x = load(triple.customer + j * LANES)
                liked, other = load(triple.liked + j * LANES), load(triple.other + j * LANES)
                store(triple.liked + j * LANES, muladd(pull, x, kept * liked))
                store(triple.other + j * LANES, muladd(splat(0) - pull, x, kept * other))
                liked = muladd(splat(misses[i]), liked - other, splat(-penalty) * x)
                store(triple.customer + j * LANES, muladd(load(customer_rates + j * LANES), liked, x))
    return right


def bpr_block(const int32_t[::1] customers, const int32_t[::1] items, const int32_t[::1] pool,
              float[:, ::1] customer_factors, float[:, ::1] item_factors,
              const float[::1] customer_rates, float rate, float penalty, bint verify,
              uint64_t seed):
    """Rank each of a block's purchases above an item drawn from `pool`, by one gradient step.

    Purchases come by customer, and then by item. `customer_rates` has a rate for each lane. With
    `verify`, a draw that the customer has bought is skipped. Returns how many pairs were already
    in the right order, and how many were skipped.
    """
    cdef Triple triples[TRIPLES_AT_ONCE]
    cdef size count = items.shape[0], width = customer_rates.shape[0]
    cdef size window = min(pool.shape[0], <size>TRIPLES_AT_ONCE)
    cdef size first = 0, last, e, end = 0, start, at, kept, right = 0, skipped = 0
    cdef Span bought = Span(NULL, NULL, 0, -1)
    cdef int32_t other
    with nogil:
        while first < count:
            last, kept = min(first + TRIPLES_AT_ONCE, count), 0
            # Draws from a random window of the pool are as fair, and miss the cache far less.
            start = random_below(&seed, pool.shape[0])
            for e in range(first, last):
                if e == end:
                    while end < count and customers[end] == customers[e]:
                        end += 1
                    bought = Span(&items[e], NULL, end - e, -1)
                at = start + random_below(&seed, window)
                other = pool[at - pool.shape[0] * (at >= pool.shape[0])]
                triples[kept] = Triple(&customer_factors[customers[e], 0],
                                       &item_factors[items[e], 0], &item_factors[other, 0])
                kept += place_in(bought, other) < 0 if verify else other != items[e]
            right += step_triples(triples, kept, width, &customer_rates[0], rate, penalty)
            skipped, first = skipped + verify * (last - first - kept), last
    return right, skipped
