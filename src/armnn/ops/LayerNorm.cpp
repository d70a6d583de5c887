#include "ops/Transformer.hpp"

namespace tenon {

void RequireWideFloats(const Layer& layer, size_t count) {
    const DataType type = layer.Input().GetDataType();
    Require(type == DataType::Float32 || type == DataType::Float64, "the input is {}, but must be Float32 or Float64",
            NameOf(type));
    for (size_t slot = 1; slot < count; ++slot) {
        Require(layer.Input(slot).GetDataType() == type, "input {} is {}, but must be {} as the first is", slot,
                NameOf(layer.Input(slot).GetDataType()), NameOf(type));
    }
}

Operand LayerNorm(Builder& b, LayerNormDescriptor descriptor, const Operand& x, const Operand& scale,
                  const std::optional<Operand>& bias) {
    std::vector<Operand> inputs = {x, scale};
    if (bias) {
        inputs.push_back(*bias);
    }
    descriptor.hasBias = bias.has_value();
    return b.Add(LayerType::LayerNorm, std::move(descriptor), std::move(inputs));
}

Operand InverseSpread(Builder& b, const Operand& x, const Dims& axes, float epsilon) {
    const Operand square = b.Reduce(armnn::ReduceOperation::Mean, b.Times(x, x), axes);
    return b.Unary(armnn::UnaryOperation::Rsqrt, b.Plus(square, b.Scalar(epsilon)));
}

size_t LayerNormInputs(const Layer& layer) { return layer.Parameters<LayerNormDescriptor>().hasBias ? 3 : 2; }

std::vector<Operand> InferLayerNorm(const Layer& layer) {
    RequireWideFloats(layer, layer.inputs.size());
    const Sizes sizes = SizesOf(layer.inputs[0]);
    Require(!sizes.empty(), "a scalar has no axis to normalize");
    for (size_t slot = 1; slot < layer.inputs.size(); ++slot) {
        Require(AreEqual(SizesOf(layer.inputs[slot]), {sizes.back()}), "the {} is {}, but a line of {} needs [{}]",
                slot == 1 ? "scale" : "bias", SizesOf(layer.inputs[slot]), sizes, sizes.back());
    }
    return {OutputOfInputType(layer, sizes)};
}

Results LowerLayerNorm(Builder& b, const Layer& layer) {
    const auto& descriptor = layer.Parameters<LayerNormDescriptor>();
    const Operand& x = layer.inputs[0];
    const Dims last = {RankOf(x) - 1};
    const Operand centred = descriptor.isRms ? x : b.Minus(x, b.Reduce(armnn::ReduceOperation::Mean, x, last));
    const Operand unit = b.Times(centred, InverseSpread(b, centred, last, descriptor.epsilon));
    const Operand scaled = b.Times(unit, layer.inputs[1]);
    return {descriptor.hasBias ? b.Plus(scaled, layer.inputs[2]) : scaled};
}

} // namespace tenon
