#pragma once

#include "cl/device/Programs.hpp"

namespace tenon::opencl {

/// Joins requests whose kernels differ only in their sizes, wherever the cost models expect a run to lose next to
/// nothing by one kernel with one work size for them all. Those that are tuned stay as they are.
std::vector<KernelRequest> ShareKernels(const Gpu& gpu, std::vector<KernelRequest> requests);

} // namespace tenon::opencl
