#include "neon/products/WinogradWeights.hpp"

namespace tenon::neon {
namespace {

/// Threads share a wide layer by its panels, so that each reads only some of the weights. It gets at least eight.
size_t WinogradPanelWidth(const ProductKernels& kernels, size_t channels) {
    const size_t widest = kernels.lanes * kernels.panelVectors;
    return channels >= 256 ? std::min<size_t>(widest, 32) : widest;
}

} // namespace

WinogradWeights::WinogradWeights(const Kernels& kernels, const WinogradKernels& itsTile, const Convolution& shape,
                                 const void* stored)
    : tile(itsTile),
      panelWidth(WinogradPanelWidth(kernels.floats, shape.outputChannels)),
      panels(DivideUp(shape.outputChannels, panelWidth)),
      lanes_(kernels.floats.lanes),
      inputs_(shape.inputChannels),
      outputs_(shape.outputChannels),
      bytes_(((panels - 1) * ValueBytes(0) + ValueBytes(panels - 1)) * tile.values) {
    const size_t depth = kTaps * inputs_;
    AlignedVector<std::byte> taps(depth * WidthOf(0) * sizeof(float));
    for (size_t panel = 0; panel < panels; ++panel) {
        const size_t rowBytes = WidthOf(panel) * sizeof(float);
        if (WidthOf(panel) > ChannelsOf(panel)) {
            std::ranges::fill(taps, std::byte{});
        }
        kernels.transpose({.source = static_cast<const std::byte*>(stored) + panel * panelWidth * depth * sizeof(float),
                           .sourceStride = static_cast<ptrdiff_t>(depth * sizeof(float)),
                           .target = taps.data(),
                           .targetStride = rowBytes,
                           .rows = ChannelsOf(panel),
                           .columns = depth,
                           .elementBytes = sizeof(float)});
        tile.ofWeights(taps.data(), inputs_ * rowBytes, inputs_ * WidthOf(panel), WeightsOf(panel, 0),
                       ValueBytes(panel));
    }
}

float WinogradWeights::WeightAt(size_t panel, size_t lane, size_t tap, size_t inputChannel) const {
    const auto untransform = [](const WinogradTap& recipe, const auto& value) {
        return recipe.factor *
               (recipe.subtracted ? value(recipe.value) - value(*recipe.subtracted) : value(recipe.value));
    };
    const size_t place = inputChannel * WidthOf(panel) + lane;
    return untransform(tile.taps[tap / 3], [&](size_t row) {
        return untransform(tile.taps[tap % 3], [&](size_t column) {
            return reinterpret_cast<const float*>(WeightsOf(panel, tile.inputs * row + column))[place];
        });
    });
}

void WinogradWeights::Unpack(void* elements) const {
    auto* next = static_cast<float*>(elements);
    for (size_t output = 0; output < outputs_; ++output) {
        for (size_t tap = 0; tap < kTaps; ++tap) {
            for (size_t input = 0; input < inputs_; ++input) {
                *next++ = WeightAt(output / panelWidth, output % panelWidth, tap, input);
            }
        }
    }
}

} // namespace tenon::neon
