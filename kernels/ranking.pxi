# What is done with scores while they are in cache: select the best, count ranks, or copy out.
# Query q of `scores` is query `first + q` of the filter and the targets.

cdef inline size tile_stride(size columns) noexcept nogil:
    # The spare vector also keeps a tile's rows from sharing cache sets.
    return whole_vectors(columns) + LANES


cdef inline size whole_rows(Scores scores) noexcept nogil:
    """How many whole rows to fill at once: up to about 1 MB."""
    cdef size fitting = (1 << 18) // max(scores.width, 1) // TILE_ROWS * TILE_ROWS
    return max(min(scores.tile_queries, scores.count, max(fitting, 2 * TILE_ROWS)), 1)


def top_rows(Scores scores not None, Filter filter not None, size first, int32_t[:, ::1] ids,
             float[:, ::1] values):
    """Each query's best columns, best first. A short list is padded with −1 and −∞."""
    cdef size keep = ids.shape[1], query = 0, column, columns, queries, q, j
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
            queries, column = min(height, scores.count - query), 0
            for q in range(queries):
                best[q] = empty_best(buffers + q * best_bytes(keep), keep)
            while column < scores.width:
                columns = min(width, scores.width - column)
                scores.fill(query, queries, column, columns, tile, stride)
                for q in range(queries):
                    filter.apply(first + query + q, tile + q * stride, column, columns)
                    offer(best + q, tile + q * stride, column, whole_vectors(columns) // LANES,
                          False)
                column += columns
            for q in range(queries):
                write_best(best + q, True, &ids[query + q, 0], &values[query + q, 0])
                for j in range(best[q].count, keep):
                    ids[query + q, j], values[query + q, j] = -1, -INFINITY
            query += queries


def rank_rows(Scores scores not None, Filter filter not None, size first,
              const int64_t[::1] offsets, const int32_t[::1] targets, int32_t[::1] ranks):
    """The rank of each query's targets, from 1; 0 for one that is −1 or filtered out."""
    cdef size height = whole_rows(scores), stride = tile_stride(scores.width)
    cdef size query = 0, queries, q, e
    cdef Scratch memory = Scratch(4 * height * stride)
    cdef float* row
    with nogil:
        while query < scores.count:
            queries = min(height, scores.count - query)
            scores.fill(query, queries, 0, scores.width, <float*>memory.memory, stride)
            for q in range(first + query, first + query + queries):
                row = <float*>memory.memory + (q - first - query) * stride
                filter.apply(q, row, 0, scores.width)
                for e in range(offsets[q], offsets[q + 1]):
                    if targets[e] >= 0 and row[targets[e]] > -INFINITY:
                        ranks[e] = <int32_t>rank_of(row, stride // LANES - 1, targets[e])
                    else:
                        ranks[e] = 0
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
