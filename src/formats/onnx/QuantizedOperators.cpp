#include "formats/onnx/Operators.hpp"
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

struct Quantization {
    Operand scale;
    std::optional<Operand> zero;
    int64_t axis = 1;
    size_t block = 0;

    /// Our type for x's shape with it, if it is known at load time and we have one.
    std::optional<TensorInfo> TypeFor(const Operand& x, DataType stored) const {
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
        const bool areWeights =
            x.constant && x.info.GetDataType() == DataType::Int8 && offsets == Numbers(scales.size());
        return areWeights
                   ? std::optional(TensorInfo(x.info.GetShape(), DataType::QSymmS8, scales, AxisAmong(axis, RankOf(x))))
                   : std::nullopt;
    }
};

/// From the input at `slot` and the next.
Quantization QuantizationAt(Importer& in, size_t slot, int64_t axis = 1) {
    return {in.Input(slot), in.Optional(slot + 1), axis};
}

Quantization OwnQuantization(Importer& in) {
    Quantization quantization = QuantizationAt(in, 1, in.Int("axis", 1));
    quantization.block = Unsigned(in.Int("block_size", 0), "the block's size");
    return quantization;
}

/// How far stored values are from their zero point, as floats.
Operand StepsOf(Importer& in, const Operand& x, const std::optional<Operand>& zero, int64_t axis, size_t block = 0) {
    Require(IsIntegerType(x.info.GetDataType()), "the input is {}, but must be of integers", x);
    return zero ? in.Minus(in.ToFloat(x), in.ToFloat(Spread(in, *zero, x, axis, block))) : in.ToFloat(x);
}

Operand Dequantized(Importer& in, const Operand& x, const Quantization& q) {
    if (const std::optional<TensorInfo> type = q.TypeFor(x, x.info.GetDataType())) {
        return in.ToFloat(x.constant ? in.Constant(*type, x.constant) : in.Cast(x, *type));
    }
    if (x.constant && q.block > 0) {
        const BlockedBytes weights{x, q.scale, q.zero, AxisAmong(q.axis, RankOf(x)), q.block};
        if (SuitBlocks(weights)) {
            return DequantizeBlocks(in, weights);
        }
    }
    return in.Times(StepsOf(in, x, q.zero, q.axis, q.block), Spread(in, q.scale, x, q.axis, q.block));
}

Operand Quantized(Importer& in, const Operand& x, const Quantization& q, DataType stored = DataType::UInt8) {
    stored = q.zero ? q.zero->info.GetDataType() : stored;
    Require(IsIntegerType(stored), "the output must be of integers");
    if (const std::optional<TensorInfo> type = q.TypeFor(in.ToFloat(x), stored); type && !x.constant) {
        return in.Cast(in.As(in.ToFloat(x), *type), {{1}, stored});
    }
    const Operand steps =
        in.Unary(UnaryOperation::Round, in.Over(in.ToFloat(x), Spread(in, q.scale, x, q.axis, q.block)));
    return in.Cast(q.zero ? in.Plus(steps, in.ToFloat(Spread(in, *q.zero, x, q.axis, q.block))) : steps, {{1}, stored});
}

/// The input at `slot`, whose scale and zero point follow it.
Operand RealsAt(Importer& in, size_t slot, int64_t axis = 1) {
    return Dequantized(in, in.Input(slot), QuantizationAt(in, slot + 1, axis));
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
    in.Expect("precision", 0);
    const int64_t type = in.Int("output_dtype", 0);
    return Quantized(in, in.Input(), OwnQuantization(in), type == 0 ? DataType::UInt8 : TypeOf(type));
}

Operand ImportQLinearConv(Importer& in) {
    std::optional<Operand> bias = in.Optional(8);
    if (bias) {
        bias = in.Times(in.ToFloat(*bias), in.Times(in.Input(1), in.Input(4)));
    }
    const Operand x = RealsAt(in, 0);
    return Quantized(in, Convolve(in, x, RealsAt(in, 3, 0), bias), QuantizationAt(in, 6));
}

Operand ImportQLinearMatMul(Importer& in) {
    const Operand left = RealsAt(in, 0, -2);
    return Quantized(in, MultiplyMatrices(in, left, RealsAt(in, 3, -1)), QuantizationAt(in, 6, -2));
}

template <BinaryOperation Operation>
Operand QuantizedBinary(Importer& in) {
    const Operand left = RealsAt(in, 0);
    return Quantized(in, in.Binary(Operation, left, RealsAt(in, 3)), QuantizationAt(in, 6),
                     in.Input().info.GetDataType());
}

Operand ImportQLinearGlobalAveragePool(Importer& in) {
    in.Expect("channels_last", 0);
    const Operand x = RealsAt(in, 0);
    Require(RankOf(x) > 2, "the input must have 3 dimensions or more");
    return Quantized(in, in.Reduce(ReduceOperation::Mean, x, AxesFrom(2, RankOf(x))), QuantizationAt(in, 3));
}

constexpr Operator kQuantized[] = {
    {"com.microsoft.QLinearAdd", QuantizedBinary<BinaryOperation::Add>},
    {"com.microsoft.QLinearGlobalAveragePool", ImportQLinearGlobalAveragePool},
    {"com.microsoft.QLinearMul", QuantizedBinary<BinaryOperation::Mul>},
    {"DequantizeLinear", ImportDequantizeLinear},
    {"QLinearConv", ImportQLinearConv},
    {"QLinearMatMul", ImportQLinearMatMul},
    {"QuantizeLinear", ImportQuantizeLinear},
};

} // namespace

std::span<const Operator> QuantizedOperators() { return kQuantized; }

} // namespace tenon::onnx
