// softmax(queries x keys) x values for each of GROUPS, with NVIDIA's TF32 instructions. The scores never leave registers.
//
// A warp has 16 queries and goes over the keys in steps, keeping each query's largest score and its sum of powers so far.
// Fragments are as in StagedProduct.cl: a work-item has the rows lane / 4 and lane / 4 + 8, and the columns lane % 4 * 2
// and the next. A product doesn't care in which order it takes the depth, nor which column is which as long as they are
// stored accordingly. Both are chosen so that each work-item loads and stores whole vectors.

#define STEP_FRAGMENTS 4
#define QUERY_TILES ((QUERIES + 15) / 16)
#define RUN (CHANNELS / 8)

uint JOIN(NAME, _round)(float value, bool isHalf) {
    uint bits = as_uint(value);
    if (!isHalf) {
        asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    }
    return bits;
}

// What was stored as Float16 needs no rounding.
void JOIN(NAME, _round4)(uint* factors, float4 values, bool areHalves) {
    factors[0] = JOIN(NAME, _round)(values.x, areHalves);
    factors[1] = JOIN(NAME, _round)(values.y, areHalves);
    factors[2] = JOIN(NAME, _round)(values.z, areHalves);
    factors[3] = JOIN(NAME, _round)(values.w, areHalves);
}

// Each factor comes as two places along the depth. The left one has those of its upper and of its lower row.
void JOIN(NAME, _multiply)(float* sums, const uint* upper, const uint* lower, uint first, uint second) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(upper[0]), "r"(lower[0]), "r"(upper[1]), "r"(lower[1]), "r"(first), "r"(second));
}

// Over the 4 work-items of a row.
#define JOIN_ROW(value, JOIN_VALUES)                                                                                   \
    value = JOIN_VALUES(value, FromOtherLane(value, 1));                                                               \
    value = JOIN_VALUES(value, FromOtherLane(value, 2))

KERNEL {
    const uint lane = get_local_id(0) % 32;
    const uint warp = get_group_id(0) * (GROUP_SIZE / 32) + (uint)get_local_id(0) / 32;
    const uint group = warp / QUERY_TILES;
    if (group >= GROUPS) {
        return;
    }

    // A tile that sticks out repeats the last query or key.
    const uint firstQuery = warp % QUERY_TILES * 16 + lane / 4;
    uint rows[2];
    uint queryFactors[2][DEPTH / 4];
    UNROLLED for (uint r = 0; r < 2; ++r) {
        rows[r] = group * QUERIES + min(firstQuery + 8 * r, QUERIES - 1);
        UNROLLED for (uint d = 0; d < DEPTH; d += 16) {
            const float4 loaded = LOAD_queries(rows[r] * DEPTH + d + lane % 4 * 4);
            JOIN(NAME, _round4)(queryFactors[r] + d / 4, loaded, QUERIES_ARE_HALVES);
        }
    }

    float largest[2] = {-INFINITY, -INFINITY};
    float totals[2] = {0, 0};
    float sums[RUN][4] = {{0}};
    ROLLED for (uint first = 0; first < KEYS; first += 8 * STEP_FRAGMENTS) {
        float4 loadedKeys[STEP_FRAGMENTS][DEPTH / 16];
        float4 loadedValues[STEP_FRAGMENTS][2][RUN / 4];
        UNROLLED for (uint f = 0; f < STEP_FRAGMENTS; ++f) {
            const uint key = min(first + 8 * f + lane / 4, KEYS - 1);
            const uint start = KEY_PLACE((group * DEPTH + lane % 4 * 4) * KEYS + key);
            UNROLLED for (uint d = 0; d < DEPTH; d += 16) {
                loadedKeys[f][d / 16] = FOUR_OF_KEY(start, d);
            }
        }

        float scores[STEP_FRAGMENTS][4] = {{0}};
        UNROLLED for (uint d = 0; d < DEPTH / 4; d += 4) {
            UNROLLED for (uint f = 0; f < STEP_FRAGMENTS; ++f) {
                uint factors[4];
                JOIN(NAME, _round4)(factors, loadedKeys[f][d / 4], KEYS_ARE_HALVES);
                JOIN(NAME, _multiply)(scores[f], queryFactors[0] + d, queryFactors[1] + d, factors[0], factors[1]);
                JOIN(NAME, _multiply)(scores[f], queryFactors[0] + d + 2, queryFactors[1] + d + 2, factors[2], factors[3]);
            }
        }

        // The values are on their way while the scores become powers. Column c of fragment i is channel c * RUN + i.
        UNROLLED for (uint f = 0; f < STEP_FRAGMENTS; ++f) {
            UNROLLED for (uint k = 0; k < 2; ++k) {
                const uint key = min(first + 8 * f + lane % 4 * 2 + k, KEYS - 1);
                UNROLLED for (uint i = 0; i < RUN; i += 4) {
                    loadedValues[f][k][i / 4] = LOAD_values((group * KEYS + key) * CHANNELS + lane / 4 * RUN + i);
                }
            }
        }

        uint powers[STEP_FRAGMENTS][4];
        UNROLLED for (uint r = 0; r < 2; ++r) {
            float most = largest[r];
            UNROLLED for (uint i = 0; i < 2 * STEP_FRAGMENTS; ++i) {
                const uint key = first + i / 2 * 8 + lane % 4 * 2 + i % 2;
                float* score = scores[i / 2] + 2 * r + i % 2;
                *score = JOIN(NAME, _adjust)(ARGUMENTS, rows[r] * KEYS + min(key, KEYS - 1), *score);
                *score = key < KEYS ? *score : -INFINITY;
                most = fmax(most, *score);
            }
            JOIN_ROW(most, fmax);

            // What was summed so far is brought to the new largest score, unless all have been masked out.
            const float base = most == -INFINITY ? 0 : most;
            const float shrinking = native_exp((largest[r] - base) * STEEPNESS);
            largest[r] = most;
            totals[r] *= shrinking;
            UNROLLED for (uint i = 0; i < 2 * RUN; ++i) {
                sums[i / 2][2 * r + i % 2] *= shrinking;
            }
            UNROLLED for (uint i = 0; i < 2 * STEP_FRAGMENTS; ++i) {
                const float power = native_exp((scores[i / 2][2 * r + i % 2] - base) * STEEPNESS);
                totals[r] += power;
                powers[i / 2][2 * r + i % 2] = JOIN(NAME, _round)(power, false);
            }
        }

        UNROLLED for (uint f = 0; f < STEP_FRAGMENTS; ++f) {
            uint factors[2][RUN];
            UNROLLED for (uint i = 0; i < RUN; i += 4) {
                JOIN(NAME, _round4)(factors[0] + i, loadedValues[f][0][i / 4], VALUES_ARE_HALVES);
                JOIN(NAME, _round4)(factors[1] + i, loadedValues[f][1][i / 4], VALUES_ARE_HALVES);
            }
            UNROLLED for (uint i = 0; i < RUN; ++i) {
                JOIN(NAME, _multiply)(sums[i], powers[f], powers[f] + 2, factors[0][i], factors[1][i]);
            }
        }
    }

    JOIN_ROW(totals[0], SUM_OF);
    JOIN_ROW(totals[1], SUM_OF);
    UNROLLED for (uint part = 0; part < 4; ++part) {
        const uint r = part / 2;
        UNROLLED for (uint i = 0; i < RUN; i += 4) {
            const float4 results = (float4)(sums[i][part], sums[i + 1][part], sums[i + 2][part], sums[i + 3][part]);
            if (firstQuery + 8 * r < QUERIES) {
                FINISH(rows[r] * CHANNELS + (lane % 4 * 2 + part % 2) * RUN + i, results * native_recip(totals[r]));
            }
        }
    }
}
