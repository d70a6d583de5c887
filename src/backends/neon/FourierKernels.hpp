#pragma once

#include "neon/Kernels.hpp"

namespace tenon::neon {

/// One pass of Stockham's FFT, which needs no reordering. It splits a transform of `radix * rest` rows into `radix`
/// of `rest` rows, which lie side by side in the target. So the rows get fewer and wider, and vectors run along them.
///
/// The source is [radix][rest][width] and the target [rest][radix][width]. Counts are of floats.
struct FourierPass {
    const float* source;
    float* target;
    size_t imaginary; ///< from a real part to its imaginary one, in both
    size_t radix;
    size_t rest;
    size_t width;

    /// Pairs of parts, for the powers of the whole transform's root. Every `rootStep`-th is one of this transform's.
    const float* roots;
    size_t rootStep;
    float scale; ///< of the results
};

} // namespace tenon::neon
