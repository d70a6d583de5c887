#pragma once

#include <armnn/LstmParams.hpp>
#include <tenon/backend/Layer.hpp>

#include <memory>

#include <string_view>
#include <vector>

namespace tenon {

class Builder;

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

    /// Builds the layer's results from other layers, for a backend that doesn't take it whole. Returns none if this one
    /// can't be lowered.
    std::vector<Operand> (*lower)(Builder&, const Layer&) = nullptr;

    /// For a type that backends have kernels for, whether this layer has the form that the SDK describes.
    bool (*isBasic)(const Layer&) = nullptr;
};

/// Null if Tenon has no such operator.
const Operator* FindOperator(LayerType type);
const Operator* FindOperator(std::string_view name);

size_t OutputCount(const Layer& layer);

/// The inputs that a program connects. Any after those are the constants that INetwork's function takes as arguments.
size_t ConnectedInputCount(const Layer& layer);

/// One of an LSTM's inputs from 3 on.
struct LstmConstant {
    const char* name;
    const armnn::ConstTensor* armnn::LstmInputParams::* member;
    const TensorInfo* armnn::LstmInputParamsInfo::* infoMember;
    size_t place = 0; ///< among all that there can be
};

/// Those that an LSTM with this descriptor has, in order.
std::vector<LstmConstant> LstmConstants(const armnn::LstmDescriptor& descriptor);

constexpr bool IsLstm(LayerType type) {
    return type == LayerType::Lstm || type == LayerType::UnidirectionalSequenceLstm || type == LayerType::QLstm ||
           type == LayerType::QuantizedLstm;
}

/// The descriptor of the Lstm that a layer of any of those types is computed as.
armnn::LstmDescriptor AsLstmDescriptor(LayerType type, const armnn::BaseDescriptor& descriptor);

/// Whether a layer has tensors that no kernel takes, and so must be computed in floats: one whose offset is outside its
/// type's range, or 16-bit weights in a transposed convolution.
bool NeedsFloats(const Layer& layer);

/// The layer's `lower` function, which is LowerToFloats if it needs that.
decltype(Operator::lower) LoweringOf(const Layer& layer);

/// Whether input 1 is weights, and input 2, if there is one, a bias.
constexpr bool HasWeights(LayerType type) {
    return type == LayerType::Convolution2d || type == LayerType::DepthwiseConvolution2d ||
           type == LayerType::FullyConnected || type == LayerType::Convolution3d ||
           type == LayerType::TransposeConvolution2d;
}

struct ShapeRules {
    bool mayInfer = true;           ///< outputs' infos may be missing or incomplete
    bool allowExpandedDims = false; ///< a declared shape may differ from the inferred one in dimensions of size 1
};

/// ValidateLayer with a network's own rules.
void ValidateLayer(Layer& layer, const ShapeRules& rules);

} // namespace tenon
