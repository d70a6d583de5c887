#pragma once

#include "cl/device/Launcher.hpp"

namespace tenon::opencl {

/// The workload that enqueues a job's kernels, on regions of GpuAcc's memory.
Workload WorkloadOf(std::shared_ptr<const Gpu> gpu, const Job& job, std::shared_ptr<const Launcher> launcher);

} // namespace tenon::opencl
