#pragma once

#include "neon/Kernels.hpp"

namespace tenon::neon {

/// A search for the values that are not within two bounds, NaNs among them. If `lowest` is above `highest`, all are
/// found. Each bound is one element of the values' type.
struct ScanTask {
    const std::byte* values;
    size_t first;
    size_t end;
    const std::byte* lowest = nullptr; ///< null for none
    const std::byte* highest = nullptr;
    uint32_t* places; ///< for the results, in order
};

/// Returns how many it found.
using ScanKernel = size_t (*)(const ScanTask&);

/// For layers that pick by value, or at random.
struct SelectionKernels {
    /// Null for F16.
    ScanKernel (*findScan)(Lane lane);

    /// An OverlapTest.
    bool (*overlapsAny)(const float* kept, size_t stride, size_t count, const float* box, float threshold);

    /// Writes the elements from `first` up to `end` of a Random layer's output.
    void (*uniform)(uint64_t key, size_t first, size_t end, float* output);
};

} // namespace tenon::neon
