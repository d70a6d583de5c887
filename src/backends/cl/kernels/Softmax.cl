// LANES work-items share each of COUNT lines, which has LENGTH elements that are STRIDE apart.

#define LOGIT(step) ((float)(LOAD_input(start + (step) * STRIDE) - OFFSET) * SIGN)

KERNEL {
    const uint lane = get_local_id(0) % LANES;
    const uint line = min((uint)(get_global_id(0) / LANES), (uint)COUNT - 1);
    const uint start = line / STRIDE * LENGTH * STRIDE + line % STRIDE;

    // Taking the largest from each changes nothing, but keeps exp from overflowing.
    float largest = -INFINITY;
    for (uint step = lane; step < LENGTH; step += LANES) {
        largest = fmax(largest, LOGIT(step));
    }
#if LANES > 1
    local float shared[GROUP_SIZE];
    REDUCE_ACROSS_LANES(largest, shared, lane, 1, fmax);
#endif
    float sum = 0;
    for (uint step = lane; step < LENGTH; step += LANES) {
        sum += EXP((LOGIT(step) - largest) * STEEPNESS);
    }
#if LANES > 1
    REDUCE_ACROSS_LANES(sum, shared, lane, 1, SUM_OF);
#endif
    const float factor = OUTPUT_STEPS / sum;
    for (uint step = lane; step < LENGTH && get_global_id(0) / LANES < COUNT; step += LANES) {
        FINISH(start + step * STRIDE, EXP((LOGIT(step) - largest) * STEEPNESS) * factor);
    }
}
