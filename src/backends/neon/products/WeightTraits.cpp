#include "neon/products/WeightTraits.hpp"

#include "neon/ConvolutionKernels.hpp"

#include <bit>
#include <cmath>

namespace tenon::neon {

WeightTraits::WeightTraits(const Kernels& kernels, const WeightStore& store, const Layer& layer) {
    const auto canMeasure = [&](size_t input) {
        return input < layer.inputs.size() && layer.inputs[input].constant &&
               layer.Input(input).GetDataType() == DataType::Float32;
    };
    const auto measure = [&](size_t input) {
        return kernels.convolutions->measure(static_cast<const std::byte*>(layer.inputs[input].constant.get()),
                                             layer.Input(input).GetNumElements());
    };
    if (!canMeasure(1)) {
        return;
    }
    const auto weights = store.Get<Magnitudes>({layer.inputs[1]}, "magnitudes", [&] {
        const std::shared_ptr<const void> reading = store.Read(layer.inputs[1]);
        return measure(1);
    });
    stored_ = weights;

    // A subnormal weight is then below 2^-100 of the largest.
    constexpr float kLeastUsual = 0x1p-20F;
    constexpr float kMostDead = 0x1p-110F;
    const auto hasDead = [&](const Magnitudes& all) {
        return all.smallest != 0 && all.smallest <= std::bit_cast<uint32_t>(kMostDead);
    };
    const auto largest = std::bit_cast<float>(weights->largest);
    areFinite = std::isfinite(largest);
    hasDeadWeights =
        areFinite && largest >= kLeastUsual && (hasDead(*weights) || (canMeasure(2) && hasDead(measure(2))));
}

} // namespace tenon::neon
