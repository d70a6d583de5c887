#pragma once

#include "neon/Engine.hpp"

#include <tenon/backend/Pooling.hpp>
#include <tenon/backend/Workload.hpp>

#include <optional>

namespace tenon::neon {

/// The pooling `layer` by Kernels::poolRows, on images as `pooling` has them. Nothing if that kernel doesn't suit.
std::optional<Workload> TryToPoolRows(const Engine& engine, const Layer& layer, Pooling pooling);

} // namespace tenon::neon
