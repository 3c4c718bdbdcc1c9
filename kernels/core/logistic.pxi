# The logistic function, without the call to expf that would spill every vector register.

cdef inline vec logistic(vec x) noexcept nogil:
    """1 / (1 + e^−x), with e^x as the eighth power of a Padé approximant. Good to 2e-5."""
    cdef vec eighth = vmax(splat(-16), vmin(splat(16), x)) * splat(0.125)
    cdef vec even = muladd(eighth, eighth, splat(12)), odd = splat(6) * eighth
    cdef vec up = even + odd, down = even - odd
    cdef int i
    for i in range(3):
        up, down = up * up, down * down
    return up / (up + down)
