#include "formats/onnx/Operators.hpp"

#include "ops/BitCast.hpp"
#include "ops/Formulas.hpp"

#include <tenon/Elements.hpp>

#include <cmath>
#include <limits>

// From one type to another, and the operators on an integer's bits.
namespace tenon::onnx {
namespace {

using namespace armnn;

/// The power of two at or below each Float32's size, or 0 below the normal ones.
Operand PowerOfTwoBelow(Importer& in, const Operand& x) {
    constexpr int64_t kExponentBits = 0x7F800000;
    const Operand bits = BitCast(in, x, DataType::Signed32);
    return BitCast(in, in.Binary(BinaryOperation::BitwiseAnd, bits, in.Integers({}, {kExponentBits})),
                   DataType::Float32);
}

/// To a type that has only powers of two.
Operand RoundedToPower(Importer& in, const Operand& x, const FloatLayout& layout, bool saturates) {
    const std::string mode = in.Choice("round_mode", {"up", "down", "nearest"});
    const float smallest = std::ldexp(1.0F, -layout.bias);
    const Operand within = in.Activate({ActivationFunction::BoundedReLu, layout.largest, smallest}, x);
    Operand power = in.Binary(BinaryOperation::Maximum, PowerOfTwoBelow(in, within), in.Scalar(smallest));
    if (mode != "down") {
        const Operand goesUp =
            mode == "up" ? Compare(in, ComparisonOperation::Greater, within, power)
                         : Compare(in, ComparisonOperation::GreaterOrEqual, within, in.Times(power, in.Scalar(1.5F)));
        power = Choose(in, goesUp, in.Plus(power, power), power);
    }
    // NaN equals nothing.
    return Choose(in, Compare(in, ComparisonOperation::Equal, x, saturates ? x : within), power,
                  in.Scalar(std::numeric_limits<float>::quiet_NaN()));
}

/// Integers wrap. Floats are rounded, and those that are then out of range give 0, as in ONNX's reference.
Operand ToSmallIntegers(Importer& in, Operand x, const NarrowType& type) {
    if (IsFloatType(x.info.GetDataType())) {
        x = in.Unary(UnaryOperation::Round, x);
        const Operand within = in.Activate(
            {ActivationFunction::BoundedReLu, static_cast<float>(type.Highest()), static_cast<float>(type.Lowest())},
            x);
        return in.Convert(Choose(in, Compare(in, ComparisonOperation::Equal, x, within), x, in.Scalar(0)), type.held);
    }
    const Operand lowest = in.Integers({}, {type.Lowest()});
    const Operand fromLowest = in.Minus(in.Convert(x, DataType::Signed32), lowest);
    const Operand kept = in.Binary(BinaryOperation::BitwiseAnd, fromLowest, in.Integers({}, {(1 << type.bits) - 1}));
    return in.Convert(in.Plus(kept, lowest), type.held);
}

Operand CastTo(Importer& in, DataType type, const NarrowType* narrow) {
    in.Ignore("saturate"); // these two are for 8-bit floats
    in.Ignore("round_mode");
    in.StateOutputType(type, narrow);
    if (narrow == nullptr) {
        return in.Convert(in.Input(), type);
    }
    return narrow->layout ? RoundedToFloats(in, in.Input(), *narrow) : ToSmallIntegers(in, in.Input(), *narrow);
}

Operand ImportCast(Importer& in) { return CastTo(in, TypeOf(in.Int("to")), FindNarrowType(in.Int("to"))); }

Operand ImportCastLike(Importer& in) { return CastTo(in, in.StatedType(1), in.NarrowTypeOf(1)); }

Operand ImportBitCast(Importer& in) {
    for (const NarrowType* narrow : {in.NarrowTypeOf(0), FindNarrowType(in.Int("to"))}) {
        Require(narrow == nullptr, "the bits of {} are not supported",
                TypeName(narrow != nullptr ? narrow->number : 0));
    }
    const DataType type = TypeOf(in.Int("to"));
    in.StateOutputType(type);
    const Operand result = BitCast(in, in.Cast(in.Input(), {{1}, in.StatedType(0)}), type);
    return type == DataType::Float16 ? in.ToFloat(result) : result;
}

template <BinaryOperation Operation>
Operand Bitwise(Importer& in) {
    return in.Binary(Operation, in.Input(), in.Input(1));
}

Operand ImportBitwiseNot(Importer& in) {
    const Operand ones = in.Convert(in.Long(-1), in.Input().info.GetDataType());
    return in.Binary(BinaryOperation::BitwiseXor, in.Input(), ones);
}

/// As a product or a quotient with a power of two. One that the type can't hold wraps to 0, and a negative one is 0.
Operand ImportBitShift(Importer& in) {
    const Operand x = in.Input();
    const Operand distance = in.Input(1);
    const DataType type = x.info.GetDataType();
    Require(IsIntegerType(type), "the input is {}, but must be of integers", x);
    if (in.Choice("direction", {"LEFT", "RIGHT"}) == "LEFT") {
        return in.Times(x, in.Binary(BinaryOperation::Power, in.Like(x, 2), distance));
    }
    return ShiftRight(in, x, distance);
}

constexpr Operator kCast[] = {
    {"BitCast", ImportBitCast},
    {"BitShift", ImportBitShift},
    {"BitwiseAnd", Bitwise<BinaryOperation::BitwiseAnd>},
    {"BitwiseNot", ImportBitwiseNot},
    {"BitwiseOr", Bitwise<BinaryOperation::BitwiseOr>},
    {"BitwiseXor", Bitwise<BinaryOperation::BitwiseXor>},
    {"Cast", ImportCast},
    {"CastLike", ImportCastLike},
};

} // namespace

Operand RoundedToFloats(Importer& in, const Operand& given, const NarrowType& type) {
    const FloatLayout layout = type.layout.value_or(FloatLayout());
    const Operand x = in.Convert(given, DataType::Float32);
    const bool saturates = layout.specials == SpecialCodes::None || (in.Flag("saturate", true) && type.bits == 8);
    if (layout.fractionBits == 0) {
        return RoundedToPower(in, x, layout, saturates);
    }

    // Scaling by powers of two is exact, so this rounds once.
    const ActivationDescriptor normal(ActivationFunction::BoundedReLu, 0x1p127F, std::ldexp(1.0F, 1 - layout.bias));
    const Operand step =
        in.Times(in.Activate(normal, PowerOfTwoBelow(in, x)), in.Scalar(std::ldexp(1.0F, -layout.fractionBits)));
    Operand rounded = in.Times(in.Unary(UnaryOperation::Round, in.Over(x, step)), step);
    if (layout.specials == SpecialCodes::MinusZeroIsNan) {
        rounded = Choose(in, Compare(in, ComparisonOperation::Equal, rounded, in.Scalar(0)), in.Scalar(0), rounded);
    } else if (layout.specials == SpecialCodes::None) {
        rounded = Choose(in, Compare(in, ComparisonOperation::Equal, x, x), rounded, in.Scalar(0)); // it has no NaN
    }
    if (saturates) {
        return in.Activate({ActivationFunction::BoundedReLu, layout.largest, -layout.largest}, rounded);
    }
    using Limits = std::numeric_limits<float>;
    const float past = layout.specials == SpecialCodes::InfinityAndNan ? Limits::infinity() : Limits::quiet_NaN();
    const Operand overflows =
        Compare(in, ComparisonOperation::Greater, in.Unary(UnaryOperation::Abs, rounded), in.Scalar(layout.largest));
    return Choose(in, overflows, in.Times(rounded, in.Scalar(past)), rounded);
}

std::span<const Operator> CastOperators() { return kCast; }

} // namespace tenon::onnx
