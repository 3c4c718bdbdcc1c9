# The gradient of the ranker's loss for one small network.
#
# With w = e^score / chance, a target's loss is log(1 + Σ w_rival / w_target). It has two parts, each
# with its own weight: one for the target's kind, and one for its place within that kind. A kind
# is the items new to the customer, their repeats, or the unsold. Otherwise repeats, which are far
# likelier, would decide nearly all that is learned.
#
# Needs: core/tiles, ranker/scales.

cdef enum:
    MOST_SLOTS = 64


cdef struct TargetWeights:
    float of_kind
    float within_kind


cdef inline void write_errors(float* scores, const float* chances, const uint8_t* kinds,
                              size targets, size slots, const TargetWeights* weights) noexcept nogil:
    """Replace a query's scores by the loss's slope in each."""
    cdef float[3] rivals = [0, 0, 0], pulls = [0, 0, 0]
    cdef float best = -INFINITY, pull = 0, all_rivals = 0, overall, in_kind
    cdef size e
    for e in range(slots):
        best = max(best, scores[e])
    for e in range(slots):  # without a branch, so that it is vectorised
        scores[e] = close_exp(scores[e] - best) * chances[e] / (chances[e] * chances[e] + FLT_MIN)
    for e in range(targets, slots):
        rivals[kinds[e]] += scores[e]
        all_rivals += scores[e]
    for e in range(targets):
        if chances[e] > 0:
            overall = weights[e].of_kind / (scores[e] + all_rivals)
            in_kind = (weights[e].within_kind - weights[e].of_kind) / (scores[e] + rivals[kinds[e]])
            pull += overall
            pulls[kinds[e]] += in_kind
            scores[e] = -overall * all_rivals - in_kind * rivals[kinds[e]]
    for e in range(targets, slots):
        scores[e] *= pull + pulls[kinds[e]]


def add_ranker_gradient(const float[:, :, ::1] signals, const float[:, ::1] contexts,
                        const float[:, ::1] chances, const float[:, :, ::1] target_weights,
                        const int64_t[::1] batch, size bought_before, size unsold,
                        const float[:, ::1] weights, const float[::1] floor,
                        const float[::1] output, float[:, ::1] out):
    """Over a batch of examples, add to out[signal, unit] the signal times the loss's slope in the
    score, wherever the unit is above its floor. Times `output`, that is the slope in `weights`.

    `bought_before` and `unsold` are those signals' places. `target_weights` is queries × targets × 2.
    """
    cdef size slots = signals.shape[1], depth = signals.shape[2], n_context = contexts.shape[1]
    cdef size units = output.shape[0], b, q, e, v
    require(weights.shape[0] == out.shape[0] == depth + n_context and slots <= MOST_SLOTS
            and weights.shape[1] == out.shape[1] == floor.shape[0] == units and units % LANES == 0,
            "the network does not match its examples")
    cdef Scratch memory = Scratch(4 * units * (slots + 1))
    cdef float* hidden = <float*>memory.memory
    cdef float* shared = hidden + slots * units  # the query's part of each unit, then of its slope
    cdef float scores[MOST_SLOTS]
    cdef uint8_t kinds[MOST_SLOTS]
    cdef const float* x
    cdef const float* following
    cdef vec unit, sums
    with nogil:
        for b in range(batch.shape[0]):
            q = batch[b]
            x = &signals[q, 0, 0]
            multiply(&contexts[q, 0], &weights[depth, 0], shared, Layout(0, 1, units, 0, False),
                     n_context, 1, units)
            q = batch[min(b + 1, batch.shape[0] - 1)]
            following = &signals[q, 0, 0]
            for e in range(0, slots, 6):  # a little of the next example is fetched with each tile
                prefetch_row(following + e * depth // 2, min(6, slots - e) * depth // 2)
                multiply(x + e * depth, &weights[0, 0], hidden + e * units,
                         Layout(depth, 1, units, units, False), depth, min(6, slots - e), units)
            prefetch(&contexts[q, 0])
            prefetch_row(&chances[q, 0], slots)
            for e in range(slots):
                kinds[e] = 1 if x[e * depth + bought_before] > 0 else 2 * (x[e * depth + unsold] > 0)
                sums = splat(0)
                for v in range(units // LANES):
                    unit = load(hidden + e * units + v * LANES) + load(shared + v * LANES)
                    store(hidden + e * units + v * LANES, unit)
                    sums = muladd(vmax(unit, load(&floor[v * LANES])), load(&output[v * LANES]), sums)
                scores[e] = total(sums)
            q = batch[b]
            write_errors(scores, &chances[q, 0], kinds, target_weights.shape[1], slots,
                         <const TargetWeights*>&target_weights[q, 0, 0])
            for v in range(units // LANES):
                sums = splat(0)
                for e in range(slots):
                    unit = if_above(load(hidden + e * units + v * LANES), load(&floor[v * LANES]),
                                    splat(scores[e]), splat(0))
                    store(hidden + e * units + v * LANES, unit)
                    sums = sums + unit
                store(shared + v * LANES, sums)
            for e in range(0, depth, 6):
                prefetch_row(following + slots * (depth + e) // 2, min(6, depth - e) * slots // 2)
                multiply(x + e, hidden, &out[e, 0], Layout(1, depth, units, units, True), slots,
                         min(6, depth - e), units)
            multiply(&contexts[q, 0], shared, &out[depth, 0], Layout(1, 0, units, units, True), 1,
                     n_context, units)
