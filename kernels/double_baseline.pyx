include "double.pxi"
