#include "graph/Graph.hpp"
#include "ops/Inference.hpp"
#include "ops/Operators.hpp"
#include "system/LimitChecks.hpp"

#include <tenon/Elements.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

// The checks that all layers have in common.
namespace tenon {
namespace {

void CheckQuantization(const TensorInfo& info, const std::string& what, bool mayBePerAxis) {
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
    const Dims dims = DimsOf(info);
    Require(axis && axis.value() < dims.size() && dims[axis.value()] == scales.size(),
            "{} has {} scales, which is not the size of the quantized dimension of [{}]", what, scales.size(),
            fmt::join(dims, ","));
    // A channel whose weights are all 0 may have the scale 0.
    Require(std::ranges::all_of(scales, [](float scale) { return std::isfinite(scale) && scale >= 0; }),
            "{} has a scale that is negative or not finite", what);
}

void CheckInfo(const TensorInfo& info, const std::string& what, bool mayBePerAxis) {
    RequireKnown(info.GetDataType(), "the data type");
    Require(info.GetDataType() != DataType::BFloat16, "{} is BFloat16, which no backend takes", what);
    Require(info.GetShape().AreAllDimensionsSpecified(), "{} has no complete shape", what);

    CheckTensorLimits(DimsOf(info), info.GetDataType(), what);
    if (info.IsQuantized()) {
        CheckQuantization(info, what, mayBePerAxis);
    }
}

bool AgreesWith(const armnn::TensorShape& declared, const armnn::TensorShape& inferred) {
    if (declared.GetNumDimensions() == 0) {
        return true;
    }
    bool agrees = declared.GetNumDimensions() == inferred.GetNumDimensions();
    for (unsigned int axis = 0; agrees && axis < declared.GetNumDimensions(); ++axis) {
        agrees = !declared.GetDimensionSpecificity(axis) || declared[axis] == inferred[axis];
    }
    return agrees;
}

void CheckDeclaredShape(const armnn::TensorShape& declared, const TensorInfo& inferred, const ShapeRules& rules) {
    const bool isComplete = declared.AreAllDimensionsSpecified();
    Require(isComplete || rules.mayInfer,
            "an output has no complete TensorInfo: set one, or use ShapeInferenceMethod::InferAndValidate");
    if (AgreesWith(declared, inferred.GetShape()) ||
        (isComplete && rules.allowExpandedDims && SameButForOnes(declared, inferred.GetShape()))) {
        return;
    }
    std::ostringstream text;
    text << declared;
    Require(false, "the output's shape is declared as {}, but the inputs give {}", text.str(),
            ToString(DimsOf(inferred)));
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
    const auto expected = definition->newDescriptor();
    const armnn::BaseDescriptor* wanted = expected.get();
    const armnn::BaseDescriptor* given = layer.descriptor.get();
    Require(given != nullptr && typeid(*given) == typeid(*wanted), "the descriptor is not that of a {} layer",
            NameOf(layer.type));
    Require(layer.inputs.size() == definition->inputCount(layer) && layer.outputs.size() == OutputCount(layer),
            "it has {} inputs and {} outputs, but needs {} and {}", layer.inputs.size(), layer.outputs.size(),
            definition->inputCount(layer), OutputCount(layer));
    layer.type = CanonicalType(layer);

    for (size_t slot = 0; slot < layer.inputs.size(); ++slot) {
        const bool mayBePerAxis = (HasWeights(layer.type) && slot > 0) || slot >= ConnectedInputCount(layer) ||
                                  layer.type == LayerType::Dequantize || layer.type == LayerType::StandIn;
        CheckInfo(layer.inputs[slot].info, fmt::format("input {}", slot), mayBePerAxis);
    }
    std::vector<TensorInfo> inferred = definition->infer(layer);
    for (size_t slot = 0; slot < layer.outputs.size(); ++slot) {
        CheckDeclaredShape(layer.Output(slot).GetShape(), inferred[slot], rules);
        CheckInfo(inferred[slot], fmt::format("output {}", slot),
                  layer.type == LayerType::Constant || layer.type == LayerType::Input);
        layer.outputs[slot].info = std::move(inferred[slot]);
    }
}

} // namespace

void ValidateLayer(Layer& layer, const ShapeRules& rules) {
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
    const size_t firstInput = layer.type == LayerType::Select ? 1 : 0;
    const bool hasIndices = layer.type == LayerType::Gather || layer.type == LayerType::GatherNd ||
                            layer.type == LayerType::ScatterNd || layer.type == LayerType::ReverseV2;
    const size_t endInput = HasWeights(layer.type) || hasIndices ? 1 : ConnectedInputCount(layer);
    for (size_t slot = firstInput; slot < endInput; ++slot) {
        add(layer.inputs[slot]);
    }
    if (layer.type != LayerType::Comparison && layer.type != LayerType::ArgMinMax) {
        std::ranges::for_each(layer.outputs, add);
    }
    return types;
}

} // namespace tenon
