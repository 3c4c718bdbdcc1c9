# Random numbers by SplitMix64, whose state is a counter: any row or block can have its own.

cdef inline uint64_t scrambled(uint64_t bits) noexcept nogil:
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


cdef inline size random_below(uint64_t* state, uint64_t limit) noexcept nogil:
    """A number in [0, limit)."""
    state[0] += 0x9E3779B97F4A7C15ULL
    return <size>high_product(scrambled(state[0]), limit)
