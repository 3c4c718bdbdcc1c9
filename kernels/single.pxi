# Every kernel, in single precision.
ctypedef float real

include "simd.pxi"
include "tiles.pxi"
include "als.pxi"
include "lists.pxi"
include "selection.pxi"
include "filters.pxi"
include "cooccurrence.pxi"
include "scores.pxi"
include "rules.pxi"
include "ranking.pxi"
include "fm.pxi"
include "fm_shards.pxi"
include "network.pxi"
