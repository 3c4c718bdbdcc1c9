# Counting an item's buyers, and not its sales, so that a few people's habit is not taken for
# wide appeal.
#
# Needs: core/lists.

def mark_first_purchases(Lists by_item, const int32_t[::1] customers, size n_customers, size start,
                         size stop, float[::1] is_first):
    """For each entry of items × baskets, 1 if it is a guest's, or its customer's first purchase of
    the item, and otherwise 0."""
    cdef int32_t[::1] last_item = np.full(n_customers + 1, -1, np.int32)
    cdef size item, e, customer
    with nogil:
        for item in range(start, stop):
            for e in range(by_item.offsets[item], by_item.offsets[item + 1]):
                customer = customers[by_item.columns[e]]
                is_first[e] = customer < 0 or last_item[customer + 1] != item
                last_item[customer + 1] = <int32_t>item
