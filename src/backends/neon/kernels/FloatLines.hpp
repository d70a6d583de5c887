#pragma once

#include "neon/TransformerKernels.hpp"
#include "neon/kernels/Simd.hpp"

// Loads and stores for kernels that work on lines of floats.
namespace tenon::neon::TENON_ISA {

constexpr auto kFloatTag = kTag<float>;
constexpr size_t kFloatLanes = kLanes<float>;

/// The lanes from `count` on are 0, and their memory is not touched.
HWY_INLINE Vec<float> LoadFloats(const float* values, size_t count = kFloatLanes) {
    return LoadWidened<float, float>(reinterpret_cast<const std::byte*>(values), count);
}

HWY_INLINE void StoreFloats(Vec<float> vector, float* values, size_t count) {
    if (__builtin_constant_p(count) != 0 && count == kFloatLanes) {
        hn::StoreU(vector, kFloatTag, values);
    } else {
        StoreFirst(vector, reinterpret_cast<std::byte*>(values), count);
    }
}

constexpr size_t InWholeVectors(size_t count) { return (count + kFloatLanes - 1) / kFloatLanes * kFloatLanes; }

/// Starts to fetch an element, which may be past the end of its buffer.
HWY_INLINE void FetchFloat(const float* values, size_t index) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(values) + index * sizeof(float)));
}

constexpr size_t kMostLinesAtOnce = 16;

/// A pass over a line must wait for the result of the one before. So short lines go through each pass together, as many
/// as stay in the L1 cache.
constexpr size_t LinesAtOnce(size_t length) {
    constexpr size_t kCachedFloats = 2048;
    return length >= kCachedFloats ? 1 : AtMost(kCachedFloats / length, kMostLinesAtOnce);
}

// Defined in LayerNormAndRotary.cpp, for the table in Attention.cpp.
void NormalizeLines(const LayerNormTask& given);
void RotateLines(const RotaryTask& task);

} // namespace tenon::neon::TENON_ISA
