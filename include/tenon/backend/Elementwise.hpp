#pragma once

#include "ElementwiseTable.hpp"
#include "Layer.hpp"

#include <tenon/Elements.hpp>

#include <optional>
#include <vector>

namespace tenon {

/// The kind of number that an elementwise layer computes in, between loading its inputs and storing its output.
enum class Domain {
    Float32, ///< float and quantized types
    Float64, ///< Float64, FloorDiv, and quantized sums and differences whose output steps are too fine for fp32
    Integer, ///< integer types and Boolean: the exact result, wrapped or saturated to the output's type
};

/// Whether an operator is ever computed in Domain::Float64 for narrower types.
constexpr bool MayNeedFloat64(ElementwiseOp op) {
    return op == ElementwiseOp::Addition || op == ElementwiseOp::Subtraction ||
           op == ElementwiseOp::SquaredDifference || op == ElementwiseOp::FloorDiv;
}

/// What an elementwise layer computes, whichever of Arm NN's layer types it has.
struct Elementwise {
    ElementwiseOp op{};
    float alpha = 0;
    float beta = 0;
    ConvertPolicy policy = ConvertPolicy::Saturate;
    Domain domain = Domain::Float32;
    std::vector<ElementType> inputs = {};
    ElementType output = {};
};

/// Whether a result is multiplied by the inverse of the output's scale, which is faster, and not divided by the scale.
/// That is so for operators of two 8-bit inputs.
inline bool ScalesByInverse(const Elementwise& operation) {
    return operation.inputs.size() == 2 && operation.domain == Domain::Float32 &&
           armnn::IsQuantized8BitType(operation.output.type);
}

/// Nothing for other layers, and for a Dequantize with a scale for each channel.
TENON_API std::optional<Elementwise> AsElementwise(const Layer& layer);

/// Computes `count` results on the host as CpuRef does, from inputs that each have that many elements. It is slow, and
/// meant for making tables. Returns false if an integer was divided by zero.
TENON_API bool EvaluateElementwise(const Elementwise& operation, const std::vector<const void*>& inputs, void* output,
                                   size_t count);

/// The layer types that Elementwise describes.
inline constexpr LayerType kElementwiseLayers[] = {
    LayerType::Addition,          LayerType::Subtraction, LayerType::Multiplication,
    LayerType::Division,          LayerType::Maximum,     LayerType::Minimum,
    LayerType::ElementwiseBinary, LayerType::Prelu,       LayerType::Comparison,
    LayerType::LogicalBinary,     LayerType::Select,      LayerType::ElementwiseUnary,
    LayerType::Activation,        LayerType::Floor,       LayerType::Cast,
    LayerType::Quantize,          LayerType::Dequantize};

} // namespace tenon
