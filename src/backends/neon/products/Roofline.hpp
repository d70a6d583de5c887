#pragma once

#include "neon/Engine.hpp"

#include <tenon/backend/Layer.hpp>

#include <functional>

namespace tenon::neon {

/// Workload::floor for a convolution or a matrix product: each product of its definition, at one core's peak.
std::function<double()> RooflineOf(const Engine& engine, const Layer& layer);

/// The same for so many products of these kernels' kind.
std::function<double()> RooflineOf(const ProductKernels& kernels, double products);

} // namespace tenon::neon
