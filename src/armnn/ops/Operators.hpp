#pragma once

#include <tenon/backend/Layer.hpp>

#include <memory>
#include <string_view>
#include <vector>

namespace tenon {

/// All that the core knows of an operator. Hand-built and parsed graphs both go through it.
struct Operator {
    LayerType type;

    /// A descriptor of the operator's kind, with default values.
    std::shared_ptr<armnn::BaseDescriptor> (*newDescriptor)();

    /// How many inputs a layer with this descriptor has.
    size_t (*inputCount)(const Layer&);

    /// Checks the descriptor and the inputs, and returns the outputs' infos. Where the layer's outputs have a type
    /// already, it is checked and kept. Throws LayerValidationException.
    std::vector<TensorInfo> (*infer)(const Layer&);
};

/// Null if Tenon has no such operator.
const Operator* FindOperator(LayerType type);
const Operator* FindOperator(std::string_view name);

size_t OutputCount(const Layer& layer);

/// Whether input 1 is weights, and input 2, if there is one, a bias.
constexpr bool HasWeights(LayerType type) {
    return type == LayerType::Convolution2d || type == LayerType::DepthwiseConvolution2d ||
           type == LayerType::FullyConnected;
}

struct ShapeRules {
    bool mayInfer = true;           ///< outputs' infos may be missing or incomplete
    bool allowExpandedDims = false; ///< a declared shape may differ from the inferred one in dimensions of size 1
};

/// ValidateLayer with a network's own rules.
void ValidateLayer(Layer& layer, const ShapeRules& rules);

} // namespace tenon
