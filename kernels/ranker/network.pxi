# The ranker's network: score = Σ over units of output × max(floor, weights · signals).
#
# What an item's own signals add to each unit is worked out once, so a query pays only for the few
# signals that depend on it. Vectors run across the units, and an item's score therefore does not
# depend on which items are scored with it.
#
# Needs: core/tiles, ranker/history.

cdef enum:
    BATCH_ITEMS = 64
    UNIT_MULTIPLE = 2 * LANES

NETWORK_UNIT_MULTIPLE = UNIT_MULTIPLE


cdef class PackedNetwork:
    """Each array has a column for each unit. `weights` has a row for each link signal, for each of
    `OwnSignals` and for each of `QuerySignals`; `items` has one for each item. A unit's `floor` is
    0, or −∞ if it is linear."""
    cdef const float[:, ::1] weights, items
    cdef const float[::1] floor, output
    cdef size n_units

    def __init__(self, const float[:, ::1] weights, const float[:, ::1] items,
                 const float[::1] floor, const float[::1] output):
        self.weights, self.items, self.floor, self.output = weights, items, floor, output
        self.n_units = output.shape[0]
        require(weights.shape[1] == items.shape[1] == floor.shape[0] == self.n_units
                and self.n_units % UNIT_MULTIPLE == 0, "the network's units differ in number")

    cdef void write_bias(self, QuerySignals* query, float* bias) noexcept nogil:
        """What the query's signals add to each unit."""
        multiply(<float*>query, &self.weights[self.weights.shape[0] - N_QUERY, 0], bias,
                 Layout(0, 1, self.n_units, 0, False), N_QUERY, 1, self.n_units)

    cdef void score(self, const int32_t* items, size count, const float* signals, size depth,
                    const float* bias, float* out) noexcept nogil:
        """`signals` has `depth` rows of BATCH_ITEMS. All three arrays run on to a multiple of 4."""
        cdef Layout at = Layout(1, BATCH_ITEMS, self.n_units, 0, False)
        cdef const float* rows[4]
        cdef vec units[16]
        cdef vec scores[4]
        cdef four result
        cdef size first, pair, unit
        cdef int i, j
        for first in range((count + 3) // 4):
            for i in range(4):
                rows[i], scores[i] = &self.items[items[4 * first + i], 0], splat(0)
            for pair in range(self.n_units // UNIT_MULTIPLE):
                unit = pair * UNIT_MULTIPLE
                for i in range(4):
                    for j in range(2):
                        units[4 * i + j] = (load(rows[i] + unit + j * LANES)
                                            + load(bias + unit + j * LANES))
                tile_steps(units, signals + 4 * first, &self.weights[0, unit], at, 0, depth, 4, 0, 2)
                for j in range(2):
                    for i in range(4):
                        scores[i] = muladd(
                            vmax(units[4 * i + j], load(&self.floor[unit + j * LANES])),
                            load(&self.output[unit + j * LANES]), scores[i])
            result = totals(scores)
            memcpy(out + 4 * first, &result, 16)
