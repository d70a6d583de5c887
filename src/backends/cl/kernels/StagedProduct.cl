// The product that stages both of its factors in local memory, and multiplies them with the matrix instruction
// MULTIPLY_FRAGMENT if that is defined. With IN_DOUBLES, floats are multiplied by the matrix instruction for doubles.
// Packed weights are [group][channel][tap][input], with each channel padded to a chunk.
//
// Nvidia.cl says what pieces and fragments are. A chunk is 4 pieces. A warp of 32 work-items keeps the sums of WARP_ROWS
// by WARP_COLUMNS fragments, each of 16 pixels by 8 channels. A work-group is DOWN by ACROSS such tiles, and SLICES
// warps share each one along the depth. In a step, a warp multiplies TURNS chunks while the next step's pieces are on
// their way from global memory to registers.
#if defined(WARP_ROWS)

#define ROWS (16 * WARP_ROWS * DOWN)
#define COLUMNS (8 * WARP_COLUMNS * ACROSS)
#define BLOCKS_ACROSS ((GROUP_OUTPUTS + COLUMNS - 1) / COLUMNS)
#define BLOCKS_DOWN ((PIXELS + ROWS - 1) / ROWS)

#define PIECE (16 / FACTOR_BYTES)
#define STEP_PIECES (4 * SLICES * TURNS)
#define DEPTH (TAPS_Y * TAPS_X * GROUP_INPUTS)
#define DEPTH_PIECES ((DEPTH + 4 * PIECE - 1) / (4 * PIECE) * 4)
#define STEPS ((DEPTH_PIECES + STEP_PIECES - 1) / STEP_PIECES)
#define IS_IN_DEPTH(depth) (DEPTH % (STEP_PIECES * PIECE) == 0 || (depth) < DEPTH)

// A stage is [chunk][line][piece], where the lines are the rows and then the columns. The order of a line's pieces and a
// gap after each chunk spread what 8 neighbouring work-items touch over all banks.
#define LINE_BYTES 64
#define CHUNK_STRIDE ((ROWS + COLUMNS) * 4 + 4)
#define STAGE_SIZE (SLICES * TURNS * CHUNK_STRIDE)
#define PLACE_OF(line, piece) ((piece) / 4 * CHUNK_STRIDE + (line) * 4 + ((piece) % 4 ^ (line) / 2 % 4))

// The same for `more` lines further on. A constant goes into the instruction only if it is added to a pointer.
#define PIECE_AT(stage, line, more, piece) ((stage) + PLACE_OF((line) + (more) % 8, piece))[(more) / 8 * 32]

// A work-item fetches the same piece of every LINES_AT_ONCE-th line.
#define LINES_AT_ONCE (GROUP_SIZE / STEP_PIECES)
#define ROW_FETCHES ((ROWS + LINES_AT_ONCE - 1) / LINES_AT_ONCE)
#define COLUMN_FETCHES ((COLUMNS + LINES_AT_ONCE - 1) / LINES_AT_ONCE)
#define IS_AMONG(line, count) ((count) % LINES_AT_ONCE == 0 || (line) < (count))
#define FETCHED_WORDS (PIECE * INPUT_BYTES / 4)

// At the end, the stages' memory takes a row of fragments from each warp at a time, as [slice][row][column].
#define SUMS_STRIDE (COLUMNS + 8)
#define SUMS_SIZE (SLICES * DOWN * 16 * SUMS_STRIDE / 4)
#define PASS_VECTORS (DOWN * 16 * COLUMNS / 4)

// Fetches a piece of a pixel's inputs as they are stored, in runs of RUN_BYTES that each lie within one tap.
void JOIN(NAME, _fetch)(PARAMETERS, uint* words, uint3 corner, uint first) {
    UNROLLED for (uint byte = 0; byte < FETCHED_WORDS * 4; byte += RUN_BYTES) {
        const uint depth = first + byte / INPUT_BYTES;
        const uint tap = TAPS_Y * TAPS_X == 1 ? 0 : depth / GROUP_INPUTS;
        RUN_TYPE run = (RUN_TYPE)(IS_IN_DEPTH(depth) ? PADDING : SIGN_FLIP);
        if (IS_IN_DEPTH(depth) && IS_INSIDE(corner, tap)) {
            const uint withinWindow = OFFSET_OF(tap) + (depth - tap * GROUP_INPUTS);
            run = *(global const RUN_TYPE*)(AT(const char, input) + (corner.z * GROUP_INPUTS + withinWindow) * INPUT_BYTES);
        }
#if RUN_BYTES == 16
        vstore4(run, 0, words + byte / 4);
#elif RUN_BYTES == 8
        vstore2(run, 0, words + byte / 4);
#else
        words[byte / 4] = (byte % 4 == 0 ? 0 : words[byte / 4]) | (uint)run << byte % 4 * 8;
#endif
    }
}

// A piece of factors, from the bits of as many floats.
uint4 JOIN(NAME, _narrow)(const uint* floats) {
    uint words[4];
    UNROLLED for (uint w = 0; w < 4; ++w) {
#if FACTOR_BYTES == 2
        words[w] = PackHalves(as_float(floats[2 * w]), as_float(floats[2 * w + 1]));
#elif defined(MULTIPLY_FRAGMENT)
        words[w] = RoundToTf32(as_float(floats[w]));
#else
        words[w] = floats[w];
#endif
    }
    return vload4(0, words);
}

uint4 JOIN(NAME, _convert)(const uint* fetched) {
#if INPUT_BYTES == 4
    return JOIN(NAME, _narrow)(fetched);
#elif INPUT_BYTES == FACTOR_BYTES
    return vload4(0, fetched) ^ (uint)SIGN_FLIP;
#else
    return as_uint4(vload_half4(0, (private const half*)fetched));
#endif
}

#if defined(WEIGHT)
// The right factor is a tensor of [depth][column], so neighbouring work-items fetch neighbouring columns.
#define WEIGHT_WORDS PIECE
#define WEIGHT_LINE (item % COLUMNS)
#define WEIGHT_LINES_ON(fetch) ((fetch) * GROUP_SIZE % COLUMNS)
#define WEIGHT_PIECE(fetch) ((item + (fetch) * GROUP_SIZE) / COLUMNS)
#define HAS_WEIGHT(fetch) (COLUMNS % LINES_AT_ONCE == 0 || WEIGHT_PIECE(fetch) < STEP_PIECES)
#define CONVERT_WEIGHTS(words) JOIN(NAME, _narrow)(words)

void JOIN(NAME, _fetchWeights)(PARAMETERS, uint* words, uint group, uint column, uint piece) {
    UNROLLED for (uint w = 0; w < PIECE; ++w) {
        const uint depth = piece * PIECE + w;
        words[w] = IS_IN_DEPTH(depth) ? as_uint(WEIGHT(group * DEPTH + depth, column)) : 0;
    }
}
#else
#define WEIGHT_WORDS 4
#define WEIGHT_LINE (item / STEP_PIECES)
#define WEIGHT_LINES_ON(fetch) ((fetch) * LINES_AT_ONCE)
#define WEIGHT_PIECE(fetch) (item % STEP_PIECES)
#define HAS_WEIGHT(fetch) IS_AMONG(WEIGHT_LINE + WEIGHT_LINES_ON(fetch), COLUMNS)
#define CONVERT_WEIGHTS(words) vload4(0, words)

void JOIN(NAME, _fetchWeights)(PARAMETERS, uint* words, uint group, uint column, uint piece) {
    const uint line = group * GROUP_OUTPUTS + min(column, (uint)GROUP_OUTPUTS - 1);
    const bool isThere = DEPTH_PIECES % STEP_PIECES == 0 || piece < DEPTH_PIECES;
    vstore4(isThere ? (AT(const uint4, weights) + line * DEPTH_PIECES)[piece] : (uint4)0, 0, words);
}
#endif

#if defined(IN_DOUBLES)
#define RUNNING_SUM double
#define MULTIPLY_FRAGMENT MultiplyInDoubles
#else
#define RUNNING_SUM SUM
#endif

#if defined(MULTIPLY_FRAGMENT)
// Adds a chunk's products to a warp's sums. An instruction takes half of it. `rows` and `columns` are the warp's first
// lines. After a row's fragments come the sums of its inputs, if WEIGHT_SHIFT needs them.
void JOIN(NAME, _multiply)(RUNNING_SUM sums[WARP_ROWS][WARP_COLUMNS + 1][4], local const uint4* rows,
                           local const uint4* columns, uint lane) {
    const uint firstRight = LocalAddress(columns) + PLACE_OF(lane % 8, lane / 8) * 16;
    uint right[WARP_COLUMNS + 1][4];
    UNROLLED for (uint c = 0; c < WARP_COLUMNS; ++c) {
        vstore4(LoadMatrices(firstRight + 8 * c * LINE_BYTES), 0, right[c]);
    }
    vstore4((uint4)0x01010101, 0, right[WARP_COLUMNS]);
    UNROLLED for (uint part = 0; part < 4; part += 2) {
        const uint firstLeft = LocalAddress(rows) + PLACE_OF(lane % 16, part + lane / 16) * 16;
        UNROLLED for (uint r = 0; r < WARP_ROWS; ++r) {
            const uint4 left = LoadMatrices(firstLeft + 16 * r * LINE_BYTES);
            UNROLLED for (uint c = 0; c < WARP_COLUMNS + (WEIGHT_SHIFT != 0); ++c) {
                MULTIPLY_FRAGMENT(sums[r][c], left, vload2(0, right[c] + part));
            }
        }
    }
}
#else
#if IS_BYTES
#define MULTIPLY_ADD(a, b, sum) Dot4(as_int(a), as_int(b), sum)
#else
#define MULTIPLY_ADD(a, b, sum) FMA(as_float(a), as_float(b), sum)
#endif
#define ADD_PIECES(a, b, sum) MULTIPLY_ADD(a.w, b.w, MULTIPLY_ADD(a.z, b.z, MULTIPLY_ADD(a.y, b.y, MULTIPLY_ADD(a.x, b.x, sum))))

// The same with ordinary instructions, so each work-item reads all pieces of its own rows and columns.
void JOIN(NAME, _multiply)(SUM sums[WARP_ROWS][WARP_COLUMNS + 1][4], local const uint4* rows,
                           local const uint4* columns, uint lane) {
    ROLLED for (uint piece = 0; piece < 4; ++piece) {
        uint4 right[WARP_COLUMNS + 1][2];
        UNROLLED for (uint c = 0; c < WARP_COLUMNS; ++c) {
            right[c][0] = PIECE_AT(columns, lane % 4 * 2, 8 * c, piece);
            right[c][1] = (&PIECE_AT(columns, lane % 4 * 2, 8 * c, piece))[4];
        }
        right[WARP_COLUMNS][0] = right[WARP_COLUMNS][1] = 0x01010101;
        UNROLLED for (uint r = 0; r < 2 * WARP_ROWS; ++r) {
            const uint4 left = PIECE_AT(rows, lane / 4, 8 * r, piece);
            UNROLLED for (uint c = 0; c < WARP_COLUMNS + (WEIGHT_SHIFT != 0); ++c) {
                SUM* pair = sums[r / 2][c] + r % 2 * 2;
                pair[0] = ADD_PIECES(left, right[c][0], pair[0]);
                pair[1] = ADD_PIECES(left, right[c][1], pair[1]);
            }
        }
    }
}
#endif

// Fetching from windows takes much code, and so long to compile. Rather than have it twice, the loop starts a step early.
#define FETCHES_BEFORE_LOOP (TAPS_Y * TAPS_X == 1)

#define FETCH_STEP(step)                                                                                               \
    UNROLLED for (uint f = 0; f < ROW_FETCHES; ++f) {                                                                  \
        if (IS_AMONG(line + f * LINES_AT_ONCE, ROWS)) {                                                                \
            JOIN(NAME, _fetch)(ARGUMENTS, nextInputs[f], corners[f], ((step) * STEP_PIECES + piece) * PIECE);          \
        }                                                                                                              \
    }                                                                                                                  \
    UNROLLED for (uint f = 0; f < COLUMN_FETCHES; ++f) {                                                               \
        if (HAS_WEIGHT(f)) {                                                                                           \
            JOIN(NAME, _fetchWeights)(ARGUMENTS, nextWeights[f], group, firstColumn + WEIGHT_LINE + WEIGHT_LINES_ON(f), \
                                      (step) * STEP_PIECES + WEIGHT_PIECE(f));                                         \
        }                                                                                                              \
    }

KERNEL {
    RUN_GUESTS;
    local uint4 shared[STAGES * STAGE_SIZE > SUMS_SIZE ? STAGES * STAGE_SIZE : SUMS_SIZE];
    const uint item = get_local_id(0);
    const uint block = GROUP_ID;
    const uint group = GROUPS == 1 ? 0 : block / BLOCKS_ACROSS / BLOCKS_DOWN;
    const uint firstColumn = block % BLOCKS_ACROSS * COLUMNS;
    const uint firstPixel = (block / BLOCKS_ACROSS - group * BLOCKS_DOWN) * ROWS;

    // The work-item's part in fetching.
    const uint line = item / STEP_PIECES;
    const uint piece = item % STEP_PIECES;
    uint3 corners[ROW_FETCHES];
    UNROLLED for (uint f = 0; f < ROW_FETCHES; ++f) {
        corners[f] = JOIN(NAME, _corner)(ARGUMENTS, group, firstPixel + line + f * LINES_AT_ONCE);
    }
    uint nextInputs[ROW_FETCHES][FETCHED_WORDS];
    uint nextWeights[COLUMN_FETCHES][WEIGHT_WORDS];
    AWAIT_GUESTS;
    if (FETCHES_BEFORE_LOOP) {
        FETCH_STEP(0);
    }

    // And its part in multiplying.
    const uint lane = item % 32;
    const uint across = item / 32 % ACROSS;
    const uint down = item / (32 * ACROSS) % DOWN;
    const uint slice = SLICES == 1 ? 0 : item / (32 * ACROSS * DOWN);
    RUNNING_SUM sums[WARP_ROWS][WARP_COLUMNS + 1][4];
    UNROLLED for (uint r = 0; r < WARP_ROWS; ++r) {
        UNROLLED for (uint c = 0; c <= WARP_COLUMNS; ++c) {
            vstore4((JOIN(RUNNING_SUM, 4))0, 0, sums[r][c]);
        }
    }

    ROLLED for (uint next = FETCHES_BEFORE_LOOP ? 1 : 0; next <= STEPS; ++next) {
        local uint4* stage = shared + next % STAGES * STAGE_SIZE;
        if (FETCHES_BEFORE_LOOP || next > 0) {
            UNROLLED for (uint f = 0; f < ROW_FETCHES; ++f) {
                if (IS_AMONG(line + f * LINES_AT_ONCE, ROWS)) {
                    PIECE_AT(stage, line, f * LINES_AT_ONCE, piece) = JOIN(NAME, _convert)(nextInputs[f]);
                }
            }
            UNROLLED for (uint f = 0; f < COLUMN_FETCHES; ++f) {
                if (HAS_WEIGHT(f)) {
                    PIECE_AT(stage, WEIGHT_LINE, ROWS + WEIGHT_LINES_ON(f), WEIGHT_PIECE(f)) =
                        CONVERT_WEIGHTS(nextWeights[f]);
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (next < STEPS) {
            FETCH_STEP(next);
        }
        if (FETCHES_BEFORE_LOOP || next > 0) {
            local const uint4* rows = stage + (slice * TURNS * CHUNK_STRIDE + down * WARP_ROWS * 16 * 4);
            local const uint4* columns = stage + (slice * TURNS * CHUNK_STRIDE + (ROWS + across * WARP_COLUMNS * 8) * 4);
            UNROLLED for (uint turn = 0; turn < TURNS; ++turn) {
                JOIN(NAME, _multiply)(sums, rows + turn * CHUNK_STRIDE, columns + turn * CHUNK_STRIDE, lane);
            }
        }
#if STAGES == 1
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }

    // The sums pass through local memory, so that neighbouring work-items store neighbouring channels.
    local SUM* own = (local SUM*)shared + ((slice * DOWN + down) * 16 + lane / 4) * SUMS_STRIDE +
                     across * WARP_COLUMNS * 8 + lane % 4 * 2;
    ROLLED for (uint pass = 0; pass < WARP_ROWS; ++pass) {
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED for (uint c = 0; c < WARP_COLUMNS; ++c) {
            SUM4 fragment = JOIN(convert_, SUM4)(vload4(0, sums[0][c]));
#if WEIGHT_SHIFT != 0
            fragment += vload4(0, sums[0][WARP_COLUMNS]) * WEIGHT_SHIFT;
#endif
            *(local JOIN(SUM, 2)*)(own + 8 * c) = fragment.xy;
            *(local JOIN(SUM, 2)*)(own + 8 * c + 8 * SUMS_STRIDE) = fragment.zw;
        }

        // The other rows move up, since registers can't be indexed.
        UNROLLED for (uint r = 1; r < WARP_ROWS; ++r) {
            UNROLLED for (uint c = 0; c <= WARP_COLUMNS; ++c) {
                vstore4(vload4(0, sums[r][c]), 0, sums[r - 1][c]);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        // What sticks out stores the last pixel or vector again. Without tests, a fused expression's loads start together.
        _Pragma("unroll 4") for (uint first = 0; first < PASS_VECTORS; first += GROUP_SIZE) {
            if (PASS_VECTORS % GROUP_SIZE == 0 || first + item < PASS_VECTORS) {
                const uint row = (first + item) / (COLUMNS / 4);
                const uint vector = min(firstColumn / 4 + (first + item) % (COLUMNS / 4), VECTORS - 1);
                local const SUM4* slices = (local const SUM4*)shared + row * (SUMS_STRIDE / 4) + (vector - firstColumn / 4);
                SUM4 total = slices[0];
                UNROLLED for (uint other = 1; other < SLICES; ++other) {
                    total += slices[other * DOWN * 16 * (SUMS_STRIDE / 4)];
                }
                const uint pixel = firstPixel + (row / 16 * WARP_ROWS + pass) * 16 + row % 16;
                JOIN(NAME, _store)(ARGUMENTS, total, group, min(pixel, PIXELS - 1), vector);
            }
        }
    }
}

#endif
