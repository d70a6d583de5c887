#include "neon/elementwise/PlaneScaling.hpp"

#include "neon/Machine.hpp"
#include "neon/layers/Patterns.hpp"

#include <tenon/backend/Broadcast.hpp>

#include <algorithm>
#include <cstring>

namespace tenon::neon {
namespace {

/// One of a group's inputs, with a number for each run of the output.
struct PlaneNumbers {
    size_t port;
    Broadcast broadcast;

    size_t Run() const { return broadcast.sizes.back(); }
    float At(const TensorPack& pack, size_t index) const {
        float number = 0; // from a buffer of any alignment
        std::memcpy(&number, pack.Input<std::byte>(port) + broadcast(index) * sizeof(float), sizeof(float));
        return number;
    }
};

size_t PortOfInput(const FusedGroup& group, const Operand& input) {
    return static_cast<size_t>(std::ranges::find(group.inputs, input.id, &Operand::id) - group.inputs.begin());
}

/// The second input of a layer whose first is whole, if it has long runs.
std::optional<PlaneNumbers> PlaneNumbersOf(const FusedGroup& group, const Layer& layer, ElementwiseOp op) {
    constexpr size_t kShortestRun = 256;
    if (!IsOfFloats(layer, op) || layer.Input().GetNumElements() != layer.Output().GetNumElements() ||
        layer.Input(1).GetNumElements() == 1) {
        return std::nullopt;
    }
    PlaneNumbers numbers{PortOfInput(group, layer.inputs[1]), Broadcast(layer, 1)};
    const bool hasLongRuns = numbers.broadcast.strides.back() == 0 && numbers.Run() >= kShortestRun;
    return hasLongRuns ? std::optional(numbers) : std::nullopt;
}

} // namespace

std::optional<Workload> TryToScalePlanes(const Engine& engine, const FusedGroup& group) {
    const std::vector<Layer>& layers = group.expression;
    if (layers.size() > 2 || group.outputs.size() != 1) {
        return std::nullopt;
    }
    const std::optional<PlaneNumbers> factors = PlaneNumbersOf(group, layers.front(), ElementwiseOp::Multiplication);
    const std::optional<PlaneNumbers> terms = PlaneNumbersOf(group, layers.back(), ElementwiseOp::Addition);
    const bool isBoth = factors && terms && factors->Run() == terms->Run() &&
                        layers.back().inputs[0].id == layers.front().outputs[0].id;
    if (!isBoth && layers.size() == 2) {
        return std::nullopt;
    }
    const std::optional<PlaneNumbers>& either = factors ? factors : terms;
    if (!either) {
        return std::nullopt;
    }

    const TensorInfo& output = group.outputs[0].info;
    const Split split(output.GetNumElements(),
                      engine.scheduler->Engage(output.GetNumBytes() / machine::kCopiedBytesPerNanosecond), kBlock);
    const auto run = [=, length = either->Run(),
                      port = PortOfInput(group, layers[0].inputs[0])](const TensorPack& pack) {
        engine.scheduler->Run(split.threads, split.tasks, [&](size_t task, size_t /*thread*/) {
            for (size_t first = split.Begin(task), count = 0; first < split.End(task); first += count) {
                count = std::min(split.End(task) - first, length - first % length);
                // Adding -0 changes nothing, not even a zero's sign.
                engine.kernels->scaleAndShift(
                    pack.Input<std::byte>(port) + first * sizeof(float), factors ? factors->At(pack, first) : 1.0F,
                    terms ? terms->At(pack, first) : -0.0F, pack.Output<std::byte>(0) + first * sizeof(float), count);
            }
        });
    };
    return Workload{.name = WorkloadName("Neon", group), .run = run};
}

} // namespace tenon::neon
