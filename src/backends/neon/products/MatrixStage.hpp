#pragma once

#include "neon/products/Stage.hpp"

namespace tenon::neon {

/// The stage for a product on AMX, or with its floats rounded to bfloat16 or to bytes where `allowed` lets it. Null
/// unless that is expected to beat the other stages or, if the layer `isNarrow`, its NarrowProduct.
std::shared_ptr<Stage> MakeMatrixStage(const Engine& engine, const WeightStore& store, Precision allowed,
                                       const FusedGroup& group, bool isNarrow);

/// Workload::floor for a layer that has such a stage.
std::function<double()> RooflineOnMatrices(const Engine& engine, const Layer& layer);

} // namespace tenon::neon
