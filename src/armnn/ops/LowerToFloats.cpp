#include "ops/Inference.hpp"
#include "ops/Lowerings.hpp"
#include "ops/Operators.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>

// Quantized layers that Arm NN's programs build and that no kernel takes. Kernels pad with the offset and keep it in
// the tensor's type, so a tensor whose offset doesn't fit that type reaches them only through a Cast, which ignores it.
namespace tenon {
namespace {

bool HasStrayOffset(const Operand& tensor) {
    if (!tensor.info.IsQuantized()) {
        return false;
    }
    const IntegerRange range = RangeOf(tensor.info.GetDataType());
    const int32_t offset = tensor.info.GetQuantizationOffset();
    return offset < range.lowest || offset > range.highest;
}

/// (stored - offset) * scale, with one scale or with one for each index of `axis`.
Operand ScaledByHand(Builder& b, const Operand& x, const std::vector<float>& scales, size_t axis) {
    Dims dims;
    if (scales.size() > 1) {
        dims.assign(RankOf(x), 1);
        Require(axis < dims.size(), "{} has no dimension {} for its scales", x, axis);
        dims[axis] = scales.size();
    }
    const Operand stored = b.Cast(x, {{1}, DataType::Float32});
    const auto offset = static_cast<float>(x.info.IsQuantized() ? x.info.GetQuantizationOffset() : 0);
    return b.Times(b.Minus(stored, b.Scalar(offset)), b.Floats(dims, scales));
}

Operand RealBias(Builder& b, const Layer& layer) {
    std::vector<float> scales = layer.Input(2).GetQuantizationScales();
    if (scales == std::vector{0.0F}) {
        scales = layer.Input(1).GetQuantizationScales();
        for (float& scale : scales) {
            scale *= layer.Input().GetQuantizationScale();
        }
    }
    return ScaledByHand(b, b.Reshape(layer.inputs[2], {CountOf(layer.inputs[2])}), scales, 0);
}

Operand RealInput(Builder& b, const Layer& layer, size_t slot) {
    const Operand& x = layer.inputs[slot];
    if (RoleOf(layer, slot) == OperandRole::Bias && IsIntegerType(x.info.GetDataType())) {
        return RealBias(b, layer);
    }
    if (HasStrayOffset(x)) {
        const auto axis = x.info.GetQuantizationDim();
        return ScaledByHand(b, x, x.info.GetQuantizationScales(), axis ? axis.value() : 0);
    }
    return x.info.IsQuantized() ? b.ToFloat(x) : x;
}

Operand QuantizedByHand(Builder& b, const Operand& x, const TensorInfo& type) {
    const Operand steps = b.Over(b.ToFloat(x), b.Scalar(type.GetQuantizationScale()));
    const auto offset = static_cast<float>(type.GetQuantizationOffset());
    return b.Cast(b.Plus(b.Unary(armnn::UnaryOperation::Round, steps), b.Scalar(offset)), type);
}

Layer WithRealTensors(Builder& b, const Layer& layer) {
    Layer real = layer;
    for (size_t slot = 0; slot < layer.inputs.size(); ++slot) {
        real.inputs[slot] = RealInput(b, layer, slot);
    }
    for (Operand& output : real.outputs) {
        if (output.info.IsQuantized()) {
            output.info = {output.info.GetShape(), DataType::Float32};
        }
    }
    if (layer.type == LayerType::Pad) {
        auto pad = layer.Parameters<armnn::PadDescriptor>();
        const ElementType type(layer.Output());
        pad.m_PadValue = (pad.m_PadValue - static_cast<float>(type.offset)) * type.scale;
        real.descriptor = Share(std::move(pad));
    }
    return real;
}

} // namespace

bool NeedsFloats(const Layer& layer) {
    if (layer.type == LayerType::TransposeConvolution2d && layer.Input(1).GetDataType() == DataType::QSymmS16) {
        return true;
    }
    if (std::ranges::none_of(layer.inputs, HasStrayOffset) && std::ranges::none_of(layer.outputs, HasStrayOffset)) {
        return false;
    }
    switch (layer.type) {
    case LayerType::Input:
    case LayerType::Output:
    case LayerType::Constant:
    case LayerType::Cast:
    case LayerType::StandIn:
    case LayerType::DetectionPostProcess:
        return false;
    case LayerType::Reshape:
        return !layer.Input().IsTypeSpaceMatch(layer.Output());
    default:
        return !IsLstm(layer.type); // those are lowered to floats in any case
    }
}

decltype(Operator::lower) LoweringOf(const Layer& layer) {
    return NeedsFloats(layer) ? LowerToFloats : FindOperator(layer.type)->lower;
}

Results LowerToFloats(Builder& b, const Layer& layer) {
    const Layer real = WithRealTensors(b, layer);
    const Operator& definition = *FindOperator(layer.type);
    Results results;
    if (layer.type == LayerType::Quantize || layer.type == LayerType::Dequantize) {
        results = real.inputs;
    } else if (definition.infer == InferByLowering) {
        results = definition.lower(b, real);
    } else {
        results = {b.AddShared(real.type, real.descriptor, real.inputs, real.Output())};
    }
    for (size_t slot = 0; slot < results.size(); ++slot) {
        if (HasStrayOffset(layer.outputs[slot])) {
            results[slot] = QuantizedByHand(b, results[slot], layer.Output(slot));
        }
    }
    return results;
}

} // namespace tenon
