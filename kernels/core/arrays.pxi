# NumPy arrays as bare pointers. A typed memoryview takes 0.15 µs to make, and one query would
# make twenty. Whoever keeps a pointer must also keep its array.
cimport numpy as cnp

cnp.import_array()


cdef inline bint is_plain(array, char kind, int itemsize, int ndim) noexcept:
    """Whether this is a contiguous array, in native byte order, of integers or floats."""
    return (cnp.PyArray_Check(array) and cnp.PyArray_NDIM(array) == ndim
            and (<cnp.ndarray>array).descr.kind == kind
            and cnp.PyArray_ITEMSIZE(array) == itemsize
            and cnp.PyArray_IS_C_CONTIGUOUS(array) and cnp.PyArray_ISNOTSWAPPED(array))


cdef inline void* data_of(array, char kind, int itemsize, int ndim=1) except NULL:
    if not is_plain(array, kind, itemsize, ndim):
        raise TypeError(f"expected a contiguous {ndim}-D array of {chr(kind)}{itemsize}")
    return cnp.PyArray_DATA(array)


cdef inline void* data_or_null(array, char kind, int itemsize, int ndim=1) except? NULL:
    return NULL if array is None else data_of(array, kind, itemsize, ndim)


cdef inline size length_of(array, int axis=0) noexcept:
    return cnp.PyArray_DIM(array, axis)


cdef inline new_array(cnp.npy_intp length, int dtype):
    return cnp.PyArray_EMPTY(1, &length, dtype, 0)
