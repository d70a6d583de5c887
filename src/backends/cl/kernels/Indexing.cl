// A gather, or the updates of a scatter. An entry of the indices names one of RUNS runs of INNER elements.

// RUNS if it names none.
uint JOIN(NAME, _resolve)(PARAMETERS, uint entry) {
    const uint limits[] = {LIMITS};
    uint run = 0;
    for (uint axis = 0; axis < DEPTH; ++axis) {
        const long given = LOAD_indices(entry * DEPTH + axis);
        const ulong place = given + (given < 0 && NEGATIVE_FROM_END ? (long)limits[axis] : 0);
        if (place >= limits[axis]) {
            OUT_OF_RANGE;
            return RUNS;
        }
        run = run * limits[axis] + (uint)place;
    }
    return run;
}

KERNEL {
    const uint index = ITEM_ID * WIDTH;
#if IS_SCATTER
    // Updates apply in order, so a work-item has one element of every run.
    for (uint entry = 0; entry < ENTRIES && index < INNER; ++entry) {
        const uint run = JOIN(NAME, _resolve)(ARGUMENTS, entry);
        if (run < RUNS) {
            const uint place = run * INNER + index;
            APPLY(place, LOAD_updates(entry * INNER + index));
        }
    }
#else
    if (index < COUNT) {
        const uint line = index / (ENTRIES * INNER);
        const uint run = JOIN(NAME, _resolve)(ARGUMENTS, line / OUTER * ENTRIES + index / INNER % ENTRIES);
        if (run < RUNS) {
            FINISH(index, LOAD_input((line * RUNS + run) * INNER + index % INNER));
        }
    }
#endif
}
