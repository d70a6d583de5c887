#pragma once

#include "neon/Kernels.hpp"

#include <tenon/Processor.hpp>

#include <algorithm>
#include <cstddef>

// The core that planning assumes. Block sizes, the choice of a stage and the sharing of work between threads follow
// from this, and nothing but speed and the rounding of floats does.
namespace tenon::neon::machine {

// What the system reports, within bounds since a virtual machine may report anything.

inline size_t L1Bytes() { return std::clamp<size_t>(ThisProcessor().l1Bytes, 16 << 10, 128 << 10); }
inline size_t L2Bytes() { return std::clamp<size_t>(ThisProcessor().l2Bytes, 256 << 10, 4 << 20); }

/// The most of the last cache that a core is likely to have to itself. What the system reports is often a socket's.
inline size_t L3Bytes() { return std::clamp<size_t>(ThisProcessor().l3Bytes, 4 << 20, 32 << 20); }

/// How much can stay in a cache while other data passes through its remaining ways.
inline size_t RoomInL1() { return L1Bytes() * 3 / 4; }
inline size_t RoomInL2() { return L2Bytes() * 5 / 8; }

// What follows from the instruction set.

/// The multiply-adds of whole vectors that a core starts in a cycle. Most have two pipes for them. SSE4 takes one for
/// the product and one for the sum, and most cores with only 32-bit NEON have a single one of half a vector's width.
inline double ProductsPerCycle([[maybe_unused]] const Kernels& kernels) {
#if defined(__arm__)
    return 0.5;
#elif defined(__x86_64__)
    return kernels.floats.lanes * sizeof(float) == 16 ? 1 : 2;
#else
    return 2;
#endif
}

// What had to be measured, on a Zen 5 and from the steps' times in `tenon bench --profile`. Most choices depend
// only on their ratios, which differ less between cores than the clock does.

/// From a step's floor, which is its multiply-adds over the rate of a loop that does nothing else.
constexpr double kCyclesPerNanosecond = 4;

/// A step's floor over its time, for convolutions of middling size.
constexpr double kShareOfPeak = 0.8;

/// From dense layers of one row, whose weights are in the L2 cache.
constexpr double kL2BytesPerNanosecond = 180;

/// From copies that are too large for the L2 cache.
constexpr double kCopiedBytesPerNanosecond = 30;

/// To add the bias to a vector of sums, clamp it and store it, in multiply-adds. It is what a pointwise layer takes
/// beyond its products.
constexpr double kProductsPerOutputVector = 2;

/// For threads to start and end one job: what a step takes on two threads beyond half of its time on one.
constexpr double kHandOverNanoseconds = 700;

/// On one thread, for so many multiply-adds of whole vectors. Other work on vectors is counted in these too.
inline double NanosecondsOfProducts(const Kernels& kernels, double vectors) {
    return vectors / (kCyclesPerNanosecond * kShareOfPeak * ProductsPerCycle(kernels));
}

} // namespace tenon::neon::machine
