# A few rows of a caller's SciPy matrix, checked and converted in one call.
#
# Needs: core/arrays, core/passes.

cdef inline int64_t integer_at(array, size place) noexcept:
    if cnp.PyArray_ITEMSIZE(array) == 4:
        return (<const int32_t*>cnp.PyArray_DATA(array))[place]
    return (<const int64_t*>cnp.PyArray_DATA(array))[place]


cdef inline bint is_plain_in_either_size(array, char kind) noexcept:
    return is_plain(array, kind, 4, 1) or is_plain(array, kind, 8, 1)


cdef inline void copy_entries(indices, data, size start, size n, int32_t* columns,
                              float* values) noexcept:
    cdef const int64_t* wide_columns = <const int64_t*>cnp.PyArray_DATA(indices)
    cdef const double* wide_values = <const double*>cnp.PyArray_DATA(data)
    cdef size e
    if cnp.PyArray_ITEMSIZE(indices) == 4:
        memcpy(columns, <const int32_t*>wide_columns + start, 4 * n)
    else:
        for e in range(n):
            columns[e] = <int32_t>max(min(wide_columns[start + e], 0x7FFFFFFF), -1)
    if cnp.PyArray_ITEMSIZE(data) == 4:
        memcpy(values, <const float*>wide_values + start, 4 * n)
    else:
        for e in range(n):
            values[e] = <float>wide_values[start + e]


def plain_rows(matrix, size height, size width, rows=None):
    """The fields of a `Csr` with the given rows of a height × width CSR matrix, or all of them.

    None if anything in them is out of the ordinary. `as_csr` then mends it or says what is wrong.
    """
    if getattr(matrix, "format", None) != "csr" or matrix.shape != (height, width):
        return None
    indptr, indices, data = matrix.indptr, matrix.indices, matrix.data
    if not (is_plain_in_either_size(indptr, b"i") and is_plain_in_either_size(indices, b"i")
            and is_plain_in_either_size(data, b"f") and length_of(indptr) == height + 1
            and integer_at(indptr, 0) == 0
            and integer_at(indptr, height) == length_of(indices) == length_of(data)):
        return None
    cdef const int32_t* chosen = <const int32_t*>data_or_null(rows, b"i", 4)
    cdef size count = length_of(rows) if chosen else height, i, row, start, stop
    offsets = new_array(count + 1, cnp.NPY_INT64)
    cdef int64_t* at = <int64_t*>cnp.PyArray_DATA(offsets)
    at[0] = 0
    for i in range(count):
        row = chosen[i] if chosen else i
        start, stop = integer_at(indptr, row), integer_at(indptr, row + 1)
        if not 0 <= start <= stop <= length_of(indices):
            return None
        at[i + 1] = at[i] + stop - start
    columns, values = new_array(at[count], cnp.NPY_INT32), new_array(at[count], cnp.NPY_FLOAT32)
    cdef int32_t* column = <int32_t*>cnp.PyArray_DATA(columns)
    cdef float* value = <float*>cnp.PyArray_DATA(values)
    for i in range(count):
        copy_entries(indices, data, integer_at(indptr, chosen[i] if chosen else i),
                     at[i + 1] - at[i], column + at[i], value + at[i])
    if faults_of(at, column, value, width, 0, count):
        return None
    return offsets, columns, values, width
