#pragma once

#include "neon/products/Chain.hpp"

// Which products become a MatrixStage, and in which form those pass their tensors on.
namespace tenon::neon {

/// Whether a product may round its factors to bfloat16.
inline bool MayUseBrainFloats(Precision allowed, const Layer& layer) {
    return std::min(allowed, layer.precision) != Precision::Exact && !layer.errorsGrow;
}

/// The stage for a product on AMX, or with its floats rounded to 16 bits or to bytes where `allowed` lets it. Null
/// unless that is expected to beat the other stages or, if the layer `isNarrow`, its NarrowProduct.
std::shared_ptr<Stage> MakeMatrixStage(const Engine& engine, const WeightStore& store, Precision allowed,
                                       const FusedGroup& group, bool isNarrow);

/// Workload::floor for such a stage.
std::function<double()> RooflineOnMatrices(const Stage& stage);

/// Leaves each tensor that only such stages write and read in planes, which they need neither convert nor stage. That
/// changes no result, unless floats are added to others: those stay Float32 but with `half`.
void KeepInPlanes(std::vector<StagedStep>& steps, const SubgraphView& subgraph, Precision allowed);

} // namespace tenon::neon
