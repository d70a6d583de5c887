#include "formats/onnx/Operators.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>

namespace tenon::onnx {
namespace {

using namespace armnn;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <UnaryOperation Operation>
Operand Unary(Importer& in) {
    return in.Add(LayerType::ElementwiseUnary, ElementwiseUnaryDescriptor(Operation, ConvertPolicy::Wrap),
                  {in.Input()});
}

template <ActivationFunction Function>
Operand Activation(Importer& in) {
    return in.Activate({Function, 1, 1}, in.Input());
}

template <BinaryOperation Operation>
Operand Binary(Importer& in) {
    return in.Binary(Operation, in.Input(), in.Input(1));
}

/// Over any number of inputs.
template <BinaryOperation Operation>
Operand Joined(Importer& in) {
    const std::vector<Operand> inputs = in.Inputs();
    Operand result = inputs[0];
    std::for_each(inputs.begin() + 1, inputs.end(),
                  [&](const Operand& next) { result = in.Binary(Operation, result, next); });
    return result;
}

template <ComparisonOperation Operation>
Operand Comparison(Importer& in) {
    return Compare(in, Operation, in.Input(), in.Input(1));
}

template <LogicalBinaryOperation Operation>
Operand Logic(Importer& in) {
    return in.Add(LayerType::LogicalBinary, LogicalBinaryDescriptor(Operation), {in.Input(), in.Input(1)});
}

template <bool IsCosh>
Operand Hyperbolic(Importer& in) {
    const Operand grown = in.Unary(UnaryOperation::Exp, in.Input());
    const Operand shrunk = in.Unary(UnaryOperation::Exp, in.Unary(UnaryOperation::Neg, in.Input()));
    return in.Times(IsCosh ? in.Plus(grown, shrunk) : in.Minus(grown, shrunk), in.Scalar(0.5F));
}

Operand IsAbove(Importer& in, const Operand& x, float limit) {
    return Compare(in, ComparisonOperation::Greater, x, in.Like(x, limit));
}

Operand ImportCast(Importer& in) {
    in.Ignore("saturate"); // these two are for 8-bit floats
    in.Ignore("round_mode");
    return in.Convert(in.Input(), TypeOf(in.Int("to")));
}

Operand ImportCastLike(Importer& in) {
    in.Ignore("saturate");
    in.Ignore("round_mode");
    return in.Convert(in.Input(), in.Input(1).info.GetDataType());
}

Operand ImportCelu(Importer& in) {
    const Operand alpha = in.Scalar(in.Real("alpha", 1));
    Require(in.Real("alpha", 1) > 0, "alpha must be positive");
    return in.Times(in.Activate({ActivationFunction::Elu, 1}, in.Over(in.Input(), alpha)), alpha);
}

Operand ImportClip(Importer& in) {
    Operand x = in.Input();
    const std::optional<Operand> lowest = in.Optional(1);
    const std::optional<Operand> highest = in.Optional(2);
    const auto isNumber = [](const std::optional<Operand>& bound) {
        return !bound || (bound->constant && bound->info.GetNumElements() == 1);
    };
    if (x.info.GetDataType() == DataType::Float32 && isNumber(lowest) && isNumber(highest)) {
        return in.Activate({ActivationFunction::BoundedReLu,
                            highest ? PadValueOf(*highest, x.info) : in.Real("max", kInfinity),
                            lowest ? PadValueOf(*lowest, x.info) : in.Real("min", -kInfinity)},
                           x);
    }
    x = lowest ? in.Binary(BinaryOperation::Maximum, x, *lowest) : x;
    return highest ? in.Binary(BinaryOperation::Minimum, x, *highest) : x;
}

Operand ImportDropout(Importer& in) {
    in.Ignore("ratio");
    in.Ignore("seed");
    in.Optional(1);
    const std::optional<Operand> trains = in.Optional(2);
    Require(!trains || IntegerOf(in.Convert(*trains, DataType::Signed32), "training_mode") == 0,
            "training is not supported");
    if (in.OutputCount() > 1) {
        in.SetOutputs(
            1, {in.Filled(DimsOf(in.Input()), {{1}, in.Opset() < 10 ? DataType::Float32 : DataType::Boolean}, 1)});
    }
    return in.Input();
}

Operand ImportElu(Importer& in) { return in.Activate({ActivationFunction::Elu, in.Real("alpha", 1)}, in.Input()); }

Operand ImportGelu(Importer& in) {
    const bool isExact = in.Choice("approximate", {"none", "tanh"}) == "none";
    return in.Activate(isExact ? ActivationFunction::Gelu : ActivationFunction::GeluTanh, in.Input());
}

Operand ImportHardSigmoid(Importer& in) {
    const Operand line =
        in.Activate({ActivationFunction::Linear, in.Real("alpha", 0.2F), in.Real("beta", 0.5F)}, in.Input());
    return in.Activate({ActivationFunction::BoundedReLu, 1, 0}, line);
}

Operand ImportIsInf(Importer& in) {
    const Operand x = in.Input();
    const auto is = [&](const char* attribute, float value) {
        return Compare(in, ComparisonOperation::Equal, x, in.Scalar(in.Flag(attribute, true) ? value : std::nanf("")));
    };
    return in.Add(LayerType::LogicalBinary, LogicalBinaryDescriptor(LogicalBinaryOperation::LogicalOr),
                  {is("detect_positive", kInfinity), is("detect_negative", -kInfinity)});
}

Operand ImportIsNaN(Importer& in) { return Compare(in, ComparisonOperation::NotEqual, in.Input(), in.Input()); }

Operand ImportLeakyRelu(Importer& in) {
    return in.Activate({ActivationFunction::LeakyReLu, in.Real("alpha", 0.01F)}, in.Input());
}

Operand ImportMean(Importer& in) {
    return in.Over(Joined<BinaryOperation::Add>(in), in.Scalar(static_cast<float>(in.Inputs().size())));
}

Operand ImportMish(Importer& in) {
    return in.Times(in.Input(), in.Activate({ActivationFunction::TanH, 1, 1},
                                            in.Activate(ActivationFunction::SoftReLu, in.Input())));
}

Operand ImportMod(Importer& in) {
    const Operand x = in.Input();
    const Operand y = in.Input(1);
    if (IsIntegerType(x.info.GetDataType())) {
        return in.Flag("fmod") ? in.Minus(x, in.Times(in.Over(x, y), y)) : FloorMod(in, x, y);
    }
    Require(in.Flag("fmod"), "fmod = 0 is supported for integers only");
    const Operand size = in.Unary(UnaryOperation::Abs, x);
    const Operand step = in.Unary(UnaryOperation::Abs, y);
    return Choose(in, Compare(in, ComparisonOperation::Less, size, step), x,
                  in.Times(Sign(in, x), FloorMod(in, size, step)));
}

Operand ImportPow(Importer& in) {
    const Operand x = in.Input();
    const Operand y = in.Input(1);
    const DataType type = x.info.GetDataType();
    if (y.constant && y.info.GetNumElements() == 1 && DimsOf(y).size() <= DimsOf(x).size()) {
        const auto exponent = ElementType(y.info).LoadReal<double>(y.constant.get(), 0);
        if (exponent == 2 || exponent == 3) {
            return exponent == 2 ? in.Times(x, x) : in.Times(in.Times(x, x), x);
        }
    }
    const DataType common = IsIntegerType(y.info.GetDataType()) ? type : DataType::Float32;
    return in.Convert(in.Binary(BinaryOperation::Power, in.Convert(x, common), in.Convert(y, common)), type);
}

Operand ImportPRelu(Importer& in) { return in.Add(LayerType::Prelu, NullDescriptor(), {in.Input(), in.Input(1)}); }

Operand ImportReciprocal(Importer& in) { return in.Over(in.Scalar(1), in.Input()); }

Operand ImportSelu(Importer& in) {
    return in.Times(in.Activate({ActivationFunction::Elu, in.Real("alpha", 1.67326319F)}, in.Input()),
                    in.Scalar(in.Real("gamma", 1.05070102F)));
}

Operand ImportShrink(Importer& in) {
    const Operand x = in.Input();
    return Choose(in, IsAbove(in, in.Unary(UnaryOperation::Abs, x), in.Real("lambd", 0.5F)),
                  in.Minus(x, in.Times(Sign(in, x), in.Scalar(in.Real("bias", 0)))), in.Scalar(0));
}

Operand ImportSign(Importer& in) { return Sign(in, in.Input()); }

Operand ImportSoftsign(Importer& in) {
    return in.Over(in.Input(), in.Plus(in.Unary(UnaryOperation::Abs, in.Input()), in.Scalar(1)));
}

Operand ImportSwish(Importer& in) {
    return in.Times(in.Input(),
                    in.Activate(ActivationFunction::Sigmoid, in.Times(in.Input(), in.Scalar(in.Real("alpha", 1)))));
}

Operand ImportTan(Importer& in) {
    return in.Over(in.Unary(UnaryOperation::Sin, in.Input()), in.Unary(UnaryOperation::Cos, in.Input()));
}

Operand ImportThresholdedRelu(Importer& in) {
    return Choose(in, IsAbove(in, in.Input(), in.Real("alpha", 1)), in.Input(), in.Scalar(0));
}

Operand ImportWhere(Importer& in) { return Choose(in, in.Input(), in.Input(1), in.Input(2)); }

constexpr Operator kElementwise[] = {
    {"Abs", Unary<UnaryOperation::Abs>},
    {"Add", Binary<BinaryOperation::Add>},
    {"And", Logic<LogicalBinaryOperation::LogicalAnd>},
    {"Cast", ImportCast},
    {"CastLike", ImportCastLike},
    {"Ceil", Unary<UnaryOperation::Ceil>},
    {"Celu", ImportCelu},
    {"Clip", ImportClip},
    {"Cos", Unary<UnaryOperation::Cos>},
    {"Cosh", Hyperbolic<true>},
    {"Div", Binary<BinaryOperation::Div>},
    {"Dropout", ImportDropout},
    {"Elu", ImportElu},
    {"Equal", Comparison<ComparisonOperation::Equal>},
    {"Erf", Unary<UnaryOperation::Erf>},
    {"Exp", Unary<UnaryOperation::Exp>},
    {"Floor", Unary<UnaryOperation::Floor>},
    {"Gelu", ImportGelu},
    {"Greater", Comparison<ComparisonOperation::Greater>},
    {"GreaterOrEqual", Comparison<ComparisonOperation::GreaterOrEqual>},
    {"HardSigmoid", ImportHardSigmoid},
    {"HardSwish", Activation<ActivationFunction::HardSwish>},
    {"IsInf", ImportIsInf},
    {"IsNaN", ImportIsNaN},
    {"LeakyRelu", ImportLeakyRelu},
    {"Less", Comparison<ComparisonOperation::Less>},
    {"LessOrEqual", Comparison<ComparisonOperation::LessOrEqual>},
    {"Log", Unary<UnaryOperation::Log>},
    {"Max", Joined<BinaryOperation::Maximum>},
    {"Mean", ImportMean},
    {"Min", Joined<BinaryOperation::Minimum>},
    {"Mish", ImportMish},
    {"Mod", ImportMod},
    {"Mul", Binary<BinaryOperation::Mul>},
    {"Neg", Unary<UnaryOperation::Neg>},
    {"Not", Unary<UnaryOperation::LogicalNot>},
    {"Or", Logic<LogicalBinaryOperation::LogicalOr>},
    {"PRelu", ImportPRelu},
    {"Pow", ImportPow},
    {"Reciprocal", ImportReciprocal},
    {"Relu", Activation<ActivationFunction::ReLu>},
    {"Round", Unary<UnaryOperation::Round>},
    {"Selu", ImportSelu},
    {"Shrink", ImportShrink},
    {"Sigmoid", Activation<ActivationFunction::Sigmoid>},
    {"Sign", ImportSign},
    {"Sin", Unary<UnaryOperation::Sin>},
    {"Sinh", Hyperbolic<false>},
    {"Softplus", Activation<ActivationFunction::SoftReLu>},
    {"Softsign", ImportSoftsign},
    {"Sqrt", Unary<UnaryOperation::Sqrt>},
    {"Sub", Binary<BinaryOperation::Sub>},
    {"Sum", Joined<BinaryOperation::Add>},
    {"Swish", ImportSwish},
    {"Tan", ImportTan},
    {"Tanh", Activation<ActivationFunction::TanH>},
    {"ThresholdedRelu", ImportThresholdedRelu},
    {"Where", ImportWhere},
    {"Xor", Comparison<ComparisonOperation::NotEqual>},
};

} // namespace

std::span<const Operator> ElementwiseOperators() { return kElementwise; }

} // namespace tenon::onnx
