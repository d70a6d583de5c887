#pragma once

#include "ops/Lowerings.hpp"

#include <tenon/backend/Transformer.hpp>

// The layers of tenon/backend/Transformer.hpp, as readers and rewrites add them.
namespace tenon {

/// Along the last axis. `hasBias` need not be set.
Operand LayerNorm(Builder& b, LayerNormDescriptor descriptor, const Operand& x, const Operand& scale,
                  const std::optional<Operand>& bias = {});

/// 1 over the root of the mean square and epsilon. The axes stay.
Operand InverseSpread(Builder& b, const Operand& x, const Dims& axes, float epsilon);

Operand UpdateCache(Builder& b, const Operand& cache, const Operand& entries, const Operand& starts, size_t axis,
                    Size length, bool clearsRest);

/// The cache with the entries at these places along an axis, which are Signed32[batch, entries].
Operand ScatterEntries(Builder& b, const Operand& cache, const Operand& entries, const Operand& places, size_t axis);

/// One of an Attention layer's tensors of rank 4, with its layout.
struct Heads {
    static constexpr unsigned int kTokensOutermost = 0;
    static constexpr unsigned int kTokensBeforeHeads = 1;
    static constexpr unsigned int kHeadsBeforeTokens = 2;

    Operand tensor;
    unsigned int tokenAxis = kHeadsBeforeTokens;

    /// Where the batch, the heads, the tokens and the depth are in the tensor.
    Dims Axes() const;

    Size Batch() const { return SizesOf(tensor)[Axes()[0]]; }
    Size Count() const { return SizesOf(tensor)[Axes()[1]]; }
    Size Tokens() const { return SizesOf(tensor)[tokenAxis]; }
    Size Depth() const { return SizesOf(tensor).back(); }

    /// The tensor, transposed to have its tokens there.
    Operand WithTokensAt(Builder& b, unsigned int axis) const;
};

/// An Attention layer by the names of its inputs. The descriptor's fields that follow from those need not be set.
struct AttentionCall {
    static AttentionCall Of(const Layer& layer);

    /// The output has the descriptor's `outputTokenAxis`.
    Heads AddTo(Builder& b) const;

    /// One mask of rank 4 that also hides what the counts and the windows do.
    Operand WholeMask(Builder& b) const;

    /// The stages of the scores, in order.
    enum class Stage { Scaled, Capped, Masked, Probabilities };

    /// As [batch, heads, queries, keys], from simpler layers.
    Operand Scores(Builder& b, Stage stage) const;

    /// The values, weighted by probabilities of that shape, from simpler layers.
    Heads Weighted(Builder& b, const Operand& probabilities) const;

    Size PastTokens() const { return pastKeys ? pastKeys->Tokens() : 0; }

    AttentionDescriptor descriptor = {};
    Heads queries = {};
    Heads keys = {};
    Heads values = {};
    std::optional<Heads> pastKeys = {};
    std::optional<Heads> pastValues = {}; ///< in the layout of the past keys
    std::optional<Operand> mask = {};     ///< of any rank up to 4
    std::optional<Operand> counts = {};
    std::optional<Operand> sinks = {};
};

/// Scores, or a mask of either type, in which the keys are hidden where a Boolean is false.
Operand HiddenUnless(Builder& b, const Operand& isSeen, const Operand& x);

/// Throws unless input 0 is Float32 or Float64, and the first `count` inputs all have its type.
void RequireWideFloats(const Layer& layer, size_t count);

size_t LayerNormInputs(const Layer& layer);
size_t AttentionInputs(const Layer& layer);

std::vector<Operand> InferLayerNorm(const Layer& layer);
std::vector<Operand> InferRotary(const Layer& layer);
std::vector<Operand> InferCacheUpdate(const Layer& layer);
std::vector<Operand> InferAttention(const Layer& layer);

Results LowerLayerNorm(Builder& b, const Layer& layer);
Results LowerRotary(Builder& b, const Layer& layer);
Results LowerCacheUpdate(Builder& b, const Layer& layer);
Results LowerAttention(Builder& b, const Layer& layer);

} // namespace tenon
