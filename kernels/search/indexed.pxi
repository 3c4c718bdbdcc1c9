# An exact search for the largest products that reads few of the items' vectors.
#
# Items are scanned by their codes, longest first. One whose bound could reach a query's list is a
# contender, and gets a float32 product. The scan ends once no item left is long enough. The last
# few contenders are then scored and ranked as any list of items is, so ties and the last digits of
# scores are those of a search through every item.
#
# Needs: core/arrays, core/tiles, core/lists, search/selection, search/filters, search/scores,
# search/products, search/codes.

cdef enum:
    SEARCHED_TOGETHER = 48  # queries
    LARGE_PRIME = 2147483647
    ITEMS_A_PLACE = 32  # longer lists than one item in this many are better found without codes

ITEMS_FOR_A_PLACE = ITEMS_A_PLACE

cdef struct Search:
    # One query's.
    QueryCode code
    const float* vector
    float per_score  # turns a score into a product of codes, times the length of the item's vector
    float bar  # in those units, what an item must pass to contend
    float margin  # allows for the rounding of two ways to add up a product
    float* best  # a heap of the highest products so far, lowest on top
    uint64_t* excluded  # a bit for each item
    uint64_t* contenders


@cython.final
cdef class Indexed(Scores):
    """`scores`, which are the products of `vectors` with the items of `codes`, found quickly.

    With `cosine`, they are divided by the length of the item's vector.
    """
    cdef Scores scores
    cdef const float* vectors
    cdef object array
    cdef ItemCodes codes
    cdef bint cosine
    cdef size keep, words, depth
    cdef size first, searched  # the queries that `searches` holds
    cdef Search searches[SEARCHED_TOGETHER]
    cdef Scratch memory, listed

    def __init__(self, Scores scores not None, vectors, ItemCodes codes not None, bint cosine=False):
        self.vectors, self.array = <const float*>data_of(vectors, b"f", 4, 2), vectors
        self.scores, self.codes, self.cosine = scores, codes, cosine
        self.count, self.width, self.depth = scores.count, scores.width, codes.vectors.shape[1]
        self.tile_queries, self.tile_width = scores.tile_queries, scores.tile_width
        require(length_of(vectors) == self.count and length_of(vectors, 1) == self.depth
                and codes.width == self.width, "scores, their vectors and their codes")

    cdef void fill(self, size query, size queries, size column, size columns, float* out,
                   size stride) noexcept nogil:
        self.scores.fill(query, queries, column, columns, out, stride)

    cdef void fill_list(self, size query, Span items, float* out) noexcept nogil:
        self.scores.fill_list(query, items, out)

    cdef bint falls_short(self, size query, size column, float score) noexcept nogil:
        return self.scores.falls_short(query, column, score)

    cdef bint narrow_to(self, size keep) except -1:
        cdef size together = min(self.count, <size>SEARCHED_TOGETHER), q
        if keep * ITEMS_A_PLACE > self.width:
            return False
        self.keep, self.words, self.searched = keep, self.width // 64 + 1, 0
        cdef size each = 2 * self.words + (keep + self.codes.pairs + 1) // 2
        self.memory = Scratch(8 * together * each)
        self.listed = Scratch(4 * max(self.width, whole_vectors(self.depth)))
        for q in range(together):
            self.searches[q].excluded = <uint64_t*>self.memory.memory + q * each
            self.searches[q].contenders = self.searches[q].excluded + self.words
            self.searches[q].best = <float*>(self.searches[q].contenders + self.words)
        return True

    cdef bint shortlist(self, size query, Filter filter, size filter_query,
                        Scored* out) noexcept nogil:
        cdef int32_t* items = <int32_t*>self.listed.memory
        cdef size count = 0, w, item
        cdef uint64_t bits
        if not self.first <= query < self.first + self.searched:
            self.search_from(query, filter, filter_query)
        cdef const Search* search = &self.searches[query - self.first]
        for w in range(self.words):
            bits = search.contenders[w]
            while bits:
                item, bits = 64 * w + trailing_zeros(bits), bits & bits - 1
                items[count] = <int32_t>item
                count += not quick_product(self, search, item) < search.best[0] - search.margin
        self.scores.fill_list(query, Span(items, NULL, count, -1), out.scores)
        out.items, out.count = items, count
        return True

    cdef void search_from(self, size first, Filter filter, size filter_query) noexcept nogil:
        """Find the contenders of a tile of queries."""
        cdef Search* busy[SEARCHED_TOGETHER]
        cdef const QueryCode* codes[SEARCHED_TOGETHER]
        cdef int16_t products[TILE_ROWS * CODE_BLOCK]
        cdef size blocks = (self.width - 1) // CODE_BLOCK + 1
        cdef size count = 0, step, place, places, q, i, rows
        self.first, self.searched = first, min(<size>SEARCHED_TOGETHER, self.count - first)
        for q in range(self.searched):
            busy[count] = &self.searches[q]
            count += self.begin(busy[count], first + q, filter, filter_query + q)
        for step in range(blocks):
            # Cosines cannot stop early, and the bar rises sooner if their blocks are shuffled.
            place = CODE_BLOCK * (step * <size>LARGE_PRIME % blocks if self.cosine else step)
            places, q = min(<size>CODE_BLOCK, self.width - place), 0
            for i in range(count):
                busy[q], codes[q] = busy[i], &busy[i].code
                q += busy[i].bar <= busy[i].code.unit * self.length_at(place)
            count, q = q, 0
            if not count:
                break
            while q < count:
                rows = min(<size>TILE_ROWS, count - q)
                self.codes.multiply(codes + q, rows, place, places, products)
                for i in range(rows):
                    self.sift(busy[q + i], products + i * CODE_BLOCK, place, places, filter.mask)
                q += rows

    cdef inline float length_at(self, size place) noexcept nogil:
        return <float>1 if self.cosine else self.codes.lengths[place]

    cdef bint begin(self, Search* search, size query, Filter filter,
                    size filter_query) noexcept nogil:
        """Set up a query's search, and say whether it needs the scan."""
        cdef float* row = <float*>self.listed.memory
        cdef float length
        cdef double squares = 0
        cdef size d, wanted
        search.vector = self.vectors + query * self.depth
        memset(search.excluded, 0, 16 * self.words)
        filter.mark_excluded(filter_query, search.excluded, self.width)
        for d in range(self.keep):
            search.best[d] = -INFINITY
        store(row + whole_vectors(self.depth) - LANES, splat(0))
        for d in range(self.depth):
            row[d] = search.vector[d]
            squares += <double>row[d] * row[d]
        length, search.bar = <float>sqrt(squares), -INFINITY
        search.margin = length * self.length_at(0) * <float>5e-7 * (self.depth + 4)
        if 1e-15 < length < 1e15:
            search.code = self.codes.query_code(row, length, <int32_t*>search.best + self.keep)
            search.per_score = search.code.unit / length
            return True
        # Every item ties for a vector of zeros. For one too short or long to code, all contend.
        wanted = self.keep if squares == 0 else self.width
        for d in range(self.width):
            if wanted and is_allowed(search, d, filter.mask):
                search.contenders[d // 64] |= <uint64_t>1 << d % 64
                wanted -= 1
        return False

    cdef void sift(self, Search* search, const int16_t* products, size first, size places,
                   const float* mask) noexcept nogil:
        """Follow up those products of a block that could reach the query's list."""
        cdef size j = 0, count = 0, place, item
        cdef float least = search.bar / self.length_at(first + (places - 1) * (search.bar < 0))
        cdef svec limit = splat_short(<int>max(min(least - search.code.slack, <float>32767),
                                               <float>-32768))
        cdef uint8_t found[CODE_BLOCK]
        cdef uint64_t bits
        cdef float score
        while j < places:
            bits = shorts_above(load_shorts(products + j), limit)
            while bits:
                found[count], bits = <uint8_t>(j + trailing_zeros(bits) // 2), bits & bits - 1
                count += found[count] < places
            j += 2 * LANES
        for j in range(count if first else 0):  # most of the first block is never read
            prefetch_row(&self.codes.vectors[self.codes.order[first + found[j]], 0], self.depth)
        for j in range(count):
            place = first + found[j]
            if (products[found[j]] + search.code.slack) * self.length_at(place) < search.bar:
                continue
            item = self.codes.order[place]
            if is_allowed(search, item, mask):
                score = quick_product(self, search, item)
                if score >= search.best[0] - search.margin:
                    search.contenders[item // 64] |= <uint64_t>1 << item % 64
                    push_if_higher(search.best, self.keep, score)
                    search.bar = (search.best[0] - search.margin - search.margin) * search.per_score


cdef inline bint is_allowed(const Search* search, size item, const float* mask) noexcept nogil:
    return not (search.excluded[item // 64] >> item % 64 & 1 or (mask and mask[item] < 0))


cdef inline float quick_product(Indexed index, const Search* search, size item) noexcept nogil:
    cdef const float* y = &index.codes.vectors[item, 0]
    cdef float product = any_dot(search.vector, y, index.depth)
    return product / cosine_length(any_dot(y, y, index.depth)) if index.cosine else product


cdef inline float any_dot(const float* a, const float* b, size depth) noexcept nogil:
    """For vectors that are not padded."""
    cdef float sum = dot(a, b, depth)
    cdef size d
    for d in range(depth - depth % LANES, depth):
        sum += a[d] * b[d]
    return sum


cdef inline void push_if_higher(float* heap, size count, float score) noexcept nogil:
    """Put a score in the place of a heap's lowest."""
    cdef size at = 0, child = 1
    if score <= heap[0]:
        return
    while child < count:
        child += child + 1 < count and heap[child + 1] < heap[child]
        if heap[child] >= score:
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = score
