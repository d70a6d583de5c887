#pragma once

#include "ops/Lowerings.hpp"

namespace tenon {

/// Each output is the sum of the inputs up to its place along an axis.
struct CumulativeSumDescriptor : armnn::DescriptorWithFields<CumulativeSumDescriptor> {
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

std::vector<Operand> InferCumulativeSum(const Layer& layer);
Results LowerCumulativeSum(Builder& b, const Layer& layer);

} // namespace tenon
