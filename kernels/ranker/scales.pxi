# The scales that the ranker's signals are put on.

cdef extern from * nogil:
    """
    /* log2 and its inverse, exact at powers of two and straight in between. Any smooth scale
       serves a learned network, and this one is two instructions that compilers vectorise. */
    static inline float rough_log(float x) {
        int32_t bits; memcpy(&bits, &x, 4);
        return (float)(bits - 0x3F800000) * 0x1p-23f;
    }
    static inline float rough_exp(float x) {
        int32_t bits = (int32_t)(x * 0x1p23f) + 0x3F800000; memcpy(&x, &bits, 4);
        return x;
    }
    static inline float squashed(float x) {
        return __builtin_copysignf(rough_log(1 + __builtin_fabsf(x)), x);
    }
    """
    float rough_log(float x)
    float rough_exp(float x)
    float squashed(float x)
