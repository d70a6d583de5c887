#pragma once

#include "ops/Builder.hpp"

#include <deque>
#include <unordered_map>

namespace tenon {

/// Walks a resolved graph, and asks a rule for something better at each layer. The rule also sees the layers that it
/// adds itself. It must hold for all values of the free sizes: it compares sizes with ==, and doesn't fire on what it
/// can't prove.
///
/// A tensor that keeps its meaning keeps its id, so that `tenon compare` can find it in a graph that is not rewritten.
class Rewriter final : public Builder {
public:
    /// Gives what is to stand for a layer's only output, in any shape of that size, or nothing to keep the layer.
    using Rule = std::function<std::optional<Operand>(Rewriter&, const Layer&)>;

    /// `folding` is for the layers that the rule adds. No layer is dead afterwards.
    static void Run(Graph& graph, const Rule& rule, const Folding& folding = {.keepsDequantize = true});

    /// For a constant, a Constant layer without operands.
    const Layer& Producer(const Operand& tensor) const;

    /// Null if it is of another type, or moves data and also changes its scale. A Permute counts as a Transpose.
    const Layer* Producer(const Operand& tensor, LayerType type) const;

    /// Whether its producer is dead, or a constant unused, once the one layer that reads it is replaced.
    bool IsReadOnce(const Operand& tensor) const;

    /// The same layer with the same type of output, on other inputs.
    Operand Again(const Layer& layer, std::vector<Operand> inputs) {
        return AddShared(layer.type, layer.descriptor, std::move(inputs), layer.Output());
    }

    /// Adds a layer that is known to be valid, without asking the rule, and returns its first output.
    Operand AddAsItIs(Layer layer);

    std::vector<Operand> Append(Layer layer) override;

private:
    struct Tensor {
        const Layer* producer = nullptr;
        size_t reads = 0;
    };

    Rewriter(Graph& graph, const Rule& rule, const Folding& folding);

    std::optional<Operand> Improve(const Layer& layer);
    void Visit(Layer layer, const std::vector<size_t>& reads);
    const Layer& Store(Layer layer);
    void Keep(Layer layer) override { Store(std::move(layer)); }
    Tensor& FactsOf(TensorId id);

    const Rule& rule_;
    TensorId firstNewId_;
    std::deque<Layer> layers_;
    std::vector<Tensor> tensors_;                           // by id
    std::unordered_map<TensorId, Operand> replacements_;    // of the outputs of layers that have gone
    std::unordered_map<TensorId, TensorId> inheritedIds_;   // by the ids of new tensors
    std::unordered_map<const void*, size_t> constantReads_; // by address
    size_t depth_ = 0;
};

inline bool MovesAxes(const Layer& layer) {
    return layer.type == LayerType::Transpose || layer.type == LayerType::Permute;
}

/// Whether a layer's output has the type, the scale and the offset of its first input.
inline bool KeepsType(const Layer& layer) { return layer.Input().IsTypeSpaceMatch(layer.Output()); }

/// Such a convolution or dense layer on other inputs, with or without a bias.
Operand ProductOf(Builder& b, const Layer& product, std::vector<Operand> inputs, const TensorInfo& type = {});

} // namespace tenon
