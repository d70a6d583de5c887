#pragma once

#include "Convolution.hpp"
#include "WeightStore.hpp"
#include "WorkloadFactory.hpp"

#include <algorithm>
#include <optional>
#include <vector>

namespace tenon {

/// A product's constant weights and bias, read as the numbers that kernels take.
class TENON_API Filter {
public:
    explicit Filter(const Layer& layer);

    /// The weights as they are stored.
    const void* Data() const { return weights_; }
    const ElementType& Type() const { return type_; }

    bool IsQuantized() const { return product_.has_value(); }

    /// The input is of floats, and the weights are Steps that each channel's Multiplier makes real.
    bool IsHybrid() const { return !weightScales_.empty(); }

    /// A float weight, by Convolution::WeightIndex.
    float Real(size_t index) const {
        return type_.type == DataType::Float32 ? static_cast<const float*>(weights_)[index]
                                               : type_.LoadReal<float>(weights_, index);
    }

    /// A quantized weight, less its offset.
    int32_t Steps(size_t index) const {
        return (type_.type == DataType::QAsymmU8 ? static_cast<const uint8_t*>(weights_)[index]
                                                 : static_cast<const int8_t*>(weights_)[index]) -
               type_.offset;
    }

    float RealBias(size_t channel) const { return bias_ == nullptr ? 0 : biasType_.LoadReal<float>(bias_, channel); }

    /// For a kernel whose inputs are `zero` where the real number is 0. It may wrap around as that kernel's sum does.
    int64_t QuantizedBias(size_t channel, int32_t zero) const;

    /// What a channel's sum is multiplied by; 1 for float weights.
    float Multiplier(size_t channel) const {
        if (IsHybrid()) {
            return weightScales_[channel % weightScales_.size()];
        }
        return product_ ? product_->multipliers[channel] : 1;
    }

    /// What must be taken from all Steps for all to fit in int8.
    int32_t Shortfall() const {
        return static_cast<int32_t>(std::max<int64_t>(stepRange_.highest - INT8_MAX, 0) +
                                    std::min<int64_t>(stepRange_.lowest - INT8_MIN, 0));
    }

private:
    ElementType type_;
    const void* weights_;
    ElementType biasType_;
    const void* bias_;
    std::optional<QuantizedProduct> product_;
    std::vector<float> weightScales_;
    std::vector<int64_t> totals_; // of each channel's Steps
    IntegerRange stepRange_{0, 0};
};

/// A check for the rows of a backend that packs weights, and sums 8-bit products in int32.
TENON_API Objection CheckFilter(const Layer& layer);

/// The same for a backend that plans incrementally, and so reads weights through its store.
TENON_API Objection CheckStoredFilter(const WeightStore& store, const Layer& layer);

/// The part of that check that depends on sizes. It reads no constant.
TENON_API Objection CheckFilterShape(const Layer& layer);

} // namespace tenon
