# Writing down what `Histories` holds.
#
# Needs: core/lists, ranker/history.

def remember_visits(Lists by_customer, Lists baskets, Lists history, const float[::1] weights,
                    size start, size stop, float[::1] masks, float[::1] long_run):
    """For each entry of some customers' `history`, set the bits of their last visits with the item,
    and add up the `weights` of all such baskets. Both outputs start at 0."""
    cdef int32_t[::1] place_of = np.empty(history.width, np.int32)
    cdef size customer, v, e, at
    cdef Span visits, basket, bought
    cdef float bit
    with nogil:
        for customer in range(start, stop):
            visits, bought = span_of(by_customer, customer), span_of(history, customer)
            for e in range(bought.length):
                place_of[bought.columns[e]] = <int32_t>e
            for v in range(visits.length):
                basket = span_of(baskets, visits.columns[v])
                bit = 1 << (visits.length - 1 - v) if visits.length - v <= VISITS else 0
                for e in range(basket.length):
                    at = history.offsets[customer] + place_of[basket.columns[e]]
                    masks[at] += bit
                    long_run[at] += weights[visits.columns[v]]
