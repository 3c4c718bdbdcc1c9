# Test baskets turned into queries, by hiding some of their items.
#
# Needs: core/passes.

def hide(const int64_t[::1] offsets, const int32_t[::1] codes, const int32_t[::1] baskets,
         const uint8_t[:, ::1] hidden, const uint8_t[::1] one_at_a_time):
    """The queries of each of `baskets` in turn, under each protocol: a row of `hidden`, which
    masks the entries. An entry's code is −1 if the model does not know its item.

    Returns the carts' offsets and columns; for each query its cart, dropped column, cart size and
    source (basket × protocols + protocol); and the targets' offsets, columns and places in `hidden`.
    """
    cdef size protocols = hidden.shape[0], entries = codes.shape[0], p, i, e, n, first, known
    cdef size carts = 0, members = 0, queries = 0, targets = 0, before
    cdef size all_targets = np.count_nonzero(hidden), most_carts = protocols * baskets.shape[0]
    cdef size longest = longest_row(offsets, 0, offsets.shape[0] - 1)
    cdef int64_t[::1] cart_offsets = np.empty(most_carts + 1, np.int64)
    cdef int32_t[::1] cart_columns = np.empty(protocols * entries + 1, np.int32)
    cdef int32_t[::1] rows, dropped, sizes, columns
    cdef int64_t[::1] target_offsets, sources, places
    rows, dropped, sizes, columns = np.empty((4, all_targets + 1), np.int32)
    target_offsets, sources, places = np.empty((3, all_targets + 1), np.int64)
    cdef Scratch memory = Scratch(12 * longest)
    cdef int32_t* order = <int32_t*>memory.memory
    cdef int32_t* place = order + longest
    cdef int32_t* keys = place + longest
    cdef int32_t code
    cdef bint alone, is_target
    cart_offsets[0] = target_offsets[0] = 0
    with nogil:
        for i in range(baskets.shape[0]):
            first, n = offsets[baskets[i]], offsets[baskets[i] + 1] - offsets[baskets[i]]
            for e in range(n):
                keys[e] = codes[first + e] if codes[first + e] >= 0 else <int32_t>(-1 - e)
            find_places(keys, n, place)
            for e in range(n):
                order[place[e]] = <int32_t>e
            for p in range(protocols):
                alone, before = one_at_a_time[p], targets
                for e in range(n):  # each is written, and stays only if its count moves on
                    code, is_target = codes[first + order[e]], hidden[p, first + order[e]]
                    cart_columns[members], columns[targets] = code, code
                    places[targets] = p * entries + first + order[e]
                    members += (code >= 0) & (alone | (not is_target))
                    targets += is_target
                known = members - cart_offsets[carts]
                for e in range(before, targets if alone else min(before + 1, targets)):
                    code = columns[e] if alone else -1
                    sizes[queries] = <int32_t>(known - (code >= 0))
                    rows[queries] = <int32_t>carts if sizes[queries] else -1
                    dropped[queries] = code if sizes[queries] else -1
                    sources[queries] = baskets[i] * protocols + p
                    queries += 1
                    target_offsets[queries] = e + 1 if alone else targets
                carts += 1
                cart_offsets[carts] = members
    return [
        [np.asarray(each) for each in group] for group in (
            (cart_offsets, cart_columns[:members]),
            (rows[:queries], dropped[:queries], sizes[:queries], sources[:queries]),
            (target_offsets[:queries + 1], columns[:targets], places[:targets]))]
