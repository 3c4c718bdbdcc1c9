# ALS again, in double precision.
ctypedef double real

include "core/simd.pxi"
include "core/arrays.pxi"
include "core/tiles.pxi"
include "factors/als.pxi"
