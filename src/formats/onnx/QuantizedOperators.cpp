#include "formats/onnx/Operators.hpp"
#include "formats/onnx/Quantization.hpp"
#include "ops/BlockWeights.hpp"

#include <tenon/Elements.hpp>

#include <algorithm>

namespace tenon::onnx {
namespace {

using namespace armnn;

/// A scale or a zero point, shaped to broadcast over x: one number, one for each place along an axis, or one for each
/// block of those.
Operand Spread(Importer& in, const Operand& values, const Operand& x, int64_t axis, size_t block = 0) {
    const Sizes dims = SizesOf(x);
    if (CountOf(values) == 1) {
        return in.Reshape(values, {});
    }
    const size_t place = AxisAmong(axis, dims.size());
    if (block > 0) {
        Require(RankOf(values) == dims.size(), "the scales of blocks must have the input's rank");
        return in.Gather(values, place, in.Over(Counting(in, dims[place]), in.Long(block)));
    }
    return RankOf(values) > 1 ? values : Along(in, values, place, dims.size());
}

/// Our type for x's shape with a quantization, if that is known at load time and we have one.
std::optional<TensorInfo> QuantizedTypeFor(const Quantization& q, const Operand& x, DataType stored) {
    const auto& [scale, zero, axis, block] = q;
    if (!scale.constant || (zero && !zero->constant) || block > 0 || RankOf(scale) > 1 ||
        (stored != DataType::UInt8 && stored != DataType::Int8)) {
        return std::nullopt;
    }
    const std::vector<float> scales =
        Array::FromBytes(scale.info, scale.constant.get(), scale.info.GetNumBytes()).ToReals();
    const Numbers offsets = zero ? IntegersOf(*zero, "zero point") : Numbers(scales.size());
    if (scales.empty() || offsets.size() != scales.size() ||
        !std::ranges::all_of(scales, [](float value) { return value > 1e-30F && value < 1e30F; })) {
        return std::nullopt;
    }
    if (scales.size() == 1) {
        return TensorInfo(x.info.GetShape(), stored == DataType::UInt8 ? DataType::QAsymmU8 : DataType::QAsymmS8,
                          scales[0], static_cast<int32_t>(offsets[0]));
    }
    const bool areWeights = x.constant && x.info.GetDataType() == DataType::Int8 && offsets == Numbers(scales.size());
    return areWeights
               ? std::optional(TensorInfo(x.info.GetShape(), DataType::QSymmS8, scales, AxisAmong(axis, RankOf(x))))
               : std::nullopt;
}

Quantization OwnQuantization(Importer& in) {
    Quantization quantization = QuantizationAt(in, 1, in.Int("axis", 1));
    quantization.block = Unsigned(in.Int("block_size", 0), "the block's size");
    return quantization;
}

/// How far stored values are from their zero point, as floats.
Operand StepsOf(Importer& in, const Operand& x, const std::optional<Operand>& zero, int64_t axis, size_t block = 0) {
    return zero ? in.Minus(in.ToFloat(x), in.ToFloat(Spread(in, *zero, x, axis, block))) : in.ToFloat(x);
}

Operand InScales(Importer& in, const Operand& x, const Quantization& q) {
    return in.Over(in.ToFloat(x), Spread(in, q.scale, x, q.axis, q.block));
}

Operand FromZeroPoint(Importer& in, const Operand& steps, const Quantization& q) {
    return q.zero ? in.Plus(steps, in.ToFloat(Spread(in, *q.zero, steps, q.axis, q.block))) : steps;
}

/// A constant in blocks, or a matrix with a scale for each row or column, which is then one block.
std::optional<BlockedBytes> AsBlockedBytes(Importer& in, const Operand& x, const Quantization& q) {
    if (!x.constant || !IsOfPlainBytes(x) || CountOf(q.scale) == 1) {
        return std::nullopt;
    }
    const size_t axis = AxisAmong(q.axis, RankOf(x));
    if (q.block > 0) {
        return BlockedBytes{x, q.scale, q.zero, axis, q.block};
    }
    if (RankOf(x) != 2 || RankOf(q.scale) != 1 || (q.zero && SizesOf(*q.zero) != SizesOf(q.scale))) {
        return std::nullopt;
    }
    const auto spread = [&](const Operand& values) {
        return in.Reshape(values, axis == 0 ? Sizes{CountOf(values), 1} : Sizes{1, CountOf(values)});
    };
    const Operand scales = spread(q.scale);
    return BlockedBytes{x, scales, q.zero ? std::optional(spread(*q.zero)) : std::nullopt, 1 - axis,
                        DimsOf(x)[1 - axis]};
}

Operand ImportDequantizeLinear(Importer& in) {
    const int64_t stated = in.Int("output_dtype", 0);
    const DataType type = stated == 0 ? in.StatedType(1) : TypeOf(stated);
    Require(IsFloatType(type) && type != DataType::Float64, "the output must be of floats or halves");
    in.StateOutputType(type);
    return Dequantized(in, in.Input(), OwnQuantization(in));
}

Operand ImportQuantizeLinear(Importer& in) {
    in.Ignore("saturate"); // for 8-bit floats
    const int64_t precision = in.Int("precision", 0);
    Require(precision == 0 || precision == TensorProto::FLOAT, "dividing in {} is not supported, but only in FLOAT",
            TypeName(precision));
    const Quantization q = OwnQuantization(in);
    const int64_t named = in.Int("output_dtype", 0);
    const NarrowType* narrow = q.zero ? in.NarrowTypeOf(2) : FindNarrowType(named);
    if (narrow == nullptr) {
        return Quantized(in, in.Input(), q, named == 0 ? DataType::UInt8 : TypeOf(named));
    }
    in.StateOutputType(narrow->held, narrow);
    const Operand steps = InScales(in, in.Input(), q);
    if (narrow->layout) {
        return RoundedToFloats(in, FromZeroPoint(in, steps, q), *narrow);
    }
    const ActivationDescriptor range(ActivationFunction::BoundedReLu, static_cast<float>(narrow->Highest()),
                                     static_cast<float>(narrow->Lowest()));
    return in.Cast(in.Activate(range, FromZeroPoint(in, in.Unary(UnaryOperation::Round, steps), q)),
                   {{1}, narrow->held});
}

constexpr Operator kQuantized[] = {
    {"com.microsoft.DequantizeLinear", ImportDequantizeLinear},
    {"com.microsoft.QuantizeLinear", ImportQuantizeLinear},
    {"DequantizeLinear", ImportDequantizeLinear},
    {"QuantizeLinear", ImportQuantizeLinear},
};

} // namespace

Quantization QuantizationAt(Importer& in, size_t slot, int64_t axis) {
    return {in.Input(slot), in.Optional(slot + 1), axis};
}

Operand Dequantized(Importer& in, const Operand& x, const Quantization& q) {
    if (const std::optional<TensorInfo> type = QuantizedTypeFor(q, x, x.info.GetDataType())) {
        return in.ToFloat(x.constant ? in.Constant(*type, x.constant) : in.Cast(x, *type));
    }
    if (const std::optional<BlockedBytes> weights = AsBlockedBytes(in, x, q); weights && SuitBlocks(*weights)) {
        return DequantizeBlocks(in, *weights);
    }
    return in.Times(StepsOf(in, x, q.zero, q.axis, q.block), Spread(in, q.scale, x, q.axis, q.block));
}

Operand Quantized(Importer& in, const Operand& x, const Quantization& q, DataType stored) {
    stored = q.zero ? q.zero->info.GetDataType() : stored;
    Require(IsIntegerType(stored), "the output must be of integers");
    if (const std::optional<TensorInfo> type = QuantizedTypeFor(q, in.ToFloat(x), stored); type && !x.constant) {
        return in.Cast(in.As(in.ToFloat(x), *type), {{1}, stored});
    }
    return in.Cast(FromZeroPoint(in, in.Unary(UnaryOperation::Round, InScales(in, x, q)), q), {{1}, stored});
}

Operand RealsAt(Importer& in, size_t slot, int64_t axis) {
    return Dequantized(in, in.Input(slot), QuantizationAt(in, slot + 1, axis));
}

std::span<const Operator> QuantizedOperators() { return kQuantized; }

} // namespace tenon::onnx
