#pragma once

#include "Layer.hpp"

#include <optional>
#include <vector>

namespace tenon {

/// Copies a view of an input to a view of the output, in the fewest dimensions. Strides and offsets count elements. A
/// source's stride may be 0, or wrap around to go backwards.
struct StridedCopy {
    size_t input = 0;
    Dims sizes; ///< at least one, and none is 0
    Dims sourceStrides;
    Dims targetStrides;
    size_t targetOffset = 0;
    size_t sourceOffset = 0;

    struct Offsets {
        size_t source;
        size_t target;
    };

    /// Where the copy's element of this row-major index is read and written.
    Offsets Locate(size_t index) const {
        Offsets offsets{sourceOffset, targetOffset};
        for (size_t axis = sizes.size(); axis-- > 0;) {
            const size_t position = index % sizes[axis];
            offsets.source += position * sourceStrides[axis];
            offsets.target += position * targetStrides[axis];
            index /= sizes[axis];
        }
        return offsets;
    }
};

/// A layer that only moves data: one kernel for this runs all of kMovementLayers. An input with
/// another scale or offset than the output is converted as a Quantize layer would.
struct TENON_API Movement {
    explicit Movement(const Layer& layer);

    std::optional<float> fill; ///< the real value of what no copy covers
    std::vector<StridedCopy> copies;
    bool isView = false; ///< the output is the bytes of the input, as they are
};

/// The layer types that Movement describes.
inline constexpr LayerType kMovementLayers[] = {LayerType::Concat,   LayerType::Pad,          LayerType::Permute,
                                                LayerType::Reshape,  LayerType::StridedSlice, LayerType::Tile,
                                                LayerType::Transpose};

} // namespace tenon
