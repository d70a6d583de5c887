#pragma once

#include "Layer.hpp"

// The layers of a transformer. Each is built from simpler ones for a backend that has no row for it. Their real
// numbers are all Float32 or all Float64.
namespace tenon {

/// Normalizes each line along the last axis: `(x - mean) / sqrt(variance + epsilon) * scale + bias`.
///
/// The inputs are x, the scale and, if `hasBias`, the bias. Those two are vectors as long as a line.
struct LayerNormDescriptor : armnn::DescriptorWithFields<LayerNormDescriptor> {
    float epsilon = 1e-5F;
    bool isRms = false; ///< the mean is taken to be 0
    bool hasBias = false;

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Epsilon", self.epsilon);
        field("IsRms", self.isRms);
        field("HasBias", self.hasBias);
    }
};

/// Turns pairs of elements along the last axis: (a, b) becomes (a * cos - b * sin, b * cos + a * sin).
///
/// The inputs are x, the cosines and the sines, of rank 4. The two tables have one shape, which broadcasts to x's but
/// for the last axis. There they have an entry for each pair, or else one for each of the `width` elements.
struct RotaryDescriptor : armnn::DescriptorWithFields<RotaryDescriptor> {
    unsigned int width = 0;     ///< how many elements of each line turn. It is even, and the rest are copied.
    bool isInterleaved = false; ///< a pair is two neighbours, and not two that are width / 2 apart

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Width", self.width);
        field("IsInterleaved", self.isInterleaved);
    }
};

/// A cache with new entries, which each batch has at a place of its own.
///
/// The inputs are the cache, the entries, and a Signed32 start along `axis` for each index of axis 0. The output is the
/// cache, padded with zeros to `length`, with the entries in place. The run fails if they don't fit.
struct CacheUpdateDescriptor : armnn::DescriptorWithFields<CacheUpdateDescriptor> {
    unsigned int axis = 2;
    unsigned int length = 0;
    bool clearsRest = false; ///< all after the entries is 0

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Axis", self.axis);
        field("Size", self.length);
        field("ClearsRest", self.clearsRest);
    }
};

/// `softmax(scale * queries * transposed keys + mask) * values`, for each batch and head.
///
/// Queries, keys, values and the output have rank 4: [batch, heads, depth], with the tokens inserted at their *token
/// axis*. So 2 means [batch, heads, tokens, depth], and 1 means [batch, tokens, heads, depth]. Keys and values may have
/// fewer heads than the queries, each of which then serves a group of neighbours. A batch of 1 broadcasts in any input,
/// and so does a single query against a mask of several.
///
/// After those three inputs come, as far as the descriptor has them:
///
/// - The *past* keys and values, which count as if they were concatenated before the others.
/// - The *mask*, of rank 4, which broadcasts to [batch, heads, queries, past and other keys]. It is added to the scores
///   or, if it is Boolean, hides the keys where it is false.
/// - The *counts*, a Signed32 for each batch: only so many of the past keys are there or, without a past, so many of
///   the keys. A count is clamped to the tokens that are stored.
/// - The *sinks*, a score for each head of one more key, whose value is 0.
///
/// The keys that are there have the positions 0, 1, 2 and so on. The first query's is the count of past keys. With
/// counts but no past, the last query has the position of the last key.
///
/// A backend may skip hidden keys, so it is open whether a NaN in their values reaches the output.
struct AttentionDescriptor : armnn::DescriptorWithFields<AttentionDescriptor> {
    static constexpr int kUnlimited = -1;

    float scale = 1;
    float softcap = 0; ///< if above 0, a scaled score s becomes softcap * tanh(s / softcap) before it is masked

    /// How far before and after its own position a query sees keys. Causal attention looks ahead by 0.
    int lookBack = kUnlimited;
    int lookAhead = kUnlimited;

    /// A query whose scores are all -infinity gives 0, and not NaN as a softmax does. With no keys, it always gives 0.
    bool zeroesEmptyRows = false;

    bool hasPast = false;
    bool hasMask = false;
    bool hasCounts = false;
    bool hasSinks = false;

    unsigned int queryTokenAxis = 2;
    unsigned int keyTokenAxis = 2;
    unsigned int valueTokenAxis = 2;
    unsigned int pastTokenAxis = 2;
    unsigned int outputTokenAxis = 2;

    /// The slot of the past keys. That of the past values is the next.
    static constexpr size_t kPastSlot = 3;
    size_t MaskSlot() const { return kPastSlot + (hasPast ? 2 : 0); }
    size_t CountsSlot() const { return MaskSlot() + (hasMask ? 1 : 0); }
    size_t SinksSlot() const { return CountsSlot() + (hasCounts ? 1 : 0); }
    size_t InputCount() const { return SinksSlot() + (hasSinks ? 1 : 0); }

    bool LimitsSight() const { return lookBack != kUnlimited || lookAhead != kUnlimited; }

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Scale", self.scale);
        field("Softcap", self.softcap);
        field("LookBack", self.lookBack);
        field("LookAhead", self.lookAhead);
        field("ZeroesEmptyRows", self.zeroesEmptyRows);
        field("HasPast", self.hasPast);
        field("HasMask", self.hasMask);
        field("HasCounts", self.hasCounts);
        field("HasSinks", self.hasSinks);
        field("QueryTokenAxis", self.queryTokenAxis);
        field("KeyTokenAxis", self.keyTokenAxis);
        field("ValueTokenAxis", self.valueTokenAxis);
        field("PastTokenAxis", self.pastTokenAxis);
        field("OutputTokenAxis", self.outputTokenAxis);
    }
};

/// An Attention layer's sizes, and where its tensors have their elements.
struct TENON_API Attention {
    explicit Attention(const Layer& layer);

    /// In elements, and 0 along an axis of size 1. The last axis is contiguous.
    struct Strides {
        size_t batch = 0;
        size_t head = 0;
        size_t token = 0;

        size_t Offset(size_t batchIndex, size_t headIndex, size_t tokenIndex) const {
            return batchIndex * batch + headIndex * head + tokenIndex * token;
        }
    };

    /// The past keys and values, or the others.
    struct Segment {
        size_t tokens = 0;
        Strides keys;
        Strides values;
    };

    /// Query heads for each head of the keys.
    size_t GroupSize() const { return heads / keyHeads; }

    AttentionDescriptor descriptor;
    size_t batch = 0;
    size_t heads = 0;
    size_t keyHeads = 0;
    size_t queryTokens = 0;
    size_t depth = 0; ///< of queries and keys
    size_t valueDepth = 0;

    Strides queries;
    Segment past; ///< of no tokens if there is none
    Segment current;
    Strides output;

    Strides mask; ///< whose tokens are the queries
    size_t maskKeyStride = 0;
    bool isMaskBoolean = false;
    size_t countStride = 0;
};

} // namespace tenon
