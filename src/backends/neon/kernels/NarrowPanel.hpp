#pragma once

#include "neon/NarrowKernels.hpp"
#include "neon/kernels/Dot.hpp"
#include "neon/kernels/Halves.hpp"

// How kernels read a panel of NarrowLayout, and store what they make of it.
namespace tenon::neon::TENON_ISA {

constexpr size_t kNarrowVectors = kHas32Registers ? 4 : 2;
constexpr size_t kNarrowWidth = kNarrowVectors * kLanes<float>;

/// Of a word, or of a sum, for each channel of a panel.
constexpr size_t kNarrowRowBytes = kNarrowVectors * kVectorBytes;

/// Arm's dot product takes two signed operands, and x86's an unsigned and a signed one.
constexpr bool kSignedWeights = HWY_ARCH_ARM;

// Loops over a tile's sums. With Unroll's closures around stores of bytes, GCC 12 would keep the sums in memory.
#define TENON_UNROLLED _Pragma("GCC unroll 32")

/// KeepInRegister, but never merged with another, nor moved past one. GCC 12 would start equal sums in one register.
template <typename V>
HWY_INLINE V Pinned(V vector) {
#if HWY_ARCH_ARM
    asm volatile("" : "+w"(vector.raw));
#else
    asm volatile("" : "+v"(vector.raw));
#endif
    return vector;
}

/// Fetches what follows the next Bytes of a stream of weights. Processors don't follow one across pages by themselves.
template <size_t Bytes>
HWY_INLINE void FetchAhead(const std::byte* weights) {
    TENON_UNROLLED for (size_t line = 0; line < Bytes; line += kLineBytes) {
        __builtin_prefetch(weights + kFetchDistance + line, 0, 2);
    }
    asm volatile(""); // GCC 12 takes a closure that only prefetches to do nothing, and drops its calls
}

HWY_INLINE Vec<float> LoadScales(const NarrowLayout& layout, const std::byte* block, size_t vector) {
    if (layout.scales == Stored::Floats) {
        return Load(kTag<float>, block + vector * kVectorBytes);
    }
    const std::byte* address = block + vector * kVectorBytes / 2;
    return layout.scales == Stored::Halves ? LoadHalves(address) : LoadBrainFloats(address);
}

/// How far a block's zero points are above the middle of the levels.
HWY_INLINE Vec<float> LoadZeroPoints(const NarrowLayout& layout, const std::byte* block, size_t vector) {
    const float middle = layout.weights == Stored::Nibbles ? 8 : 128;
    return hn::Sub(LoadWidened<float, uint8_t>(block + layout.zeroPointsOffset + vector * kLanes<float>),
                   hn::Set(kTag<float>, middle));
}

/// Cuts rows into tiles of up to Most, and calls `body` with each one's height, as a constant, and its first row. Tiles
/// are about equal, since one of few rows waits for its weights.
template <size_t Most, typename Body>
HWY_INLINE void ForEachTile(size_t rows, Body body) {
    for (size_t first = 0, tiles = (rows + Most - 1) / Most; tiles > 0; --tiles) {
        const size_t height = (rows - first + tiles - 1) / tiles;
        Unroll<Most>([&](auto less) {
            if (height == less + 1) {
                body(kConstant<less + 1>, first);
            }
        });
        first += height;
    }
}

/// Calls `body` with the offset in a row of sums, and the count, of each vector of channels that a task stores.
template <typename Body>
HWY_INLINE void ForEachStoredVector(const NarrowTask& task, Body body) {
    for (size_t channel = 0; channel < task.channels; channel += kLanes<float>) {
        body(channel * sizeof(float), AtMost(task.channels - channel, kLanes<float>));
    }
}

/// Adds the biases to some rows of sums, and stores them as the task's rows from `first` on.
inline void StoreSums(const NarrowTask& task, const std::byte* sums, size_t first, size_t rows) {
    const Finisher finisher(task.stage);
    const size_t stride = task.outputStride;
    std::byte* output = task.output + first * stride;
    ForEachStoredVector(task, [&](size_t offset, size_t count) {
        const auto biases = hn::LoadU(kTag<float>, task.biases + offset / sizeof(float));
        for (size_t row = 0; row < rows; ++row) {
            finisher.Store(hn::Add(Load(kTag<float>, sums + row * kNarrowRowBytes + offset), biases),
                           output + row * stride + offset, count);
        }
    });
}

} // namespace tenon::neon::TENON_ISA
