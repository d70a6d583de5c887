#include "formats/onnx/Operators.hpp"
#include "ops/Formulas.hpp"

#include <algorithm>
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

/// Whether a value is a part of a Fourier transform's result.
bool IsOfSpectrum(Importer& in, const std::string& name) {
    constexpr std::string_view kMoves[] = {"Gather", "Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"};
    constexpr size_t kMostMoves = 8;
    const NodeProto* maker = in.Find(name).maker;
    for (size_t moves = 0; maker != nullptr && moves < kMostMoves && std::ranges::count(kMoves, maker->op_type()) > 0;
         ++moves) {
        maker = in.Find(maker->input(0)).maker;
    }
    return maker != nullptr && (maker->op_type() == "STFT" || maker->op_type() == "DFT");
}

/// PyTorch exports a spectrum's phase as Atan(imaginary / real), which is NaN for an empty bin where its own is 0. Such
/// models work in ONNX Runtime because its transform leaves more rounding noise in those bins than ours does.
Operand ImportAtan(Importer& in) {
    Operand angle = OddFunction<ArcTangent>(in);
    const NodeProto* ratio = in.ValueAt(0).maker;
    if (ratio == nullptr || ratio->op_type() != "Div" || !IsOfSpectrum(in, ratio->input(0)) ||
        !IsOfSpectrum(in, ratio->input(1))) {
        return angle;
    }
    const auto isZero = [&](int slot) {
        return Compare(in, ComparisonOperation::Equal, in.Find(ratio->input(slot)).Tensor(), in.Like(angle, 0));
    };
    return Choose(in, Both(in, isZero(0), isZero(1)), in.Like(angle, 0), angle);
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
    {"Acos", ImportAcos},           {"Acosh", ImportAcosh},
    {"Asin", OddFunction<ArcSine>}, {"Asinh", OddFunction<AreaSine>},
    {"Atan", ImportAtan},           {"Atanh", OddFunction<AreaTangent>},
    {"Expm1", ImportExpm1},         {"Log1p", ImportLog1p},
};

} // namespace

std::span<const Operator> InverseOperators() { return kInverse; }

} // namespace tenon::onnx
