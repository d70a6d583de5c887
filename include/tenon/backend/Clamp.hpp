#pragma once

#include "Layer.hpp"

#include <tenon/Elements.hpp>

#include <limits>
#include <optional>

namespace tenon {

/// Bounds on real values. NaN passes through them.
struct Clamp {
    float lowest = -std::numeric_limits<float>::infinity();
    float highest = std::numeric_limits<float>::infinity();

    /// The bounds as a quantized or integer tensor stores them, within the range of its type.
    TENON_API IntegerRange Stored(const TensorInfo& info) const;
};

/// The bounds of a ReLu or a BoundedReLu whose output has its input's type, scale and offset. Nothing for other layers.
TENON_API std::optional<Clamp> AsClamp(const Layer& layer);

} // namespace tenon
