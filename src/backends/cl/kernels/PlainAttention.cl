// Attention with ordinary instructions. LANES work-items share 4 queries, which are the lanes of a float4 here. In a step,
// each work-item first has 4 of the keys, and then every LANES-th vector of the values' channels.
#if !defined(MULTIPLY_FRAGMENT)

#define LANES (GROUP_SIZE < 16 ? GROUP_SIZE : 16)
#define GROUP_QUERIES (GROUP_SIZE / LANES * 4)
#define QUERY_BLOCKS ((QUERIES + GROUP_QUERIES - 1) / GROUP_QUERIES)
#define OWN_VECTORS ((CHANNELS / WIDTH + LANES - 1) / LANES)

// Of the work-item's keys from `first` on.
static void JOIN(NAME, _scores)(PARAMETERS, float4* scores, SIGHT sight, uint4 queries, uint first) {
    UNROLLED for (uint k = 0; k < 4; ++k) {
        scores[k] = 0;
    }
    for (uint d = 0; d < DEPTH; d += DEPTH_WIDTH) {
        float left[4][DEPTH_WIDTH];
        SPREAD_queries(QUERY_ROW(sight, queries.x), d, left[0]);
        SPREAD_queries(QUERY_ROW(sight, queries.y), d, left[1]);
        SPREAD_queries(QUERY_ROW(sight, queries.z), d, left[2]);
        SPREAD_queries(QUERY_ROW(sight, queries.w), d, left[3]);
        UNROLLED for (uint k = 0; k < 4; ++k) {
            float right[DEPTH_WIDTH];
            SPREAD_keys(KEY_ROW(sight, first + k * LANES), d, right);
            UNROLLED for (uint w = 0; w < DEPTH_WIDTH; ++w) {
                scores[k] = FMA((float4)(left[0][w], left[1][w], left[2][w], left[3][w]), (float4)right[w], scores[k]);
            }
        }
    }
    UNROLLED for (uint k = 0; k < 4; ++k) {
        const uint key = first + k * LANES;
        scores[k] = (float4)(JOIN(NAME, _score)(ARGUMENTS, sight, queries.x, key, scores[k].x),
                             JOIN(NAME, _score)(ARGUMENTS, sight, queries.y, key, scores[k].y),
                             JOIN(NAME, _score)(ARGUMENTS, sight, queries.z, key, scores[k].z),
                             JOIN(NAME, _score)(ARGUMENTS, sight, queries.w, key, scores[k].w));
    }
}

KERNEL {
    local float4 tops[GROUP_SIZE];
    local float4 powers[4 * GROUP_SIZE];
    const uint item = get_local_id(0);
    const uint lane = item % LANES;
    const SIGHT sight = JOIN(NAME, _sight)(ARGUMENTS, get_group_id(0) / QUERY_BLOCKS);
    const uint firstOfGroup = get_group_id(0) % QUERY_BLOCKS * GROUP_QUERIES;
    const uint firstQuery = firstOfGroup + item / LANES * 4;
    const uint2 range = JOIN(NAME, _keysInSight)(sight, firstOfGroup, firstOfGroup + GROUP_QUERIES - 1);
    local float4* ownPowers = powers + 4 * (item - lane);

    // A tile that sticks out repeats the last query. Oclgrind gets min wrong for a vector and a scalar.
    const uint4 queries = min(firstQuery + (uint4)(0, 1, 2, 3), (uint4)(QUERIES - 1));

    float4 largest = -INFINITY;
    float4 totals = 0;
    float4 sums[OWN_VECTORS][WIDTH];
    UNROLLED for (uint s = 0; s < OWN_VECTORS * WIDTH; ++s) {
        sums[s / WIDTH][s % WIDTH] = 0;
    }
    for (uint first = range.x; first < range.y; first += 4 * LANES) {
        float4 scores[4];
        JOIN(NAME, _scores)(ARGUMENTS, scores, sight, queries, first + lane);
        tops[item] = fmax(fmax(scores[0], scores[1]), fmax(scores[2], scores[3]));
        barrier(CLK_LOCAL_MEM_FENCE);

        float4 most = largest;
        for (uint other = 0; other < LANES; ++other) {
            most = fmax(most, tops[item - lane + other]);
        }
        const float4 base = (float4)(BASE_OF(most.x), BASE_OF(most.y), BASE_OF(most.z), BASE_OF(most.w));
        UNROLLED for (uint k = 0; k < 4; ++k) {
            ownPowers[k * LANES + lane] = EXP(scores[k] - base);
        }
        const float4 shrinking = EXP(largest - base);
        largest = most;
        UNROLLED for (uint s = 0; s < OWN_VECTORS * WIDTH; ++s) {
            sums[s / WIDTH][s % WIDTH] *= shrinking;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        float4 totalsOfStep = 0;
        for (uint key = first; key < min(first + 4 * LANES, range.y); ++key) {
            const float4 power = ownPowers[key - first];
            totalsOfStep += power;
            UNROLLED for (uint v = 0; v < OWN_VECTORS; ++v) {
                float right[WIDTH];
                SPREAD_values(VALUE_ROW(sight, key), min((v * LANES + lane) * WIDTH, CHANNELS - WIDTH), right);
                UNROLLED for (uint w = 0; w < WIDTH; ++w) {
                    sums[v][w] = FMA(power, (float4)right[w], sums[v][w]);
                }
            }
        }
        totals = totals * shrinking + totalsOfStep;
    }

    // Each query in turn moves to the first lane.
    for (uint query = firstQuery; query < min(firstQuery + 4, QUERIES); ++query) {
        const float normalizer = JOIN(NAME, _normalizer)(ARGUMENTS, sight.head, largest.x, totals.x);
        UNROLLED for (uint v = 0; v < OWN_VECTORS; ++v) {
            float results[WIDTH];
            UNROLLED for (uint w = 0; w < WIDTH; ++w) {
                results[w] = sums[v][w].x * normalizer;
                sums[v][w] = sums[v][w].yzwx;
            }
            if ((v * LANES + lane) * WIDTH < CHANNELS) {
                FINISH(OUTPUT_OF(sight.batch, sight.head, query) + (v * LANES + lane) * WIDTH, GATHERED(results));
            }
        }
        largest = largest.yzwx;
        totals = totals.yzwx;
    }
}

#endif
