// An Attention layer. Both of the templates that follow go over the keys in steps, and keep each query's largest score
// and its sum of powers so far. So no score reaches global memory. This is what they have in common.
//
// A key is named by its position: those of the past that are there come first, and then the others.

// The keys of one head in one batch.
#define SIGHT JOIN(NAME, _Sight)
typedef struct {
    uint batch;
    uint head;
    uint pastKeys;
    uint keys;
    int firstQuery; // its position
} SIGHT;

static SIGHT JOIN(NAME, _sight)(PARAMETERS, uint headOfAll) {
    SIGHT sight = {headOfAll / HEADS, headOfAll % HEADS, PAST, PAST + KEYS, PAST};
#if defined(COUNT_OF) && HAS_PAST
    sight.firstQuery = sight.pastKeys = clamp(COUNT_OF(sight.batch), 0, (int)PAST);
    sight.keys = sight.pastKeys + KEYS;
#elif defined(COUNT_OF)
    sight.keys = clamp(COUNT_OF(sight.batch), 0, (int)KEYS);
    sight.firstQuery = (int)sight.keys - (int)QUERIES;
#endif
    return sight;
}

// The first key that any of some queries sees, and the one after the last.
static uint2 JOIN(NAME, _keysInSight)(SIGHT sight, uint firstQuery, uint lastQuery) {
    int2 range = (int2)(0, (int)sight.keys);
#if defined(LOOK_BACK)
    range.x = sight.firstQuery + (int)firstQuery - LOOK_BACK;
#endif
#if defined(LOOK_AHEAD)
    range.y = sight.firstQuery + (int)lastQuery + LOOK_AHEAD + 1;
#endif
    return convert_uint2(clamp(range, (int2)0, (int2)((int)sight.keys)));
}

// Pointers to rows. A step that sticks out repeats the last key.
#define QUERY_ROW(sight, query) ROW_queries(sight.batch, sight.head, query)
#define NEW_ROW(ROW, sight, key) ROW(sight.batch, sight.head / GROUP_HEADS, min(key, sight.keys - 1) - sight.pastKeys)
#if HAS_PAST
#define ANY_ROW(PAST_ROW, ROW, sight, key)                                                                             \
    (min(key, sight.keys - 1) < sight.pastKeys ? PAST_ROW(sight.batch, sight.head / GROUP_HEADS, min(key, sight.keys - 1)) \
                                               : NEW_ROW(ROW, sight, key))
#else
#define ANY_ROW(PAST_ROW, ROW, sight, key) NEW_ROW(ROW, sight, key)
#endif
#define KEY_ROW(sight, key) ANY_ROW(ROW_pastKeys, ROW_keys, sight, key)
#define VALUE_ROW(sight, key) ANY_ROW(ROW_pastValues, ROW_values, sight, key)

// What the softmax gets for a query times a key.
static float JOIN(NAME, _score)(PARAMETERS, SIGHT sight, uint query, uint key, float product) {
    float score = product * SCALE;
#if defined(SOFTCAP)
    score = tanh(score / SOFTCAP) * SOFTCAP;
#endif
#if defined(MASKED)
    const uint last = min(key, sight.keys - 1);
    score = MASKED(score, sight.batch, sight.head, query, last < sight.pastKeys ? last : last - sight.pastKeys + PAST);
#endif
    bool isSeen = key < sight.keys;
    const int ahead = (int)key - sight.firstQuery - (int)query;
#if defined(LOOK_BACK)
    isSeen &= ahead >= -LOOK_BACK;
#endif
#if defined(LOOK_AHEAD)
    isSeen &= ahead <= LOOK_AHEAD;
#endif
    return isSeen ? score : -INFINITY;
}

// What is taken from scores before they become powers: the largest, unless all have been masked out.
#define BASE_OF(largest) ((largest) == -INFINITY ? 0.0f : (largest))

// What a query's sums are multiplied by in the end.
static float JOIN(NAME, _normalizer)(PARAMETERS, uint head, float largest, float total) {
    float shrinking = 1;
#if defined(SINK_OF)
    const float base = BASE_OF(fmax(largest, SINK_OF(head)));
    shrinking = EXP(largest - base);
    total = total * shrinking + EXP(SINK_OF(head) - base);
#endif
    return total == 0 && (ZEROES_EMPTY_ROWS || PAST + KEYS == 0) ? 0 : shrinking / total;
}

