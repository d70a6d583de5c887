#pragma once

#include "neon/WinogradKernels.hpp"
#include "neon/products/ProductConstants.hpp"

#include <algorithm>

namespace tenon::neon {

/// A filter of 3 by 3, transformed: each panel of channels becomes one for each of a tile's values.
class WinogradWeights {
public:
    WinogradWeights(const Kernels& kernels, const WinogradKernels& itsTile, const Convolution& shape,
                    const void* stored);

    size_t Bytes() const { return bytes_.Size(); }
    size_t ChannelsOf(size_t panel) const { return std::min(panelWidth, outputs_ - panel * panelWidth); }
    size_t WidthOf(size_t panel) const { return RoundUp(ChannelsOf(panel), lanes_); }

    /// One more row than it needs keeps the values from falling into the same sets of the cache while they are written.
    size_t ValueBytes(size_t panel) const { return (inputs_ + 1) * WidthOf(panel) * sizeof(float); }

    std::byte* WeightsOf(size_t panel, size_t value) const {
        return bytes_.Data() + panel * tile.values * ValueBytes(0) + value * ValueBytes(panel);
    }

    /// One of the layer's weights, from the transformed ones. Taps count along the rows.
    float WeightAt(size_t panel, size_t lane, size_t tap, size_t inputChannel) const;

    /// The middle taps come back with the rounding that the transform has given them.
    void Unpack(void* elements) const;

    static constexpr size_t kTaps = 9;

    const WinogradKernels& tile;
    const size_t panelWidth;
    const size_t panels;

private:
    size_t lanes_;
    size_t inputs_;
    size_t outputs_;
    PackedBytes bytes_;
};

} // namespace tenon::neon
