// LANES work-items share each of COUNT lines, which has LENGTH elements that are STRIDE apart. Each has one stretch of
// it, and starts from the sum of the stretches before.

#define PLACE(step) (start + (IS_REVERSED ? LENGTH - 1 - (step) : (step)) * STRIDE)

// Sums are taken in runs of this many, and then the runs, so that rounding errors grow slowly.
#define RUN 128

KERNEL {
    const uint lane = get_local_id(0) % LANES;
    const uint line = min((uint)(get_global_id(0) / LANES), (uint)COUNT - 1);
    const uint start = line / STRIDE * LENGTH * STRIDE + line % STRIDE;
    const uint stretch = (LENGTH + LANES - 1) / LANES;
    const uint end = min((lane + 1) * stretch, (uint)LENGTH);

    TOTAL before = 0;
#if LANES > 1
    TOTAL own = 0;
    for (uint first = lane * stretch; first < end; first += RUN) {
        TOTAL run = 0;
        for (uint step = first; step < min(first + RUN, end); ++step) {
            run += (TOTAL)LOAD_input(PLACE(step));
        }
        own += run;
    }
    local TOTAL shared[GROUP_SIZE];
    shared[get_local_id(0)] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint other = 0; other < lane; ++other) {
        before += shared[get_local_id(0) - lane + other];
    }
#endif
    for (uint first = lane * stretch; first < end && get_global_id(0) / LANES < COUNT; first += RUN) {
        TOTAL run = 0;
        for (uint step = first; step < min(first + RUN, end); ++step) {
            const TOTAL next = run + (TOTAL)LOAD_input(PLACE(step));
            FINISH(PLACE(step), RESULT(before + (IS_EXCLUSIVE ? run : next)));
            run = next;
        }
        before += run;
    }
}
