#include "formats/onnx/Operators.hpp"
#include "formats/onnx/ScaledBytes.hpp"
#include "ops/IntegerProducts.hpp"

// Products of bytes whose sums are integers, and the quantization that comes before them.
namespace tenon::onnx {
namespace {

Bytes BytesAt(Importer& in, size_t slot, size_t zeroSlot) {
    const Operand values = in.Input(slot);
    Require(IsOfPlainBytes(values), "input {} is {}, but must be UInt8 or Int8", slot, values);
    const std::optional<Operand> zero = in.Optional(zeroSlot);
    return {values, zero ? *zero : in.Like(values, 0)};
}

/// Scales or zero points, shaped to broadcast over a tensor of this rank. A list of them is along `axis`.
Operand Spanning(Importer& in, const Operand& values, int64_t axis, size_t rank) {
    if (CountOf(values) == 1) {
        return in.Reshape(values, {});
    }
    return RankOf(values) > 1 ? values : Along(in, values, AxisAmong(axis, rank), rank);
}

/// How far bytes are from their zero points, as floats.
Operand Differences(Importer& in, const Bytes& x, int64_t axis) {
    return in.Minus(in.ToFloat(x.values), in.ToFloat(Spanning(in, x.zero, axis, RankOf(x.values))));
}

Operand SumsOfMatrices(Importer& in, const Bytes& left, const Bytes& right) {
    const Operand& weights = right.values;
    if (CountOf(left.zero) == 1 && RankOf(weights) == 2 && !weights.HasFreeSize() && CountOf(weights) != 0) {
        return MultiplyBytes(in, left, right);
    }

    const Operand x = Differences(in, left, -2);
    const Operand y = Differences(in, right, -1);
    const size_t across = AxisAmong(-1, RankOf(x));
    const size_t down = AxisAmong(RankOf(y) == 1 ? -1 : -2, RankOf(y));
    Require(IsEqual(SizesOf(x)[across], SizesOf(y)[down]), "{} can't be multiplied by {}", SizesOf(x), SizesOf(y));
    const Size depth = SizesOf(x)[across].IsFree() ? SizesOf(y)[down] : SizesOf(x)[across];
    return SumExactly(in, static_cast<size_t>(depth.Number()), 1, [&](size_t first, size_t count) {
        const Operand columns = in.SliceAxis(x, across, first, count);
        return MultiplyMatrices(in, columns, in.SliceAxis(y, down, first, count));
    });
}

Operand ImportDynamicQuantizeLinear(Importer& in) {
    const Results quantized = QuantizeDynamically(in, in.Input());
    in.SetOutputs(1, {quantized[1], quantized[2]});
    return quantized[0];
}

Operand ImportMatMulInteger(Importer& in) {
    const Bytes left = BytesAt(in, 0, 2);
    return SumsOfMatrices(in, left, BytesAt(in, 1, 3));
}

Operand ScaleSums(Importer& in, const Operand& sums, const Operand& leftScale, const Operand& rightScale,
                  const std::optional<Operand>& bias) {
    const Operand scale = in.Times(Spanning(in, leftScale, -2, RankOf(sums)), rightScale);
    const Operand product = in.Times(in.ToFloat(sums), scale);
    return bias ? in.Plus(product, *bias) : product;
}

Operand ImportDynamicQuantizeMatMul(Importer& in) {
    const Results left = QuantizeDynamically(in, in.Input());
    const Operand sums = SumsOfMatrices(in, {left[0], left[2]}, BytesAt(in, 1, 3));
    const Operand scales = in.Input(2);
    return ScaleSums(in, sums, left[1], scales, in.Optional(4));
}

Operand ImportMatMulIntegerToFloat(Importer& in) {
    return MultiplyScaledBytes(in, {.values = 0, .scale = 2, .zero = 4}, {.values = 1, .scale = 3, .zero = 5},
                               in.Optional(6));
}

Operand ImportConvInteger(Importer& in) {
    const Bytes image = BytesAt(in, 0, 2);
    const Bytes filter = BytesAt(in, 1, 3);
    const Sizes dims = SizesOf(image.values);
    Require(dims.size() > 2 && RankOf(filter.values) > 2 && DimsOf(filter.values)[1] > 0,
            "the input and the weights must have 3 dimensions or more");
    if (dims.size() <= 4 && in.Int("group", 1) == 1 && CountOf(image.zero) == 1 && CountOf(filter.values) != 0) {
        return ConvolveOneGroupOfBytes(in, image, filter);
    }

    // Groups are mostly too narrow for a matrix product, and are convolved as floats. A backend keeps sums exact where
    // it sees that the weights are whole numbers. Where it can't see them, only doubles are safe from Winograd's
    // rounding.
    const bool areWeightsKnown = filter.values.constant && filter.zero.constant;
    const auto widened = [&](const Operand& floats) {
        return areWeightsKnown ? floats : in.Cast(floats, {{1}, DataType::Float64});
    };
    const Operand x = widened(Differences(in, image, 1));
    const Operand weights = widened(Differences(in, filter, 0));
    const size_t depth = DimsOf(weights)[1];
    const Operand grouped = in.Reshape(x, {dims[0], dims[1] / depth, depth, AroundAxis(dims, 1)[2]});
    const size_t taps = AroundAxis(DimsOf(weights), 1)[2];
    return SumExactly(in, depth, taps, [&](size_t first, size_t count) {
        Sizes part = dims;
        part[1] = dims[1] / depth * count;
        const Operand channels = in.Reshape(in.SliceAxis(grouped, 2, first, count), part);
        return ConvolveIntegers(in, channels, in.SliceAxis(weights, 1, first, count));
    });
}

constexpr Operator kInteger[] = {
    {"com.microsoft.DynamicQuantizeMatMul", ImportDynamicQuantizeMatMul},
    {"com.microsoft.MatMulIntegerToFloat", ImportMatMulIntegerToFloat},
    {"ConvInteger", ImportConvInteger},
    {"DynamicQuantizeLinear", ImportDynamicQuantizeLinear},
    {"MatMulInteger", ImportMatMulInteger},
};

} // namespace

Operand MultiplyScaledBytes(Importer& in, ScaledBytes left, ScaledBytes right, const std::optional<Operand>& bias) {
    const Bytes leftBytes = BytesAt(in, left.values, left.zero);
    const Operand sums = SumsOfMatrices(in, leftBytes, BytesAt(in, right.values, right.zero));
    const Operand leftScale = in.Input(left.scale);
    const Operand rightScale = in.Input(right.scale);
    return ScaleSums(in, sums, leftScale, rightScale, bias);
}

Operand RealsOf(Importer& in, ScaledBytes slots, const std::optional<Operand>& rows) {
    Bytes bytes = BytesAt(in, slots.values, slots.zero);
    bytes.zero = in.Reshape(bytes.zero, {});
    if (rows) {
        bytes.values = in.Add(LayerType::Gather, armnn::GatherDescriptor(0), {bytes.values, *rows});
    }
    return in.Times(Differences(in, bytes, 0), in.Reshape(in.Input(slots.scale), {}));
}

std::span<const Operator> IntegerOperators() { return kInteger; }

} // namespace tenon::onnx
