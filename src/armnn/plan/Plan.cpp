#include "plan/Plan.hpp"

#include "plan/MemoryLayout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace tenon {
namespace {

std::vector<TensorReport> ReportOf(const std::vector<Operand>& operands) {
    std::vector<TensorReport> tensors;
    tensors.reserve(operands.size());
    for (const Operand& operand : operands) {
        tensors.push_back({operand.id, operand.info, operand.constant != nullptr});
    }
    return tensors;
}

class Planner {
public:
    Planner(const Graph& graph, std::vector<NamedBackend> backends) : graph_(graph), copies_(graph.tensorCount) {
        plan_.origin = graph.origin;
        plan_.report.firstPartId = graph.firstPartId;
        plan_.backends = std::move(backends);
        plan_.memories.push_back({nullptr, "host", "the host"});
    }

    Plan Run(Partitioning partitioning) && {
        for (const Layer* layer : PortLayers(graph_, LayerType::Input)) {
            AddInput(*layer);
        }
        for (Step& step : partitioning.steps) {
            AddStep(std::move(step), partitioning.placements);
        }
        for (const Layer* layer : PortLayers(graph_, LayerType::Output)) {
            AddOutput(*layer);
        }
        LayOutMemory(plan_.buffers, plan_.memories);
        for (const Memory& memory : plan_.memories) {
            plan_.report.memory.push_back({memory.owner, memory.arenaBytes, memory.constantBytes});
        }
        return std::move(plan_);
    }

private:
    MemoryId MemoryOf(const NamedBackend& backend) {
        const auto known = std::ranges::find(plan_.memories, backend.backend.device, &Memory::device);
        if (known != plan_.memories.end()) {
            return static_cast<MemoryId>(known - plan_.memories.begin());
        }
        plan_.memories.push_back({backend.backend.device, backend.id, Label(backend)});
        return plan_.memories.size() - 1;
    }

    BufferId NewBuffer(Buffer buffer) {
        buffer.firstUse = plan_.actions.size();
        buffer.lastUse = buffer.firstUse;
        plan_.buffers.push_back(std::move(buffer));
        return plan_.buffers.size() - 1;
    }

    /// The host's steps all have the same, so that its lines stay in the caches of the cores that use them.
    BufferId ScratchOf(MemoryId memory, size_t bytes) {
        if (memory != kHost) {
            return NewBuffer({memory, bytes});
        }
        const BufferId id = hostScratch_ ? *hostScratch_ : hostScratch_.emplace(NewBuffer({kHost, bytes}));
        plan_.buffers[id].bytes = std::max(plan_.buffers[id].bytes, bytes);
        plan_.buffers[id].lastUse = plan_.actions.size();
        return id;
    }

    void AddAction(Action action, StepReport report) {
        for (const std::optional<BufferId>& input : action.inputs) {
            if (input) {
                plan_.buffers[*input].lastUse = plan_.actions.size();
            }
        }
        plan_.actions.push_back(std::move(action));
        plan_.report.steps.push_back(std::move(report));
    }

    /// One of the two memories is the host's.
    BufferId AddCopy(BufferId source, MemoryId to) {
        const MemoryId from = plan_.buffers[source].memory;
        const BufferId target = NewBuffer({to, plan_.buffers[source].bytes});
        const Memory& far = plan_.memories[std::max(from, to)];
        // A device works on its own, so a failure of an earlier layer may show only now.
        const std::string culprit =
            to == kHost && from != kHost
                ? fmt::format("{} failed in or before {}", far.label, Label(graph_.layers[lastLayers_.at(from)]))
                : far.label + " failed in a copy";
        const char* direction = to == kHost ? "Download" : "Upload";
        AddAction({std::nullopt, {source}, {target}, std::nullopt, {}, culprit},
                  {from == to ? "Copy" : direction, far.owner, {}});
        return target;
    }

    /// A tensor's buffer in one memory. If it has none there yet, it is copied there, by way of the host.
    BufferId Locate(const Operand& operand, MemoryId memory) {
        if (operand.constant) {
            const size_t bytes = operand.info.GetNumBytes();
            const auto [known, isNew] = constants_.try_emplace({operand.constant.get(), bytes, memory});
            if (isNew) {
                known->second = NewBuffer({memory, bytes, Buffer::Home::Constant, 0, operand.constant});
            }
            return known->second;
        }
        std::map<MemoryId, BufferId>& copies = copies_[operand.id];
        if (!copies.contains(memory) && !copies.contains(kHost)) {
            copies.emplace(kHost, AddCopy(copies.begin()->second, kHost));
        }
        if (!copies.contains(memory)) {
            copies.emplace(memory, AddCopy(copies.at(kHost), memory));
        }
        return copies.at(memory);
    }

    void AddInput(const Layer& layer) {
        const Operand& tensor = layer.outputs[0];
        copies_[tensor.id][kHost] =
            NewBuffer({kHost, tensor.info.GetNumBytes(), Buffer::Home::Input, plan_.inputs.size()});
        plan_.inputs.push_back(PortOf(layer));
        (layer.Parameters<BindingDescriptor>().isState ? plan_.report.state : plan_.report.inputs)
            .push_back(PortOf(layer));
    }

    /// Whoever makes the tensor writes it straight to the caller's buffer, unless it has another home already.
    void AddOutput(const Layer& layer) {
        BufferId buffer = Locate(layer.inputs[0], kHost);
        if (plan_.buffers[buffer].home != Buffer::Home::Arena) {
            buffer = AddCopy(buffer, kHost);
        }
        plan_.buffers[buffer].home = Buffer::Home::Output;
        plan_.buffers[buffer].offset = plan_.outputs.size();
        plan_.outputs.push_back(PortOf(layer));
        if (layer.Parameters<BindingDescriptor>().IsPublic()) {
            plan_.report.outputs.push_back(PortOf(layer));
        }
    }

    StepReport ReportLayers(const Step& step, const std::vector<Placement>& placements, const std::string& backend) {
        StepReport report{step.workload.name, backend, {}};
        for (const size_t index : step.layers) {
            const Layer& layer = graph_.layers[index];
            report.layers.push_back(plan_.report.layers.size());
            plan_.report.layers.push_back({layer.index, layer.name, layer.type, OperationName(layer),
                                           layer.descriptor->GetFields(), ReportOf(layer.inputs),
                                           ReportOf(layer.outputs), backend, step.workload.name,
                                           placements[index].refusals});
        }
        return report;
    }

    bool IsAsDeclared(const Step& step, const Operand& written) const {
        return std::ranges::any_of(step.layers, [&](size_t layer) {
            return std::ranges::any_of(graph_.layers[layer].outputs, [&](const Operand& output) {
                return output.id == written.id && output.info.GetDataType() == written.info.GetDataType() &&
                       output.info.GetNumBytes() == written.info.GetNumBytes();
            });
        });
    }

    void AddStep(Step step, const std::vector<Placement>& placements) {
        const NamedBackend& backend = plan_.backends[placements[step.layers[0]].backend];
        const MemoryId memory = MemoryOf(backend);
        lastLayers_[memory] = step.layers.back();
        StepReport report = ReportLayers(step, placements, backend.id);
        if (step.workload.isView) {
            const BufferId buffer = Locate(step.inputs[0], memory);
            copies_[step.outputs[0].id][memory] = buffer;
            return;
        }

        Action action;
        for (size_t slot = 0; slot < step.inputs.size(); ++slot) {
            const bool isPacked = std::ranges::count(step.workload.packedInputs, slot) > 0;
            action.inputs.push_back(isPacked ? std::nullopt : std::optional(Locate(step.inputs[slot], memory)));
        }
        for (const Operand& output : step.outputs) {
            action.outputs.push_back(NewBuffer({memory, output.info.GetNumBytes()}));
            action.tensors.push_back(IsAsDeclared(step, output) ? output.id : kNoTensor);
            copies_[output.id][memory] = action.outputs.back();
        }
        if (step.workload.scratchBytes > 0) {
            action.scratch = ScratchOf(memory, step.workload.scratchBytes);
        }
        action.culprit = fmt::format("{}: {} failed", Label(graph_.layers[step.layers[0]]), Label(backend));
        action.workload = std::move(step.workload);
        AddAction(std::move(action), std::move(report));
    }

    const Graph& graph_;
    Plan plan_;
    std::vector<std::map<MemoryId, BufferId>> copies_; // by tensor
    std::map<MemoryId, size_t> lastLayers_;
    std::optional<BufferId> hostScratch_;
    std::map<std::tuple<const void*, size_t, MemoryId>, BufferId> constants_;
};

} // namespace

Plan MakePlan(const Graph& graph, std::vector<NamedBackend> backends, Partitioning partitioning) {
    return Planner(graph, std::move(backends)).Run(std::move(partitioning));
}

} // namespace tenon
