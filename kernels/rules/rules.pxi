# Scores from association rules. Antecedents are the nodes of a trie: node i is item i alone, and
# entry e of `children` is node `width + e`, its row's antecedent with one lower item more.
# A node's children are among the targets of its rules, so a walk costs no more than the rules
# that match, however many subsets the cart has.
#
# Needs: core/lists, search/scores.

cdef enum:
    LONGEST_ANTECEDENT = 4
    # Up to this size, walking a cart again for each dropped item is cheaper than sharing a walk.
    WALKED_AFRESH = 12

MAX_ANTECEDENT = LONGEST_ANTECEDENT


cdef class Confidences(Scores):
    """For each item, the best confidence of a rule whose antecedent lies in the query's cart and,
    unless that is row −1, in its history.

    Neighbouring queries on one cart share a walk. It notes each item's best antecedent and, for
    each member of that, the best confidence without the member: all that dropping one can change.
    """
    cdef Lists carts, histories, children, rules
    cdef size depth, walked_cart, walked_history
    cdef Scratch memory, shared_memory
    cdef int32_t path[LONGEST_ANTECEDENT]
    cdef int32_t* evidence  # the items that antecedents may hold
    cdef uint8_t* is_evidence
    cdef float* best
    cdef int32_t* members  # depth × width, padded with −1
    cdef float* without  # depth × width

    def __init__(self, Lists carts not None, Lists histories not None, Lists children not None,
                 Lists rules not None, size depth):
        cdef size width = rules.width
        require(carts.width == children.width == width, "carts and rules differ in their items")
        require(children.count == rules.count == width + children.offsets[children.count],
                "rules and their antecedents differ in number")
        require(carts.count == histories.count, "carts and histories differ in number")
        require(1 <= depth <= LONGEST_ANTECEDENT, "antecedents are too long")
        self.carts, self.histories, self.children, self.rules = carts, histories, children, rules
        self.count, self.width, self.tile_queries, self.depth = carts.count, width, 1, depth
        self.memory, self.walked_cart = Scratch(5 * width), -2
        self.evidence = <int32_t*>self.memory.memory
        self.is_evidence = <uint8_t*>(self.evidence + width)
        memset(self.is_evidence, 0, width)
        if carts.dropped:
            self.shared_memory = Scratch(4 * width * (1 + 2 * depth))
            self.best = <float*>self.shared_memory.memory
            self.without = self.best + width
            self.members = <int32_t*>(self.without + depth * width)

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        cdef size cart = row_of(self.carts, query), history = row_of(self.histories, query)
        cdef int32_t dropped = span_of(self.carts, query).dropped
        cdef size count, width = self.width, slot, j
        cdef const int32_t* members
        cdef const float* without
        cdef float kept, other
        if cart != self.walked_cart or history != self.walked_history:
            count = self.gather(query, dropped)
            if not (dropped >= 0 and count > WALKED_AFRESH and query + 1 < self.count
                    and cart == row_of(self.carts, query + 1)
                    and history == row_of(self.histories, query + 1)):
                self.walk(count, out)
                return
            memset(self.members, 0xFF, 4 * self.depth * width)
            self.walk(self.gather(query, -1), self.best)
            self.walked_cart, self.walked_history = cart, history
        memcpy(out, self.best, 4 * width)
        for slot in range(self.depth if dropped >= 0 else 0):
            members, without = self.members + slot * width, self.without + slot * width
            for j in range(width):
                kept, other = out[j], without[j]  # both read first, so that the loop vectorises
                out[j] = other if members[j] == dropped else kept

    cdef size gather(self, size query, int32_t dropped) noexcept nogil:
        """List the query's evidence, and return how many items it has."""
        cdef Span cart = span_of(self.carts, query), history = span_of(self.histories, query)
        cdef bint guest = row_of(self.histories, query) < 0
        cdef size count = 0, at = 0, e
        cdef int32_t item
        for e in range(cart.length):
            item = cart.columns[e]
            while at < history.length and history.columns[at] < item:
                at += 1
            if item != dropped and (guest or (at < history.length and history.columns[at] == item)):
                self.evidence[count] = item
                count += 1
        return count

    cdef void walk(self, size count, float* out) noexcept nogil:
        cdef size e
        memset(out, 0, 4 * self.width)
        for e in range(count):  # ascending, so the lower items that children add are marked
            self.path[0] = self.evidence[e]
            self.visit(self.evidence[e], 1, out)
            self.is_evidence[self.evidence[e]] = True
        for e in range(count):
            self.is_evidence[self.evidence[e]] = False

    cdef void visit(self, size node, size length, float* out) noexcept nogil:
        """Apply the rules of a node, whose items are `path[:length]`, and of those below it."""
        cdef Span rules = span_of(self.rules, node)
        cdef size e
        if out == self.best:
            for e in range(rules.length):
                self.note(rules.columns[e], rules.values[e], length)
        else:
            for e in range(rules.length):
                out[rules.columns[e]] = max(out[rules.columns[e]], rules.values[e])
        if length < self.depth:
            for e in range(self.children.offsets[node], self.children.offsets[node + 1]):
                if self.is_evidence[self.children.columns[e]]:
                    self.path[length] = self.children.columns[e]
                    self.visit(self.width + e, length + 1, out)

    cdef inline void note(self, size target, float confidence, size length) noexcept nogil:
        """Take the rule `path[:length]` → target into the shared walk."""
        cdef int32_t* members = self.members + target
        cdef float* without = self.without + target
        cdef float carried[LONGEST_ANTECEDENT]
        cdef size width = self.width, slot, i
        cdef bint avoids
        if confidence > self.best[target]:
            for i in range(length):
                carried[i] = self.best[target]
                for slot in range(self.depth):
                    if members[slot * width] == self.path[i]:
                        carried[i] = without[slot * width]
            for slot in range(self.depth):
                members[slot * width] = self.path[slot] if slot < length else -1
                without[slot * width] = carried[slot] if slot < length else 0
            self.best[target] = confidence
            return
        for slot in range(self.depth):
            if members[slot * width] >= 0 and confidence > without[slot * width]:
                avoids = True
                for i in range(length):
                    avoids &= self.path[i] != members[slot * width]
                if avoids:
                    without[slot * width] = confidence
