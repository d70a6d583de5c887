#include "graph/Graph.hpp"
#include "ops/Inference.hpp"
#include "ops/Operators.hpp"
#include "system/LimitChecks.hpp"

#include <tenon/Cancellation.hpp>
#include <tenon/Elements.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

// The checks that all layers have in common.
namespace tenon {
namespace {

void CheckQuantization(const Operand& tensor, const std::string& what, bool mayBePerAxis) {
    const TensorInfo& info = tensor.info;
    // A stored value less the offset must be exact in fp32.
    constexpr int32_t kLargestOffset = 1 << 23;
    const int32_t offset = info.GetQuantizationOffset();
    Require(offset >= -kLargestOffset && offset <= kLargestOffset,
            "{} has the offset {}, but it must be within 2^23 of 0", what, offset);

    if (!info.HasMultipleQuantizationScales()) {
        const float scale = info.GetQuantizationScale();
        // Within these bounds a scale's inverse is normal in fp32. Converters come near the upper one for attention
        // masks.
        Require(scale >= 0x1p-126F && scale <= 0x1p121F, "{} has the scale {}, but it must be from 2^-126 to 2^121",
                what, scale);
        return;
    }
    Require(mayBePerAxis, "{} has a scale for each channel, which only weights and the input of a Dequantize may have",
            what);
    const std::vector<float> scales = info.GetQuantizationScales();
    const auto axis = info.GetQuantizationDim();
    const Sizes sizes = SizesOf(tensor);
    Require(axis && axis.value() < sizes.size() ? IsEqual(sizes[axis.value()], scales.size()) : Condition(false),
            "{} has {} scales, which is not the size of the quantized dimension of {}", what, scales.size(), sizes);
    // A channel whose weights are all 0 may have the scale 0.
    Require(std::ranges::all_of(scales, [](float scale) { return std::isfinite(scale) && scale >= 0; }),
            "{} has a scale that is negative or not finite", what);
}

/// The limits on a tensor with free sizes are checked again for each choice of those.
void CheckTensor(const Operand& tensor, const std::string& what, bool mayBePerAxis) {
    const TensorInfo& info = tensor.info;
    RequireKnown(info.GetDataType(), "the data type");
    Require(info.GetDataType() != DataType::BFloat16, "{} is BFloat16, which no backend takes", what);
    Require(HasCompleteShape(tensor), "{} has no complete shape", what);

    Dims least;
    for (const Size size : SizesOf(tensor)) {
        if (size.IsFree()) {
            Require(size >= 0, "{} has the size {}, which is below 0", what, size);
            size.GetFormula()->table->NoteDimension(size);
        }
        least.push_back(size.IsFree() ? 1 : SaturatedSize(size.Number()));
    }
    CheckTensorLimits(least, info.GetDataType(), what);
    if (info.IsQuantized()) {
        CheckQuantization(tensor, what, mayBePerAxis);
    }
}

Condition AgreesWith(const armnn::TensorShape& declared, const Operand& inferred) {
    if (declared.GetNumDimensions() == 0) {
        return true;
    }
    const Sizes sizes = RankOf(inferred) == 0 ? Sizes{1} : SizesOf(inferred); // as a TensorShape holds a scalar
    if (declared.GetNumDimensions() != sizes.size()) {
        return false;
    }
    Condition agrees = true;
    for (unsigned int axis = 0; axis < sizes.size(); ++axis) {
        agrees = declared.GetDimensionSpecificity(axis) ? agrees & IsEqual(declared[axis], sizes[axis]) : agrees;
    }
    return agrees;
}

void CheckDeclaredShape(const armnn::TensorShape& declared, const Operand& inferred, const ShapeRules& rules) {
    const bool isComplete = declared.AreAllDimensionsSpecified();
    Require(isComplete || rules.mayInfer,
            "an output has no complete TensorInfo: set one, or use ShapeInferenceMethod::InferAndValidate");
    const Condition agrees = AgreesWith(declared, inferred);
    if (agrees.IsSure() ||
        (isComplete && rules.allowExpandedDims && AreEqualButForOnes(DimsOf(declared), SizesOf(inferred)).IsSure())) {
        return;
    }
    std::ostringstream text;
    text << declared;
    Require(agrees, "the output's shape is declared as {}, but the inputs give {}", text.str(), SizesOf(inferred));
}

/// Gives an ElementwiseBinary the layer type that its operation has, if any, so that backends see one form only.
LayerType CanonicalType(const Layer& layer) {
    if (dynamic_cast<const armnn::ElementwiseBinaryDescriptor*>(layer.descriptor.get()) == nullptr) {
        return layer.type;
    }
    switch (layer.Parameters<armnn::ElementwiseBinaryDescriptor>().m_Operation) {
    case armnn::BinaryOperation::Add:
        return LayerType::Addition;
    case armnn::BinaryOperation::Sub:
        return LayerType::Subtraction;
    case armnn::BinaryOperation::Mul:
        return LayerType::Multiplication;
    case armnn::BinaryOperation::Div:
        return LayerType::Division;
    case armnn::BinaryOperation::Maximum:
        return LayerType::Maximum;
    case armnn::BinaryOperation::Minimum:
        return LayerType::Minimum;
    default:
        return LayerType::ElementwiseBinary;
    }
}

void Validate(Layer& layer, const ShapeRules& rules) {
    const Operator* definition = FindOperator(layer.type);
    Require(definition != nullptr, "Tenon has no {} layer", NameOf(layer.type));
    const armnn::BaseDescriptor* given = layer.descriptor.get();
    Require(given != nullptr && typeid(*given) == *definition->descriptor.type,
            "the descriptor is not that of a {} layer", NameOf(layer.type));
    Require(layer.inputs.size() == InputCount(layer) && layer.outputs.size() == OutputCount(layer),
            "it has {} inputs and {} outputs, but needs {} and {}", layer.inputs.size(), layer.outputs.size(),
            InputCount(layer), OutputCount(layer));
    layer.type = CanonicalType(layer);

    for (size_t slot = 0; slot < layer.inputs.size(); ++slot) {
        const OperandRole role = RoleOf(layer, slot);
        const bool mayBePerAxis = role == OperandRole::Weights || role == OperandRole::Bias ||
                                  slot >= ConnectedInputCount(layer) || layer.type == LayerType::Dequantize ||
                                  layer.type == LayerType::StandIn;
        CheckTensor(layer.inputs[slot], fmt::format("input {}", slot), mayBePerAxis);
    }
    std::vector<Operand> inferred = definition->infer(layer);
    for (size_t slot = 0; slot < layer.outputs.size(); ++slot) {
        CheckDeclaredShape(layer.Output(slot).GetShape(), inferred[slot], rules);
        CheckTensor(inferred[slot], fmt::format("output {}", slot),
                    layer.type == LayerType::Constant || layer.type == LayerType::Input);
        Operand& output = layer.outputs[slot];
        output.info = std::move(inferred[slot].info);
        output.freeAxes = inferred[slot].freeAxes;
        output.formulas = std::move(inferred[slot].formulas);
    }
}

} // namespace

void ValidateLayer(Layer& layer, const ShapeRules& rules) {
    CheckCancelled(); // every reader and every pass comes by here for each layer that it makes
    try {
        Validate(layer, rules);
    } catch (const armnn::InvalidArgumentException& error) { // from a shape or a descriptor
        throw armnn::LayerValidationException(error.what());
    }
}

void ValidateLayer(Layer& layer) { ValidateLayer(layer, ShapeRules()); }

std::vector<DataType> DataTypesOf(const Layer& layer) {
    std::vector<DataType> types;
    const auto add = [&](const Operand& operand) {
        if (std::ranges::find(types, operand.info.GetDataType()) == types.end()) {
            types.push_back(operand.info.GetDataType());
        }
    };
    for (size_t slot = 0; slot < layer.inputs.size(); ++slot) {
        if (RoleOf(layer, slot) == OperandRole::Data) {
            add(layer.inputs[slot]);
        }
    }
    if (layer.type != LayerType::Comparison && layer.type != LayerType::ArgMinMax) {
        std::ranges::for_each(layer.outputs, add);
    }
    return types;
}

} // namespace tenon
