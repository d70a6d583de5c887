#include "run/Workspace.hpp"

#include "plan/DeviceCalls.hpp"

#include <tenon/Cancellation.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <span>

namespace tenon {

/// Passes a step's ScopedEvents on to the observer.
class EventLog {
public:
    const Observer& observer;
    size_t step;
    std::exception_ptr observerFailure = nullptr; // kept, since a destructor can't throw it
    std::optional<std::chrono::nanoseconds> deviceTime = std::nullopt;
};

void ScopedEvent::Record() const noexcept {
    try {
        log_->observer.onEvent({log_->step, name_, start_, std::chrono::steady_clock::now() - start_});
    } catch (...) {
        log_->observerFailure = std::current_exception();
    }
}

void ReportDeviceTime(const TensorPack& pack, std::chrono::nanoseconds time) { pack.events->deviceTime = time; }

void Workspace::LayOut(const Plan& plan) {
    const Schedule& schedule = *plan.schedule;
    laidOutFor_ = 0;
    std::byte* arena = host_.Reserve(plan.arenaBytes[kHost]);
    storage_.addresses.resize(schedule.buffers.size());
    for (BufferId id = 0; id < schedule.buffers.size(); ++id) {
        // Constants and tables are only ever passed on as inputs.
        const Buffer& buffer = schedule.buffers[id];
        if (buffer.home == Buffer::Home::Constant) {
            storage_.addresses[id] = const_cast<void*>(buffer.region.get());
        } else if (buffer.home == Buffer::Home::Table) {
            storage_.addresses[id] = const_cast<void*>(plan.tables[buffer.index].Data());
        } else if (buffer.home == Buffer::Home::Arena && buffer.memory == kHost) {
            storage_.addresses[id] = arena + plan.extents[id].offset;
        }
    }
    storage_.deviceArenas.resize(schedule.memories.size());
    for (MemoryId memory = kHost + 1; memory < schedule.memories.size(); ++memory) {
        DeviceArena& device = devices_[schedule.memories[memory].device.get()];
        storage_.deviceArenas[memory] = &device.Place(plan, memory, storage_.addresses);
    }

    storage_.isSkipped.assign(schedule.actions.size(), false);
    for (const Action& action : schedule.actions) {
        packInputs_.resize(std::max(packInputs_.size(), action.inputs.size()));
        packOutputs_.resize(std::max(packOutputs_.size(), action.outputs.size()));
    }
    hiddenOutputs_.resize(schedule.outputs.size() - plan.outputs.size());
    for (size_t index = 0; index < hiddenOutputs_.size(); ++index) {
        hiddenOutputs_[index].resize(plan.extents[schedule.outputs[plan.outputs.size() + index].buffer].bytes);
    }
    laidOutFor_ = plan.serial;
}

void Workspace::Prepare(const Plan& plan) {
    storage_.plan = &plan;
    takeSizedOutputs = nullptr;
    if (laidOutFor_ != plan.serial) {
        LayOut(plan);
    }
    ResetPorts(*plan.schedule);
    for (size_t index = 0; index < plan.firstState.size(); ++index) {
        inputs[plan.inputs.size() + index] = plan.firstState[index].Data();
    }
    for (size_t index = 0; index < hiddenOutputs_.size(); ++index) {
        outputs[plan.outputs.size() + index] = hiddenOutputs_[index].data();
    }
}

std::vector<Array> Workspace::HiddenOutputs() const {
    const Plan& plan = CurrentPlan();
    std::vector<Array> arrays;
    for (size_t port = plan.outputs.size(); const AlignedVector<std::byte>& bytes : hiddenOutputs_) {
        arrays.push_back(
            Array::FromBytes(PortOf(plan, plan.schedule->outputs[port++]).info, bytes.data(), bytes.size()));
    }
    return arrays;
}

void Workspace::Run(const Observer* observer) {
    const auto end = [](Workspace* self) {
        for (MemoryId memory = kHost + 1; memory < self->CurrentSchedule().memories.size(); ++memory) {
            self->storage_.deviceArenas[memory]->EndRun();
        }
        self->Unbind(self->storage_);
    };
    const std::unique_ptr<Workspace, decltype(end)> endsAnyway(this, end);
    Bind(storage_);
    CurrentSchedule().callee ? RunCallee(observer) : RunActions(observer);
    Deliver(storage_);
}

void Workspace::RunCallee(const Observer* observer) {
    const Schedule& schedule = CurrentSchedule();
    const auto addressOf = [&](const ScheduledPort& port) { return storage_.addresses[port.buffer]; };
    packInputs_.resize(std::max(packInputs_.size(), schedule.inputs.size()));
    packOutputs_.resize(std::max(packOutputs_.size(), schedule.outputs.size()));
    std::ranges::transform(schedule.inputs, packInputs_.begin(), addressOf);
    std::ranges::transform(schedule.outputs, packOutputs_.begin(), addressOf);
    const TensorPack pack{{packInputs_.data(), schedule.inputs.size()}, {packOutputs_.data(), schedule.outputs.size()}};
    schedule.callee->Run(*this, pack, observer);
}

void Workspace::RunActions(const Observer* observer) {
    const Schedule& schedule = CurrentSchedule();
    for (size_t index = 0; index < schedule.actions.size(); ++index) {
        if (storage_.isSkipped[index]) {
            continue;
        }
        CheckCancelled();
        if (observer == nullptr) {
            Execute(index, nullptr);
        } else {
            ExecuteObserved(index, *observer);
        }
    }
    for (MemoryId memory = kHost + 1; memory < schedule.memories.size(); ++memory) {
        CallDevice(schedule, memory, [&] { storage_.deviceArenas[memory]->Wait(); });
    }
}

void Workspace::Execute(size_t index, EventLog* events) {
    const Schedule& schedule = CurrentSchedule();
    const Action& action = schedule.actions[index];
    const std::vector<void*>& addresses = storage_.addresses;
    bool namesItsLayer = false;
    const auto failure = FailureOf([&] {
        try {
            if (!action.step) {
                Copy(index);
                return;
            }
            std::ranges::transform(action.inputs, packInputs_.begin(),
                                   [&](std::optional<BufferId> id) { return id ? addresses[*id] : nullptr; });
            std::ranges::transform(action.outputs, packOutputs_.begin(), [&](BufferId id) { return addresses[id]; });
            CurrentPlan().WorkloadOf(action).run({{packInputs_.data(), action.inputs.size()},
                                                  {packOutputs_.data(), action.outputs.size()},
                                                  action.scratch ? addresses[*action.scratch] : nullptr,
                                                  events});
        } catch (const LayerFailure&) {
            namesItsLayer = true;
            throw;
        }
    });
    if (failure) {
        throw armnn::RuntimeException(WithOrigin(
            CurrentPlan().Origin(), namesItsLayer ? *failure : CulpritOf(schedule, index) + ": " + *failure));
    }
}

bool Workspace::IsDownloadFrom(size_t index, MemoryId memory) const {
    const Schedule& schedule = CurrentSchedule();
    return index < schedule.actions.size() && !schedule.actions[index].step && !storage_.isSkipped[index] &&
           schedule.buffers[schedule.actions[index].inputs[0].value()].memory == memory;
}

void Workspace::Copy(size_t index) {
    const Schedule& schedule = CurrentSchedule();
    const BufferId source = schedule.actions[index].inputs[0].value();
    const BufferId target = schedule.actions[index].outputs[0];
    const MemoryId from = schedule.buffers[source].memory;
    const MemoryId to = schedule.buffers[target].memory;
    const size_t bytes = CurrentPlan().extents[source].bytes;
    const std::vector<void*>& addresses = storage_.addresses;
    if (bytes > 0 && to != kHost) {
        storage_.deviceArenas[to]->Upload(addresses[target], addresses[source], bytes);
    } else if (bytes > 0 && from != kHost) {
        storage_.deviceArenas[from]->Download(addresses[target], addresses[source], bytes);
    } else {
        std::copy_n(static_cast<const std::byte*>(addresses[source]), bytes,
                    static_cast<std::byte*>(addresses[target]));
    }

    // Downloads in a row share one wait.
    if (from != kHost && !IsDownloadFrom(index + 1, from)) {
        storage_.deviceArenas[from]->Wait();
    }
}

void Workspace::ExecuteObserved(size_t index, const Observer& observer) {
    const Schedule& schedule = CurrentSchedule();
    EventLog events{observer, index};
    const auto start = std::chrono::steady_clock::now();
    Execute(index, observer.onEvent ? &events : nullptr);
    if (events.observerFailure) {
        std::rethrow_exception(events.observerFailure);
    }
    if (observer.onEvent) {
        const auto end = std::chrono::steady_clock::now();
        const auto time = std::min(events.deviceTime.value_or(end - start), end - start);
        observer.onEvent({index, {}, end - time, time});
    }

    const Action& action = schedule.actions[index];
    for (size_t slot = 0; observer.onTensor && slot < action.tensors.size(); ++slot) {
        if (action.tensors[slot] == kNoTensor) {
            continue;
        }
        const Buffer& buffer = schedule.buffers[action.outputs[slot]];
        const size_t bytes = CurrentPlan().extents[action.outputs[slot]].bytes;
        const void* data = storage_.addresses[action.outputs[slot]];
        AlignedVector<std::byte> downloaded;
        if (buffer.memory != kHost) {
            downloaded.resize(bytes);
            CallDevice(schedule, buffer.memory, [&] {
                storage_.deviceArenas[buffer.memory]->Download(downloaded.data(), data, bytes);
                storage_.deviceArenas[buffer.memory]->Wait();
            });
            data = downloaded.data();
        }
        observer.onTensor(action.tensors[slot], data);
    }
}

} // namespace tenon
