#include "neon/products/MatrixProducts.hpp"
#include "neon/products/MatrixStage.hpp"

#include <algorithm>
#include <unordered_map>

namespace tenon::neon {
namespace {

/// A tensor that a matrix stage could write in planes.
struct PlanesCandidate {
    const MatrixKernels* kernels;
    size_t channels;
    size_t otherReads; ///< that are not known to take planes
};

using PlanesCandidates = std::unordered_map<TensorId, PlanesCandidate>;

const MatrixStage* AsMatrixStage(const StagedStep& staged) {
    return dynamic_cast<const MatrixStage*>(staged.stage.get());
}

PlanesCandidates FindWritersOfPlanes(const std::vector<StagedStep>& steps, const SubgraphView& subgraph) {
    const std::unordered_map<TensorId, size_t> reads = subgraph.CountReads();
    PlanesCandidates candidates;
    for (const StagedStep& staged : steps) {
        const MatrixStage* stage = AsMatrixStage(staged);
        if (stage == nullptr) {
            continue;
        }
        const MatrixKernels& kernels = stage->recipe.weights->kernels;
        const size_t channels = stage->shape.outputChannels;
        if (kernels.writesPlanes && stage->recipe.fusion.takesAll &&
            channels * kernels.valueBytes % kPlaneRowBytes == 0) {
            const TensorId tensor = staged.step.outputs.at(0).id;
            candidates.emplace(tensor, PlanesCandidate{&kernels, channels, reads.at(tensor)});
        }
    }
    return candidates;
}

void CountReadsOfPlanes(const MatrixStage& stage, const Step& step, Precision allowed, PlanesCandidates& candidates) {
    const auto count = [&](const Operand& tensor, size_t channels) {
        const auto found = candidates.find(tensor.id);
        if (found != candidates.end() && found->second.kernels == &stage.recipe.weights->kernels &&
            found->second.channels == channels) {
            --found->second.otherReads;
        }
    };
    count(step.inputs[0], stage.shape.inputChannels);
    if (const size_t slot = stage.recipe.fusion.addendSlot; slot != 0) {
        const Operand& addend = step.inputs[slot];
        if (addend.info.IsQuantized() || (allowed == Precision::Half && addend.mayBeHalf)) {
            count(addend, stage.shape.outputChannels);
        }
    }
}

} // namespace

void KeepInPlanes(std::vector<StagedStep>& steps, const SubgraphView& subgraph, Precision allowed) {
    if (std::ranges::none_of(steps, AsMatrixStage)) {
        return;
    }
    PlanesCandidates candidates = FindWritersOfPlanes(steps, subgraph);
    for (const StagedStep& staged : steps) {
        if (const MatrixStage* stage = AsMatrixStage(staged)) {
            CountReadsOfPlanes(*stage, staged.step, allowed, candidates);
        }
    }

    // Another type gives the buffer its size, and tells the core that it isn't the layer's tensor.
    const auto tryToRetype = [&](Operand& tensor) {
        const auto found = candidates.find(tensor.id);
        if (found == candidates.end() || found->second.otherReads > 0) {
            return false;
        }
        tensor.info =
            TensorInfo(tensor.info.GetShape(), tensor.info.IsQuantized() ? DataType::UInt8 : DataType::UInt16);
        return true;
    };
    for (StagedStep& staged : steps) {
        const MatrixStage* stage = AsMatrixStage(staged);
        if (stage == nullptr) {
            continue;
        }
        MatrixStage::Recipe recipe = stage->recipe;
        const size_t addendSlot = recipe.fusion.addendSlot;
        recipe.inPlanes = {.input = tryToRetype(staged.step.inputs[0]),
                           .addend = addendSlot != 0 && tryToRetype(staged.step.inputs[addendSlot]),
                           .output = tryToRetype(staged.step.outputs[0])};
        const auto changed = std::make_shared<MatrixStage>(*stage, recipe);
        changed->isNarrow = stage->isNarrow;
        staged.stage = changed;
    }
}

} // namespace tenon::neon
