# ALS again, in double precision.
ctypedef double real

include "simd.pxi"
include "arrays.pxi"
include "tiles.pxi"
include "als.pxi"
