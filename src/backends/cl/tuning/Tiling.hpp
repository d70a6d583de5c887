#pragma once

#include "cl/codegen/Job.hpp"
#include "cl/device/Gpu.hpp"

#include <vector>

namespace tenon::opencl {

/// A matrix product in the terms of kernels/Convolution.cl.
struct ProductShape {
    size_t pixels;
    size_t vectors; ///< of 4 output channels, in a group
    size_t groups;
    size_t taps;
    size_t chunks; ///< in a tap
    size_t chunkWords;
    size_t sumBytes;
};

/// The tilings that the device allows, from the one that is expected to be fastest.
std::vector<WorkSize> ProductWorkSizes(const Gpu& gpu, const ProductShape& shape);

} // namespace tenon::opencl
