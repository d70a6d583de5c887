#include "ops/LargeBias.hpp"

#include "graph/ConstantPool.hpp"
#include "ops/IntegerProducts.hpp"
#include "ops/Operators.hpp"

#include <algorithm>

namespace tenon {
namespace {

using namespace armnn;

Bytes StoredBytes(Builder& b, const Operand& x) {
    const DataType type = PlainType(x.info.GetDataType());
    return {x.constant ? b.Constant({x.info.GetShape(), type}, x.constant) : b.Cast(x, {{1}, type}),
            b.Integers({}, {x.info.GetQuantizationOffset()}, type)};
}

std::shared_ptr<BaseDescriptor> WithoutBias(const Layer& layer) {
    std::shared_ptr<BaseDescriptor> descriptor = layer.descriptor->Clone();
    descriptor->SetField("BiasEnabled", int64_t{0});
    return descriptor;
}

Operand SumsOfGroups(Builder& b, const Layer& layer, const Bytes& image, const Bytes& weights) {
    const auto& d = layer.Parameters<Convolution2dDescriptor>();
    const Sizes in = SizesOf(image.values);
    const Dims filter = DimsOf(weights.values);
    const auto [above, beside] = ImageMargins(d);
    const Sliding y{in[1], filter[1], d.m_StrideY, d.m_DilationY, above.before, above.after};
    const Sliding x{in[2], filter[2], d.m_StrideX, d.m_DilationX, beside.before, beside.after};
    const size_t groups = static_cast<size_t>(in[3].Number()) / filter[3];
    const size_t outputs = filter[0] / groups;
    Results parts;
    for (size_t group = 0; group < groups; ++group) {
        const Bytes channels{b.SliceAxis(image.values, 3, group * filter[3], filter[3]), image.zero};
        const Bytes own{b.SliceAxis(weights.values, 0, group * outputs, outputs), weights.zero};
        parts.push_back(ConvolveBytes(b, channels, own, y, x));
    }
    return b.Concat(parts, 3);
}

/// In Signed32, and without the bias.
Operand ExactSums(Builder& b, const Layer& layer) {
    const Bytes x = StoredBytes(b, layer.inputs[0]);
    const Bytes weights = StoredBytes(b, layer.inputs[1]);
    if (layer.type == LayerType::Convolution2d) {
        return SumsOfGroups(b, layer, x, weights);
    }
    if (layer.type == LayerType::FullyConnected) {
        const Operand matrix = OutputAxisOfWeights(layer) == 0 ? b.Transpose(weights.values, {1, 0}) : weights.values;
        Sizes rows = SizesOf(layer.outputs[0]);
        rows.back() = SizesOf(matrix)[0];
        return MultiplyBytes(b, {b.Reshape(x.values, rows), x.zero}, {matrix, weights.zero});
    }
    const auto steps = [&](const Bytes& bytes) { return b.Minus(b.ToFloat(bytes.values), b.ToFloat(bytes.zero)); };
    const Results reals = {steps(x), steps(weights)};
    return b.Cast(b.AddShared(layer.type, WithoutBias(layer), reals), {{1}, DataType::Signed32});
}

/// QuantizedProduct's formula, with the bias added in 64 bits.
Operand WithWideBias(Builder& b, const Layer& layer, const QuantizedProduct& product,
                     const std::vector<int64_t>& biases) {
    const Operand sums = b.Cast(ExactSums(b, layer), {{1}, DataType::Signed64});
    const Operand totals = b.Plus(sums, b.Integers({biases.size()}, biases, DataType::Signed64));
    const Operand steps = b.Times(b.ToFloat(totals), b.Floats({biases.size()}, product.multipliers));
    return b.Cast(b.As(steps, {{1}, product.output.type, 1, product.output.offset}), layer.Output());
}

} // namespace

int64_t SafeBiasOf(const Layer& product) {
    const size_t channels = product.Input(1).GetShape()[OutputAxisOfWeights(product)];
    return INT32_MAX - static_cast<int64_t>(product.Input(1).GetNumElements() / channels) * UINT8_MAX * UINT8_MAX;
}

IntegerRange RangeOfSums(const Layer& layer, const QuantizedProduct& product, size_t channel) {
    const int64_t lowest = RangeOf(product.input.type).lowest - product.input.offset;
    const int64_t highest = RangeOf(product.input.type).highest - product.input.offset;
    const size_t channels = product.multipliers.size();
    const size_t depth = layer.Input(1).GetNumElements() / channels;
    const bool hasChannelsFirst = OutputAxisOfWeights(layer) == 0;
    IntegerRange sums{0, 0};
    for (size_t term = 0; term < depth; ++term) {
        const size_t index = hasChannelsFirst ? channel * depth + term : term * channels + channel;
        const int64_t steps =
            product.weights.LoadInteger(layer.inputs[1].constant.get(), index) - product.weights.offset;
        sums.lowest += std::min(steps * lowest, steps * highest);
        sums.highest += std::max(steps * lowest, steps * highest);
    }
    return sums;
}

Results LowerLargeBias(Builder& b, const Layer& layer) {
    const auto isKnown = [&](size_t slot) { return layer.inputs[slot].constant && !layer.inputs[slot].HasFreeSize(); };
    if (!IsQuantized8BitType(layer.Input().GetDataType()) || layer.inputs.size() < 3 || !isKnown(1) || !isKnown(2)) {
        return {};
    }
    const std::shared_ptr<const void> reading = b.Constants().Memory().Read(layer.inputs[1]);
    const QuantizedProduct product(layer);
    const int64_t safeBias = SafeBiasOf(layer);
    const void* stored = layer.inputs[2].constant.get();

    // Such a bias nearly always dwarfs the sums, so that a channel has one output whatever the input is. A bias that
    // leaves them room then has the same.
    std::vector<int64_t> biases;
    std::vector<int64_t> fitted;
    bool fittedServe = true;
    for (size_t channel = 0; channel < product.multipliers.size(); ++channel) {
        const int64_t bias = biases.emplace_back(product.Bias(stored, channel));
        const IntegerRange sums =
            std::abs(bias) <= safeBias ? IntegerRange{0, 0} : RangeOfSums(layer, product, channel);
        if (sums.lowest < INT32_MIN || sums.highest > INT32_MAX || product.StepsLostByBias(stored, channel) != 0) {
            return {};
        }
        const int64_t nearest =
            fitted.emplace_back(std::clamp(bias, INT32_MIN - sums.lowest, INT32_MAX - sums.highest));
        const auto outputAt = [&](int64_t total) {
            return product.output.Requantize(total, product.multipliers[channel]);
        };
        fittedServe = fittedServe && (nearest == bias || outputAt(std::min(bias, nearest) + sums.lowest) ==
                                                             outputAt(std::max(bias, nearest) + sums.highest));
    }
    if (fitted == biases) {
        return {};
    }
    if (fittedServe) {
        const Results inputs = {layer.inputs[0], layer.inputs[1], b.Integers({fitted.size()}, fitted)};
        return {b.AddShared(layer.type, layer.descriptor, inputs, layer.Output())};
    }
    const size_t depth = layer.Input(1).GetNumElements() / biases.size();
    const size_t deepest = layer.type == LayerType::DepthwiseConvolution2d ? kExactProducts : kDeepestExactSum;
    return depth <= deepest ? Results{WithWideBias(b, layer, product, biases)} : Results();
}

} // namespace tenon
