# The records and settings of a factorization machine, and the plain machine's score.
#
# Features fall into fields by their index, each with its own rate and penalty. The last record is
# the bias.
#
# Needs: core/lists, fm/records.

cdef enum:
    MAX_FIELDS = 3

cdef struct Settings:
    size width  # of a padded vector
    float per_factor  # 1 / the number of factors
    int fields
    int32_t field_end[MAX_FIELDS]
    float rate[MAX_FIELDS]
    float penalty[MAX_FIELDS]

cdef struct Scoring:
    float score
    float mean_square  # over features and lanes, of the sum of the other features' x v


cdef class Machine:
    cdef float[:, ::1] records
    cdef Settings settings

    def __init__(self, float[:, ::1] records, size factors, field_ends, rates, penalties):
        require(records.shape[1] == whole_vectors(factors) + LANES, "records and factors")
        self.records = records
        self.settings.width, self.settings.per_factor = whole_vectors(factors), 1.0 / factors
        self.settings.fields = len(field_ends)
        for f in range(self.settings.fields):
            self.settings.field_end[f] = field_ends[f]
            self.settings.rate[f], self.settings.penalty[f] = rates[f], penalties[f]

    def score(self, Lists tuples, size start, size stop, float[::1] out):
        cdef Scratch sums = Scratch(4 * self.settings.width)
        cdef size q
        with nogil:
            for q in range(start, stop):
                out[q] = score_tuple(&self.records[0, 0], self.settings.width,
                                     self.records.shape[0] - 1, features_of(tuples, q, 0), 0,
                                     <float*>sums.memory).score


cdef inline Features features_of(Lists tuples, size q, size tuples_ahead) noexcept nogil:
    """A step prefetches the records of about so many tuples on."""
    cdef size start = tuples.offsets[q], stop = tuples.offsets[q + 1]
    return Features(tuples.columns + start, tuples.values + start, stop - start,
                    min(tuples_ahead * (stop - start) + 12, tuples.offsets[tuples.count] - stop))


cdef inline Scoring score_tuple(const float* records, size width, size bias, Features features,
                                float per_factor, float* sums) noexcept nogil:
    """F = bias + Σ w x + ½ (‖s‖² − Σ ‖x v‖²). Leaves s = Σ x v in `sums`."""
    cdef Totals added = add_up(records, width, features, sums)
    cdef vec length = lane_products(sums, sums, width)
    cdef float share = <float>1 / <float>max(features.count, 1)
    cdef float score = total(muladd(splat(0.5), length - added.squares, added.linear))
    cdef float others = total(muladd(splat(<float>1 - share - share), length, splat(share) * added.squares))
    return Scoring(score + records[(width + LANES) * bias + width], fabsf(others) * per_factor)
