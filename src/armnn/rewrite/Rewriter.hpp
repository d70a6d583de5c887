#pragma once

#include "formats/import/ModelSource.hpp"
#include "ops/Builder.hpp"

#include <deque>

namespace tenon {

/// Builds a resolved graph again without its dead layers, and asks a rule for something better at each. The rule also
/// sees the layers that it adds itself. Constants are folded, but for a Dequantize of weights.
class Rewriter final : public Builder {
public:
    /// Gives what is to stand for a layer's only output, in any shape of that size, or nothing to keep the layer.
    using Rule = std::function<std::optional<Operand>(Rewriter&, const Layer&)>;

    static Graph Run(Graph graph, const Folder& fold, const Rule& rule);

    const Layer& Producer(const Operand& tensor) const { return layers_[tensors_[tensor.id].producer]; }
    /// Null if it is of another type.
    const Layer* Producer(const Operand& tensor, LayerType type) const {
        return Producer(tensor).type == type ? &Producer(tensor) : nullptr;
    }

    /// Whether its producer is dead once the one layer that reads it is replaced.
    bool IsReadOnce(const Operand& tensor) const { return tensors_[tensor.id].reads <= 1; }

    /// The same layer with the same type of output, on other inputs.
    Operand Again(const Layer& layer, std::vector<Operand> inputs) {
        return AddShared(layer.type, layer.descriptor, std::move(inputs), layer.Output());
    }

    /// Adds a valid layer without asking the rule.
    std::vector<Operand> Keep(Layer layer);

private:
    Rewriter(const Folder& fold, const Rule& rule) : fold_(fold), rule_(rule) {}
    std::vector<Operand> Append(Layer layer) override;

    struct Tensor {
        size_t producer;
        size_t reads = 0;
    };

    const Folder& fold_;
    const Rule& rule_;
    std::deque<Layer> layers_;
    std::vector<Tensor> tensors_;
    const Layer* original_ = nullptr; // whose name and place new layers take
    size_t depth_ = 0;
};

/// Moves transposes past the layers that don't mind, until they meet and cancel.
Graph SinkTransposes(Graph graph, const Folder& fold);

/// Moves constant factors and terms into the weights and biases before them, and makes a spelled-out GELU one layer.
Graph FoldArithmetic(Graph graph, const Folder& fold);

/// Makes quantized layers of float ones between a Dequantize and a Quantize.
Graph FoldQuantization(Graph graph, const Folder& fold);

/// All of those, for formats whose exporters spell everything out in floats, with the channels first.
Graph Simplify(Graph graph, const Folder& fold);

bool IsProduct(const Layer& layer);
/// The axis of such a layer's weights that counts its output channels.
unsigned int OutputAxisOfWeights(const Layer& product);
/// Such a layer on other inputs, with or without a bias.
Operand ProductOf(Builder& b, const Layer& product, std::vector<Operand> inputs, const TensorInfo& type = {});

} // namespace tenon
