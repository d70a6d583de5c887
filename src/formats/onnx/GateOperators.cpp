#include "formats/onnx/Operators.hpp"

// The activations of a transformer's feed-forward block, with what ONNX Runtime fuses into them.
namespace tenon::onnx {
namespace {

using armnn::ActivationFunction;

Operand WithOptionalBias(Importer& in, const Operand& x, size_t slot) {
    const std::optional<Operand> bias = in.Optional(slot);
    return bias ? in.Plus(x, *bias) : x;
}

template <ActivationFunction Function>
Operand ImportBiasedGelu(Importer& in) {
    return in.Activate(Function, WithOptionalBias(in, in.Input(), 1));
}

Operand ImportGemmFastGelu(Importer& in) {
    const Operand product = MultiplyMatrices(in, in.Input(), in.Input(1));
    return in.Activate(ActivationFunction::GeluTanh, WithOptionalBias(in, product, 2));
}

/// The second half of the last axis is the gate of the first.
Operand ImportBiasSplitGelu(Importer& in) {
    const Operand x = in.Plus(in.Input(), in.Input(1));
    Require(RankOf(x) > 0, "a scalar has no halves");
    const Size half = SizesOf(x).back() / 2;
    const std::vector<Operand> halves = SplitAxis(in, x, RankOf(x) - 1, {half, half});
    return in.Times(halves[0], in.Activate(ActivationFunction::Gelu, halves[1]));
}

Operand ImportBiasAdd(Importer& in) { return in.Plus(in.Plus(in.Input(), in.Input(1)), in.Input(2)); }

Operand SigmoidGated(Importer& in, float defaultAlpha) {
    const Operand x = in.Input();
    const float alpha = in.Real("alpha", defaultAlpha);
    return in.Times(x, in.Activate(ActivationFunction::Sigmoid, alpha == 1 ? x : in.Times(x, in.Scalar(alpha))));
}

Operand ImportQuickGelu(Importer& in) { return SigmoidGated(in, 1.702F); }

Operand ImportSwiGlu(Importer& in) { return in.Times(SigmoidGated(in, 1), in.Input(1)); }

constexpr Operator kGate[] = {
    {"SwiGLU", ImportSwiGlu},
    {"com.microsoft.BiasAdd", ImportBiasAdd},
    {"com.microsoft.BiasGelu", ImportBiasedGelu<ActivationFunction::Gelu>},
    {"com.microsoft.BiasSplitGelu", ImportBiasSplitGelu},
    {"com.microsoft.FastGelu", ImportBiasedGelu<ActivationFunction::GeluTanh>},
    {"com.microsoft.Gelu", ImportBiasedGelu<ActivationFunction::Gelu>},
    {"com.microsoft.GemmFastGelu", ImportGemmFastGelu},
    {"com.microsoft.QuickGelu", ImportQuickGelu},
};

} // namespace

std::span<const Operator> GateOperators() { return kGate; }

} // namespace tenon::onnx
