#pragma once

#include "neon/products/LoneLayers.hpp"

namespace tenon::neon {

/// A transposed convolution of floats whose stride doesn't divide its taps is lowered to two or four convolutions, one
/// for each kind of phase, and Concat layers that interleave their pixels. This makes those one step, in which each
/// stage writes its part of the output. It leaves alone any with free sizes.
void JoinPhases(std::vector<StagedStep>& steps, LoneLayers& lone, size_t layerCount);

} // namespace tenon::neon
