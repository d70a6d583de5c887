#pragma once

#include "Layer.hpp"

#include <optional>
#include <vector>

namespace tenon {

/// The shape that two shapes broadcast to by NumPy's rule, or nothing if they don't.
TENON_API std::optional<Dims> BroadcastDims(const Dims& left, const Dims& right);

/// How one input stretches over an output, in the fewest dimensions: neighbours that both stretch, or both don't, are
/// merged. [3] over [8,8,3] has sizes {64,3} and strides {0,1}.
struct TENON_API Broadcast {
    Broadcast(const Dims& input, const Dims& output);
    Broadcast(const Layer& layer, size_t input) : Broadcast(DimsOf(layer.Input(input)), DimsOf(layer.Output())) {}

    /// The input's element that belongs to an element of the output. Both count in row-major order.
    size_t operator()(size_t outputIndex) const {
        size_t index = 0;
        for (size_t axis = sizes.size(); axis-- > 0;) {
            index += outputIndex % sizes[axis] * strides[axis];
            outputIndex /= sizes[axis];
        }
        return index;
    }

    Dims sizes;   ///< at least one
    Dims strides; ///< in the input's elements; 0 where it stretches
};

} // namespace tenon
