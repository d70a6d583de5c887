// A depthwise convolution, with weights as [tap][channel]. Each work-item makes WIDTH channels of RUN neighbouring
// outputs of a row. Its loops are unrolled, so the compiler loads the inputs that those have in common only once.
//
// With SHARES_ROWS, a work-group has a warp for each row of taps, so that all rows' loads are on their way together.

#define RUNS ((OUTPUT_X + RUN - 1) / RUN)

KERNEL {
#if defined(SHARES_ROWS)
    const uint item = get_group_id(0) * 32 + (uint)get_local_id(0) % 32;
    const uint firstTapY = (uint)get_local_id(0) / 32;
#define OWN_TAPS_Y 1
#else
    const uint item = ITEM_ID;
    const uint firstTapY = 0;
#define OWN_TAPS_Y TAPS_Y
#endif
    const uint channel = item % (CHANNELS / WIDTH) * WIDTH;
    const uint run = item / (CHANNELS / WIDTH);
    const bool isThere = run / RUNS < BATCH * OUTPUT_Y;
    const uint row = min(run / RUNS, BATCH * OUTPUT_Y - 1);
    const uint first = run % RUNS * RUN;

    SUM sums[RUN];
    UNROLLED for (uint r = 0; r < RUN; ++r) {
        sums[r] = firstTapY == 0 ? LOAD_bias(channel) : (SUM)0;
    }
    UNROLL_Y for (uint ownTapY = 0; ownTapY < OWN_TAPS_Y; ++ownTapY) {
        const uint tapY = firstTapY + ownTapY;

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
#if defined(SHARES_ROWS)
    local SUM shared[RUN][GROUP_SIZE];
    UNROLLED for (uint r = 0; r < RUN; ++r) {
        shared[r][get_local_id(0)] = sums[r];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (uint r = 0; r < RUN; ++r) {
        UNROLLED for (uint other = 32; other < GROUP_SIZE && firstTapY == 0; other += 32) {
            sums[r] += shared[r][get_local_id(0) + other];
        }
    }
#endif
    UNROLLED for (uint r = 0; r < RUN; ++r) {
        if (isThere && firstTapY == 0 && first + r < OUTPUT_X) {
            FINISH((row * OUTPUT_X + first + r) * CHANNELS + channel, TO_FLOATS(sums[r]) * MULTIPLIERS(channel));
        }
    }
}
