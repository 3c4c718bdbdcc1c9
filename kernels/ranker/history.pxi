# The ranker's signals that come from a customer's own purchases, and those of the query as a whole.
# A signal's name is that of its field here, with spaces. Saved models refer to signals by name.
#
# Needs: core/lists, ranker/scales.

cdef enum:
    VISITS = 24  # a customer's last visits, a bit each: as many as a float holds exactly

REMEMBERED_VISITS = VISITS


cdef struct OwnSignals:  # all 0 for an item that the customer never bought
    float bought_before
    float own_lines
    float own_visits
    float share_of_own_visits
    float own_small_baskets
    float own_visits_by_order
    float own_visits_by_age
    float days_since_bought
    float visits_since_bought
    float days_between_purchases
    float share_of_own_baskets_like_the_cart
    float own_basket_most_like_the_cart
    float own_visits_in_the_long_run

cdef struct QuerySignals:
    float constant
    float cart_size
    float empty_cart
    float guest
    float visits
    float history_size
    float days_since_last_visit
    float repeats_in_history
    float repeats_in_cart
    float likeness_to_an_own_basket
    float rarity_of_cart

cdef size N_OWN = sizeof(OwnSignals) // 4, N_QUERY = sizeof(QuerySignals) // 4


cdef tuple names_in_order(dict places):
    return tuple([name.replace("_", " ") for name in sorted(places, key=places.get)])

# Laid over the numbers 0, 1, 2, ..., each field of a struct reads as its own place.
cdef float[::1] counting = np.arange(N_OWN + N_QUERY, dtype=np.float32)
OWN_SIGNALS = names_in_order((<OwnSignals*>&counting[0])[0])
QUERY_SIGNALS = names_in_order((<QuerySignals*>&counting[0])[0])


cdef class Histories:
    """What is remembered of each customer.

    `lines`, `masks` and `long_run` are customers × items, with the same entries. Bit k of a mask
    says that the item was bought k visits before the last, and `long_run` counts all its visits,
    the older for less. `ages` has the remembered visits' ages in days, and then −1. `log_shares`
    has the log of each item's share of sales.
    """
    cdef Lists lines
    cdef const float[::1] masks, long_run, log_shares
    cdef const float[:, ::1] ages

    def __init__(self, lines, masks, long_run, const float[:, ::1] ages,
                 const float[::1] log_shares):
        require(len(lines.values) == len(masks.values) == len(long_run.values)
                and ages.shape[0] == lines.height and ages.shape[1] == VISITS
                and log_shares.shape[0] == lines.width, "the customers' records differ in size")
        self.lines, self.masks, self.long_run = Lists(lines), masks.values, long_run.values
        self.ages, self.log_shares = ages, log_shares


cdef struct Visit:
    float age  # in days
    float by_order  # weights that fall with the visits and the days since
    float by_age
    float smallness  # 1 / √size
    float likeness  # to the cart

cdef struct Shopper:  # one customer with one cart
    Span bought
    const float* masks
    const float* long_run
    Visit visits[VISITS]
    size n_visits
    float all_likeness
    size cart_size
    QuerySignals signals


cdef inline unsigned mask_at(Shopper* shopper, size place) noexcept nogil:
    return <unsigned><int64_t>shopper.masks[place] & ((1 << VISITS) - 1) if place >= 0 else 0


cdef void read_customer(Shopper* shopper, Histories histories, size customer) noexcept nogil:
    """Work out what does not depend on the cart. Customer −1 is a guest."""
    cdef size entries = 0, items = 0, e, k
    cdef int32_t sizes[VISITS]
    cdef unsigned mask
    cdef Visit* visit
    memset(shopper, 0, sizeof(Shopper))
    memset(sizes, 0, sizeof(sizes))
    if customer >= 0:
        shopper.bought = span_of(histories.lines, customer)
        shopper.masks = &histories.masks[histories.lines.offsets[customer]]
        shopper.long_run = &histories.long_run[histories.lines.offsets[customer]]
        while shopper.n_visits < VISITS and histories.ages[customer, shopper.n_visits] >= 0:
            shopper.n_visits += 1
    for e in range(shopper.bought.length):
        mask = mask_at(shopper, e)
        items += mask != 0
        while mask:
            sizes[trailing_zeros(mask)] += 1
            entries += 1
            mask &= mask - 1
    for k in range(shopper.n_visits):
        visit = shopper.visits + k
        visit.age = histories.ages[customer, k]
        visit.by_age = rough_exp(-min(visit.age / 30, <float>60))
        visit.by_order, visit.smallness = rough_exp(-0.5 * k), 1 / sqrtf(max(sizes[k], 1))
    shopper.signals.constant = 1
    shopper.signals.guest = shopper.n_visits == 0
    shopper.signals.visits = squashed(shopper.n_visits)
    shopper.signals.history_size = squashed(shopper.bought.length)
    shopper.signals.days_since_last_visit = squashed(shopper.visits[0].age)
    shopper.signals.repeats_in_history = (entries - items) / <float>(entries + 1)


cdef void read_cart(Shopper* shopper, Histories histories, Span cart) noexcept nogil:
    """Compare the cart with each of the customer's last baskets."""
    cdef size in_cart = 0, repeats = 0, e, k
    cdef float shared[VISITS]
    cdef float mean_rarity = 0, closest = 0, rarity
    cdef unsigned mask
    cdef Visit* visit
    memset(shared, 0, sizeof(shared))
    for e in range(cart.length):
        if cart.columns[e] != cart.dropped:
            rarity = 1 - histories.log_shares[cart.columns[e]]
            mask = mask_at(shopper, place_in(shopper.bought, cart.columns[e]))
            in_cart, repeats, mean_rarity = in_cart + 1, repeats + (mask != 0), mean_rarity + rarity
            while mask:  # sharing a rare item says more than sharing a common one
                shared[trailing_zeros(mask)] += rarity
                mask &= mask - 1
    mean_rarity /= max(in_cart, 1)
    shopper.cart_size, shopper.all_likeness = in_cart, 0
    for k in range(shopper.n_visits):
        visit = shopper.visits + k
        visit.likeness = 0
        if shared[k] > 0:
            visit.likeness = shared[k] / mean_rarity * visit.smallness / sqrtf(in_cart)
        shopper.all_likeness += visit.likeness * visit.likeness
        closest = max(closest, visit.likeness)
    shopper.signals.cart_size = squashed(in_cart)
    shopper.signals.empty_cart = in_cart == 0
    shopper.signals.repeats_in_cart = repeats / <float>(in_cart + 1)
    shopper.signals.likeness_to_an_own_basket = closest
    shopper.signals.rarity_of_cart = mean_rarity


cdef extern from * nogil:
    int leading_zeros "__builtin_clz" (unsigned)


cdef inline void describe_own(Shopper* shopper, size place, OwnSignals* out) noexcept nogil:
    """The signals of the item at a place in the customer's history."""
    cdef unsigned mask = mask_at(shopper, place)
    cdef size last = trailing_zeros(mask) if mask else VISITS - 1, count = 0
    cdef size first = 31 - leading_zeros(mask) if mask else last
    cdef float by_order = 0, by_age = 0, smallness = 0, likeness = 0, closest = 0
    cdef Visit* visit
    while mask:
        visit = shopper.visits + trailing_zeros(mask)
        count += 1
        by_order += visit.by_order
        by_age += visit.by_age
        smallness += visit.smallness
        likeness += visit.likeness * visit.likeness
        closest = max(closest, visit.likeness)
        mask &= mask - 1
    out.bought_before = 1
    out.own_lines = squashed(shopper.bought.values[place])
    out.own_visits = squashed(count)
    out.share_of_own_visits = count / <float>(shopper.n_visits + 1)
    out.own_small_baskets = squashed(4 * smallness)
    out.own_visits_by_order = squashed(2 * by_order)
    out.own_visits_by_age = squashed(4 * by_age)
    out.days_since_bought = squashed(shopper.visits[last].age)
    out.visits_since_bought = squashed(last)
    out.days_between_purchases = squashed(
        (shopper.visits[first].age - shopper.visits[last].age) / max(count - 1, 1))
    out.share_of_own_baskets_like_the_cart = likeness / (shopper.all_likeness + <float>0.05)
    out.own_basket_most_like_the_cart = closest
    out.own_visits_in_the_long_run = squashed(8 * shopper.long_run[place])
