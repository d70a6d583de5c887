#include "formats/onnx/Operators.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>
#include <bit>

namespace tenon::onnx {
namespace {

using namespace armnn;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <UnaryOperation Operation>
Operand Unary(Importer& in) {
    return in.Unary(Operation, in.Input());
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

Operand IsAbove(Importer& in, const Operand& x, float limit) {
    return Compare(in, ComparisonOperation::Greater, x, in.Like(x, limit));
}

/// A positive x is taken as it is, since x / alpha could overflow.
Operand ImportCelu(Importer& in) {
    const Operand x = in.Input();
    const Operand alpha = in.Scalar(in.Real("alpha", 1));
    Require(in.Real("alpha", 1) > 0, "alpha must be positive");
    const Operand curve = in.Times(in.Activate({ActivationFunction::Elu, 1}, in.Over(x, alpha)), alpha);
    return Choose(in, IsAbove(in, x, 0), x, curve);
}

/// A bound that is left out is the largest finite number, so an infinity doesn't pass.
Operand ImportClip(Importer& in) {
    const Operand x = in.Input();
    const bool isFloat = x.info.GetDataType() == DataType::Float32;
    const double largest =
        isFloat || in.Opset() < 11 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
    const auto bound = [&](size_t slot, const char* attribute, double otherwise) {
        const AttributeProto* given = in.Attribute(attribute, AttributeProto::FLOAT);
        const std::optional<Operand> input = in.Optional(slot);
        return input ? *input : in.Like(x, given != nullptr ? given->f() : otherwise);
    };
    const Operand lowest = bound(1, "min", -largest);
    const Operand highest = bound(2, "max", largest);
    if (isFloat && IsExactFloat(lowest) && IsExactFloat(highest)) {
        return in.Activate({ActivationFunction::BoundedReLu, PadValueOf(highest, x.info), PadValueOf(lowest, x.info)},
                           x);
    }
    return in.Binary(BinaryOperation::Minimum, in.Binary(BinaryOperation::Maximum, x, lowest), highest);
}

Operand ImportDropout(Importer& in) {
    in.Ignore("ratio");
    in.Ignore("seed");
    in.Optional(1);
    const std::optional<Operand> trains = in.Optional(2);
    Require(!trains || !in.Decide(*trains), "training is not supported");
    if (in.OutputCount() > 1) {
        in.SetOutputs(1, {in.Filled(SizesOf(in.Input()),
                                    {{1}, in.Opset() < 10 ? in.Input().info.GetDataType() : DataType::Boolean}, 1)});
    }
    return in.Input();
}

Operand ImportGelu(Importer& in) {
    const bool isExact = in.Choice("approximate", {"none", "tanh"}) == "none";
    return in.Activate(isExact ? ActivationFunction::Gelu : ActivationFunction::GeluTanh, in.Input());
}

Operand ImportGeGlu(Importer& in) { return in.Times(ImportGelu(in), in.Input(1)); }

Operand ImportIsInf(Importer& in) {
    const Operand x = in.Input();
    const auto is = [&](const char* attribute, float value) {
        return Compare(in, ComparisonOperation::Equal, x, in.Scalar(in.Flag(attribute, true) ? value : std::nanf("")));
    };
    return Either(in, is("detect_positive", kInfinity), is("detect_negative", -kInfinity));
}

Operand ImportIsNaN(Importer& in) { return Compare(in, ComparisonOperation::NotEqual, in.Input(), in.Input()); }

/// The terms are first divided by a power of two, which is exact, so that their sum can't overflow.
Operand ImportMean(Importer& in) {
    const std::vector<Operand> inputs = in.Inputs();
    const float shrink = 1 / static_cast<float>(std::bit_ceil(inputs.size()));
    Operand sum = in.Times(inputs[0], in.Scalar(shrink));
    for (size_t slot = 1; slot < inputs.size(); ++slot) {
        sum = in.Plus(sum, in.Times(inputs[slot], in.Scalar(shrink)));
    }
    return in.Over(sum, in.Scalar(static_cast<float>(inputs.size()) * shrink));
}

Operand ImportMish(Importer& in) {
    return in.Times(in.Input(), in.Activate({ActivationFunction::TanH, 1, 1},
                                            in.Activate(ActivationFunction::SoftReLu, in.Input())));
}

Operand ImportMod(Importer& in) { return (in.Flag("fmod") ? Mod : FloorMod)(in, in.Input(), in.Input(1)); }

/// The value of a constant of one element, if it is a whole number that a float holds.
std::optional<float> WholeNumberOf(const Operand& x) {
    if (!IsExactFloat(x)) {
        return std::nullopt;
    }
    const auto value = ElementType(x.info).LoadReal<float>(x.constant.get(), 0);
    return std::isfinite(value) && std::trunc(value) == value ? std::optional(value) : std::nullopt;
}

/// The type that holds both the base and the exponent.
DataType PowerType(const Operand& x, const Operand& y) {
    const DataType base = x.info.GetDataType();
    const DataType exponent = y.info.GetDataType();
    if (base == exponent || (IsFloatType(base) && exponent != DataType::Float64)) {
        return base;
    }
    const float whole = WholeNumberOf(y).value_or(-1);
    const bool isCount = IsIntegerType(exponent) || (whole >= 0 && whole < 64);
    return IsIntegerType(base) && isCount ? DataType::Signed64 : DataType::Float64;
}

Operand ImportPow(Importer& in) {
    const Operand x = in.Input();
    const Operand y = in.Input(1);
    const std::optional<float> whole = WholeNumberOf(y);
    if ((whole == 2 || whole == 3) && RankOf(y) <= RankOf(x)) {
        return whole == 2 ? in.Times(x, x) : in.Times(in.Times(x, x), x);
    }
    in.StateOutputType(in.StatedType(0));
    const DataType common = PowerType(x, y);
    const Operand base = in.Convert(x, common);
    const auto raised = [&](const Operand& exponent) {
        return in.Binary(BinaryOperation::Power, base, in.Convert(exponent, common));
    };
    if (IsFloatType(common) && IsIntegerType(y.info.GetDataType()) && !whole) {
        // A large odd exponent would be even as a float, and lose a negative base's sign.
        const Operand odd = Mod(in, y, in.Like(y, 2));
        const Operand evenPower = raised(in.Minus(y, odd));
        return in.Times(evenPower, raised(odd));
    }
    return in.Convert(raised(y), x.info.GetDataType());
}

Operand ImportPRelu(Importer& in) {
    const Operand x = in.Input();
    return IsIntegerType(x.info.GetDataType()) ? Choose(in, IsAbove(in, x, 0), x, in.Times(x, in.Input(1)))
                                               : in.Add(LayerType::Prelu, NullDescriptor(), {x, in.Input(1)});
}

Operand ImportReciprocal(Importer& in) { return in.Over(in.Scalar(1), in.Input()); }

Operand ImportShrink(Importer& in) {
    const DataType type = in.Input().info.GetDataType();
    const Operand x = IsIntegerType(type) ? in.Convert(in.Input(), DataType::Float64) : in.Input();
    const float limit = in.Real("lambd", 0.5F);
    const Operand bias = in.Scalar(in.Real("bias", 0));
    const Operand isBelow = Compare(in, ComparisonOperation::Less, x, in.Like(x, -limit));
    const Operand notBelow = Choose(in, IsAbove(in, x, limit), in.Minus(x, bias), in.Scalar(0));
    return in.Convert(Choose(in, isBelow, in.Plus(x, bias), notBelow), type);
}

Operand ImportSign(Importer& in) { return Sign(in, in.Input()); }

Operand ImportSwish(Importer& in) {
    return in.Times(in.Input(),
                    in.Activate(ActivationFunction::Sigmoid, in.Times(in.Input(), in.Scalar(in.Real("alpha", 1)))));
}

Operand ImportTan(Importer& in) {
    return in.Over(in.Unary(UnaryOperation::Sin, in.Input()), in.Unary(UnaryOperation::Cos, in.Input()));
}

Operand ImportWhere(Importer& in) { return Choose(in, in.Input(), in.Input(1), in.Input(2)); }

constexpr Operator kElementwise[] = {
    {"Abs", Unary<UnaryOperation::Abs>},
    {"Add", Binary<BinaryOperation::Add>},
    {"And", Logic<LogicalBinaryOperation::LogicalAnd>},
    {"Ceil", Unary<UnaryOperation::Ceil>},
    {"Celu", ImportCelu},
    {"Clip", ImportClip},
    {"Cos", Unary<UnaryOperation::Cos>},
    {"Cosh", Unary<UnaryOperation::Cosh>},
    {"Div", Binary<BinaryOperation::Div>},
    {"Dropout", ImportDropout},
    {"Equal", Comparison<ComparisonOperation::Equal>},
    {"Erf", Unary<UnaryOperation::Erf>},
    {"Exp", Unary<UnaryOperation::Exp>},
    {"Floor", Unary<UnaryOperation::Floor>},
    {"GeGLU", ImportGeGlu},
    {"Gelu", ImportGelu},
    {"Greater", Comparison<ComparisonOperation::Greater>},
    {"GreaterOrEqual", Comparison<ComparisonOperation::GreaterOrEqual>},
    {"IsInf", ImportIsInf},
    {"IsNaN", ImportIsNaN},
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
    {"Round", Unary<UnaryOperation::Round>},
    {"Shrink", ImportShrink},
    {"Sign", ImportSign},
    {"Sin", Unary<UnaryOperation::Sin>},
    {"Sinh", Unary<UnaryOperation::Sinh>},
    {"Sqrt", Unary<UnaryOperation::Sqrt>},
    {"Sub", Binary<BinaryOperation::Sub>},
    {"Sum", Joined<BinaryOperation::Add>},
    {"Swish", ImportSwish},
    {"Tan", ImportTan},
    {"Where", ImportWhere},
    {"Xor", Comparison<ComparisonOperation::NotEqual>},
};

} // namespace

std::span<const Operator> ElementwiseOperators() { return kElementwise; }

} // namespace tenon::onnx
