#include "neon/products/AbsorbMoves.hpp"

#include <algorithm>
#include <unordered_map>

namespace tenon::neon {
namespace {

/// Leads along a subgraph's tensors that are read once, to the layers with one input and one output that are in no
/// step.
class LoneLayers {
public:
    LoneLayers(const std::vector<StagedStep>& steps, const SubgraphView& subgraph)
        : layers_(subgraph.layers), reads_(subgraph.CountReads()), isTaken_(layers_.size()) {
        for (const StagedStep& staged : steps) {
            for (const size_t index : staged.step.layers) {
                isTaken_[index] = true;
            }
        }
        for (size_t index = 0; index < layers_.size(); ++index) {
            const Layer& layer = layers_[index];
            if (!isTaken_[index] && layer.inputs.size() == 1 && layer.outputs.size() == 1) {
                readers_.emplace(layer.inputs[0].id, index);
                writers_.emplace(layer.outputs[0].id, index);
            }
        }
    }

    /// The layers from a tensor back to the first that is not a view, which is the last of them. It is empty without
    /// one.
    std::vector<size_t> Before(const Operand& tensor) const { return Follow(tensor.id, writers_, &Layer::inputs); }
    std::vector<size_t> After(const Operand& tensor) const { return Follow(tensor.id, readers_, &Layer::outputs); }

    void GiveTo(Step& step, const std::vector<size_t>& path) {
        for (const size_t index : path) {
            isTaken_[index] = true;
            step.layers.push_back(index);
        }
        std::ranges::sort(step.layers);
    }

private:
    using Neighbours = std::unordered_map<TensorId, size_t>;

    std::vector<size_t> Follow(TensorId tensor, const Neighbours& neighbours,
                               std::vector<Operand> Layer::* onward) const {
        std::vector<size_t> path;
        while (path.empty() || IsView(layers_[path.back()])) {
            const auto next = neighbours.find(tensor);
            if (next == neighbours.end() || isTaken_[next->second] || reads_.at(tensor) != 1) {
                return {};
            }
            path.push_back(next->second);
            tensor = (layers_[next->second].*onward)[0].id;
        }
        return path;
    }

    const std::vector<Layer>& layers_;
    std::unordered_map<TensorId, size_t> reads_;
    std::vector<bool> isTaken_;
    Neighbours readers_;
    Neighbours writers_;
};

void AbsorbMovesOf(StagedStep& staged, LoneLayers& lone, const std::vector<Layer>& layers) {
    Step& step = staged.step;
    const Stage& stage = *staged.stage;
    const StageNeeds needs = stage.Needs();
    Placement placement = stage.placement;

    if (const std::vector<size_t> path = lone.Before(step.inputs[0]);
        needs.canMoveInput && !path.empty() && placement.TryToPrepend(layers[path.back()])) {
        step.inputs[0] = layers[path.back()].inputs[0];
        lone.GiveTo(step, path);
    }

    // The epilogue must leave the only output where the product has written its result.
    while (needs.canMoveOutput && step.outputs.size() == 1 && stage.epilogue.ScratchBytes() == 0) {
        const std::vector<size_t> path = lone.After(step.outputs[0]);
        if (path.empty() || !placement.TryToAppend(layers[path.back()])) {
            break;
        }
        step.outputs = layers[path.back()].outputs;
        lone.GiveTo(step, path);
    }

    if (placement.MovesInput() || placement.MovesOutput()) {
        staged.stage = stage.Placed(placement);
        step.workload.name += placement.Suffix();
    }
}

} // namespace

void AbsorbMoves(std::vector<StagedStep>& steps, const SubgraphView& subgraph) {
    if (std::ranges::none_of(subgraph.layers, Placement::MayTakeOver)) {
        return;
    }
    LoneLayers lone(steps, subgraph);
    for (StagedStep& staged : steps) {
        if (staged.stage) {
            AbsorbMovesOf(staged, lone, subgraph.layers);
        }
    }
}

} // namespace tenon::neon
