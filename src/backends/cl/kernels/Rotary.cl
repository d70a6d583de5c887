// Each work-item has one element of a line of LENGTH, whose first TURNING elements turn.
KERNEL {
    const uint index = ITEM_ID;
    if (index >= COUNT) {
        return;
    }
    const uint line = index / LENGTH;
    const uint place = index % LENGTH;
    float value = LOAD_input(index);
    if (place < TURNING) {
        const uint apart = IS_INTERLEAVED ? 1 : TURNING / 2;
        const bool isSecond = place / apart % 2 != 0;
        const uint pair = IS_INTERLEAVED ? place / 2 : place % apart;
        const uint entry = TABLE_LINE(line) * ENTRIES + (ENTRIES == TURNING ? place : pair);
        const float other = isSecond ? LOAD_input(index - apart) : -LOAD_input(index + apart);
        value = value * LOAD_cosines(entry) + other * LOAD_sines(entry);
    }
    FINISH(index, value);
}
