// Each work-item pools WIDTH channels of one output pixel. Positions count from the start of the padding.
KERNEL {
    const uint index = ITEM_ID * WIDTH;
    if (index >= COUNT) {
        return;
    }
    const uint pixel = index / CHANNELS;
    const uint2 padding = (uint2)(PAD_X, PAD_Y);
    const uint2 imageEnd = padding + (uint2)(INPUT_X, INPUT_Y);
    const uint2 begin = (uint2)(pixel % OUTPUT_X * STRIDE_X, pixel / OUTPUT_X % OUTPUT_Y * STRIDE_Y);
    const uint2 end = min(begin + (uint2)(TAPS_X, TAPS_Y), imageEnd + (uint2)(PAD_AFTER_X, PAD_AFTER_Y));
    const uint2 first = clamp(begin, padding, imageEnd) - padding;
    const uint2 last = clamp(end, padding, imageEnd) - padding;
    const uint2 counted = COUNTS_PADDING ? end - begin : last - first;

    TOTAL total = IS_MAX ? LOWEST : 0;
    for (uint y = first.y; y < last.y; ++y) {
        const uint row = (pixel / (OUTPUT_X * OUTPUT_Y) * INPUT_Y + y) * INPUT_X;
        for (uint x = first.x; x < last.x; ++x) {
            const TOTAL values = JOIN(convert_, TOTAL)(LOAD_input((row + x) * CHANNELS + index % CHANNELS) - OFFSET);
            total = IS_MAX ? MAX_OR_NAN(total, values) : total + values;
        }
    }

    // A pixel that covers only padding is 0.
    const bool isEmpty = first.x == last.x || first.y == last.y;
    FINISH(index, isEmpty ? 0.0f : TO_FLOATS(total) * LOAD_multipliers(IS_MAX ? 0 : counted.x * counted.y - 1));
}
