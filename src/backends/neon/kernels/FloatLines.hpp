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

// Defined in LayerNormAndRotary.cpp, for the table in Attention.cpp.
void NormalizeLines(const LayerNormTask& task);
void RotateLines(const RotaryTask& task);

} // namespace tenon::neon::TENON_ISA
