include "single.pxi"
