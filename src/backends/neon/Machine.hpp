#pragma once

#include <cstddef>

// The core that planning assumes. Block sizes and the sharing of work between threads follow from these. The speeds
// were fitted to the steps' times in `tenon bench --profile` on a Zen 5, and decide nothing but speed.
namespace tenon::neon::machine {

constexpr size_t kL1Bytes = 32 << 10;
constexpr size_t kL2Bytes = 1 << 20;

/// The most of the last cache that a core is likely to have to itself. What the system reports is often a socket's.
constexpr size_t kL3Bytes = 32 << 20;

/// Multiply-adds of whole vectors in a nanosecond.
constexpr double kVectorProductsPerNanosecond = 6.5;

/// To read a vector of weights from the L2 cache.
constexpr double kNanosecondsPerWeightVector = 0.35;

/// To add the bias to a vector of sums, clamp it and store it.
constexpr double kNanosecondsPerOutputVector = 1.0 / 3;

/// Of a copy that passes the L2 cache.
constexpr double kCopiedBytesPerNanosecond = 30;

/// For threads to start and end one job.
constexpr double kHandOverNanoseconds = 700;

} // namespace tenon::neon::machine
