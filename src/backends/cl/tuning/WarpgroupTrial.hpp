#pragma once

#include "cl/device/Gpu.hpp"

#include <memory>

namespace tenon::opencl {

/// NVIDIA promises for OpenCL neither the warpgroup instructions nor the local memory and the work-items that their
/// kernels take. So the first call for a device builds and runs a product that needs all of that, and checks each
/// result. If anything is amiss, it warns.
bool WarpgroupsWork(const std::shared_ptr<const Gpu>& gpu);

} // namespace tenon::opencl
