#pragma once

#include "neon/kernels/Simd.hpp"

namespace tenon::neon::TENON_ISA {

/// Kernels::copyRows, for the other kernels of its instruction set.
void CopyRows(const RowsTask& task);

} // namespace tenon::neon::TENON_ISA
