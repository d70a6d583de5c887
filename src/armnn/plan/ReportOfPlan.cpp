#include "plan/ReportOfPlan.hpp"

#include <algorithm>

// What a plan tells users: in its report, and in the message of a run that fails.
namespace tenon {
namespace {

std::vector<TensorReport> ReportTensors(const std::vector<Operand>& operands) {
    std::vector<TensorReport> tensors;
    tensors.reserve(operands.size());
    for (const Operand& operand : operands) {
        tensors.push_back({operand.id, operand.info, operand.constant != nullptr});
    }
    return tensors;
}

const NamedBackend& BackendOf(const Schedule& schedule, size_t step) {
    return (*schedule.backends)[schedule.recipes[schedule.steps[step].recipe].backend];
}

/// Adds the step's layers to the report.
StepReport ReportStep(const Plan& plan, size_t step, NetworkReport& report) {
    const Schedule& schedule = *plan.schedule;
    StepReport summary{plan.workloads[schedule.steps[step].recipe]->name, BackendOf(schedule, step).id, {}};
    for (const size_t index : schedule.steps[step].layers) {
        const Layer layer = Bound(schedule.graph.layers[index], plan.values);
        summary.layers.push_back(report.layers.size());
        report.layers.push_back({.index = layer.index,
                                 .name = layer.name,
                                 .type = layer.type,
                                 .operation = OperationName(layer),
                                 .parameters = layer.descriptor->GetFields(),
                                 .inputs = ReportTensors(layer.inputs),
                                 .outputs = ReportTensors(layer.outputs),
                                 .backend = summary.backend,
                                 .workload = summary.workload,
                                 .refusals = schedule.placements[index].refusals});
    }
    return summary;
}

/// The memories that a copy reads and writes. One of the two is the host's.
std::pair<MemoryId, MemoryId> EndsOf(const Schedule& schedule, const Action& copy) {
    return {schedule.buffers[copy.inputs[0].value()].memory, schedule.buffers[copy.outputs[0]].memory};
}

StepReport ReportCopy(const Schedule& schedule, const Action& copy) {
    const auto [from, to] = EndsOf(schedule, copy);
    const char* direction = to == kHost ? "Download" : "Upload";
    return {from == to ? "Copy" : direction, schedule.memories[std::max(from, to)].owner, {}};
}

} // namespace

NetworkReport ReportOfPorts(const Plan& plan) {
    const Schedule& schedule = *plan.schedule;
    NetworkReport report;
    report.inputs = plan.inputs;
    report.outputs = plan.outputs;
    report.firstPartId = schedule.graph.firstPartId;
    for (const ScheduledPort& state : std::span(schedule.inputs).subspan(plan.inputs.size())) {
        report.state.push_back(PortOf(plan, state));
    }
    return report;
}

NetworkReport ReportOf(const Plan& plan) {
    const Schedule& schedule = *plan.schedule;
    NetworkReport report = ReportOfPorts(plan);
    std::vector<StepReport> steps;
    for (size_t step = 0; step < schedule.steps.size(); ++step) {
        steps.push_back(ReportStep(plan, step, report));
    }
    for (const Action& action : schedule.actions) {
        report.steps.push_back(action.step ? std::move(steps[*action.step]) : ReportCopy(schedule, action));
    }
    for (MemoryId memory = 0; memory < schedule.memories.size(); ++memory) {
        report.memory.push_back(
            {schedule.memories[memory].owner, plan.arenaBytes[memory], schedule.memories[memory].constantBytes});
    }
    return report;
}

std::string CulpritOf(const Schedule& schedule, size_t action) {
    const std::vector<Layer>& layers = schedule.graph.layers;
    if (const std::optional<size_t> step = schedule.actions[action].step) {
        return fmt::format("{}: {} failed", Label(layers[schedule.steps[*step].layers[0]]),
                           Label(BackendOf(schedule, *step)));
    }

    // A device works on its own, so a failure of an earlier layer may show only in a download.
    const auto [from, to] = EndsOf(schedule, schedule.actions[action]);
    const Memory& far = schedule.memories[std::max(from, to)];
    for (size_t earlier = action; from != kHost && earlier-- > 0;) {
        const std::optional<size_t> step = schedule.actions[earlier].step;
        if (step && BackendOf(schedule, *step).backend.device == far.device) {
            return fmt::format("{} failed in or before {}", far.label,
                               Label(layers[schedule.steps[*step].layers.back()]));
        }
    }
    return far.label + " failed in a copy";
}

} // namespace tenon
