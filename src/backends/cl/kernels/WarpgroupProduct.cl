// The product for NVIDIA's compute capability 9.0, in which warpgroups multiply while later steps are being copied.
// Packed weights are [group][turn][channel][piece], as the instruction reads them. A turn is 8 pieces along the depth.
//
// A work-group is WARPGROUPS times 64 pixels by COLUMNS channels, and a step is TURNS turns. Local memory is a ring of
// STAGES steps. One work-item has the weights copied for all. Each warp copies the inputs of its own 16 pixels as they
// are stored, and converts them on their way to registers. So warps wait for each other only to reuse a stage.
// Where tiles are few, a work-group has SLICES of all that, each with a stretch of the depth.
#if defined(WARPGROUPS)

#define WARPS (4 * WARPGROUPS)
#define BLOCKS_ACROSS ((GROUP_OUTPUTS + COLUMNS - 1) / COLUMNS)
#define BLOCKS_DOWN ((PIXELS + 16 * WARPS - 1) / (16 * WARPS))

#define DEPTH (TAPS_Y * TAPS_X * GROUP_INPUTS)
#define ALL_TURNS ((DEPTH * FACTOR_BYTES + 127) / 128)
#define STEPS (STAGES == 1 ? 1u : ALL_TURNS / TURNS / SLICES)

// Sizes are in pieces. A sheet is 8 pieces of each of a warp's pixels. A turn of floats that become halves takes two.
#define SHEETS (TURNS * INPUT_BYTES / FACTOR_BYTES)
#define SHEET_INPUTS (128 / INPUT_BYTES)
#define WEIGHTS_SIZE (TURNS * COLUMNS * 8)
#define INPUTS_SIZE (SHEETS * 16 * 8)
#define RING_SIZE (STAGES * (WEIGHTS_SIZE + WARPS * INPUTS_SIZE))

// How many bytes into a warp's sheets a piece is. From that, OTHER_PIECE finds the piece `piece ^ more` of the same row.
#define PLACE_OF(row, piece) ((row) * 128 + ((piece) ^ (row) % 8) * 16)
#define OTHER_PIECE(place, more) ((place) ^ (more) * 16)
#define SHEET_BYTES (16 * 128)

// At the end, the stages' memory takes the sums, as [slice][row][column].
#define SUMS_STRIDE (COLUMNS + 8)
#define SUMS_SIZE (WARPS * 16 * SUMS_STRIDE / 4)

#if RUN_BYTES == 16
#define CACHE_LEVEL "cg"
#else
#define CACHE_LEVEL "ca"
#endif

// A work-item has the same piece of every fourth pixel. `sheets` is a LocalAddress.
static void JOIN(NAME, _copyInputs)(PARAMETERS, uint sheets, const uint3* corners, uint step, uint lane) {
    const uint place = PLACE_OF(lane / 8, lane % 8);
    UNROLLED for (uint run = 0; run < SHEETS * 16; run += RUN_BYTES) {
        const uint depth = (step * SHEETS + run / 16) * SHEET_INPUTS + (lane % 8 * 16 + run % 16) / INPUT_BYTES;
        const uint tap = TAPS_Y * TAPS_X == 1 ? 0 : depth / GROUP_INPUTS;
        const bool isInDepth = DEPTH * FACTOR_BYTES % 128 == 0 || depth < DEPTH;
        const uint withinWindow = OFFSET_OF(tap) + (depth - tap * GROUP_INPUTS);
        UNROLLED for (uint f = 0; f < 4; ++f) {
            const uint target = sheets + OTHER_PIECE(place, f % 2 * 4) + (run / 16 * SHEET_BYTES + 4 * f * 128 + run % 16);
            const bool isThere = isInDepth && IS_INSIDE(corners[f], tap);
            const uint byte = isThere ? (corners[f].z * GROUP_INPUTS + withinWindow) * INPUT_BYTES : 0;
#if IS_BYTES && IS_PADDED
            if (!isThere) {
                UNROLLED for (uint word = 0; word < RUN_BYTES; word += 4) {
                    StoreLocalWord(target + word, PADDING);
                }
                continue;
            }
#endif
            START_COPY(CACHE_LEVEL, target, AT(const char, input) + byte, RUN_BYTES, isThere);
        }
    }
}

// `first` is the line of the first channel in the slice's first turn. Channels that don't exist keep what was in the stage.
static void JOIN(NAME, _copyWeights)(PARAMETERS, local uint4* stage, uint first, uint channels, uint step,
                                     local ulong* signal) {
    ArriveAndExpect(signal, TURNS * channels * 128);
    UNROLLED for (uint turn = 0; turn < TURNS; ++turn) {
        const uint line = first + (step * TURNS + turn) * GROUP_OUTPUTS;
        StartBulkCopy(stage + turn * COLUMNS * 8, AT(const uint4, weights) + line * 8, channels * 128, signal);
    }
}

// The left factors of a step's instruction number `part`.
static uint4 JOIN(NAME, _loadLeft)(uint sheets, uint part, uint lane) {
    const uint place = PLACE_OF(lane % 16, lane / 16);
#if INPUT_BYTES > FACTOR_BYTES
    // The weights are in the order that this gives.
    const float4 near = as_float4(LoadMatrices(sheets + OTHER_PIECE(place, part % 2 * 4) + part / 2 * SHEET_BYTES));
    const float4 far = as_float4(LoadMatrices(sheets + OTHER_PIECE(place, part % 2 * 4 + 2) + part / 2 * SHEET_BYTES));
    return (uint4)(PackFourHalves(near.xzyw), PackFourHalves(far.xzyw));
#else
    const uint4 words = LoadMatrices(sheets + OTHER_PIECE(place, part % 4 * 2) + part / 4 * SHEET_BYTES);
#if FACTOR_BYTES == 4
    return RoundFourToTf32(as_float4(words));
#else
    return words ^ (uint)SIGN_FLIP;
#endif
#endif
}

#if COLUMNS == 256
#define AT_ONCE 128
#elif COLUMNS == 192
#define AT_ONCE 96
#else
#define AT_ONCE COLUMNS
#endif

#if IS_BYTES
#define START_PART START_BYTES
#define IN_OUT "+r"
#elif FACTOR_BYTES == 2
#define START_PART START_HALVES
#define IN_OUT "+f"
#else
#define START_PART START_TF32
#define IN_OUT "+f"
#endif

KERNEL {
    ENABLE_WARPGROUPS();
    RUN_GUESTS;
    local uint4 shared[SLICES * (RING_SIZE > SUMS_SIZE ? RING_SIZE : SUMS_SIZE)] __attribute__((aligned(1024)));
    local ulong signals[SLICES][2][STAGES];
    const uint slice = SLICES == 1 ? 0 : (uint)get_local_id(0) / (32 * WARPS);
    const uint item = (uint)get_local_id(0) % (32 * WARPS);
    const uint lane = item % 32;
    const uint warp = item / 32;
    local ulong* filled = signals[slice][0];
    local ulong* emptied = signals[slice][1];
    const uint block = GROUP_ID;
    const uint group = GROUPS == 1 ? 0 : block / BLOCKS_ACROSS / BLOCKS_DOWN;
    const uint firstColumn = block % BLOCKS_ACROSS * COLUMNS;
    const uint firstPixel = ((block / BLOCKS_ACROSS - group * BLOCKS_DOWN) * WARPS + warp) * 16;
    const uint firstStep = slice * STEPS;
    const uint firstLine = (group * ALL_TURNS + firstStep * TURNS) * GROUP_OUTPUTS + firstColumn;
    const uint channels = GROUP_OUTPUTS % COLUMNS == 0 ? COLUMNS : min((uint)COLUMNS, GROUP_OUTPUTS - firstColumn);
    local uint4* ring = shared + slice * RING_SIZE;
    const uint ownInputs = LocalAddress(ring + STAGES * (WEIGHTS_SIZE + warp * INPUTS_SIZE));

    if (item == 0) {
        UNROLLED for (uint stage = 0; stage < STAGES; ++stage) {
            MakeSignal(filled + stage, 1);
            MakeSignal(emptied + stage, WARPS);
        }
        PublishSignals();
        ROLLED for (uint step = 0; step < min((uint)STAGES, STEPS); ++step) {
            JOIN(NAME, _copyWeights)(ARGUMENTS, ring + step * WEIGHTS_SIZE, firstLine, channels, step, filled + step);
        }
    }
    uint3 corners[4];
    UNROLLED for (uint f = 0; f < 4; ++f) {
        corners[f] = JOIN(NAME, _corner)(ARGUMENTS, group, firstPixel + lane / 8 + 4 * f);
    }
    AWAIT_GUESTS;
    ROLLED for (uint step = 0; step < STAGES; ++step) {
        if (step < STEPS) {
            JOIN(NAME, _copyInputs)(ARGUMENTS, ownInputs + step * SHEETS * SHEET_BYTES, corners, firstStep + step, lane);
        }
        END_COPY_BATCH();
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    SUM sums[COLUMNS / 2];
    UNROLLED for (uint s = 0; s < COLUMNS / 2; ++s) {
        sums[s] = 0;
    }
    ROLLED for (uint step = 0; step < STEPS; ++step) {
        const uint stage = step % STAGES;
        const uint sheets = ownInputs + stage * SHEETS * SHEET_BYTES;
        const ulong firstRight = DescribeColumns(ring + stage * WEIGHTS_SIZE);
        AWAIT_COPY_BATCHES(STAGES - 1);
        MeetInWarp();
        uint4 left[4 * TURNS];
        UNROLLED for (uint part = 0; part < 4 * TURNS; ++part) {
            left[part] = JOIN(NAME, _loadLeft)(sheets, part, lane);
        }
        AwaitEndOfRound(filled + stage, step / STAGES);
        MeetInWarp();
        BEGIN_PRODUCTS();
        UNROLLED for (uint part = 0; part < 4 * TURNS; ++part) {
            UNROLLED for (uint column = 0; column < COLUMNS; column += AT_ONCE) {
                const ulong right = firstRight + ((part / 4 * COLUMNS + column) * 8 + part % 4 * 2);
                START_PART(AT_ONCE, sums + column / 2, left[part], right);
            }
        }
        END_PRODUCTS();

        // This step's inputs are in registers by now, but only the last step's weights are done with.
        if (STEPS > STAGES && step + STAGES < STEPS) {
            JOIN(NAME, _copyInputs)(ARGUMENTS, sheets, corners, firstStep + step + STAGES, lane);
        }
        END_COPY_BATCH();
        if (STEPS > STAGES && item == 0 && step > 0 && step - 1 + STAGES < STEPS) {
            const uint last = (step - 1) % STAGES;
            AwaitEndOfRound(emptied + last, (step - 1) / STAGES);
            JOIN(NAME, _copyWeights)(ARGUMENTS, ring + last * WEIGHTS_SIZE, firstLine, channels, step - 1 + STAGES,
                                     filled + last);
        }
        MeetInWarp();
        AWAIT_PRODUCTS();
        if (STEPS > STAGES && lane == 0) {
            Arrive(emptied + stage);
        }
    }
    UNROLLED for (uint s = 0; s < COLUMNS / 2; ++s) {
        HOLD_SUM(IN_OUT, sums[s]);
    }

    // The sums pass through local memory, so that neighbouring work-items store neighbouring channels.
    barrier(CLK_LOCAL_MEM_FENCE);
    local SUM4* rowsOfSums = (local SUM4*)shared + warp * 16 * SUMS_STRIDE / 4;
    local SUM* ownSums = (local SUM*)(rowsOfSums + slice * SUMS_SIZE);
    UNROLLED for (uint s = 0; s < COLUMNS / 2; s += 2) {
        local SUM* pair = ownSums + (lane / 4 * SUMS_STRIDE + lane % 4 * 2) + (s / 2 % 2 * 8 * SUMS_STRIDE + s / 4 * 8);
        *(local JOIN(SUM, 2)*)pair = vload2(0, sums + s);
    }
#if SLICES == 1
    MeetInWarp();
#else
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (firstPixel >= PIXELS) {
        return;
    }

    // What sticks out stores the last pixel or vector again. Without tests, a fused expression's loads start together.
    _Pragma("unroll 4") for (uint round = 0; round < COLUMNS / 8 / SLICES; ++round) {
        const uint index = (round * SLICES + slice) * 32 + lane;
        const uint row = index / (COLUMNS / 4);
        const uint vector = min(index % (COLUMNS / 4), (channels - 1) / 4);
        SUM4 total = rowsOfSums[row * (SUMS_STRIDE / 4) + vector];
        UNROLLED for (uint other = 1; other < SLICES; ++other) {
            total += rowsOfSums[other * SUMS_SIZE + row * (SUMS_STRIDE / 4) + vector];
        }
        JOIN(NAME, _store)(ARGUMENTS, total, group, min(firstPixel + row, PIXELS - 1), firstColumn / 4 + vector);
    }
}

#endif
