#pragma once

#include <tenon/backend/Backend.hpp>

namespace tenon::neon {

/// CpuAcc: vector kernels on a pool of threads. It refuses what it has no such kernel for.
Backend MakeBackend(BackendSettings& settings);

} // namespace tenon::neon
