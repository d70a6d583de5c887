// A convolution or a dense layer as a matrix product of pixels by weights, which are [group][tap][word][channel].
//
// A batched matrix product is the same with a group for each matrix, and so with another ROW_OF(pixel, group).
//
// A WORD is what is multiplied at once: a float, an int16, or four bytes. Each work-item keeps the sums of TILE_PIXELS
// pixels by TILE_VECTORS vectors of 4 channels in registers, and loads CHUNK words of each pixel at a time. Its
// neighbours need the same ones, so they come from the cache. A work-group is ACROSS by DOWN such tiles. Where there are
// too few tiles to fill the device, SLICES work-items share each, and take turns along the depth.

#define SUM4 JOIN(SUM, 4)
#define VECTORS ((GROUP_OUTPUTS + 3) / 4)
#define BLOCKS_ACROSS ((VECTORS + ACROSS * TILE_VECTORS - 1) / (ACROSS * TILE_VECTORS))
#define BLOCKS_DOWN ((PIXELS + DOWN * TILE_PIXELS - 1) / (DOWN * TILE_PIXELS))

#if IS_BYTES
#define MULTIPLY_ADD(a, b, sum) (int4)(Dot4(a, b.x, sum.x), Dot4(a, b.y, sum.y), Dot4(a, b.z, sum.z), Dot4(a, b.w, sum.w))
#elif IS_QUANTIZED
#define MULTIPLY_ADD(a, b, sum) (sum + convert_long4(a * b))
#else
#define MULTIPLY_ADD(a, b, sum) FMA((float4)a, b, sum)
#endif

void JOIN(NAME, _load)(PARAMETERS, WORD* words, uint start, uint chunk, bool isInside) {
#if IS_BYTES && GROUP_INPUTS % 4 != 0
    words[0] = 0;
    UNROLLED for (uint byte = 0; byte < 4; ++byte) {
        if (chunk * 4 + byte < GROUP_INPUTS) {
            const uint stored = isInside ? LOAD_input(start + chunk * 4 + byte) ^ SIGN_FLIP : PADDING;
            words[0] |= (int)((stored & 0xFF) << 8 * byte);
        }
    }
#elif IS_BYTES
    SPREAD_input(isInside ? LOAD_input(start / 4 + chunk * CHUNK) ^ SIGN_FLIP : PADDING, words);
#else
    SPREAD_input(isInside ? LOAD_input(start + chunk * CHUNK) : PADDING, words);
#endif
}

void JOIN(NAME, _store)(PARAMETERS, SUM4 sums, uint group, uint pixel, uint vector) {
    if (pixel >= PIXELS || vector >= VECTORS) {
        return;
    }
    const uint column = (group * VECTORS + vector) * 4;
    const float4 values = RESULT(sums, column);
    const uint index = ROW_OF(pixel, group) * GROUP_OUTPUTS + vector * 4;
#if WIDTH == 4
    FINISH(index, values);
#else
    float lanes[4];
    vstore4(values, 0, lanes);
    UNROLLED for (uint lane = 0; lane < 4; ++lane) {
        if (vector * 4 + lane < GROUP_OUTPUTS) {
            FINISH(index + lane, lanes[lane]);
        }
    }
#endif
}

KERNEL {
    const uint item = get_local_id(0);
    const uint block = get_group_id(0);
    const uint slice = item / ACROSS % SLICES;
    const uint group = block / (BLOCKS_ACROSS * BLOCKS_DOWN);
    const uint firstVector = block % BLOCKS_ACROSS * ACROSS * TILE_VECTORS + item % ACROSS;
    const uint firstPixel = (block / BLOCKS_ACROSS % BLOCKS_DOWN * DOWN + item / (ACROSS * SLICES)) * TILE_PIXELS;

    // A tile that sticks out repeats the last pixel or vector. Positions in the padding wrap around.
    uint tops[TILE_PIXELS];
    uint lefts[TILE_PIXELS];
    uint corners[TILE_PIXELS];
    SUM4 sums[TILE_PIXELS][TILE_VECTORS];
    UNROLLED for (uint p = 0; p < TILE_PIXELS; ++p) {
        const uint pixel = min(firstPixel + p, (uint)PIXELS - 1);
        tops[p] = pixel / OUTPUT_X % OUTPUT_Y * STRIDE_Y - PAD_Y;
        lefts[p] = pixel % OUTPUT_X * STRIDE_X - PAD_X;
        corners[p] = ROW_OF((pixel / (OUTPUT_X * OUTPUT_Y) * INPUT_Y + tops[p]) * INPUT_X + lefts[p], group);
        UNROLLED for (uint v = 0; v < TILE_VECTORS; ++v) {
            sums[p][v] = 0;
        }
    }
#if SHORTFALL != 0
    int inputSums[TILE_PIXELS] = {0};
#endif

    for (uint tap = 0; tap < TAPS_Y * TAPS_X; ++tap) {
        const uint down = tap / TAPS_X * DILATION_Y;
        const uint across = tap % TAPS_X * DILATION_X;
        for (uint turn = 0; turn < (WORDS / CHUNK + SLICES - 1) / SLICES; ++turn) {
            const uint chunk = turn * SLICES + slice;
            if (WORDS / CHUNK % SLICES != 0 && chunk >= WORDS / CHUNK) {
                break;
            }
            WORD words[TILE_PIXELS][CHUNK];
            UNROLLED for (uint p = 0; p < TILE_PIXELS; ++p) {
                const bool isInside = !IS_PADDED || (tops[p] + down < INPUT_Y && lefts[p] + across < INPUT_X);
                const uint start = (corners[p] + (down * INPUT_X + across) * GROUPS) * GROUP_INPUTS;
                JOIN(NAME, _load)(ARGUMENTS, words[p], start, chunk, isInside);
            }
            UNROLLED for (uint w = 0; w < CHUNK; ++w) {
                const uint row = (group * TAPS_Y * TAPS_X + tap) * WORDS + chunk * CHUNK + w;
                UNROLLED for (uint v = 0; v < TILE_VECTORS; ++v) {
                    const uint vector = min(firstVector + v * ACROSS, (uint)VECTORS - 1);
                    const JOIN(WORD, 4) factors = JOIN(JOIN(convert_, WORD), 4)(WEIGHTS(row, vector));
                    UNROLLED for (uint p = 0; p < TILE_PIXELS; ++p) {
                        sums[p][v] = MULTIPLY_ADD(words[p][w], factors, sums[p][v]);
                    }
                }
#if SHORTFALL != 0
                UNROLLED for (uint p = 0; p < TILE_PIXELS; ++p) {
                    inputSums[p] = Dot4(words[p][w], 0x01010101, inputSums[p]);
                }
#endif
            }
        }
    }

#if SLICES > 1
    local SUM4 shared[TILE_PIXELS * TILE_VECTORS][GROUP_SIZE];
#endif
    UNROLLED for (uint p = 0; p < TILE_PIXELS; ++p) {
        UNROLLED for (uint v = 0; v < TILE_VECTORS; ++v) {
#if SHORTFALL != 0
            sums[p][v] += inputSums[p] * SHORTFALL;
#endif
#if SLICES > 1
            shared[p * TILE_VECTORS + v][item] = sums[p][v];
#else
            JOIN(NAME, _store)(ARGUMENTS, sums[p][v], group, firstPixel + p, firstVector + v * ACROSS);
#endif
        }
    }
#if SLICES > 1
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint part = slice; part < TILE_PIXELS * TILE_VECTORS; part += SLICES) {
        SUM4 total = 0;
        for (uint other = 0; other < SLICES; ++other) {
            total += shared[part][item + (other - slice) * ACROSS];
        }
        JOIN(NAME, _store)(ARGUMENTS, total, group, firstPixel + part / TILE_VECTORS,
                           firstVector + part % TILE_VECTORS * ACROSS);
    }
#endif
}

#undef SUM4
#undef VECTORS
#undef BLOCKS_ACROSS
#undef BLOCKS_DOWN
#undef MULTIPLY_ADD
