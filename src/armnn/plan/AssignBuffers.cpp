#include "plan/AssignBuffers.hpp"

#include "ops/Operators.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace tenon {
namespace {

class BufferAssigner {
public:
    explicit BufferAssigner(Schedule& schedule)
        : schedule_(schedule), graph_(schedule.graph), declared_(graph_.tensorCount), copies_(graph_.tensorCount) {
        schedule_.memories.push_back({nullptr, "host", "the host"});
        for (const Layer& layer : graph_.layers) {
            for (const Operand& output : layer.outputs) {
                declared_[output.id] = &output;
            }
        }
    }

    void AddInput(const Layer& layer) {
        const Operand& tensor = layer.outputs[0];
        const BufferId buffer = NewBuffer({kHost, BytesOf(tensor), Buffer::Home::Input, schedule_.inputs.size()});
        copies_[tensor.id][kHost] = buffer;
        schedule_.inputs.push_back({PortOf(layer), IndexOf(layer), buffer});
    }

    void AddTable(const Layer& layer) {
        const auto [known, isNew] = tables_.try_emplace(DefinitionOf(layer));
        if (isNew) {
            known->second = NewBuffer({kHost, BytesOf(layer.outputs[0]), Buffer::Home::Table, schedule_.tables.size()});
            schedule_.tables.push_back(IndexOf(layer));
        }
        copies_[layer.outputs[0].id][kHost] = known->second;
    }

    void AddStep(size_t index, const Step& step, const Workload& workload) {
        const Recipe& recipe = schedule_.recipes[schedule_.steps[index].recipe];
        const MemoryId memory = MemoryOf((*schedule_.backends)[recipe.backend]);
        if (workload.isView) {
            const BufferId buffer = Locate(step.inputs[0], memory);
            copies_[step.outputs[0].id][memory] = buffer;
            return;
        }

        Action action{index, {}, {}};
        for (size_t slot = 0; slot < step.inputs.size(); ++slot) {
            const bool isPacked = std::ranges::count(workload.packedInputs, slot) > 0;
            action.inputs.push_back(isPacked ? std::nullopt : std::optional(Locate(step.inputs[slot], memory)));
        }
        for (const Operand& output : step.outputs) {
            action.outputs.push_back(NewBuffer({memory, BytesOf(output)}));
            action.tensors.push_back(IsAsDeclared(output) ? output.id : kNoTensor);
            copies_[output.id][memory] = action.outputs.back();
        }
        // A workload that needs no scratch now may do so for other sizes.
        if (workload.scratchBytes > 0 || (memory == kHost && !recipe.freeSizes.empty())) {
            action.scratch = ScratchOf(memory);
        }
        AddAction(std::move(action));
    }

    /// Whoever makes the tensor writes it straight to the caller's buffer, unless it has another home already.
    void AddOutput(const Layer& layer) {
        BufferId buffer = Locate(layer.inputs[0], kHost);
        if (schedule_.buffers[buffer].home != Buffer::Home::Arena) {
            buffer = AddCopy(buffer, kHost);
        }
        schedule_.buffers[buffer].home = Buffer::Home::Output;
        schedule_.buffers[buffer].index = schedule_.outputs.size();
        schedule_.outputs.push_back({PortOf(layer), IndexOf(layer), buffer});
    }

private:
    size_t IndexOf(const Layer& layer) const { return static_cast<size_t>(&layer - graph_.layers.data()); }

    size_t CountForExample(const Operand& declared) const {
        return BoundShape(declared, graph_.sizes->Example()).GetNumElements();
    }

    /// A backend may write a tensor in a form of its own, which has the declared number of elements or else can't be
    /// known for other sizes.
    Size BytesOf(const Operand& tensor) {
        const Operand& declared = *declared_[tensor.id];
        const size_t elementBytes = GetDataTypeSize(tensor.info.GetDataType());
        if (&tensor != &declared && tensor.info.GetNumElements() != CountForExample(declared)) {
            schedule_.canBeReplanned = false;
            return tensor.info.GetNumBytes();
        }
        return CountOf(declared) * elementBytes;
    }

    bool IsAsDeclared(const Operand& written) const {
        const Operand& declared = *declared_[written.id];
        return written.info.GetDataType() == declared.info.GetDataType() &&
               written.info.GetNumElements() == CountForExample(declared);
    }

    MemoryId MemoryOf(const NamedBackend& backend) {
        const std::shared_ptr<Device>& device = backend.backend.device;
        const auto known = std::ranges::find(schedule_.memories, device, &Memory::device);
        if (known != schedule_.memories.end()) {
            return static_cast<MemoryId>(known - schedule_.memories.begin());
        }
        schedule_.memories.push_back({device, backend.id, Label(backend), std::max<size_t>(device->Alignment(), 1)});
        return schedule_.memories.size() - 1;
    }

    BufferId NewBuffer(Buffer buffer) {
        buffer.firstUse = schedule_.actions.size();
        buffer.lastUse = buffer.firstUse;
        schedule_.buffers.push_back(std::move(buffer));
        return schedule_.buffers.size() - 1;
    }

    /// The host's steps all have the same, so that its lines stay in the caches of the cores that use them.
    BufferId ScratchOf(MemoryId memory) {
        if (memory != kHost) {
            return NewBuffer({memory});
        }
        if (!hostScratch_) {
            hostScratch_ = NewBuffer({kHost});
        }
        schedule_.buffers[*hostScratch_].lastUse = schedule_.actions.size();
        return *hostScratch_;
    }

    void AddAction(Action action) {
        for (const std::optional<BufferId>& input : action.inputs) {
            if (input) {
                schedule_.buffers[*input].lastUse = schedule_.actions.size();
            }
        }
        schedule_.actions.push_back(std::move(action));
    }

    /// One of the two memories is the host's.
    BufferId AddCopy(BufferId source, MemoryId to) {
        const BufferId target = NewBuffer({to, schedule_.buffers[source].bytes});
        AddAction({std::nullopt, {source}, {target}});
        return target;
    }

    BufferId LocateConstant(const Operand& constant, MemoryId memory) {
        const size_t bytes = constant.formulas && constant.HasFreeSize() ? 0 : constant.info.GetNumBytes(); // if empty
        const auto [known, isNew] = constants_.try_emplace({constant.constant.get(), bytes, memory});
        if (isNew) {
            known->second =
                NewBuffer({memory, bytes, Buffer::Home::Constant, 0, graph_.constants->Memory().Read(constant)});
        }
        return known->second;
    }

    /// A tensor's buffer in one memory. If it has none there yet, it is copied there, by way of the host.
    BufferId Locate(const Operand& tensor, MemoryId memory) {
        if (tensor.constant) {
            return LocateConstant(tensor, memory);
        }
        std::map<MemoryId, BufferId>& copies = copies_[tensor.id];
        if (!copies.contains(memory) && !copies.contains(kHost)) {
            copies.emplace(kHost, AddCopy(copies.begin()->second, kHost));
        }
        if (!copies.contains(memory)) {
            copies.emplace(memory, AddCopy(copies.at(kHost), memory));
        }
        return copies.at(memory);
    }

    Schedule& schedule_;
    const Graph& graph_;
    std::vector<const Operand*> declared_;             // by tensor
    std::vector<std::map<MemoryId, BufferId>> copies_; // by tensor
    std::optional<BufferId> hostScratch_;
    std::map<std::tuple<const void*, size_t, MemoryId>, BufferId> constants_;
    std::map<std::string, BufferId> tables_; // by their layers' definition
};

void FindTwins(Schedule& schedule) {
    const std::vector<Buffer>& buffers = schedule.buffers;
    std::vector<size_t> reads(buffers.size());
    std::vector<std::optional<Twin>> twins(buffers.size()); // by the host's buffer
    std::set<BufferId> taken;
    for (size_t index = 0; index < schedule.actions.size(); ++index) {
        const Action& action = schedule.actions[index];
        for (const std::optional<BufferId> input : action.inputs) {
            if (input) {
                ++reads[*input];
            }
        }
        if (action.step) {
            continue;
        }
        const BufferId source = action.inputs[0].value();
        const BufferId target = action.outputs[0];
        const bool isUpload = buffers[source].home == Buffer::Home::Input;
        const BufferId near = isUpload ? source : target;
        const BufferId far = isUpload ? target : source;
        if (buffers[far].memory != kHost && buffers[far].home == Buffer::Home::Arena && taken.insert(far).second) {
            twins[near] = {far, index, false};
        }
    }

    const auto note = [&](std::vector<ScheduledPort>& ports, size_t readsOfTheCopy) {
        for (ScheduledPort& port : ports) {
            port.twin = twins[port.buffer];
            if (port.twin) {
                port.twin->isOnlyUse = reads[port.buffer] == readsOfTheCopy;
            }
        }
    };
    note(schedule.inputs, 1);
    note(schedule.outputs, 0);
}

} // namespace

void AssignBuffers(Schedule& schedule, const std::vector<Step>& steps,
                   const std::vector<std::shared_ptr<const Workload>>& workloads) {
    BufferAssigner assigner(schedule);
    for (const Layer* layer : PortLayers(schedule.graph, LayerType::Input)) {
        assigner.AddInput(*layer);
    }
    for (const Layer& layer : schedule.graph.layers) {
        if (IsTable(layer)) {
            assigner.AddTable(layer);
        }
    }
    for (size_t index = 0; index < steps.size(); ++index) {
        assigner.AddStep(index, steps[index], *workloads[schedule.steps[index].recipe]);
    }
    for (const Layer* layer : PortLayers(schedule.graph, LayerType::Output)) {
        assigner.AddOutput(*layer);
    }
    FindTwins(schedule);

    for (BufferId id = 0; id < schedule.buffers.size(); ++id) {
        if (schedule.buffers[id].home == Buffer::Home::Arena) {
            schedule.arenaBuffersByLastUse.push_back(id);
        }
    }
    std::ranges::sort(schedule.arenaBuffersByLastUse, {},
                      [&](BufferId id) { return std::pair(schedule.buffers[id].lastUse, id); });
}

} // namespace tenon
