#pragma once

#include "Sketch.hpp"

#include <armnn/Descriptors.hpp>

#include <vector>

/// The operators that a Sketch takes. Each has the three functions of Operator, whose last two arguments are optional:
/// its descriptor, and the output's type, which is else the natural one.
///
///     fused::Add::IsSupported(context, {aInfo, bInfo})
///     fused::Add::Create(sketch, {a, b}, {ConvertPolicy::Wrap})
///     fused::Comparison::Create(sketch, {a, b}, {armnn::ComparisonOperation::Less})
///     fused::Cast::Create(sketch, {a}, {}, TensorInfo({1}, DataType::Signed32))
namespace tenon::gpu::fused {

template <LayerType Type, typename Descriptor>
class Operator {
public:
    /// Whether the device can run it at all. An info that is marked constant counts as a constant of zeros.
    static Status IsSupported(const Context& context, const std::vector<TensorInfo>& inputs,
                              const Descriptor& descriptor = {}, const TensorInfo& output = {}) {
        std::vector<Tensor> tensors;
        tensors.reserve(inputs.size());
        for (const TensorInfo& info : inputs) {
            tensors.push_back({0, info});
        }
        return Sketch::IsSupported(context, LayerOf(tensors, descriptor, output));
    }

    /// The same, and whether it can join this sketch.
    static Status Validate(const Sketch& sketch, const std::vector<Tensor>& inputs, const Descriptor& descriptor = {},
                           const TensorInfo& output = {}) {
        return sketch.Validate(LayerOf(inputs, descriptor, output));
    }

    /// Throws InvalidArgumentException with Validate's reason, and then leaves the sketch as it was.
    static Tensor Create(Sketch& sketch, const std::vector<Tensor>& inputs, const Descriptor& descriptor = {},
                         const TensorInfo& output = {}) {
        return sketch.Create(LayerOf(inputs, descriptor, output));
    }

private:
    static Layer LayerOf(const std::vector<Tensor>& inputs, const Descriptor& descriptor, const TensorInfo& output) {
        using Stored =
            std::conditional_t<Type == LayerType::ElementwiseBinary, armnn::ElementwiseBinaryDescriptor, Descriptor>;
        return {Type, std::make_shared<Stored>(descriptor), inputs, {{0, output}}};
    }
};

/// The descriptor of one binary operation, which leaves only the policy to be given.
template <armnn::BinaryOperation Operation>
struct BinaryPolicy : armnn::ElementwiseBinaryDescriptor {
    BinaryPolicy(ConvertPolicy policy = ConvertPolicy::Saturate) : ElementwiseBinaryDescriptor(Operation, policy) {}
};

template <armnn::BinaryOperation Operation>
using Binary = Operator<LayerType::ElementwiseBinary, BinaryPolicy<Operation>>;

using Add = Binary<armnn::BinaryOperation::Add>;
using Sub = Binary<armnn::BinaryOperation::Sub>;
using Mul = Binary<armnn::BinaryOperation::Mul>;
using Div = Binary<armnn::BinaryOperation::Div>;
using Maximum = Binary<armnn::BinaryOperation::Maximum>;
using Minimum = Binary<armnn::BinaryOperation::Minimum>;
using SquaredDifference = Binary<armnn::BinaryOperation::SqDiff>;
using Power = Binary<armnn::BinaryOperation::Power>;
using FloorDiv = Binary<armnn::BinaryOperation::FloorDiv>;

using Comparison = Operator<LayerType::Comparison, armnn::ComparisonDescriptor>;
using Logic = Operator<LayerType::LogicalBinary, armnn::LogicalBinaryDescriptor>;
using Unary = Operator<LayerType::ElementwiseUnary, armnn::ElementwiseUnaryDescriptor>;
using Activation = Operator<LayerType::Activation, armnn::ActivationDescriptor>;
using Prelu = Operator<LayerType::Prelu, armnn::NullDescriptor>;
using Select = Operator<LayerType::Select, armnn::NullDescriptor>;
using Cast = Operator<LayerType::Cast, armnn::CastDescriptor>;
using Quantize = Operator<LayerType::Quantize, armnn::NullDescriptor>;
using Dequantize = Operator<LayerType::Dequantize, armnn::NullDescriptor>;

// Roots, over NHWC images. One may be a sketch's first operator.
using Convolution = Operator<LayerType::Convolution2d, armnn::Convolution2dDescriptor>;
using DepthwiseConvolution = Operator<LayerType::DepthwiseConvolution2d, armnn::DepthwiseConvolution2dDescriptor>;
using FullyConnected = Operator<LayerType::FullyConnected, armnn::FullyConnectedDescriptor>;
using Pooling = Operator<LayerType::Pooling2d, armnn::Pooling2dDescriptor>;

} // namespace tenon::gpu::fused
