# Rendle's factorization machine with logistic loss and Adagrad after each tuple.
#
# A feature's record is `width` parameters, then their Adagrad sums. Lanes 0..k−1 are its vector
# and lane k its linear weight, so one update serves both. The last record is the bias. Features
# fall into fields by their index, with a switch for each pair of fields; a plain FM has one field.
#
# Needs: core/lists.

cdef enum:
    MAX_FIELDS = 3
    TARGET_FIELD = 1
    AT_ONCE = 5  # vectors: 64 factors and the linear weight, on AVX-512
    FM_AHEAD = 28  # entries

cdef struct Hyper:
    size width
    int fields
    int32_t field_end[MAX_FIELDS]
    float coupling[MAX_FIELDS][MAX_FIELDS]
    float rate[MAX_FIELDS]
    const float* factor_lanes  # 1 on lanes 0..k−1
    const float* linear_lane  # 1 on lane k
    const float* penalty  # fields × width

cdef struct Tuple:
    const int32_t* slots
    const float* values
    size field_start[MAX_FIELDS + 1]
    size ahead  # how far the slots may be read past each entry


cdef class Machine:
    """The records and settings of a factorization machine."""
    cdef float[:, ::1] records
    cdef const float[:, ::1] lanes
    cdef Hyper hyper

    def __init__(self, float[:, ::1] records, size factors, field_ends, coupling, rates, penalties):
        cdef int f, g
        require(records.shape[1] == 2 * whole_vectors(factors + 1), "records and factors")
        lanes = np.zeros((2 + len(field_ends), records.shape[1] // 2), np.float32)
        lanes[0, :factors], lanes[1, factors] = 1, 1
        lanes[2:, :factors + 1] = np.asarray(penalties)[:, None]
        self.records, self.lanes = records, lanes
        self.hyper.width, self.hyper.fields = lanes.shape[1], len(field_ends)
        self.hyper.factor_lanes, self.hyper.linear_lane = &self.lanes[0, 0], &self.lanes[1, 0]
        self.hyper.penalty = &self.lanes[2, 0]
        for f in range(self.hyper.fields):
            self.hyper.field_end[f], self.hyper.rate[f] = field_ends[f], rates[f]
            for g in range(self.hyper.fields):
                self.hyper.coupling[f][g] = coupling[f][g]

    def score(self, Lists tuples, size start, size stop, float[::1] out):
        cdef Scratch partners = Scratch(4 * MAX_FIELDS * self.hyper.width)
        cdef Tuple t
        cdef size q
        with nogil:
            for q in range(start, stop):
                t = tuple_of(&self.hyper, tuples, q, self.hyper.fields)
                out[q] = forward(&self.hyper, &self.records[0, 0], self.records.shape[0] - 1, &t,
                                 <float*>partners.memory, self.hyper.fields, self.hyper.width)


cdef inline Tuple tuple_of(const Hyper* hyper, Lists tuples, size q, int fields) noexcept nogil:
    cdef Tuple t
    cdef size e = 0, start = tuples.offsets[q], stop = tuples.offsets[q + 1]
    cdef int f
    t.slots, t.values, t.field_start[0] = tuples.columns + start, tuples.values + start, 0
    for f in range(1, fields):
        while start + e < stop and t.slots[e] < hyper.field_end[f - 1]:
            e += 1
        t.field_start[f] = e
    t.field_start[fields] = stop - start
    t.ahead = min(<size>FM_AHEAD, tuples.offsets[tuples.count] - stop)
    return t


cdef inline float coupling_of(const Hyper* hyper, int f, int g, int fields) noexcept nogil:
    return <float>1 if fields == 1 else hyper.coupling[f][g]


cdef inline vec forward_lanes(const Hyper* hyper, const float* records, size bias, const Tuple* t,
                              float* partners, int fields, size width, size first,
                              int vectors) noexcept nogil:
    """The part of `forward` in a few vectors from lane `first` on, whose sums stay in registers."""
    cdef vec sums[MAX_FIELDS][AT_ONCE]
    cdef vec squares[AT_ONCE]
    cdef vec x, v, own, partner, pairs, linear, score = splat(0)
    cdef const float* record
    cdef size lane, e
    cdef int f, g, j
    for j in range(vectors):
        squares[j] = splat(0)
    for f in range(fields):
        own = splat(coupling_of(hyper, f, f, fields))
        for j in range(vectors):
            sums[f][j] = splat(0)
        for e in range(t.field_start[f], t.field_start[f + 1]):
            x, record = splat(t.values[e]), records + 2 * width * t.slots[e] + first
            for j in range(vectors):
                v = x * load(record + j * LANES)
                sums[f][j] = sums[f][j] + v
                squares[j] = muladd(v * own, v, squares[j])
    for j in range(vectors):
        lane = first + j * LANES
        pairs, linear = splat(0) - squares[j], load(records + 2 * width * bias + lane)
        for f in range(fields):
            partner = splat(coupling_of(hyper, f, 0, fields)) * sums[0][j]
            for g in range(1, fields):
                partner = muladd(splat(coupling_of(hyper, f, g, fields)), sums[g][j], partner)
            pairs, linear = muladd(partner, sums[f][j], pairs), linear + sums[f][j]
            store(partners + f * width + lane, muladd(partner, load(hyper.factor_lanes + lane),
                                                      load(hyper.linear_lane + lane)))
        score = muladd(linear, load(hyper.linear_lane + lane), score)
        score = muladd(pairs, splat(0.5) * load(hyper.factor_lanes + lane), score)
    return score


cdef inline float forward(const Hyper* hyper, const float* records, size bias, const Tuple* t,
                          float* partners, int fields, size width) noexcept nogil:
    """F(t) = bias + Σ w x + ½ Σ_fg γ_fg s_f · s_g − ½ Σ_f γ_ff Σ ‖x v‖², with s_f = Σ x v.

    Leaves in `partners`, for each field, Σ_g γ_fg s_g with 1 in the linear lane.
    """
    cdef vec score = splat(0)
    cdef size lane = 0
    while lane + AT_ONCE * LANES <= width:
        score = score + forward_lanes(hyper, records, bias, t, partners, fields, width, lane,
                                      AT_ONCE)
        lane += AT_ONCE * LANES
    while lane + 2 * LANES <= width:
        score = score + forward_lanes(hyper, records, bias, t, partners, fields, width, lane, 2)
        lane += 2 * LANES
    if lane < width:
        score = score + forward_lanes(hyper, records, bias, t, partners, fields, width, lane, 1)
    return total(score)


cdef inline void adagrad(float* parameter, size width, vec value, vec gradient,
                         vec step) noexcept nogil:
    cdef vec sum = muladd(gradient, gradient, load(parameter + width))
    store(parameter + width, sum)
    store(parameter, muladd(step * gradient, rsqrt(sum), value))


cdef inline void backward_lanes(const Hyper* hyper, float* records, const Tuple* t, float slope,
                                const float* partners, int fields, size width, bint penalised,
                                size first, int vectors) noexcept nogil:
    """A gradient is x × partner + (own × x² + λ) × value. Only the last vector can hold lanes
    other than factors, so the others share one bracket."""
    cdef vec partner[AT_ONCE]
    cdef vec step, x, value, own, penalty, last_own, last_penalty, bracket
    cdef float* record
    cdef float* ahead
    cdef size e, last = first + (vectors - 1) * LANES
    cdef int f, j
    for f in range(fields):
        step, own = splat(-hyper.rate[f]), splat(-slope * coupling_of(hyper, f, f, fields))
        penalty = splat(hyper.penalty[f * width] if penalised else <float>0)
        last_own = own * load(hyper.factor_lanes + last)
        last_penalty = load(hyper.penalty + f * width + last) if penalised else splat(0)
        for j in range(vectors):
            partner[j] = splat(slope) * load(partners + f * width + first + j * LANES)
        for e in range(t.field_start[f], t.field_start[f + 1]):
            x, record = splat(t.values[e]), records + 2 * width * t.slots[e] + first
            if vectors > 1:
                ahead = records + 2 * width * t.slots[e + t.ahead] + first
                prefetch_row(ahead, vectors * LANES)
                prefetch_row(ahead + width, vectors * LANES)
            for j in range(vectors):
                value = load(record + j * LANES)
                bracket = muladd(own, x * x, penalty) if j < vectors - 1 else (
                    muladd(last_own, x * x, last_penalty))
                adagrad(record + j * LANES, width, value, muladd(bracket, value, x * partner[j]),
                        step)


cdef inline void backward(const Hyper* hyper, float* records, size bias, const Tuple* t, float slope,
                          const float* partners, int fields, size width,
                          bint penalised) noexcept nogil:
    """Step along slope × ∂F/∂θ + λθ."""
    cdef size lane = width - LANES
    cdef float* record = records + 2 * width * bias + lane
    adagrad(record, width, load(record), splat(slope) * load(hyper.linear_lane + lane),
            splat(-hyper.rate[fields - 1]))
    lane = 0
    while lane + AT_ONCE * LANES <= width:
        backward_lanes(hyper, records, t, slope, partners, fields, width, penalised, lane, AT_ONCE)
        lane += AT_ONCE * LANES
    while lane + 2 * LANES <= width:
        backward_lanes(hyper, records, t, slope, partners, fields, width, penalised, lane, 2)
        lane += 2 * LANES
    if lane < width:
        backward_lanes(hyper, records, t, slope, partners, fields, width, penalised, lane, 1)


cdef inline float miss_chance(float margin) noexcept nogil:
    """1 / (1 + e^margin), with e^margin as the eighth power of a Padé approximant. It is good to
    2e-5, and a call to expf would spill every vector register."""
    cdef float x = max(min(margin, <float>16), <float>-16) * <float>0.125
    cdef float even = <float>12 + x * x, up = even + <float>6 * x, down = even - <float>6 * x
    cdef int i
    for i in range(3):
        up, down = up * up, down * down
    return down / (up + down)
