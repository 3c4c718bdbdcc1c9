# Item vectors as 8-bit codes, whose products with a query's code bound the true cosines.
#
# A code is a vector scaled to a fixed length and rounded. The two lengths are chosen so that no
# product leaves 16 bits, which gives four times the arithmetic of float32 in a quarter of its bytes.
#
# Needs: core/tiles.

cdef enum:
    CODE_LENGTH = 127
    CODE_OFFSET = 128  # makes an item's code unsigned, as the instruction needs
    CODE_STRIP = 4 * LANES  # items: two vectors of 16-bit sums
    CODE_BLOCK = 256  # items, whose codes stay in the first cache for a tile of queries

cdef struct QueryCode:
    int32_t* pairs  # each pair of numbers, twice over
    int start  # cancels the items' offset
    float unit  # the product of codes that stands for a cosine of 1
    float slack  # the most by which a product of codes can be off


cdef class ItemCodes:
    """The codes of the rows of `vectors`, in the given order: longest first.

    Each of `lengths`, which are in that order, is finite and no less than its row's length.
    """
    cdef const float[:, ::1] vectors
    cdef const int32_t[::1] order
    cdef const float[::1] lengths
    cdef Scratch memory
    cdef size pairs
    cdef float error  # the farthest that rounding moved a code
    cdef readonly size width

    def __init__(self, const float[:, ::1] vectors, const int32_t[::1] order,
                 const float[::1] lengths):
        self.vectors, self.order, self.lengths = vectors, order, lengths
        self.width, self.pairs = vectors.shape[0], (vectors.shape[1] + 1) // 2
        self.memory = Scratch(2 * self.pairs * (self.width + CODE_STRIP))
        memset(self.strip_at(self.width // CODE_STRIP * CODE_STRIP), CODE_OFFSET,
               2 * self.pairs * CODE_STRIP)

    cdef uint8_t* strip_at(self, size place) noexcept nogil:
        """A strip holds its items' first pairs of numbers, then their second pairs, and so on."""
        return <uint8_t*>self.memory.memory + 2 * self.pairs * place

    def encode(self, size start, size stop):
        """Write the codes of these places. Threads may take different ranges."""
        cdef size depth = self.vectors.shape[1], padded = whole_vectors(depth), place, d
        cdef Scratch memory = Scratch(5 * padded)
        cdef float* row = <float*>memory.memory
        cdef uint8_t* code = <uint8_t*>(row + padded)
        cdef uint8_t* out
        cdef float error = 0
        with nogil:
            for place in range(start, stop):
                prefetch_row(&self.vectors[self.order[min(place + 8, stop - 1)], 0], depth)
                store(row + padded - LANES, splat(0))
                memcpy(row, &self.vectors[self.order[place], 0], 4 * depth)
                error = max(error, round_scaled(row, padded, CODE_LENGTH / self.lengths[place]))
                for d in range(padded):
                    code[d] = <uint8_t>(<int>row[d] + CODE_OFFSET)
                out = self.strip_at(place - place % CODE_STRIP) + 2 * (place % CODE_STRIP)
                for d in range(self.pairs):
                    memcpy(out + 2 * CODE_STRIP * d, code + 2 * d, 2)
        self.error = max(self.error, error)

    cdef QueryCode query_code(self, float* row, float length, int32_t* pairs) noexcept nogil:
        """The code of a query's vector, which is padded with zeros and is overwritten."""
        cdef size padded = whole_vectors(2 * self.pairs), d
        cdef float widest = 0, longest = CODE_LENGTH + self.error + <float>0.01, scale, error
        cdef int first, second, sum = 0
        for d in range(self.pairs):
            widest = max(widest, fabsf(row[2 * d]) + fabsf(row[2 * d + 1]))
        # The instruction saturates on a pair's sum, and the whole sum must fit 16 bits.
        scale = min(<float>126.9 / widest, (32760 / longest - sqrtf(2 * self.pairs) / 2) / length)
        error = round_scaled(row, padded, scale)
        for d in range(self.pairs):
            first, second = <int>row[2 * d], <int>row[2 * d + 1]
            pairs[d] = <int32_t>(<unsigned>(first & 255 | (second & 255) << 8) * 0x10001u)
            sum += first + second
        return QueryCode(pairs, -CODE_OFFSET * sum, CODE_LENGTH * scale * length,
                         scale * length * self.error + error * longest + 16)

    cdef void multiply(self, const QueryCode** queries, size count, size place, size places,
                       int16_t* out) noexcept nogil:
        """The products of up to TILE_ROWS queries with part of a block, in rows of CODE_BLOCK."""
        cdef size j = 0, q
        while j < places:
            if count == TILE_ROWS:
                code_tile(queries, TILE_ROWS, self.strip_at(place + j), self.pairs, out + j)
            else:
                for q in range(count):
                    code_tile(queries + q, 1, self.strip_at(place + j), self.pairs,
                              out + q * CODE_BLOCK + j)
            j += CODE_STRIP


cdef inline float round_scaled(float* row, size padded, float scale) noexcept nogil:
    """Scale a vector and round it to whole numbers. Returns how far that moved it."""
    cdef vec exact, rounded, errors = splat(0), shift = splat(12582912)  # 1.5 × 2²³
    cdef size j
    for j in range(padded // LANES):
        exact = splat(scale) * load(row + j * LANES)
        rounded = (exact + shift) - shift
        errors = muladd(exact - rounded, exact - rounded, errors)
        store(row + j * LANES, rounded)
    return sqrtf(total(errors))


cdef inline void code_tile(const QueryCode** queries, int rows, const uint8_t* strip, size pairs,
                           int16_t* out) noexcept nogil:
    cdef svec sums[2 * TILE_ROWS]
    cdef const int32_t* numbers[TILE_ROWS]
    cdef svec left, right, pair
    cdef size d
    cdef int i
    for i in range(rows):
        sums[2 * i] = sums[2 * i + 1] = splat_short(queries[i].start)
        numbers[i] = queries[i].pairs
    for d in range(pairs):
        left = load_shorts(strip + 2 * CODE_STRIP * d)
        right = load_shorts(strip + 2 * CODE_STRIP * d + VECTOR_BYTES)
        for i in range(rows):
            pair = splat_two_shorts(numbers[i][d])
            sums[2 * i] = add_byte_products(sums[2 * i], left, pair)
            sums[2 * i + 1] = add_byte_products(sums[2 * i + 1], right, pair)
    for i in range(rows):
        store_shorts(out + i * CODE_BLOCK, sums[2 * i])
        store_shorts(out + i * CODE_BLOCK + 2 * LANES, sums[2 * i + 1])
