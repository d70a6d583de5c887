#pragma once

#include "neon/products/Stage.hpp"

namespace tenon::neon {

/// A step before it is joined with others. One that is a product has its stage and its group, and has yet to get the
/// function and the scratch of its workload.
struct StagedStep {
    /// Whether its stage may get a Placement that does. The epilogue must leave the only output where the sums were.
    bool CanMoveOutput() const {
        return stage->Needs().canMoveOutput && step.outputs.size() == 1 && stage->epilogue.ScratchBytes() == 0;
    }

    Step step;
    std::shared_ptr<Stage> stage = nullptr;
    std::shared_ptr<const FusedGroup> group = nullptr; ///< only if a size is free
};

/// Joins steps where that is expected to be faster: one after another on bands of rows, so that what lies between them
/// stays in a core's cache, and threads wait for each other once.
///
/// It also tells each stage which one runs after it, and where its threads' scratch is.
std::vector<Step> JoinIntoChains(std::vector<StagedStep> steps, const SubgraphView& subgraph);

} // namespace tenon::neon
