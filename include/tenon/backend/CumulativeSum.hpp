#pragma once

#include "Layer.hpp"

namespace tenon {

/// Each output is the sum of the inputs up to its place along an axis. Sums of integers wrap.
struct TENON_API CumulativeSumDescriptor : armnn::DescriptorWithFields<CumulativeSumDescriptor> {
    unsigned int axis = 0;
    bool isExclusive = false; ///< without the input at its own place
    bool isReversed = false;  ///< from the end

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("Axis", self.axis);
        field("IsExclusive", self.isExclusive);
        field("IsReversed", self.isReversed);
    }
};

} // namespace tenon
