// A depthwise convolution, with weights as [tap][channel]. Each work-item makes WIDTH channels of RUN neighbouring
// outputs of a row. Its loops are unrolled, so the compiler loads the inputs that those have in common only once.

#define RUNS ((OUTPUT_X + RUN - 1) / RUN)

KERNEL {
    const uint channel = get_global_id(0) % (CHANNELS / WIDTH) * WIDTH;
    const uint run = get_global_id(0) / (CHANNELS / WIDTH);
    const uint row = run / RUNS;
    if (row >= BATCH * OUTPUT_Y) {
        return;
    }
    const uint first = run % RUNS * RUN;

    SUM sums[RUN];
    UNROLLED for (uint r = 0; r < RUN; ++r) {
        sums[r] = LOAD_bias(channel);
    }
    UNROLL_Y for (uint tapY = 0; tapY < TAPS_Y; ++tapY) {
        // Positions in the padding wrap around.
        const uint y = row % OUTPUT_Y * STRIDE_Y + tapY * DILATION_Y - PAD_Y;
        UNROLL_X for (uint tapX = 0; tapX < TAPS_X; ++tapX) {
            const WORD factors = LOAD_weights((tapY * TAPS_X + tapX) * CHANNELS + channel);
            UNROLLED for (uint r = 0; r < RUN; ++r) {
                const uint x = first * STRIDE_X - PAD_X + (r * STRIDE_X + tapX * DILATION_X);
                const uint index = (((row / OUTPUT_Y * INPUT_Y + y) * INPUT_X + x) * CHANNELS + channel) / MULTIPLIER;
                const bool isInside = y < INPUT_Y && x < INPUT_X;
                const WORD inputs = LOAD_input(isInside ? index : 0); // with no branch, the loads all start at once
#if IS_QUANTIZED
                sums[r] += JOIN(convert_, SUM)(INTEGER_OR(isInside, inputs, PADDING) * factors);
#else
                sums[r] = FMA(isInside ? inputs : (WORD)0, factors, sums[r]);
#endif
            }
        }
    }
    UNROLLED for (uint r = 0; r < RUN; ++r) {
        if (first + r < OUTPUT_X) {
            FINISH((row * OUTPUT_X + first + r) * CHANNELS + channel, TO_FLOATS(sums[r]) * MULTIPLIERS(channel));
        }
    }
}
