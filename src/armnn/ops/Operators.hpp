#pragma once

#include <armnn/LstmParams.hpp>
#include <tenon/Array.hpp>
#include <tenon/backend/Layer.hpp>

#include <memory>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace tenon {

class Builder;

/// What an operator does with one of its inputs.
enum class OperandRole {
    Data, ///< its type is among those that a factory row must list
    Weights,
    Bias,
    Indices,   ///< or axes
    Condition, ///< Boolean
    Other,     ///< such as a norm's statistics, or a scatter's updates
};

/// An operator's inputs and outputs.
struct Slots {
    /// How many a layer with this descriptor has.
    size_t (*inputCount)(const Layer&);
    size_t (*outputCount)(const Layer&);

    /// By slot. Any later input has the last role.
    std::array<OperandRole, 4> roles = {};

    /// The inputs that a program connects. Any after those are constants that INetwork's function takes as arguments.
    size_t connectedInputs = SIZE_MAX;
};

struct DescriptorKind {
    const std::type_info* type;
    std::shared_ptr<armnn::BaseDescriptor> (*make)(); ///< with default values
};

/// All that the core knows of an operator. Hand-built and parsed graphs both go through it.
struct Operator {
    LayerType type;
    DescriptorKind descriptor;
    Slots slots;

    /// Checks the descriptor and the inputs, and returns the outputs' types and sizes. Where the layer's outputs have a
    /// type already, it is checked and kept. Throws LayerValidationException.
    std::vector<Operand> (*infer)(const Layer&);

    /// Builds the layer's results from other layers, for a backend that doesn't take it whole. Returns none if this one
    /// can't be lowered.
    std::vector<Operand> (*lower)(Builder&, const Layer&) = nullptr;

    /// For a type that backends have kernels for, whether this layer has the form that the SDK describes.
    bool (*isBasic)(const Layer&) = nullptr;

    /// For a table, its output. The layer has no free sizes.
    Array (*generate)(const Layer&) = nullptr;
};

/// Null if Tenon has no such operator.
const Operator* FindOperator(LayerType type);
const Operator* FindOperator(std::string_view name);

// Each of these is for a layer whose operator exists.
size_t InputCount(const Layer& layer);
size_t OutputCount(const Layer& layer);
size_t ConnectedInputCount(const Layer& layer);
OperandRole RoleOf(const Layer& layer, size_t slot);

/// Whether it is a layer of Tables.hpp.
bool IsTable(const Layer& layer);

/// Whether its lowering is not its definition, and it has the form that backends are offered.
bool IsBasic(const Layer& layer);

/// Whether input 1 is weights, and input 2, if there is one, a bias.
bool HasWeights(LayerType type);

/// Whether it is a layer that Convolution describes.
inline bool IsProduct(const Layer& layer) {
    return layer.type == LayerType::Convolution2d || layer.type == LayerType::DepthwiseConvolution2d ||
           layer.type == LayerType::FullyConnected;
}

/// The axis of such a layer's weights that counts its output channels.
unsigned int OutputAxisOfWeights(const Layer& product);

/// For each dimension of a Transpose's or a Permute's output, the dimension of the input that it is.
Dims SourceAxesOf(const Layer& layer);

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

struct ShapeRules {
    bool mayInfer = true;           ///< outputs' infos may be missing or incomplete
    bool allowExpandedDims = false; ///< a declared shape may differ from the inferred one in dimensions of size 1
};

/// ValidateLayer with a network's own rules.
void ValidateLayer(Layer& layer, const ShapeRules& rules);

} // namespace tenon
