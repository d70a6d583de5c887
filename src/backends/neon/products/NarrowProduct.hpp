#pragma once

#include "neon/Engine.hpp"

#include <tenon/backend/Fusion.hpp>
#include <tenon/backend/WeightStore.hpp>
#include <tenon/backend/WorkloadFactory.hpp>

#include <memory>

// Dense layers whose weights stay narrow in memory: IntegerDense, BlockDense, and FullyConnected with 16-bit weights.
namespace tenon::neon {

/// For IntegerDense and BlockDense.
Objection CheckNarrowProduct(const Layer& layer);

/// Whether a product is one of those. The answer may take a look at the weights, which is not repeated while it is
/// held.
std::shared_ptr<const bool> IsNarrowProduct(const WeightStore& store, const Layer& layer);

/// The workload and the `remake` of a group whose anchor is one. `allowed` is the backend's precision.
Step MakeNarrowProduct(const Engine& engine, const WeightStore& store, Precision allowed, const FusedGroup& group);

Workload MakeDynamicQuantize(const Engine& engine, const Layer& layer);

} // namespace tenon::neon
