#pragma once

#include "neon/kernels/FloatLines.hpp"

// What the kernels of attention have in common, whatever numbers they multiply.
namespace tenon::neon::TENON_ISA {

constexpr size_t kFloatsPerCacheLine = 16;

HWY_INLINE Vec<float> MinusInfinity() { return hn::Neg(hn::Inf(kFloatTag)); }

/// A hidden key's score is -infinity, even if it was NaN.
HWY_INLINE Vec<float> WithTerms(Vec<float> scores, Vec<float> terms) {
    return hn::IfThenElse(hn::Eq(terms, MinusInfinity()), terms, hn::Add(scores, terms));
}

/// What is taken from scores to keep exp from overflowing. While all are -infinity that would leave NaN.
HWY_INLINE Vec<float> ShiftFor(Vec<float> highest) {
    return hn::IfThenZeroElse(hn::Eq(highest, MinusInfinity()), highest);
}

/// Fetches one of `shares` parts of a key or a value, so that a pass over the block doesn't ask for all lines at once.
HWY_INLINE void FetchShare(const float* row, size_t length, size_t share, size_t shares) {
    for (size_t index = share * kFloatsPerCacheLine; index < length; index += shares * kFloatsPerCacheLine) {
        __builtin_prefetch(row + index);
    }
}

/// Adds their terms to the scores of one vector of queries across the lanes, and returns each query's highest score
/// so far. The vector starts at `lane`, and has its scores `stride` floats apart.
HWY_INLINE Vec<float> AddTermsAcross(const QueryBlock& queries, const KeyBlock& keys, size_t lane, float* scores,
                                     size_t stride) {
    auto highest = LoadFloats(queries.highest + lane);
    size_t done = 0;
    for (; keys.terms == nullptr && done + 4 <= keys.count; done += 4) {
        const auto score = [&](size_t next) { return LoadFloats(scores + (done + next) * stride); };
        highest = hn::Max(highest, hn::Max(hn::Max(score(0), score(1)), hn::Max(score(2), score(3))));
    }
    for (size_t key = done; key < keys.count; ++key) {
        auto score = LoadFloats(scores + key * stride);
        if (keys.terms != nullptr) {
            score = WithTerms(score, keys.areTermsShared ? hn::Set(kFloatTag, keys.terms[key])
                                                         : LoadFloats(keys.terms + key * queries.width + lane));
            hn::StoreU(score, kFloatTag, scores + key * stride);
        }
        highest = hn::Max(highest, score);
    }
    return highest;
}

} // namespace tenon::neon::TENON_ISA
