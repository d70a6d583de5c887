// The product that reads straight from global memory. Weights are [group][tap][word][channel].
//
// A WORD is what is multiplied at once: a float, an int16, or four bytes. Each work-item keeps the sums of TILE_PIXELS
// pixels by TILE_VECTORS vectors of 4 channels in registers, and loads CHUNK words of each pixel at a time. Its
// neighbours need the same ones, so they come from the cache. A work-group is ACROSS by DOWN such tiles. Where there are
// too few tiles to fill the device, SLICES work-items share each, and take turns along the depth.
#if defined(TILE_PIXELS)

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
#if IS_BYTES && !READS_WORDS
    words[0] = 0;
    UNROLLED for (uint byte = 0; byte < 4; ++byte) {
        if (chunk * 4 + byte < GROUP_INPUTS) {
            const uint stored = INTEGER_OR(isInside, LOAD_input(start + chunk * 4 + byte), PADDING) ^ SIGN_FLIP;
            words[0] |= (int)((stored & 0xFF) << 8 * byte);
        }
    }
#elif IS_BYTES
    SPREAD_input(INTEGER_OR(isInside, LOAD_input(start / 4 + chunk * CHUNK), PADDING) ^ SIGN_FLIP, words);
#elif IS_QUANTIZED
    SPREAD_input(INTEGER_OR(isInside, LOAD_input(start + chunk * CHUNK), PADDING), words);
#else
    SPREAD_input(isInside ? LOAD_input(start + chunk * CHUNK) : 0.0f, words);
#endif
}

void JOIN(NAME, _storeIfThere)(PARAMETERS, SUM4 sums, uint group, uint pixel, uint vector) {
    if (pixel < PIXELS && vector < VECTORS) {
        JOIN(NAME, _store)(ARGUMENTS, sums, group, pixel, vector);
    }
}

#define TURNS_OF_A_TAP ((WORDS / CHUNK + SLICES - 1) / SLICES)
#define IS_PAST_TAP(chunk) (WORDS / CHUNK % SLICES != 0 && (chunk) >= WORDS / CHUNK)

#if defined(HALVES_OF_INPUT)
// Sums in Float16 take only 32 terms before they join those in fp32, so that their rounding errors stay small.
#define TURNS_IN_HALVES 8

// Adds the products of a tap's turns from `first` on.
static void JOIN(NAME, _addHalves)(PARAMETERS, float4 sums[TILE_PIXELS][TILE_VECTORS], const uint3* corners, uint group,
                                   uint tap, uint first, uint slice, uint firstVector) {
#pragma OPENCL FP_CONTRACT ON
    half4 partial[TILE_PIXELS][TILE_VECTORS] = {{(half4)0}};
    for (uint turn = first; turn < min(first + TURNS_IN_HALVES, (uint)TURNS_OF_A_TAP); ++turn) {
        const uint chunk = turn * SLICES + slice;
        if (IS_PAST_TAP(chunk)) {
            break;
        }
        half4 words[TILE_PIXELS];
        UNROLLED for (uint p = 0; p < TILE_PIXELS; ++p) {
            words[p] = IS_INSIDE(corners[p], tap) ? HALVES_OF_INPUT(START_OF(corners[p], tap) + chunk * 4) : (half4)0;
        }
        const uint row = (group * TAPS_Y * TAPS_X + tap) * WORDS + chunk * 4;
        UNROLLED for (uint v = 0; v < TILE_VECTORS; ++v) {
            global const half4* factors =
                AT(const half4, weights) + row * VECTORS + min(firstVector + v * ACROSS, (uint)VECTORS - 1);
            UNROLLED for (uint p = 0; p < TILE_PIXELS; ++p) {
                partial[p][v] += words[p].x * factors[0];
                partial[p][v] += words[p].y * factors[VECTORS];
                partial[p][v] += words[p].z * factors[2 * VECTORS];
                partial[p][v] += words[p].w * factors[3 * VECTORS];
            }
        }
    }
    UNROLLED for (uint p = 0; p < TILE_PIXELS; ++p) {
        UNROLLED for (uint v = 0; v < TILE_VECTORS; ++v) {
            sums[p][v] += convert_float4(partial[p][v]);
        }
    }
}
#endif

KERNEL {
    RUN_GUESTS;
    AWAIT_GUESTS;
    const uint item = get_local_id(0);
    const uint block = GROUP_ID;
    const uint slice = item / ACROSS % SLICES;
    const uint group = GROUPS == 1 ? 0 : block / BLOCKS_ACROSS / BLOCKS_DOWN;
    const uint firstVector = block % BLOCKS_ACROSS * ACROSS * TILE_VECTORS + item % ACROSS;
    const uint blockDown = block / BLOCKS_ACROSS - group * BLOCKS_DOWN;
    const uint firstPixel = (blockDown * DOWN + item / (ACROSS * SLICES)) * TILE_PIXELS;

    uint3 corners[TILE_PIXELS];
    SUM4 sums[TILE_PIXELS][TILE_VECTORS];
    UNROLLED for (uint p = 0; p < TILE_PIXELS; ++p) {
        corners[p] = JOIN(NAME, _corner)(ARGUMENTS, group, firstPixel + p);
        UNROLLED for (uint v = 0; v < TILE_VECTORS; ++v) {
            sums[p][v] = 0;
        }
    }
#if WEIGHT_SHIFT != 0
    int inputSums[TILE_PIXELS] = {0};
#endif

    for (uint tap = 0; tap < TAPS_Y * TAPS_X; ++tap) {
#if defined(HALVES_OF_INPUT)
        for (uint first = 0; first < TURNS_OF_A_TAP; first += TURNS_IN_HALVES) {
            JOIN(NAME, _addHalves)(ARGUMENTS, sums, corners, group, tap, first, slice, firstVector);
        }
#else
        for (uint turn = 0; turn < TURNS_OF_A_TAP; ++turn) {
            const uint chunk = turn * SLICES + slice;
            if (IS_PAST_TAP(chunk)) {
                break;
            }
            WORD words[TILE_PIXELS][CHUNK];
            UNROLLED for (uint p = 0; p < TILE_PIXELS; ++p) {
                JOIN(NAME, _load)(ARGUMENTS, words[p], START_OF(corners[p], tap), chunk, IS_INSIDE(corners[p], tap));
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
#if WEIGHT_SHIFT != 0
                UNROLLED for (uint p = 0; p < TILE_PIXELS; ++p) {
                    inputSums[p] = Dot4(words[p][w], 0x01010101, inputSums[p]);
                }
#endif
            }
        }
#endif
    }

#if SLICES > 1
    local SUM4 shared[TILE_PIXELS * TILE_VECTORS][GROUP_SIZE];
#endif
    UNROLLED for (uint p = 0; p < TILE_PIXELS; ++p) {
        UNROLLED for (uint v = 0; v < TILE_VECTORS; ++v) {
#if WEIGHT_SHIFT != 0
            sums[p][v] += inputSums[p] * WEIGHT_SHIFT;
#endif
#if SLICES > 1
            shared[p * TILE_VECTORS + v][item] = sums[p][v];
#else
            JOIN(NAME, _storeIfThere)(ARGUMENTS, sums[p][v], group, firstPixel + p, firstVector + v * ACROSS);
#endif
        }
    }
#if SLICES > 1
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint part = slice; part < TILE_PIXELS * TILE_VECTORS; part += SLICES) {
        SUM4 total = 0;
        _Pragma("unroll 8") for (uint other = 0; other < SLICES; ++other) {
            total += shared[part][item + (other - slice) * ACROSS];
        }
        JOIN(NAME, _storeIfThere)(ARGUMENTS, total, group, firstPixel + part / TILE_VECTORS,
                                  firstVector + part % TILE_VECTORS * ACROSS);
    }
#endif
}

#endif
