#pragma once

#include "cl/device/Programs.hpp"

#include <tenon/backend/WeightStore.hpp>

namespace tenon::opencl {

/// Times a kernel at its first `count` work sizes, on inputs of zeros, and returns the fastest.
WorkSize FindFastest(const Gpu& gpu, const WeightStore& store, const KernelRequest& request, size_t count);

} // namespace tenon::opencl
