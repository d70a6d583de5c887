// Attention with the matrix instruction MULTIPLY_FRAGMENT; Nvidia.cl says what pieces and fragments are. A warp has 16
// queries, whose scores never leave its registers. SLICES warps take turns with the steps of keys.
//
// A product doesn't care in which order it takes the depth, nor which column is which as long as they are stored
// accordingly. Both are chosen so that each work-item loads and stores whole vectors.
#if defined(MULTIPLY_FRAGMENT)

#define QUERY_TILES ((QUERIES + 15) / 16)
#define STEP_KEYS (8 * STEP_FRAGMENTS)
#define PIECE (16 / FACTOR_BYTES)
#define OWN_PIECES (DEPTH / PIECE / 4)

// Column c of the results' fragment i is channel c * RUN + i. A work-item loads RUN channels of a value, as words.
#define RUN (CHANNELS / 8)
#define RUN_WORDS (RUN * FACTOR_BYTES / 4)

// Over the 4 work-items of a row.
#define JOIN_ROW(value, JOIN_VALUES)                                                                                   \
    value = JOIN_VALUES(value, FromOtherLane(value, 1));                                                               \
    value = JOIN_VALUES(value, FromOtherLane(value, 2))

static void JOIN(NAME, _multiplyKeys)(PARAMETERS, RUNNING_SUM products[STEP_FRAGMENTS][4],
                                      const uint4 left[2][OWN_PIECES], SIGHT sight, uint first, uint lane) {
    uint4 right[STEP_FRAGMENTS][OWN_PIECES];
    UNROLLED for (uint f = 0; f < STEP_FRAGMENTS; ++f) {
        UNROLLED for (uint p = 0; p < OWN_PIECES; ++p) {
            right[f][p] = FACTORS_keys(KEY_ROW(sight, first + 8 * f + lane / 4) + lane % 4 * PIECE, p * 4 * PIECE);
        }
    }
    UNROLLED for (uint p = 0; p < OWN_PIECES; ++p) {
        const uint4 upper = left[0][p];
        const uint4 lower = left[1][p];
        UNROLLED for (uint f = 0; f < STEP_FRAGMENTS; ++f) {
            MULTIPLY_FRAGMENT(products[f], (uint4)(upper.x, lower.x, upper.y, lower.y), right[f][p].xy);
            MULTIPLY_FRAGMENT(products[f], (uint4)(upper.z, lower.z, upper.w, lower.w), right[f][p].zw);
        }
    }
}

// `right` has the values of the work-item's two keys in each fragment of `powers`.
static void JOIN(NAME, _multiplyValues)(RUNNING_SUM sums[RUN][4], const float powers[STEP_FRAGMENTS][4],
                                        const uint right[2 * STEP_FRAGMENTS][RUN_WORDS]) {
#if FACTOR_BYTES == 2
#define PAIR_OF(key, i)                                                                                                \
    (i % 2 == 0 ? (right[key][i / 2] & 0xFFFF) | right[key + 1][i / 2] << 16                                           \
                : right[key][i / 2] >> 16 | (right[key + 1][i / 2] & 0xFFFF0000))
    UNROLLED for (uint f = 0; f < STEP_FRAGMENTS; f += 2) {
        const uint4 left = (uint4)(PackFourHalves(vload4(0, powers[f])), PackFourHalves(vload4(0, powers[f + 1])));
        UNROLLED for (uint i = 0; i < RUN; ++i) {
            MULTIPLY_FRAGMENT(sums[i], left, (uint2)(PAIR_OF(2 * f, i), PAIR_OF(2 * f + 2, i)));
        }
    }
#else
    UNROLLED for (uint f = 0; f < STEP_FRAGMENTS; ++f) {
        const uint4 left = FACTORS_OF_FLOATS(vload4(0, powers[f]).xzyw);
        UNROLLED for (uint i = 0; i < RUN; ++i) {
            MULTIPLY_FRAGMENT(sums[i], left, (uint2)(right[2 * f][i], right[2 * f + 1][i]));
        }
    }
#endif
}

KERNEL {
    RUN_GUESTS;
    AWAIT_GUESTS;
    const uint item = get_local_id(0);
    const uint lane = item % 32;
    const uint slice = item / 32 % SLICES;
    const uint wantedTile = GROUP_ID * (GROUP_SIZE / 32 / SLICES) + item / 32 / SLICES;
    const uint tile = min(wantedTile, BATCH * HEADS * QUERY_TILES - 1);
    const SIGHT sight = JOIN(NAME, _sight)(ARGUMENTS, tile / QUERY_TILES);
    const uint firstQuery = tile % QUERY_TILES * 16;
    const uint2 range = JOIN(NAME, _keysInSight)(sight, firstQuery, firstQuery + 15);

    // A tile that sticks out repeats the last query.
    uint rows[2];
    uint4 left[2][OWN_PIECES];
    UNROLLED for (uint r = 0; r < 2; ++r) {
        rows[r] = min(firstQuery + lane / 4 + 8 * r, QUERIES - 1);
        UNROLLED for (uint p = 0; p < OWN_PIECES; ++p) {
            left[r][p] = FACTORS_queries(QUERY_ROW(sight, rows[r]) + lane % 4 * PIECE, p * 4 * PIECE);
        }
    }

    float largest[2] = {-INFINITY, -INFINITY};
    float totals[2] = {0, 0};
    RUNNING_SUM sums[RUN][4] = {{0}};
    ROLLED for (uint first = range.x + slice * STEP_KEYS; first < range.y; first += SLICES * STEP_KEYS) {
        RUNNING_SUM products[STEP_FRAGMENTS][4] = {{0}};
        JOIN(NAME, _multiplyKeys)(ARGUMENTS, products, left, sight, first, lane);

        // The values are on their way while the scores become powers.
        uint right[2 * STEP_FRAGMENTS][RUN_WORDS];
        UNROLLED for (uint k = 0; k < 2 * STEP_FRAGMENTS; ++k) {
            const uint key = first + k / 2 * 8 + lane % 4 * 2 + k % 2;
            UNROLLED for (uint i = 0; i < RUN; i += VALUE_WIDTH) {
                SPREAD_WORDS(FACTORS_values(VALUE_ROW(sight, key) + lane / 4 * RUN, i), right[k] + i * FACTOR_BYTES / 4);
            }
        }

        float powers[STEP_FRAGMENTS][4];
        UNROLLED for (uint r = 0; r < 2; ++r) {
            float scores[2 * STEP_FRAGMENTS];
            float most = largest[r];
            UNROLLED for (uint k = 0; k < 2 * STEP_FRAGMENTS; ++k) {
                const uint key = first + k / 2 * 8 + lane % 4 * 2 + k % 2;
                scores[k] = JOIN(NAME, _score)(ARGUMENTS, sight, rows[r], key, (float)products[k / 2][2 * r + k % 2]);
                most = fmax(most, scores[k]);
            }
            JOIN_ROW(most, fmax);

            const float shrinking = EXP(largest[r] - BASE_OF(most));
            largest[r] = most;
            totals[r] *= shrinking;
            UNROLLED for (uint i = 0; i < 2 * RUN; ++i) {
                sums[i / 2][2 * r + i % 2] *= shrinking;
            }
            UNROLLED for (uint k = 0; k < 2 * STEP_FRAGMENTS; ++k) {
                powers[k / 2][2 * r + k % 2] = EXP(scores[k] - BASE_OF(most));
                totals[r] += powers[k / 2][2 * r + k % 2];
            }
        }
        JOIN(NAME, _multiplyValues)(sums, powers, right);
    }
    JOIN_ROW(totals[0], SUM_OF);
    JOIN_ROW(totals[1], SUM_OF);

    // Of a row and a column in each fragment, for 4 fragments.
#define RESULTS(part, i) (float4)((float)sums[i][part], (float)sums[i + 1][part], (float)sums[i + 2][part], (float)sums[i + 3][part])
#define FINISH_RESULTS(part, i, results)                                                                               \
    if (wantedTile == tile && firstQuery + lane / 4 + (part) / 2 * 8 < QUERIES) {                                      \
        const uint row = OUTPUT_OF(sight.batch, sight.head, firstQuery + lane / 4 + (part) / 2 * 8);                   \
        FINISH(row + (lane % 4 * 2 + (part) % 2) * RUN + (i), results);                                                \
    }
#if SLICES == 1
    UNROLLED for (uint part = 0; part < 4; ++part) {
        const float normalizer = JOIN(NAME, _normalizer)(ARGUMENTS, sight.head, largest[part / 2], totals[part / 2]);
        UNROLLED for (uint i = 0; i < RUN; i += 4) {
            FINISH_RESULTS(part, i, RESULTS(part, i) * normalizer);
        }
    }
#else
    // The slices meet in local memory, and each finishes a share of the vectors.
    local float2 rowsOfSlices[2][GROUP_SIZE];
    local float4 sumsOfSlices[RUN][GROUP_SIZE];
    UNROLLED for (uint vector = 0; vector < RUN; ++vector) {
        sumsOfSlices[vector][item] = RESULTS(vector % 4, vector / 4 * 4);
    }
    rowsOfSlices[0][item] = (float2)(largest[0], totals[0]);
    rowsOfSlices[1][item] = (float2)(largest[1], totals[1]);
    barrier(CLK_LOCAL_MEM_FENCE);
    ROLLED for (uint vector = slice; vector < RUN; vector += SLICES) {
        local const float2* row = rowsOfSlices[vector % 4 / 2] + item - slice * 32;
        float most = -INFINITY;
        UNROLLED for (uint other = 0; other < SLICES; ++other) {
            most = fmax(most, row[other * 32].x);
        }
        float total = 0;
        float4 results = 0;
        UNROLLED for (uint other = 0; other < SLICES; ++other) {
            const float shrinking = EXP(row[other * 32].x - BASE_OF(most));
            total += row[other * 32].y * shrinking;
            results += sumsOfSlices[vector][item + (other - slice) * 32] * shrinking;
        }
        FINISH_RESULTS(vector % 4, vector / 4 * 4, results * JOIN(NAME, _normalizer)(ARGUMENTS, sight.head, most, total));
    }
#endif
}

#endif
