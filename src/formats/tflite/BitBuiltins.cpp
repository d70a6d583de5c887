#include "formats/tflite/Builtins.hpp"
#include "ops/BitCast.hpp"
#include "ops/Formulas.hpp"

#include <tenon/Elements.hpp>

#include <bit>
#include <numbers>

// Operators that look at their inputs' bits.
namespace tenon::tflite {
namespace {

DataType SignedOfWidth(DataType type) {
    constexpr DataType kByWidth[] = {DataType::Int8, DataType::Int16, DataType::Signed32, DataType::Signed64};
    return kByWidth[std::countr_zero(armnn::GetDataTypeSize(type))];
}

Operand BitsOf(Importer& in, const Operand& x) {
    const DataType type = PlainType(x.info.GetDataType());
    return BitCast(in, in.Cast(x, {{1}, type}), SignedOfWidth(type));
}

/// A wide element is a last axis of narrow ones, from its lowest bits up.
void ImportBitCast(Importer& in) {
    const DataType target = PlainType(in.OutputType().GetDataType());
    Operand x = BitsOf(in, in.Input(0));
    const size_t from = 8 * armnn::GetDataTypeSize(x.info.GetDataType());
    const size_t to = 8 * armnn::GetDataTypeSize(target);
    const auto longOf = [&](uint64_t value) {
        return in.Integers({}, {static_cast<int64_t>(value)}, DataType::Signed64);
    };
    Sizes sizes = SizesOf(x);
    if (from > to) {
        sizes.emplace_back(1);
        const Operand distances = in.Times(in.Counting(from / to, DataType::Signed64), longOf(to));
        x = ShiftRight(in, in.Reshape(in.Cast(x, distances.info), sizes), distances);
    } else if (from < to) {
        const size_t last = AxisOf(-1, x);
        Require(IsEqual(sizes[last], to / from), "the last dimension of {} must be {}", x, to / from);
        const Operand parts = in.Binary(armnn::BinaryOperation::BitwiseAnd, in.Cast(x, {{1}, DataType::Signed64}),
                                        longOf((uint64_t{1} << from) - 1));
        x = longOf(0);
        for (size_t part = 0; part < to / from; ++part) {
            x = in.Plus(x, in.Times(in.SliceAxis(parts, last, part, 1), longOf(uint64_t{1} << part * from)));
        }
        x = in.Reshape(x, sizes.Part(0, last));
    }
    if (from != to) {
        x = in.Add(LayerType::Cast, armnn::CastDescriptor(ConvertPolicy::Wrap), {x}, {{1}, SignedOfWidth(target)});
    }
    in.Yield(in.Cast(BitCast(in, x, target), in.OutputType()));
}

/// As in LiteRT, the distance stays between 0 and one less than the width.
void ImportRightShift(Importer& in) {
    const Operand x = in.Input(0);
    const auto longest = static_cast<float>(8 * armnn::GetDataTypeSize(x.info.GetDataType()) - 1);
    in.Yield(ShiftRight(in, x, in.Activate({armnn::ActivationFunction::BoundedReLu, longest, 0}, in.Input(1))));
}

/// As C's atan2, for which the sign of a zero counts.
void ImportAngle(Importer& in) {
    using armnn::ComparisonOperation;
    const Operand y = in.Input(0);
    const Operand x = in.Input(1);
    Require(IsFloatType(y.info.GetDataType()), "the input is {}, but must be of floats", y);
    const auto number = [&](double value) { return in.Filled({}, y.info, value); };
    const auto hasSignBit = [&](const Operand& value) {
        const Operand bits = BitsOf(in, value);
        return Compare(in, ComparisonOperation::Less, bits, in.Filled({}, bits.info, 0));
    };
    const Operand up = in.Unary(armnn::UnaryOperation::Abs, y);
    const Operand across = in.Unary(armnn::UnaryOperation::Abs, x);

    // Two zeros, or two infinities, have no ratio.
    const Operand ofEquals =
        Choose(in, Compare(in, ComparisonOperation::Equal, up, number(0)), number(0), number(std::numbers::pi / 4));
    const Operand first =
        Choose(in, Compare(in, ComparisonOperation::Equal, up, across), ofEquals, AngleOf(in, up, across));
    const Operand upper = Choose(in, hasSignBit(x), in.Minus(number(std::numbers::pi), first), first);
    in.Yield(Choose(in, hasSignBit(y), in.Unary(armnn::UnaryOperation::Neg, upper), upper));
}

constexpr Builtin kBits[] = {
    {"ATAN2", ImportAngle},
    {"BITCAST", ImportBitCast},
    {"BITWISE_XOR",
     [](Importer& in) { in.Yield(in.Binary(armnn::BinaryOperation::BitwiseXor, in.Input(0), in.Input(1))); }},
    {"RIGHT_SHIFT", ImportRightShift},
};

} // namespace

std::span<const Builtin> BitBuiltins() { return kBits; }

} // namespace tenon::tflite
