#include "neon/products/AbsorbMoves.hpp"

#include "neon/products/JoinPhases.hpp"

#include <algorithm>

namespace tenon::neon {
namespace {

void AbsorbMovesOf(StagedStep& staged, LoneLayers& lone) {
    Step& step = staged.step;
    Placement placement = staged.stage->placement;
    if (staged.stage->Needs().canMoveInput) {
        lone.GiveTo(step, lone.Prepend(placement, step.inputs[0]));
    }
    if (staged.CanMoveOutput()) {
        lone.GiveTo(step, lone.Append(placement, step.outputs[0]));
    }
    if (placement.MovesInput() || placement.MovesOutput()) {
        staged.stage = staged.stage->Placed(placement);
        step.workload.name += placement.Suffix();
    }
}

} // namespace

void AbsorbMoves(std::vector<StagedStep>& steps, const SubgraphView& subgraph) {
    if (std::ranges::none_of(subgraph.layers, Placement::MayTakeOver)) {
        return;
    }
    LoneLayers lone(steps, subgraph);
    JoinPhases(steps, lone, subgraph.layers.size());
    for (StagedStep& staged : steps) {
        if (staged.stage) {
            AbsorbMovesOf(staged, lone);
        }
    }
}

} // namespace tenon::neon
