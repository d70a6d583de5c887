#include "ops/LargeBias.hpp"

#include <tenon/backend/Filter.hpp>

#include <algorithm>
#include <span>

namespace tenon {
namespace {

/// Adds each channel's stored values to its total, and returns the range of all. It works on their distances from the
/// type's lowest value, in loops that compilers vectorize for any instruction set.
template <typename Stored>
IntegerRange AddUp(const Stored* values, size_t count, bool hasChannelsLast, std::vector<int64_t>& totals) {
    constexpr int64_t kLeast = std::is_signed_v<Stored> ? INT8_MIN : 0;
    const size_t channels = totals.size();
    const size_t depth = count / channels;
    uint8_t lowest = UINT8_MAX;
    uint8_t highest = 0;
    const auto distanceAt = [&](size_t index) {
        const auto distance = static_cast<uint8_t>(values[index] - kLeast);
        lowest = distance < lowest ? distance : lowest;
        highest = distance > highest ? distance : highest;
        return distance;
    };
    for (size_t row = 0; hasChannelsLast && row < depth; ++row) {
        for (size_t channel = 0; channel < channels; ++channel) {
            totals[channel] += distanceAt(row * channels + channel) + kLeast;
        }
    }
    constexpr size_t kRun = 256; // which 16 bits can sum
    for (size_t channel = 0; !hasChannelsLast && channel < channels; ++channel) {
        for (size_t first = channel * depth; first < (channel + 1) * depth; first += kRun) {
            const size_t end = std::min(first + kRun, (channel + 1) * depth);
            uint16_t sum = 0;
            for (size_t index = first; index < end; ++index) {
                sum = static_cast<uint16_t>(sum + distanceAt(index));
            }
            totals[channel] += sum + kLeast * static_cast<int64_t>(end - first);
        }
    }
    return {lowest + kLeast, highest + kLeast};
}

/// Whether there is no bias, or one of int32 in the sum's own units that is nowhere larger than `most`.
bool HasSmallBias(const Layer& layer, int64_t most) {
    if (layer.inputs.size() < 3) {
        return most >= 0;
    }
    const TensorInfo& info = layer.Input(2);
    const std::span values(static_cast<const int32_t*>(layer.inputs[2].constant.get()), info.GetNumElements());
    return info.GetDataType() == DataType::Signed32 && info.GetQuantizationScale() == 0 &&
           !info.HasMultipleQuantizationScales() &&
           std::ranges::all_of(values, [&](int64_t value) { return std::abs(value) <= most; });
}

/// Whether no 8-bit input can take a sum past int32. Nearly always the count of terms shows that.
bool SumsFit(const WeightStore& store, const Layer& layer, const Convolution& shape) {
    const int64_t safeBias = SafeBiasOf(layer);
    if (HasSmallBias(layer, safeBias)) {
        return true;
    }

    const auto reading = store.Read(layer.inputs[1]);
    const QuantizedProduct product(layer);
    for (size_t channel = 0; channel < shape.outputChannels; ++channel) {
        const int64_t bias = shape.hasBias ? product.Bias(layer.inputs[2].constant.get(), channel) : 0;
        if (std::abs(bias) <= safeBias) {
            continue;
        }
        const IntegerRange sums = RangeOfSums(layer, product, channel);
        if (bias + sums.lowest < INT32_MIN || bias + sums.highest > INT32_MAX) {
            return false;
        }
    }
    return true;
}

/// Whether the bias of a quantized layer can be rounded to units of the sum.
bool BiasFitsSum(const Layer& layer, const Convolution& shape) {
    if (!shape.hasBias ||
        (layer.Input(2).GetQuantizationScale() == 0 && !layer.Input(2).HasMultipleQuantizationScales())) {
        return true;
    }
    const QuantizedProduct product(layer);
    for (size_t channel = 0; channel < shape.outputChannels; ++channel) {
        if (product.StepsLostByBias(layer.inputs[2].constant.get(), channel) != 0) {
            return false;
        }
    }
    return true;
}

} // namespace

Filter::Filter(const Layer& layer)
    : type_(layer.Input(1)),
      weights_(layer.inputs[1].constant.get()),
      biasType_(layer.inputs.back().info),
      bias_(layer.inputs.size() > 2 ? layer.inputs[2].constant.get() : nullptr) {
    if (!type_.IsQuantized()) {
        return;
    }
    if (!layer.Input().IsQuantized()) {
        weightScales_ = layer.Input(1).GetQuantizationScales();
        return;
    }
    product_.emplace(layer);
    const Convolution shape(layer);
    const size_t count = layer.Input(1).GetNumElements();
    totals_.assign(shape.outputChannels, -static_cast<int64_t>(count / shape.outputChannels) * type_.offset);
    const IntegerRange stored =
        type_.type == DataType::QAsymmU8
            ? AddUp(static_cast<const uint8_t*>(weights_), count, shape.outputStride == 1, totals_)
            : AddUp(static_cast<const int8_t*>(weights_), count, shape.outputStride == 1, totals_);
    stepRange_ = {std::min<int64_t>(stored.lowest - type_.offset, 0),
                  std::max<int64_t>(stored.highest - type_.offset, 0)};
}

int64_t Filter::QuantizedBias(size_t channel, int32_t zero) const {
    const int64_t bias = bias_ == nullptr ? 0 : product_.value().Bias(bias_, channel);
    return bias - zero * totals_[channel];
}

Objection CheckFilterShape(const Layer& layer) {
    if (!std::all_of(layer.inputs.begin() + 1, layer.inputs.end(),
                     [](const Operand& input) { return input.constant != nullptr; })) {
        return "needs constant weights and a constant bias";
    }
    const Convolution shape(layer);
    const auto padded = [](const Window& window) { return window.padBefore + window.input + window.padAfter; };
    const size_t channels =
        layer.type == LayerType::DepthwiseConvolution2d ? shape.outputChannels : shape.inputChannels;
    if (ElementCount({shape.batch, padded(shape.y), padded(shape.x), channels}) > kMaxTensorBytes) {
        return "would need more than 2^32 elements for the padded input";
    }
    return std::nullopt;
}

Objection CheckStoredFilter(const WeightStore& store, const Layer& layer) {
    if (Objection objection = CheckFilterShape(layer); objection || !layer.Input().IsQuantized()) {
        return objection;
    }
    const Convolution shape(layer);
    if (IsQuantized8BitType(layer.Input().GetDataType()) && !SumsFit(store, layer, shape)) {
        return "sums in 32 bits, which these weights and this bias could overflow";
    }
    if (!BiasFitsSum(layer, shape)) {
        return "rounds the bias to units of the sum, which are too coarse for this output's scale";
    }
    return std::nullopt;
}

Objection CheckFilter(const Layer& layer) { return CheckStoredFilter(WeightStore(), layer); }

} // namespace tenon
