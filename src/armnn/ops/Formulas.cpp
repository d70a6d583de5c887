#include "ops/Formulas.hpp"

#include "ops/Idioms.hpp"

#include <numbers>

namespace tenon {
namespace {

using armnn::BinaryOperation;
using armnn::ComparisonOperation;
using armnn::UnaryOperation;

Operand ScalarLike(Builder& b, const Operand& x, double value) { return b.Filled({}, x.info, value); }

} // namespace

Operand TangentOfHalf(Builder& b, const Operand& t) {
    const Operand one = ScalarLike(b, t, 1);
    return b.Over(t, b.Plus(one, b.Unary(UnaryOperation::Sqrt, b.Plus(one, b.Times(t, t)))));
}

Operand AngleOf(Builder& b, const Operand& up, const Operand& across) {
    // The angle to the nearer axis is up to 45 degrees. A quarter of that has a tangent below 0.2, where Taylor's
    // series gains 4.6 bits a term.
    const Operand ratio =
        b.Over(b.Binary(BinaryOperation::Minimum, up, across), b.Binary(BinaryOperation::Maximum, up, across));
    const Operand t = TangentOfHalf(b, TangentOfHalf(b, ratio));
    const Operand square = b.Times(t, t);
    const int terms = t.info.GetDataType() == DataType::Float64 ? 11 : 5;
    Operand series = ScalarLike(b, t, 4.0 / (2 * terms - 1));
    for (int term = terms - 1; term > 0; --term) {
        series = b.Minus(ScalarLike(b, t, 4.0 / (2 * term - 1)), b.Times(square, series));
    }
    const Operand angle = b.Times(t, series);
    return Choose(b, Compare(b, ComparisonOperation::Greater, up, across),
                  b.Minus(ScalarLike(b, t, std::numbers::pi / 2), angle), angle);
}

/// A power of two that the type can't hold wraps to 0 or below.
Operand ShiftRight(Builder& b, const Operand& x, const Operand& distance) {
    const Operand zero = ScalarLike(b, x, 0);
    const Operand power = b.Binary(BinaryOperation::Power, ScalarLike(b, x, 2), distance);
    const Operand leavesDigits = Compare(b, ComparisonOperation::Greater, power, zero);
    const Operand quotient =
        b.Binary(BinaryOperation::FloorDiv, x, Choose(b, leavesDigits, power, ScalarLike(b, x, 1)));
    const Operand sign = Choose(b, Compare(b, ComparisonOperation::Less, x, zero), ScalarLike(b, x, -1), zero);
    return Choose(b, leavesDigits, quotient, sign);
}

} // namespace tenon
