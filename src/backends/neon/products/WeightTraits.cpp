#include "neon/products/WeightTraits.hpp"

#include "neon/ConvolutionKernels.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

namespace tenon::neon {
namespace {

bool AreWhole(const Operand& constant) {
    const std::span weights(static_cast<const float*>(constant.constant.get()), constant.info.GetNumElements());
    return std::ranges::all_of(weights, [](float weight) { return weight == std::trunc(weight); });
}

} // namespace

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
    struct Facts {
        Magnitudes magnitudes;
        bool areWhole;
    };
    const auto weights = store.Get<Facts>({layer.inputs[1]}, "traits", [&] {
        const std::shared_ptr<const void> reading = store.Read(layer.inputs[1]);
        return Facts{measure(1), AreWhole(layer.inputs[1])};
    });
    stored_ = weights;

    // A subnormal weight is then below 2^-100 of the largest.
    constexpr float kLeastUsual = 0x1p-20F;
    constexpr float kMostDead = 0x1p-110F;
    const auto hasDead = [&](const Magnitudes& all) {
        return all.smallest != 0 && all.smallest <= std::bit_cast<uint32_t>(kMostDead);
    };
    const auto largest = std::bit_cast<float>(weights->magnitudes.largest);
    areFinite = std::isfinite(largest);
    areWhole = weights->areWhole;
    hasDeadWeights =
        areFinite && largest >= kLeastUsual && (hasDead(weights->magnitudes) || (canMeasure(2) && hasDead(measure(2))));
}

} // namespace tenon::neon
