#include "ops/IntegerProducts.hpp"

#include "ops/Idioms.hpp"

#include <algorithm>

namespace tenon {
namespace {

using namespace armnn;

/// Whole floats as bytes.
Operand Saturated(Builder& b, const Operand& x) { return b.Cast(x, {{1}, DataType::UInt8}); }

/// IntegerDense of floats, as that of bytes.
Operand WithQuantizationApart(Builder& b, const Layer& layer) {
    const Results quantized = QuantizeDynamically(b, layer.inputs[0]);
    const Operand sums = MultiplyBytes(b, {quantized[0], quantized[2]}, {layer.inputs[1], layer.inputs[2]});
    const Operand product = b.Times(b.ToFloat(sums), b.Times(quantized[1], layer.inputs[3]));
    return layer.Parameters<IntegerDenseDescriptor>().hasBias ? b.Plus(product, layer.inputs[4]) : product;
}

/// The pixels under a window's taps along one axis of a padded NHWC image, joined along the channels.
Operand JoinTaps(Builder& b, const Operand& image, size_t axis, const Sliding& window) {
    Results taps;
    for (size_t tap = 0; std::cmp_less(tap, window.taps.Number()); ++tap) {
        taps.push_back(b.SliceAxis(image, axis, tap * window.dilation, window.output, window.stride));
    }
    return b.Concat(taps, 3);
}

} // namespace

Operand OutputOfType(const Layer& layer, size_t slot, const Sizes& sizes, DataType type) {
    Require(!IsSet(layer.Output(slot)) || layer.Output(slot).GetDataType() == type, "output {} is {}, but must be {}",
            slot, NameOf(layer.Output(slot).GetDataType()), NameOf(type));
    Operand output{0, {{1}, type}};
    SetSizes(output, sizes);
    return output;
}

void RequireTensor(const Operand& operand, const char* what, DataType type, const Sizes& sizes) {
    Require(operand.info.GetDataType() == type && SizesOf(operand) == sizes, "{} must be {}{}, and not {}", what,
            NameOf(type), sizes, operand);
}

std::vector<Operand> InferDynamicQuantize(const Layer& layer) {
    const Operand& x = layer.inputs[0];
    Require(x.info.GetDataType() == DataType::Float32, "the input is {}, but must be Float32", x);
    return {OutputOfType(layer, 0, SizesOf(x), DataType::UInt8), OutputOfType(layer, 1, {}, DataType::Float32),
            OutputOfType(layer, 2, {}, DataType::UInt8)};
}

Results LowerDynamicQuantize(Builder& b, const Layer& layer) {
    const Operand& x = layer.inputs[0];
    const Operand all = b.Reshape(x, {CountOf(x)});
    const auto bound = [&](BinaryOperation withZero, ReduceOperation reduction) {
        return b.Binary(withZero, b.Reshape(b.Reduce(reduction, all, {0}), {}), b.Scalar(0));
    };
    const Operand lowest = bound(BinaryOperation::Minimum, ReduceOperation::Min);
    const Operand range = b.Minus(bound(BinaryOperation::Maximum, ReduceOperation::Max), lowest);
    const Operand isFlat = Compare(b, ComparisonOperation::Equal, range, b.Scalar(0));
    const Operand scale = Choose(b, isFlat, b.Scalar(1), b.Over(range, b.Scalar(UINT8_MAX)));
    const auto steps = [&](const Operand& reals) { return b.Unary(UnaryOperation::Round, b.Over(reals, scale)); };
    const Operand zero = Saturated(b, steps(b.Unary(UnaryOperation::Neg, lowest)));
    return {Saturated(b, b.Plus(steps(x), b.ToFloat(zero))), scale, zero};
}

size_t IntegerDenseInputs(const Layer& layer) { return layer.Parameters<IntegerDenseDescriptor>().hasBias ? 5 : 4; }

std::vector<Operand> InferIntegerDense(const Layer& layer) {
    const auto& descriptor = layer.Parameters<IntegerDenseDescriptor>();
    const Operand& x = layer.inputs[0];
    const Operand& weights = layer.inputs[1];
    Require(IsOfPlainBytes(weights) && RankOf(weights) == 2 && !weights.HasFreeSize() && CountOf(weights) != 0,
            "the weights are {}, but must be a matrix of UInt8 or Int8 whose sizes are fixed and not 0", weights);
    const Size channels = SizesOf(weights)[1];
    RequireTensor(layer.inputs[2], "the weights' zero points", weights.info.GetDataType(), {channels});
    if (descriptor.quantizesInput) {
        Require(x.info.GetDataType() == DataType::Float32, "the input is {}, but must be Float32", x);
        RequireTensor(layer.inputs[3], "the weights' scales", DataType::Float32, {channels});
    } else {
        Require(IsOfPlainBytes(x), "the input is {}, but must be UInt8 or Int8", x);
        RequireTensor(layer.inputs[3], "the input's zero point", x.info.GetDataType(), {});
    }
    if (descriptor.hasBias) {
        Require(descriptor.quantizesInput, "sums of integers take no bias");
        RequireTensor(layer.inputs[4], "the bias", DataType::Float32, {channels});
    }

    Sizes sizes = SizesOf(x);
    Require(sizes.empty() ? Condition(false) : IsEqual(sizes.back(), SizesOf(weights)[0]),
            "{} can't be multiplied by {}", sizes, SizesOf(weights));
    sizes.back() = channels;
    return {OutputOfType(layer, 0, sizes, descriptor.quantizesInput ? DataType::Float32 : DataType::Signed32)};
}

Results LowerIntegerDense(Builder& b, const Layer& layer) {
    if (layer.Parameters<IntegerDenseDescriptor>().quantizesInput) {
        return {WithQuantizationApart(b, layer)};
    }
    const Operand x = b.Minus(b.ToFloat(layer.inputs[0]), b.ToFloat(layer.inputs[3]));
    const Operand weightZeros = b.ToFloat(layer.inputs[2]);
    FullyConnectedDescriptor dense;
    dense.m_KeepDimensions = true;
    return {SumExactly(b, DimsOf(layer.inputs[1])[0], 1, [&](size_t first, size_t count) {
        const Operand weights = b.Minus(b.ToFloat(b.SliceAxis(layer.inputs[1], 0, first, count)), weightZeros);
        return b.Add(LayerType::FullyConnected, dense, {b.SliceAxis(x, RankOf(x) - 1, first, count), weights});
    })};
}

Results QuantizeDynamically(Builder& b, const Operand& x) {
    return b.Append({LayerType::DynamicQuantize, Share(NullDescriptor()), {x}, {{}, {}, {}}});
}

Operand MultiplyBytes(Builder& b, const Bytes& x, const Bytes& weights) {
    Require(RankOf(weights.values) == 2, "the weights are {}, but must be a matrix", weights.values);
    const Operand zeros = b.BroadcastTo(b.Reshape(weights.zero, {CountOf(weights.zero)}), {SizesOf(weights.values)[1]});
    return b.Add(LayerType::IntegerDense, IntegerDenseDescriptor(),
                 {x.values, weights.values, zeros, b.Reshape(x.zero, {})});
}

Operand ConvolveBytes(Builder& b, const Bytes& image, const Bytes& weights, const Sliding& y, const Sliding& x) {
    // Padding is with the zero point, which only the run may know. Bytes wrap, so they can be shifted to it and back.
    const Margins margins = {{}, {y.padBefore, y.padAfter}, {x.padBefore, x.padAfter}, {}};
    const Operand zero = b.Reshape(image.zero, {});
    const Operand padded =
        margins == Margins(4) ? image.values : b.Plus(b.Pad(b.Minus(image.values, zero), margins), zero);
    const Operand patches = JoinTaps(b, JoinTaps(b, padded, 2, Slide(x)), 1, Slide(y));

    const Sizes filter = SizesOf(weights.values);
    const Operand rows = b.Reshape(weights.values, {filter[0], CountOf(filter.Part(1, filter.size()))});
    return MultiplyBytes(b, {patches, zero}, {b.Transpose(rows, {1, 0}), weights.zero});
}

Operand SumExactly(Builder& b, size_t depth, size_t productsEach, const std::function<Operand(size_t, size_t)>& part) {
    Require(productsEach > 0 && productsEach <= kExactProducts && depth > 0 && depth <= kDeepestExactSum,
            "sums of {} times {} products are not supported", depth, productsEach);
    const size_t step = kExactProducts / productsEach;
    const auto whole = [&](size_t first) {
        return b.Cast(part(first, std::min(step, depth - first)), {{1}, DataType::Signed32});
    };
    Operand sum = whole(0);
    for (size_t first = step; first < depth; first += step) {
        sum = b.Plus(sum, whole(first));
    }
    return sum;
}

} // namespace tenon
