#include "formats/onnx/Operators.hpp"

#include <numbers>

// The inverse trigonometric and hyperbolic functions, Log1p and Expm1. Each is a formula of elementwise layers, which
// backends fuse, and is arranged so that nothing cancels or overflows.
namespace tenon::onnx {
namespace {

using namespace armnn;

Operand RootOf(Importer& in, const Operand& x) { return in.Unary(UnaryOperation::Sqrt, x); }

Operand IsNegativeNumber(Importer& in, const Operand& x) {
    return Compare(in, ComparisonOperation::Less, x, in.Like(x, 0));
}

/// t / (1 + sqrt(1 + t^2)), which is the tangent of half the angle.
Operand TangentOfHalf(Importer& in, const Operand& t) {
    const Operand one = in.Like(t, 1);
    return in.Over(t, in.Plus(one, RootOf(in, in.Plus(one, in.Times(t, t)))));
}

/// The angle of a point that is neither below nor left of the origin.
Operand AngleOf(Importer& in, const Operand& up, const Operand& across) {
    // The angle to the nearer axis is up to 45 degrees. A quarter of that has a tangent below 0.2, where Taylor's
    // series gains 4.6 bits a term.
    const Operand ratio =
        in.Over(in.Binary(BinaryOperation::Minimum, up, across), in.Binary(BinaryOperation::Maximum, up, across));
    const Operand t = TangentOfHalf(in, TangentOfHalf(in, ratio));
    const Operand square = in.Times(t, t);
    const int terms = t.info.GetDataType() == DataType::Float64 ? 11 : 5;
    Operand series = in.Like(t, 4.0 / (2 * terms - 1));
    for (int term = terms - 1; term > 0; --term) {
        series = in.Minus(in.Like(t, 4.0 / (2 * term - 1)), in.Times(square, series));
    }
    const Operand angle = in.Times(t, series);
    return Choose(in, Compare(in, ComparisonOperation::Greater, up, across),
                  in.Minus(in.Like(t, std::numbers::pi / 2), angle), angle);
}

/// sqrt(1 - x^2).
Operand OtherLeg(Importer& in, const Operand& x) {
    return RootOf(in, in.Times(in.Minus(in.Like(x, 1), x), in.Plus(in.Like(x, 1), x)));
}

/// The logarithm of 1 + x as it is rounded, times how much of x that has kept.
Operand LogOfOnePlus(Importer& in, const Operand& x) {
    const Operand one = in.Like(x, 1);
    const Operand sum = in.Plus(x, one);
    const Operand correction =
        Choose(in, Compare(in, ComparisonOperation::Equal, sum, x), one, in.Over(x, in.Minus(sum, one)));
    return Choose(in, Compare(in, ComparisonOperation::Equal, sum, one), x,
                  in.Times(in.Unary(UnaryOperation::Log, sum), correction));
}

/// log(2x) where x is so large that Asinh and Acosh are that, and else `usual`.
Operand UnlessHuge(Importer& in, const Operand& x, const Operand& usual) {
    return Choose(in, Compare(in, ComparisonOperation::Greater, x, in.Like(x, 0x1p28)),
                  in.Plus(in.Unary(UnaryOperation::Log, x), in.Like(x, std::numbers::ln2)), usual);
}

// These four are for x from 0 up.

Operand ArcTangent(Importer& in, const Operand& x) { return AngleOf(in, x, in.Like(x, 1)); }

Operand ArcSine(Importer& in, const Operand& x) { return AngleOf(in, x, OtherLeg(in, x)); }

Operand AreaSine(Importer& in, const Operand& x) {
    return UnlessHuge(in, x, LogOfOnePlus(in, in.Plus(x, in.Times(x, TangentOfHalf(in, x)))));
}

Operand AreaTangent(Importer& in, const Operand& x) {
    return in.Times(LogOfOnePlus(in, in.Over(in.Plus(x, x), in.Minus(in.Like(x, 1), x))), in.Like(x, 0.5));
}

template <Operand (*Function)(Importer&, const Operand&)>
Operand OddFunction(Importer& in) {
    return in.Times(Sign(in, in.Input()), Function(in, in.Unary(UnaryOperation::Abs, in.Input())));
}

Operand ImportAcos(Importer& in) {
    const Operand x = in.Input();
    const Operand angle = AngleOf(in, OtherLeg(in, x), in.Unary(UnaryOperation::Abs, x));
    return Choose(in, IsNegativeNumber(in, x), in.Minus(in.Like(x, std::numbers::pi), angle), angle);
}

Operand ImportAcosh(Importer& in) {
    const Operand x = in.Input();
    const Operand excess = in.Minus(x, in.Like(x, 1));
    const Operand leg = in.Times(RootOf(in, excess), RootOf(in, in.Plus(x, in.Like(x, 1))));
    return UnlessHuge(in, x, LogOfOnePlus(in, in.Plus(excess, leg)));
}

Operand ImportLog1p(Importer& in) { return LogOfOnePlus(in, in.Input()); }

/// Below 0 it is Elu. Above, exp(x) - 1 is -exp(x) * (exp(-x) - 1).
Operand ImportExpm1(Importer& in) {
    const Operand x = in.Input();
    const Operand below =
        in.Activate({ActivationFunction::Elu, 1}, in.Unary(UnaryOperation::Neg, in.Unary(UnaryOperation::Abs, x)));
    const Operand above = in.Times(in.Unary(UnaryOperation::Neg, below), in.Unary(UnaryOperation::Exp, x));
    return Choose(in, IsNegativeNumber(in, x), below, above);
}

constexpr Operator kInverse[] = {
    {"Acos", ImportAcos},
    {"Acosh", ImportAcosh},
    {"Asin", OddFunction<ArcSine>},
    {"Asinh", OddFunction<AreaSine>},
    {"Atan", OddFunction<ArcTangent>},
    {"Atanh", OddFunction<AreaTangent>},
    {"Expm1", ImportExpm1},
    {"Log1p", ImportLog1p},
};

} // namespace

std::span<const Operator> InverseOperators() { return kInverse; }

} // namespace tenon::onnx
