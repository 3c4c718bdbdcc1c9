# ALS again, in double precision.
ctypedef double real

include "simd.pxi"
include "tiles.pxi"
include "als.pxi"
