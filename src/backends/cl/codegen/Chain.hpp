#pragma once

#include "cl/codegen/Job.hpp"

#include <span>

namespace tenon::opencl {

/// The counts of their work-items are one parameter.
constexpr size_t kMostGuests = kNumbersInParameter;

/// One kernel that runs these in their order, as kernels/Chain.cl explains. All must be of one job. The last is the
/// host, and the others are its guests. With `skipsGuests` the text is the same, but only the host runs.
KernelText ChainOf(std::span<const KernelText> kernels, bool skipsGuests);

} // namespace tenon::opencl
