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
    /* e^x for x <= 0, to about 1e-5, and no lower than e^-30. Compilers vectorise this too. */
    static inline float close_exp(float x) {
        float shifted = (x + 30 + __builtin_fabsf(x + 30)) * 0.72134752f + 0.71914877f;
        int32_t whole = (int32_t)shifted, bits = (whole + 127 - 44) << 23;
        float f = shifted - whole, power; memcpy(&power, &bits, 4);
        return power * (1.0000026f + f * (0.69300383f + f * (0.24144276f
                        + f * (0.05201146f + f * 0.01353417f))));
    }
    """
    float close_exp(float x)
    float rough_log(float x)
    float rough_exp(float x)
    float squashed(float x)
