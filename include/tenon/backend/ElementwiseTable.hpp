#pragma once

#include <cstddef>
#include <initializer_list>

// Every elementwise operator, each defined once.
//
// A row's expression is written against a "math" object, which a backend supplies for its own kind of value: ScalarMath
// for CpuRef's single numbers, and vectors for CpuAcc. A row that uses only what those have runs on every backend.
namespace tenon {

// clang-format off
enum class ElementwiseOp {
    Addition, Subtraction, Multiplication, Division, Maximum, Minimum, SquaredDifference, Power, FloorDiv, Prelu,
    Equal, NotEqual, Greater, GreaterOrEqual, Less, LessOrEqual, LogicalAnd, LogicalOr, LogicalNot, IsNonZero, Select,
    Convert, Abs, Neg, Square, ReLu, BoundedReLu, Exp, Log, Sqrt, Rsqrt, Sin, Cos, Ceil, Floor, Round, Erf,
    Sigmoid, TanH, Linear, SoftReLu, LeakyReLu, Elu, HardSwish, Gelu, GeluTanh, Sinh, Cosh, Mod, FloorMod,
    BitwiseAnd, BitwiseOr, BitwiseXor,
};
// clang-format on

/// Whether an operator's result on reals is an approximation, whose last bits differ between implementations.
constexpr bool IsTranscendental(ElementwiseOp op) {
    using Op = ElementwiseOp;
    return op == Op::Power || op == Op::Exp || op == Op::Log || op == Op::Sin || op == Op::Cos || op == Op::Erf ||
           op == Op::Sigmoid || op == Op::TanH || op == Op::SoftReLu || op == Op::Elu || op == Op::Gelu ||
           op == Op::GeluTanh || op == Op::Sinh || op == Op::Cosh;
}

/// What a row takes. Quantized and Float16 values are reals.
enum class Operands { Reals, Numbers, Booleans, Any, Integers };

constexpr bool TakesReals(Operands operands) {
    return operands != Operands::Booleans && operands != Operands::Integers;
}

/// A row's operator, arity and types. A predicate's expression gives the math object's mask type, and its output is
/// Boolean.
template <ElementwiseOp Op, size_t Arity, Operands Kind, bool IsPredicate = false>
struct Signature {
    static constexpr ElementwiseOp kOp = Op;
    static constexpr size_t kArity = Arity;
    static constexpr Operands kOperands = Kind;
    static constexpr bool kIsPredicate = IsPredicate;
};

template <ElementwiseOp Op>
using OfReal = Signature<Op, 1, Operands::Reals>;
template <ElementwiseOp Op>
using OfNumber = Signature<Op, 1, Operands::Numbers>;
template <ElementwiseOp Op>
using Arithmetic = Signature<Op, 2, Operands::Numbers>;
template <ElementwiseOp Op>
using Relation = Signature<Op, 2, Operands::Any, true>;

/// Calls `row(signature, expression)` for each operator. m.Alpha() and m.Beta() are an activation's parameters.
template <typename Row>
constexpr void ForEachElementwiseRow(Row row) {
    using Op = ElementwiseOp;
    // NOLINTBEGIN(performance-unnecessary-value-param): values are mostly registers

    row(Arithmetic<Op::Addition>(), [](auto& m, auto a, auto b) { return m.Add(a, b); });
    row(Arithmetic<Op::Subtraction>(), [](auto& m, auto a, auto b) { return m.Sub(a, b); });
    row(Arithmetic<Op::Multiplication>(), [](auto& m, auto a, auto b) { return m.Mul(a, b); });
    row(Arithmetic<Op::Division>(), [](auto& m, auto a, auto b) { return m.Div(a, b); });
    row(Arithmetic<Op::Maximum>(), [](auto& m, auto a, auto b) { return m.Max(a, b); });
    row(Arithmetic<Op::Minimum>(), [](auto& m, auto a, auto b) { return m.Min(a, b); });
    row(Arithmetic<Op::Power>(), [](auto& m, auto a, auto b) { return m.Pow(a, b); });
    row(Arithmetic<Op::FloorDiv>(), [](auto& m, auto a, auto b) { return m.FloorDiv(a, b); });
    row(Arithmetic<Op::SquaredDifference>(), [](auto& m, auto a, auto b) {
        const auto difference = m.Sub(a, b);
        return m.Mul(difference, difference);
    });
    row(Signature<Op::Mod, 2, Operands::Reals>(), [](auto& m, auto a, auto b) { return m.Mod(a, b); });
    row(Signature<Op::FloorMod, 2, Operands::Reals>(), [](auto& m, auto a, auto b) {
        const auto zero = m.Constant(0);
        const auto rest = m.Mod(a, b);
        const auto signsDiffer =
            m.Or(m.And(m.Less(rest, zero), m.Less(zero, b)), m.And(m.Less(zero, rest), m.Less(b, zero)));
        return m.Select(signsDiffer, m.Add(rest, b), rest);
    });
    row(Signature<Op::Prelu, 2, Operands::Reals>(),
        [](auto& m, auto x, auto slope) { return m.Select(m.Less(x, m.Constant(0)), m.Mul(x, slope), x); });

    row(Signature<Op::BitwiseAnd, 2, Operands::Integers>(), [](auto& m, auto a, auto b) { return m.BitAnd(a, b); });
    row(Signature<Op::BitwiseOr, 2, Operands::Integers>(), [](auto& m, auto a, auto b) { return m.BitOr(a, b); });
    row(Signature<Op::BitwiseXor, 2, Operands::Integers>(), [](auto& m, auto a, auto b) { return m.BitXor(a, b); });

    row(Relation<Op::Equal>(), [](auto& m, auto a, auto b) { return m.Equal(a, b); });
    row(Relation<Op::NotEqual>(), [](auto& m, auto a, auto b) { return m.Not(m.Equal(a, b)); });
    row(Relation<Op::Greater>(), [](auto& m, auto a, auto b) { return m.Less(b, a); });
    row(Relation<Op::GreaterOrEqual>(), [](auto& m, auto a, auto b) { return m.AtMost(b, a); });
    row(Relation<Op::Less>(), [](auto& m, auto a, auto b) { return m.Less(a, b); });
    row(Relation<Op::LessOrEqual>(), [](auto& m, auto a, auto b) { return m.AtMost(a, b); });

    row(Signature<Op::LogicalAnd, 2, Operands::Booleans, true>(),
        [](auto& m, auto a, auto b) { return m.And(m.IsTrue(a), m.IsTrue(b)); });
    row(Signature<Op::LogicalOr, 2, Operands::Booleans, true>(),
        [](auto& m, auto a, auto b) { return m.Or(m.IsTrue(a), m.IsTrue(b)); });
    row(Signature<Op::LogicalNot, 1, Operands::Booleans, true>(), [](auto& m, auto x) { return m.Not(m.IsTrue(x)); });
    row(Signature<Op::Select, 3, Operands::Any>(),
        [](auto& m, auto condition, auto a, auto b) { return m.Select(m.IsTrue(condition), a, b); });

    // Cast, Quantize and Dequantize: loading and storing do their work.
    row(Signature<Op::Convert, 1, Operands::Any>(), [](auto& /*m*/, auto x) { return x; });
    row(Signature<Op::IsNonZero, 1, Operands::Any, true>(), [](auto& m, auto x) { return m.IsTrue(x); });

    row(OfNumber<Op::Abs>(), [](auto& m, auto x) { return m.Abs(x); });
    row(OfNumber<Op::Neg>(), [](auto& m, auto x) { return m.Neg(x); });
    row(OfNumber<Op::Square>(), [](auto& m, auto x) { return m.Mul(x, x); });
    row(OfNumber<Op::ReLu>(), [](auto& m, auto x) { return m.NoLowerThan(x, m.Constant(0)); });
    row(OfNumber<Op::BoundedReLu>(),
        [](auto& m, auto x) { return m.NoHigherThan(m.NoLowerThan(x, m.Beta()), m.Alpha()); });

    row(OfReal<Op::Exp>(), [](auto& m, auto x) { return m.Exp(x); });
    row(OfReal<Op::Log>(), [](auto& m, auto x) { return m.Log(x); });
    row(OfReal<Op::Sqrt>(), [](auto& m, auto x) { return m.Sqrt(x); });
    row(OfReal<Op::Rsqrt>(), [](auto& m, auto x) { return m.Div(m.Constant(1), m.Sqrt(x)); });
    row(OfReal<Op::Sin>(), [](auto& m, auto x) { return m.Sin(x); });
    row(OfReal<Op::Cos>(), [](auto& m, auto x) { return m.Cos(x); });
    row(OfReal<Op::Ceil>(), [](auto& m, auto x) { return m.Ceil(x); });
    row(OfReal<Op::Floor>(), [](auto& m, auto x) { return m.Floor(x); });
    row(OfReal<Op::Round>(), [](auto& m, auto x) { return m.Round(x); });
    row(OfReal<Op::Erf>(), [](auto& m, auto x) { return m.Erf(x); });

    // exp(|x|) overflows before these two do, so they multiply by its root twice.
    row(OfReal<Op::Sinh>(), [](auto& m, auto x) {
        // exp(|x|) / 2 * (1 - exp(-2|x|)), in which expm1 keeps the difference from cancelling near 0.
        const auto root = m.Exp(m.Mul(m.Abs(x), m.Constant(0.5)));
        const auto negative =
            m.Mul(m.Mul(root, m.Constant(0.5)), m.Mul(root, m.Expm1(m.Mul(m.Abs(x), m.Constant(-2)))));
        const auto zero = m.Constant(0);
        return m.Select(m.Less(x, zero), negative, m.Select(m.Less(zero, x), m.Neg(negative), x));
    });
    row(OfReal<Op::Cosh>(), [](auto& m, auto x) {
        const auto half = m.Constant(0.5);
        const auto root = m.Exp(m.Mul(m.Abs(x), half));
        return m.Add(m.Mul(m.Mul(root, half), root), m.Div(half, m.Mul(root, root)));
    });

    row(OfReal<Op::Sigmoid>(),
        [](auto& m, auto x) { return m.Div(m.Constant(1), m.Add(m.Constant(1), m.Exp(m.Neg(x)))); });
    row(OfReal<Op::TanH>(), [](auto& m, auto x) { return m.Mul(m.Alpha(), m.Tanh(m.Mul(m.Beta(), x))); });
    row(OfReal<Op::Linear>(), [](auto& m, auto x) { return m.Add(m.Mul(m.Alpha(), x), m.Beta()); });
    row(OfReal<Op::SoftReLu>(), [](auto& m, auto x) {
        // The same as log(1 + exp(x)), which overflows.
        return m.Add(m.NoLowerThan(x, m.Constant(0)), m.Log1p(m.Exp(m.Neg(m.Abs(x)))));
    });
    row(OfReal<Op::LeakyReLu>(),
        [](auto& m, auto x) { return m.Select(m.Less(x, m.Constant(0)), m.Mul(x, m.Alpha()), x); });
    row(OfReal<Op::Elu>(),
        [](auto& m, auto x) { return m.Select(m.Less(x, m.Constant(0)), m.Mul(m.Alpha(), m.Expm1(x)), x); });
    row(OfReal<Op::HardSwish>(), [](auto& m, auto x) {
        const auto gate = m.NoHigherThan(m.NoLowerThan(m.Add(x, m.Constant(3)), m.Constant(0)), m.Constant(6));
        return m.Mul(x, m.Mul(gate, m.Constant(1.0 / 6)));
    });
    row(OfReal<Op::Gelu>(), [](auto& m, auto x) {
        constexpr double kMinusRootOfHalf = -0.70710678118654752;
        return m.Mul(m.Mul(x, m.Constant(0.5)), m.Erfc(m.Mul(x, m.Constant(kMinusRootOfHalf))));
    });
    row(OfReal<Op::GeluTanh>(), [](auto& m, auto x) {
        // (1 + tanh(u)) / 2 is 1 / (1 + exp(-2u)), which doesn't cancel below zero.
        // u = sqrt(2/pi) * (x + 0.044715 x^3).
        constexpr double kLinear = -1.5957691216057307;
        constexpr double kCubic = kLinear * 0.044715;
        const auto exponent = m.Mul(x, m.Add(m.Constant(kLinear), m.Mul(m.Constant(kCubic), m.Mul(x, x))));
        return m.Div(x, m.Add(m.Constant(1), m.Exp(exponent)));
    });
    // NOLINTEND(performance-unnecessary-value-param)
}

/// Calls `visit(signature, expression)` for one operator's row.
template <typename Visit>
constexpr void VisitElementwiseRow(ElementwiseOp wanted, Visit visit) {
    ForEachElementwiseRow([&](auto signature, auto expression) {
        if (decltype(signature)::kOp == wanted) {
            visit(signature, expression);
        }
    });
}

/// Evaluates a row's expression, with `operand(0)`, `operand(1)` and so on as its arguments.
template <size_t Arity, typename Expression, typename Math, typename Operand>
[[gnu::always_inline]] inline auto ApplyRow(Expression expression, Math& math, Operand operand) {
    if constexpr (Arity == 1) {
        return expression(math, operand(0));
    } else if constexpr (Arity == 2) {
        return expression(math, operand(0), operand(1));
    } else {
        return expression(math, operand(0), operand(1), operand(2));
    }
}

} // namespace tenon
