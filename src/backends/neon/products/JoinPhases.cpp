#include "neon/products/JoinPhases.hpp"

#include <algorithm>

// The Concat layers work on tensors of [rows of all images, columns, phases down, elements across].
namespace tenon::neon {
namespace {

/// The places of the stages' steps, by their only outputs.
using StagesByOutput = std::unordered_map<TensorId, size_t>;

/// What leads up to the last Concat.
struct Phases {
    std::vector<size_t> steps;
    std::vector<Placement::Part> parts; ///< of each step
    std::vector<size_t> layers;         ///< that are in none of those
};

/// The axis along which a layer's inputs follow each other, if it is a Concat that may interleave phases.
std::optional<size_t> AxisOfPhases(const Layer& layer) {
    if (layer.type != LayerType::Concat || layer.inputs.size() != 2 || layer.Output().GetNumDimensions() != 4 ||
        layer.outputs[0].HasFreeSize() || layer.Output().GetDataType() != DataType::Float32) {
        return std::nullopt;
    }
    const auto& origins = layer.Parameters<armnn::OriginsDescriptor>();
    const size_t axis = origins.GetConcatAxis();
    if (axis != 2 && axis != 3) {
        return std::nullopt;
    }
    for (size_t other = 0; other < 4; ++other) {
        const size_t first = DimsOf(layer.Input(0))[other];
        const size_t second = other == axis ? first : 0; // where it starts
        if (origins.GetViewOrigin(0)[other] != 0 || origins.GetViewOrigin(1)[other] != second ||
            second + DimsOf(layer.Input(1))[other] != DimsOf(layer.Output())[other] ||
            (other != axis && first != DimsOf(layer.Output())[other])) {
            return std::nullopt;
        }
    }
    return axis;
}

/// Adds what a Concat joins, which starts at `corner`. Returns false unless all of that comes from stages.
bool TryToCollect(const LoneLayers& lone, const StagesByOutput& stages, size_t concat, Placement::Part corner,
                  Phases& phases) {
    const Layer& layer = lone[concat];
    const std::optional<size_t> axis = AxisOfPhases(layer);
    if (!axis) {
        return false;
    }
    phases.layers.push_back(concat);
    for (const Operand& input : layer.inputs) {
        const std::optional<LoneLayers::Path> views = lone.ViewsBefore(input);
        if (!views) {
            return false;
        }
        const Dims dims = DimsOf(input.info);
        const std::optional<size_t> inner = lone.WriterOf(views->end);
        if (const auto stage = stages.find(views->end); stage != stages.end()) {
            phases.steps.push_back(stage->second);
            phases.parts.push_back({corner.firstPhase, dims[2], corner.offset, dims[3]});
        } else if (*axis == 3 || !inner || DimsOf(lone[*inner].Output()) != dims || AxisOfPhases(lone[*inner]) != 3U ||
                   !TryToCollect(lone, stages, *inner, corner, phases)) {
            return false;
        }
        phases.layers.insert(phases.layers.end(), views->layers.begin(), views->layers.end());
        (*axis == 2 ? corner.firstPhase : corner.offset) += dims[*axis];
    }
    return true;
}

/// Whether the stages read the same image, and each has just its part of each pixel of `joined`.
bool ArePhasesOfOneLayer(const std::vector<StagedStep>& steps, const Phases& phases, const Dims& joined) {
    const StagedStep& first = steps[phases.steps[0]];
    return std::ranges::all_of(phases.steps, [&](size_t place) {
        const Convolution& shape = steps[place].stage->shape;
        return steps[place].step.inputs[0].id == first.step.inputs[0].id && shape.batch == first.stage->shape.batch &&
               shape.batch * shape.y.output == joined[0] && shape.x.output == joined[1];
    });
}

/// Runs the stages in turn, each with its own inputs. It leaves their steps empty.
Step StepOfPhases(std::vector<StagedStep>& steps, const Phases& phases, const Placement& placement) {
    Step joined;
    joined.workload.name = steps[phases.steps[0]].step.workload.name + "+Concat" + placement.Suffix();
    joined.workload.floor = [] { return 0.0; };
    std::vector<std::pair<std::shared_ptr<const Stage>, size_t>> stages; // with the count of their inputs
    for (size_t index = 0; index < phases.steps.size(); ++index) {
        StagedStep own = std::exchange(steps[phases.steps[index]], {});
        const std::shared_ptr<Stage> stage = own.stage->Placed(placement.Only(phases.parts[index]));
        stages.emplace_back(stage, own.step.inputs.size());
        for (const size_t slot : own.step.workload.packedInputs) {
            joined.workload.packedInputs.push_back(joined.inputs.size() + slot);
        }
        joined.workload.scratchBytes = std::max(joined.workload.scratchBytes, stage->LayOutScratch(0));
        joined.workload.floor = [before = joined.workload.floor, own = own.step.workload.floor] {
            return before() + own();
        };
        joined.inputs.insert(joined.inputs.end(), own.step.inputs.begin(), own.step.inputs.end());
        joined.layers.insert(joined.layers.end(), own.step.layers.begin(), own.step.layers.end());
    }
    joined.workload.run = [stages = std::move(stages)](const TensorPack& pack) {
        TensorPack own = pack;
        own.inputs = {pack.inputs.data(), 0};
        for (const auto& [stage, inputs] : stages) {
            own.inputs = {own.inputs.data() + own.inputs.size(), inputs};
            stage->Run(own);
        }
    };
    return joined;
}

} // namespace

void JoinPhases(std::vector<StagedStep>& steps, LoneLayers& lone, size_t layerCount) {
    StagesByOutput stages;
    for (size_t place = 0; place < steps.size(); ++place) {
        if (steps[place].stage && !steps[place].group && steps[place].CanMoveOutput()) {
            stages.emplace(steps[place].step.outputs[0].id, place);
        }
    }
    for (size_t concat = layerCount; concat-- > 0;) {
        Phases phases;
        if (!lone.Has(concat) || !TryToCollect(lone, stages, concat, {}, phases)) {
            continue;
        }
        Operand output = lone[concat].outputs[0];
        const Dims joined = DimsOf(output.info);
        if (!ArePhasesOfOneLayer(steps, phases, joined)) {
            continue;
        }
        Placement placement = Placement::OfParts(steps[phases.steps[0]].stage->shape, joined[2] * joined[3]);
        const std::vector<size_t> after = lone.Append(placement, output);
        if (placement.PhasesDown() != joined[2]) {
            continue;
        }
        Step step = StepOfPhases(steps, phases, placement);
        step.outputs = {output};
        lone.GiveTo(step, phases.layers);
        lone.GiveTo(step, after);
        steps[phases.steps[0]].step = std::move(step);
    }
    std::erase_if(steps, [](const StagedStep& staged) { return staged.step.layers.empty(); });
}

} // namespace tenon::neon
