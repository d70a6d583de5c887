// Each output joins TERMS inputs, at BASE(output) + TERM(term). LANES work-items share the terms. They are neighbours if
// the terms are, and else the work-items of neighbouring outputs are.

#define OUTPUTS_IN_GROUP (GROUP_SIZE / LANES)

KERNEL {
    const uint item = get_local_id(0);
    const uint lane = TERMS_ARE_NEAR ? item % LANES : item / OUTPUTS_IN_GROUP;
    const uint index = get_group_id(0) * OUTPUTS_IN_GROUP + (TERMS_ARE_NEAR ? item / LANES : item % OUTPUTS_IN_GROUP);
    const uint base = BASE(min(index, (uint)COUNT - 1));

    // In runs, and then the runs, so that rounding errors grow slowly.
    TOTAL total = START;
    for (uint first = lane; first < TERMS; first += 256 * LANES) {
        TOTAL run = START;
        for (uint term = first; term < min(first + 256 * LANES, (uint)TERMS); term += LANES) {
            const TOTAL value = VALUE(LOAD_input(base + TERM(term)), term);
            run = JOIN_TERMS(run, value);
        }
        total = JOIN_TERMS(total, run);
    }
#if LANES > 1
    local TOTAL shared[GROUP_SIZE];
    REDUCE_ACROSS_LANES(total, shared, lane, TERMS_ARE_NEAR ? 1 : OUTPUTS_IN_GROUP, JOIN_TERMS);
#endif
    if (lane == 0 && index < COUNT) {
        FINISH(index, RESULT(total));
    }
}
