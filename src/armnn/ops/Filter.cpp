#include <tenon/backend/Filter.hpp>

#include <algorithm>

namespace tenon {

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
    const size_t depth = layer.Input(1).GetNumElements() / shape.outputChannels;
    const size_t stride = shape.outputStride == 1 ? shape.outputChannels : 1;
    for (size_t channel = 0; channel < shape.outputChannels; ++channel) {
        Totals totals;
        int32_t lowest = 0;
        int32_t highest = 0;
        for (size_t index = 0; index < depth; ++index) {
            const int32_t steps = Steps(channel * shape.outputStride + index * stride);
            totals.positive += std::max(steps, 0);
            totals.negative += std::min(steps, 0);
            lowest = std::min(lowest, steps);
            highest = std::max(highest, steps);
        }
        totals_.push_back(totals);
        stepRange_ = {std::min<int64_t>(stepRange_.lowest, lowest), std::max<int64_t>(stepRange_.highest, highest)};
    }
}

int64_t Filter::QuantizedBias(size_t channel, int32_t zero) const {
    const int64_t bias = bias_ == nullptr ? 0 : product_.value().Bias(bias_, channel);
    return bias - zero * (totals_[channel].positive + totals_[channel].negative);
}

bool Filter::SumsFit() const {
    if (!product_ || product_->input.Size() > 1) {
        return true;
    }
    const int64_t lowest = RangeOf(product_->input.type).lowest - product_->input.offset;
    const int64_t highest = RangeOf(product_->input.type).highest - product_->input.offset;
    for (size_t channel = 0; channel < totals_.size(); ++channel) {
        const auto [positive, negative] = totals_[channel];
        const int64_t bias = QuantizedBias(channel, 0);
        if (bias + highest * positive + lowest * negative > INT32_MAX ||
            bias + lowest * positive + highest * negative < INT32_MIN) {
            return false;
        }
    }
    return true;
}

Objection CheckFilter(const Layer& layer) {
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
    return Filter(layer).SumsFit() ? std::nullopt
                                   : Objection("sums in 32 bits, which these weights and this bias could overflow");
}

} // namespace tenon
