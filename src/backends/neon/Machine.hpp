#pragma once

#include <tenon/Processor.hpp>

#include <algorithm>
#include <cstddef>

// The core that planning assumes. Block sizes and the sharing of work between threads follow from these, and nothing
// but speed does. The caches are this machine's, within bounds since a virtual machine may report anything. The speeds
// were fitted to the steps' times in `tenon bench --profile` on a Zen 5, and matter mostly by their ratios.
namespace tenon::neon::machine {

inline size_t L1Bytes() { return std::clamp<size_t>(ThisProcessor().l1Bytes, 16 << 10, 128 << 10); }
inline size_t L2Bytes() { return std::clamp<size_t>(ThisProcessor().l2Bytes, 256 << 10, 4 << 20); }

/// The most of the last cache that a core is likely to have to itself. What the system reports is often a socket's.
inline size_t L3Bytes() { return std::clamp<size_t>(ThisProcessor().l3Bytes, 4 << 20, 32 << 20); }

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
