#pragma once

#include "neon/Kernels.hpp"

#include <tenon/backend/Indexing.hpp>

namespace tenon::neon {

/// As Indexing::ResolveAll, with vectors.
void ResolvePlaces(const Kernels& kernels, const Indexing& shape, const void* indices, uint32_t* places);

} // namespace tenon::neon
