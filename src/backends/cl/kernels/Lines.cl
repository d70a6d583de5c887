// A norm, a softmax or the like. LANES work-items share each of COUNT lines of LENGTH elements. The generated function
// passes over a line once for each sum or maximum, and once more to store. Each pass computes its terms anew from the
// inputs, which are in the cache or still in registers by then.

// The sum or the maximum of a value over the work-items of a line.
#if LANES == 1
#define JOIN_LANES(value, JOIN_VALUES)
#elif defined(HAS_SHUFFLE) && LANES <= 32 && GROUP_SIZE >= 32
#define JOIN_LANES(value, JOIN_VALUES)                                                                                 \
    UNROLLED for (uint apart = LANES / 2; apart > 0; apart /= 2) {                                                     \
        const float other = FromOtherLane(value, apart);                                                               \
        value = JOIN_VALUES(value, other);                                                                             \
    }
#else
#define MEETS_IN_MEMORY
#define JOIN_LANES(value, JOIN_VALUES) REDUCE_ACROSS_LANES(value, shared, get_local_id(0) % LANES, 1, JOIN_VALUES)
#endif

float JOIN(NAME, _sum)(float value, local float* shared) {
    JOIN_LANES(value, SUM_OF);
    return value;
}

float JOIN(NAME, _max)(float value, local float* shared) {
    JOIN_LANES(value, MAX_OR_NAN);
    return value;
}

KERNEL {
#if defined(MEETS_IN_MEMORY)
    local float shared[GROUP_SIZE];
#else
    local float* const shared = 0;
#endif
    const uint line = GROUP_ID * (GROUP_SIZE / LANES) + (uint)get_local_id(0) / LANES;
    JOIN(NAME, _passes)(ARGUMENTS, min(line, COUNT - 1), line < COUNT, get_local_id(0) % LANES, shared);
}
