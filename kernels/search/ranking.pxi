# What is done with scores while they are in cache: select the best, count ranks, or copy out.
# Query q of `scores` is query `first + q` of the filter and the targets.
#
# Needs: core/arrays, core/tiles, core/lists, search/selection, search/filters, search/scores,
# search/listed.

cdef inline size tile_stride(size columns) noexcept nogil:
    # The spare vector also keeps a tile's rows from sharing cache sets.
    return whole_vectors(columns) + LANES


cdef inline size whole_rows(Scores scores) noexcept nogil:
    """How many whole rows to fill at once: up to about 1 MB."""
    cdef size fitting = (1 << 18) // max(scores.width, 1) // TILE_ROWS * TILE_ROWS
    return max(min(scores.tile_queries, scores.count, max(fitting, 2 * TILE_ROWS)), 1)


cdef inline void write_list(Best* best, int32_t* ids, float* values) noexcept nogil:
    """Best first. A short list is padded with −1 and −∞."""
    cdef size j
    write_best(best, True, ids, values)
    for j in range(best.count, best.keep):
        ids[j], values[j] = -1, -INFINITY


cdef inline bint settled(Scores scores, size query, size queries, size column,
                         Best* best) noexcept nogil:
    """Whether the columns from here on can add nothing to these queries' lists."""
    cdef size q
    for q in range(queries):
        if not column or not scores.falls_short(query + q, column, best[q].threshold):
            return False
    return True


def top_rows(Scores scores not None, Filter filter not None, size first, out_ids, out_values,
             size first_column=0, size end=-1):
    """Each query's best columns: of all, or for scores that come in tiles, of a range."""
    end = scores.width if end < 0 else end
    cdef int32_t* ids = <int32_t*>data_of(out_ids, b"i", 4, 2)
    cdef float* values = <float*>data_of(out_values, b"f", 4, 2)
    cdef size keep = length_of(out_ids, 1), query = 0, column, columns, queries, q, start, stop
    cdef ListRanker ranker
    cdef bint whole = keep and end - first_column == scores.width
    cdef bint narrowed = (whole and filter.only is None and filter.caps is None
                          and scores.narrow_to(keep))
    if narrowed or (whole and by_lists(scores, filter, first)):
        ranker = ListRanker(scores, filter, first, keep, narrowed)
        with nogil:
            for q in range(scores.count):
                ranker.start(q)
                ranker.write_top(ids + q * keep, values + q * keep)
        return
    cdef size width = min(scores.tile_width or scores.width, scores.width)
    cdef size height = min(scores.tile_queries, scores.count) if scores.tile_width else (
        whole_rows(scores))
    cdef size stride = tile_stride(width)
    cdef Scratch memory = Scratch(height * (4 * stride + best_bytes(keep) + sizeof(Best)))
    cdef float* tile = <float*>memory.memory
    cdef char* buffers = <char*>(tile + height * stride)
    cdef Best* best = <Best*>(buffers + height * best_bytes(keep))
    with nogil:
        while keep and query < scores.count:
            queries, column = min(height, scores.count - query), first_column
            for q in range(queries):
                best[q] = empty_best(buffers + q * best_bytes(keep), keep)
            while column < end:
                columns, start = min(width, end - column), 0
                while start < queries:  # a run of unsettled queries, a few at a time
                    stop = start
                    while stop < queries and not settled(
                            scores, query + stop, min(<size>TILE_ROWS, queries - stop), column,
                            best + stop):
                        stop = min(stop + TILE_ROWS, queries)
                    if stop > start:
                        scores.fill(query + start, stop - start, column, columns, tile, stride)
                    for q in range(start, stop):
                        filter.apply(first + query + q, tile + (q - start) * stride, column, columns)
                        offer(best + q, tile + (q - start) * stride, column,
                              whole_vectors(columns) // LANES, False)
                        if column + columns < end:
                            shrink(best + q, keep // 4)
                    start = stop + TILE_ROWS
                column += columns
            for q in range(query, query + queries):
                write_list(best + q - query, ids + q * keep, values + q * keep)
            query += queries


def rank_rows(Scores scores not None, Filter filter not None, size first,
              const int64_t[::1] offsets, const int32_t[::1] targets, int32_t[::1] ranks,
              const int32_t[::1] list_of, int32_t[:, ::1] lists, size depth):
    """The rank of each query's targets, from 1; 0 for −1, for one that the filter leaves out, and
    possibly for one beyond `depth`. The filter's first lists are the carts.

    Where `list_of` a query is not −1, its best columns go to that row of `lists`.
    """
    require(filter.caps is None, "ranks take no caps")
    cdef size height = whole_rows(scores), stride = tile_stride(scores.width)
    cdef size keep = lists.shape[1], query = 0, queries, q, e
    cdef bint carts_alone = (filter.first is not None and filter.rest is None
                             and filter.only is None and not filter.mask)
    cdef Scratch memory = Scratch(4 * height * stride), buffer = Scratch(best_bytes(keep) + 4 * keep)
    cdef float* row
    cdef Best best
    cdef ListRanker ranker
    if by_lists(scores, filter, first):
        ranker = ListRanker(scores, filter, first, keep)
        with nogil:
            for q in range(first, first + scores.count):
                ranker.start(q - first)
                for e in range(offsets[q], offsets[q + 1]):
                    ranks[e] = <int32_t>ranker.rank(targets[e], depth) if targets[e] >= 0 else 0
                if keep and list_of[q] >= 0:
                    ranker.write_top(&lists[list_of[q], 0], <float*>buffer.memory)
        return
    with nogil:
        while query < scores.count:
            queries, q = min(height, scores.count - query), first + query
            e = offsets[q]
            if (carts_alone and height == 1 and offsets[q + 1] == e + 1 and list_of[q] < 0
                    and targets[e] == span_of(filter.first, q).dropped >= 0):
                ranks[e] = <int32_t>scores.rank_of_dropped(query, NULL)
                if ranks[e]:
                    query += 1
                    continue
            scores.fill(query, queries, 0, scores.width, <float*>memory.memory, stride)
            for q in range(first + query, first + query + queries):
                row = <float*>memory.memory + (q - first - query) * stride
                filter.apply(q, row, 0, scores.width)
                for e in range(offsets[q], offsets[q + 1]):
                    if targets[e] >= 0 and row[targets[e]] > -INFINITY:
                        ranks[e] = <int32_t>rank_of(row, stride // LANES - 1, targets[e])
                    else:
                        ranks[e] = 0
                if keep and list_of[q] >= 0:
                    best = empty_best(buffer.memory, keep)
                    offer(&best, row, 0, stride // LANES - 1, False)
                    write_list(&best, &lists[list_of[q], 0],
                               <float*>(<char*>buffer.memory + best_bytes(keep)))
            query += queries


def write_rows(Scores scores not None, float[:, :] out):
    cdef size height = whole_rows(scores), stride = tile_stride(scores.width)
    cdef size query = 0, queries, q
    cdef Scratch memory = Scratch(4 * height * stride)
    with nogil:
        while query < scores.count:
            queries = min(height, scores.count - query)
            scores.fill(query, queries, 0, scores.width, <float*>memory.memory, stride)
            for q in range(queries):
                memcpy(&out[query + q, 0], <float*>memory.memory + q * stride, 4 * scores.width)
            query += queries
