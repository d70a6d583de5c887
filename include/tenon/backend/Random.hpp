#pragma once

#include "Layer.hpp"

namespace tenon {

/// Float32 values that are uniform between 0 and 1, and never either. The input is the seed, a Signed64 scalar.
///
/// Element i is ((Threefry(key, i) >> 8) | 1) / 2^24, with the run's RandomKey.
struct TENON_API RandomDescriptor : armnn::DescriptorWithFields<RandomDescriptor> {
    std::vector<unsigned int> shape;
    bool isFresh = false; ///< the seed is ignored, and each run gives other values

    template <typename Self, typename Visit>
    static void Fields(Self& self, Visit field) {
        field("OutputShape", self.shape);
        field("IsFresh", self.isFresh);
    }
};

/// The key of one run: the seed or, if it is to be fresh, bits from the system. So a workload needs no state.
TENON_API uint64_t RandomKey(int64_t seed, bool isFresh);

} // namespace tenon
