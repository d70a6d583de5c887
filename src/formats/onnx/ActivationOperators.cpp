#include "formats/onnx/Operators.hpp"

#include <functional>
#include <limits>
#include <map>

// The activations that are operators of their own, and that ONNX Runtime's optimizer also writes into a convolution or
// a matrix product.
namespace tenon::onnx {
namespace {

using namespace armnn;

/// Gives a function's "alpha", "beta" or "gamma", or else a default.
using ParameterSource = std::function<float(const std::string& name, float otherwise)>;
using Curve = Operand (*)(Importer& in, const Operand& x, const ParameterSource& parameter);

template <ActivationFunction Function>
Operand FixedCurve(Importer& in, const Operand& x, const ParameterSource& /*parameter*/) {
    return in.Activate({Function, 1, 1}, x);
}

Operand EluCurve(Importer& in, const Operand& x, const ParameterSource& parameter) {
    return in.Activate({ActivationFunction::Elu, parameter("alpha", 1)}, x);
}

Operand HardSigmoidCurve(Importer& in, const Operand& x, const ParameterSource& parameter) {
    const Operand line =
        in.Activate({ActivationFunction::Linear, parameter("alpha", 0.2F), parameter("beta", 0.5F)}, x);
    return in.Activate({ActivationFunction::BoundedReLu, 1, 0}, line);
}

Operand LeakyReluCurve(Importer& in, const Operand& x, const ParameterSource& parameter) {
    return in.Activate({ActivationFunction::LeakyReLu, parameter("alpha", 0.01F)}, x);
}

Operand SeluCurve(Importer& in, const Operand& x, const ParameterSource& parameter) {
    return in.Times(in.Activate({ActivationFunction::Elu, parameter("alpha", 1.67326319F)}, x),
                    in.Scalar(parameter("gamma", 1.05070102F)));
}

Operand SoftsignCurve(Importer& in, const Operand& x, const ParameterSource& /*parameter*/) {
    return in.Over(x, in.Plus(in.Unary(UnaryOperation::Abs, x), in.Scalar(1)));
}

Operand ThresholdedCurve(Importer& in, const Operand& x, const ParameterSource& parameter) {
    return Choose(in, Compare(in, ComparisonOperation::Greater, x, in.Like(x, parameter("alpha", 1))), x, in.Scalar(0));
}

/// Only as a part of FusedConv, where the first parameter is the lower bound and the second the upper.
Operand ClipCurve(Importer& in, const Operand& x, const ParameterSource& parameter) {
    constexpr float kLargest = std::numeric_limits<float>::max();
    return in.Activate({ActivationFunction::BoundedReLu, parameter("beta", kLargest), parameter("alpha", -kLargest)},
                       x);
}

template <Curve Function>
Operand CurveAlone(Importer& in) {
    return Function(in, in.Input(), [&](const std::string& name, float otherwise) { return in.Real(name, otherwise); });
}

/// With the function that the attribute 'activation' names, if any.
Operand WithFusedCurve(Importer& in, const Operand& x, const ParameterSource& parameter) {
    static const std::map<std::string_view, Curve> curves = {{"Clip", ClipCurve},
                                                             {"Elu", EluCurve},
                                                             {"HardSigmoid", HardSigmoidCurve},
                                                             {"HardSwish", FixedCurve<ActivationFunction::HardSwish>},
                                                             {"LeakyRelu", LeakyReluCurve},
                                                             {"Relu", FixedCurve<ActivationFunction::ReLu>},
                                                             {"Selu", SeluCurve},
                                                             {"Sigmoid", FixedCurve<ActivationFunction::Sigmoid>},
                                                             {"Softplus", FixedCurve<ActivationFunction::SoftReLu>},
                                                             {"Softsign", SoftsignCurve},
                                                             {"Tanh", FixedCurve<ActivationFunction::TanH>},
                                                             {"ThresholdedRelu", ThresholdedCurve}};
    const AttributeProto* named = in.Attribute("activation", AttributeProto::STRING);
    if (named == nullptr || named->s().empty()) {
        return x;
    }
    Require(curves.contains(named->s()), "the activation '{}' is not supported", Printable(named->s()));
    return curves.at(named->s())(in, x, parameter);
}

/// Input 3 is added before the activation.
Operand ImportFusedConv(Importer& in) {
    const Operand sums = Convolve(in, in.Input(), in.Input(1), in.Optional(2));
    const std::optional<Operand> term = in.Optional(3);
    const AttributeProto* list = in.Attribute("activation_params", AttributeProto::FLOATS);
    return WithFusedCurve(in, term ? in.Plus(sums, *term) : sums, [&](const std::string& name, float otherwise) {
        const int place = name == "alpha" ? 0 : 1;
        return list != nullptr && place < list->floats_size() ? list->floats(place) : otherwise;
    });
}

Operand ImportFusedGemm(Importer& in) {
    return WithFusedCurve(
        in, Gemm(in, in.Input(), in.Input(1), in.Optional(2)),
        [&](const std::string& name, float otherwise) { return in.Real("activation_" + name, otherwise); });
}

constexpr Operator kActivation[] = {
    {"com.microsoft.FusedConv", ImportFusedConv},
    {"com.microsoft.FusedGemm", ImportFusedGemm},
    {"Elu", CurveAlone<EluCurve>},
    {"HardSigmoid", CurveAlone<HardSigmoidCurve>},
    {"HardSwish", CurveAlone<FixedCurve<ActivationFunction::HardSwish>>},
    {"LeakyRelu", CurveAlone<LeakyReluCurve>},
    {"Relu", CurveAlone<FixedCurve<ActivationFunction::ReLu>>},
    {"Selu", CurveAlone<SeluCurve>},
    {"Sigmoid", CurveAlone<FixedCurve<ActivationFunction::Sigmoid>>},
    {"Softplus", CurveAlone<FixedCurve<ActivationFunction::SoftReLu>>},
    {"Softsign", CurveAlone<SoftsignCurve>},
    {"Tanh", CurveAlone<FixedCurve<ActivationFunction::TanH>>},
    {"ThresholdedRelu", CurveAlone<ThresholdedCurve>},
};

} // namespace

std::span<const Operator> ActivationOperators() { return kActivation; }

} // namespace tenon::onnx
