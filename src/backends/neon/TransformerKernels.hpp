#pragma once

#include "neon/Kernels.hpp"

// The part of the border in Kernels.hpp that serves a transformer's layers. Here strides count floats.
namespace tenon::neon {

struct LayerNormTask {
    const float* input;
    const float* scale;
    const float* bias; ///< may be null
    float* output;
    size_t lines;
    size_t length;
    float epsilon;
    bool isRms;
    /// The scale and the bias then have an element for each line, and not for each place in one. Both may be null.
    bool scalesWholeLines = false;
};

/// Neighbouring lines of a Rotary layer.
struct RotaryTask {
    const float* input;
    const float* cosines;
    const float* sines;
    float* output;
    size_t lines;
    size_t length;
    size_t tableStride; ///< from one line's entries to the next one's
    size_t width;
    bool isInterleaved;
    bool hasEntryForEachElement;
};

/// Attention takes so many keys at a time. Their scores for a block of queries then stay in the L1 cache.
constexpr size_t kKeyBlock = 64;

/// The most queries in a block, on any instruction set.
constexpr size_t kMostQueries = 64;

/// A product's tile has at most this many rows, and may write all of them.
constexpr size_t kTallestTile = 8;

/// Queries that share their keys, with a softmax that is under way: `totals` and `sums` are the sums of the weights
/// and of the weighted values so far, where a key's weight is exp(score - highest).
///
/// Many queries lie *across* the lanes: each array is then [index][query], with `width` queries. A few lie *along*
/// them: each array is then [query][index], with its rows padded to whole vectors, and those of scores to kKeyBlock.
struct QueryBlock {
    const float* queries; ///< scaled, and padded with zeros
    size_t count;
    size_t width; ///< `count` in whole vectors
    size_t depth;
    size_t valueDepth;
    float softcap; ///< if above 0, the queries are already divided by it

    float* scores; ///< scratch
    float* highest;
    float* totals;
    float* sums;
};

/// Up to kKeyBlock keys and their values, where the layer's inputs have them.
struct KeyBlock {
    const float* keys;
    const float* values;
    size_t keyStride;
    size_t valueStride;
    size_t count;
    size_t following; ///< how many more keys come after these at the same stride, and are worth fetching

    /// What is added to the scores, or null. It is laid out as they are or, if `areTermsShared`, one for each key.
    const float* terms = nullptr;
    bool areTermsShared = false;
};

/// A term at or below this leaves a key no weight beside one with an ordinary score. Exporters use the lowest float.
constexpr float kNegligibleTerm = -1e30F;

/// What holds for all of some terms.
struct TermSummary {
    bool areZero = true;
    bool areHidden = true; ///< -infinity
    bool areNegligible = true;
};

struct TransformerKernels {
    size_t lanes;
    size_t mostQueries; ///< across the lanes

    void (*layerNorm)(const LayerNormTask&);
    void (*rotary)(const RotaryTask&);

    void (*attendAcross)(const QueryBlock&, const KeyBlock&);
    void (*attendAlong)(const QueryBlock&, const KeyBlock&);

    /// Writes whole vectors of terms for `count` elements of a mask, and narrows the summary by them.
    void (*readMask)(const std::byte* mask, bool isBoolean, size_t count, float* terms, TermSummary& summary);

    /// Sets the target to `factor` times the source, or adds that to it.
    void (*scale)(const float* source, float factor, float* target, size_t count, bool adds);
};

} // namespace tenon::neon
