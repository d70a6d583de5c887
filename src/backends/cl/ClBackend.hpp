#pragma once

#include <tenon/backend/Backend.hpp>

namespace tenon::opencl {

/// GpuAcc: each subgraph becomes one OpenCL program, with a generated kernel for each fused group.
Backend MakeBackend(BackendSettings& settings);

} // namespace tenon::opencl
