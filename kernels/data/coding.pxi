# From ids and keys to codes and sparse rows.
#
# Needs: core/arrays.
from libc.stdint cimport uint32_t
from libc.stdlib cimport qsort

ctypedef fused packed:
    uint32_t
    uint64_t


cdef int ascending(const void* a, const void* b) noexcept nogil:
    return (<const int32_t*>a)[0] - (<const int32_t*>b)[0]


def code_lists(list lists, dict lookup, code, dict unknown):
    """Offsets, columns and ones for the distinct codes in each of a list of tuples, and then each
    row's number and length. `code` is asked about the ids that are not in `lookup` as they are
    spelt, and those for which it gives −1 become keys of `unknown`."""
    cdef size count = len(lists), entries = 0, i, e, first, end = 0
    for items in lists:
        entries += len(<tuple?>items)
    offsets, columns = new_array(count + 1, cnp.NPY_INT64), new_array(entries, cnp.NPY_INT32)
    rows, lengths = new_array(count, cnp.NPY_INT32), new_array(count, cnp.NPY_INT64)
    cdef int64_t* offset = <int64_t*>cnp.PyArray_DATA(offsets)
    cdef int32_t* column = <int32_t*>cnp.PyArray_DATA(columns)
    offset[0] = 0
    for i in range(count):
        first = end
        for item in <tuple>lists[i]:
            try:
                found = lookup.get(item)
            except TypeError:  # `code` says what is wrong with it
                found = None
            column[end] = code(item) if found is None else found
            if column[end] < 0:
                unknown[item] = None
            end += column[end] >= 0
        qsort(column + first, end - first, 4, ascending)
        offset[i + 1] = first
        for e in range(first, end):
            column[offset[i + 1]] = column[e]
            offset[i + 1] += e + 1 == end or column[e + 1] != column[e]
        end = offset[i + 1]
        (<int32_t*>cnp.PyArray_DATA(rows))[i] = <int32_t>i
        (<int64_t*>cnp.PyArray_DATA(lengths))[i] = end - first
    ones = new_array(end, cnp.NPY_FLOAT32)
    for e in range(end):
        (<float*>cnp.PyArray_DATA(ones))[e] = 1
    return offsets, columns if end == entries else columns[:end], ones, rows, lengths


def number_keys(const int64_t[::1] keys, int64_t low, size span):
    """Codes in order of first appearance, and their number, for keys within a narrow span."""
    cdef int32_t[::1] table = np.zeros(span, np.int32), codes = np.empty(keys.shape[0], np.int32)
    cdef int32_t count = 0, code
    cdef size e
    with nogil:
        for e in range(keys.shape[0]):
            code = table[keys[e] - low]
            count += code == 0
            code = table[keys[e] - low] = code if code else count
            codes[e] = code - 1
    return codes.base, count


def unpack_pairs(const packed[::1] keys, int bits, size height):
    """Offsets, distinct columns and their counts, from sorted keys of row << bits | column."""
    cdef int64_t[::1] offsets = np.zeros(height + 1, np.int64)
    cdef int32_t[::1] columns = np.empty(keys.shape[0], np.int32)
    cdef int32_t[::1] counts = np.zeros(keys.shape[0], np.int32)
    cdef size e, at = -1
    with nogil:
        for e in range(keys.shape[0]):
            at += e == 0 or keys[e] != keys[e - 1]
            columns[at] = <int32_t>(keys[e] & (<uint64_t>1 << bits) - 1)
            counts[at] += 1
            offsets[(keys[e] >> bits) + 1] = at + 1
        for e in range(height):
            offsets[e + 1] = max(offsets[e + 1], offsets[e])
    return offsets.base, columns.base[:at + 1], counts.base[:at + 1]
