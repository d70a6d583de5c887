// The output is [batch][MIDDLE][LENGTH][INNER]. In place of LENGTH, the cache has CACHED, and the entries have ENTRIES.
KERNEL {
    const uint index = ITEM_ID * WIDTH;
    if (index >= COUNT) {
        return;
    }
    const uint line = index / INNER / LENGTH;
    const uint place = index / INNER % LENGTH;
    const uint start = LOAD_starts(line / MIDDLE);
    if (ENTRIES != 0 && start > LENGTH - ENTRIES) {
        OUT_OF_RANGE;
    } else if (place - start < ENTRIES) {
        FINISH(index, LOAD_entries((line * ENTRIES + place - start) * INNER + index % INNER));
    } else if (place < CACHED && !(CLEARS_REST && (int)place >= (int)start)) {
        FINISH(index, LOAD_cache((line * CACHED + place) * INNER + index % INNER));
    } else {
        FINISH(index, 0);
    }
}
