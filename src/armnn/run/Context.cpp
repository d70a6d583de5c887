#include "run/Context.hpp"

#include "run/DeviceCalls.hpp"
#include "run/State.hpp"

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

namespace {

std::shared_ptr<std::byte> AllocateHostArena(const Plan& plan) {
    using Ours = CacheAligned<std::byte>;
    const size_t bytes = std::max<size_t>(plan.memories[kHost].arenaBytes, 1);
    if (!plan.hostAllocator) {
        return {Ours().allocate(bytes), [bytes](std::byte* memory) { Ours().deallocate(memory, bytes); }};
    }

    // A program's allocator may not heed the alignment.
    size_t room = RoundUp(bytes, Ours::kAlignment) + Ours::kAlignment;
    void* block = plan.hostAllocator->allocate(room, Ours::kAlignment);
    if (block == nullptr) {
        throw armnn::RuntimeException(fmt::format("the custom allocator has no room for {} bytes", room));
    }
    const std::shared_ptr<void> owner(block,
                                      [allocator = plan.hostAllocator](void* memory) { allocator->free(memory); });
    return {owner, static_cast<std::byte*>(std::align(Ours::kAlignment, bytes, block, room))};
}

} // namespace

Context::Context(const Plan& plan, std::vector<void*> constants)
    : CallerBuffers(plan), plan_(plan), hostArena_(AllocateHostArena(plan)), firstState_(FirstState(plan.report)) {
    for (const Port& port : std::span(plan.outputs).subspan(plan.report.outputs.size())) {
        hiddenOutputs_.emplace_back(port.info);
    }
    storage_.addresses = std::move(constants);
    storage_.isSkipped.resize(plan.actions.size());
    storage_.deviceArenas.resize(plan.memories.size());
    for (MemoryId memory = kHost + 1; memory < plan.memories.size(); ++memory) {
        storage_.deviceArenas[memory] =
            AllocateOnDevice(plan, memory, std::max<size_t>(plan.memories[memory].arenaBytes, 1), &Device::Allocate);
    }
    for (BufferId id = 0; id < plan.buffers.size(); ++id) {
        const Buffer& buffer = plan.buffers[id];
        if (buffer.home == Buffer::Home::Arena && buffer.memory == kHost) {
            storage_.addresses[id] = hostArena_.get() + buffer.offset;
        } else if (buffer.home == Buffer::Home::Arena) {
            CallDevice(plan, buffer.memory, [&] {
                storage_.addresses[id] = storage_.deviceArenas[buffer.memory]->Region(buffer.offset, buffer.bytes);
            });
        }
    }
    for (const Action& action : plan.actions) {
        packInputs_.resize(std::max(packInputs_.size(), action.inputs.size()));
        packOutputs_.resize(std::max(packOutputs_.size(), action.outputs.size()));
    }
}

void Context::Reset() {
    std::ranges::fill(inputMemories, kHost);
    std::ranges::fill(outputMemories, kHost);
    for (size_t index = 0; index < firstState_.size(); ++index) {
        inputs[plan_.report.inputs.size() + index] = firstState_[index].Data();
    }
    for (size_t index = 0; index < hiddenOutputs_.size(); ++index) {
        outputs[plan_.report.outputs.size() + index] = hiddenOutputs_[index].Data();
    }
}

void Context::Run(const Observer* observer) {
    const auto end = [](Context* self) {
        for (MemoryId memory = kHost + 1; memory < self->plan_.memories.size(); ++memory) {
            self->storage_.deviceArenas[memory]->EndRun();
        }
        self->Unbind(self->storage_);
    };
    const std::unique_ptr<Context, decltype(end)> endsAnyway(this, end);
    Bind(storage_);
    RunActions(observer);
    Deliver(storage_);
}

void Context::RunActions(const Observer* observer) {
    for (size_t index = 0; index < plan_.actions.size(); ++index) {
        if (storage_.isSkipped[index]) {
            continue;
        }
        if (observer == nullptr) {
            Execute(index, nullptr);
        } else {
            ExecuteObserved(index, *observer);
        }
    }
    for (MemoryId memory = kHost + 1; memory < plan_.memories.size(); ++memory) {
        CallDevice(plan_, memory, [&] { storage_.deviceArenas[memory]->Wait(); });
    }
}

void Context::Execute(size_t index, EventLog* events) {
    const Action& action = plan_.actions[index];
    const std::vector<void*>& addresses = storage_.addresses;
    bool namesItsLayer = false;
    const auto failure = FailureOf([&] {
        try {
            if (!action.workload) {
                Copy(index);
                return;
            }
            std::ranges::transform(action.inputs, packInputs_.begin(),
                                   [&](std::optional<BufferId> id) { return id ? addresses[*id] : nullptr; });
            std::ranges::transform(action.outputs, packOutputs_.begin(), [&](BufferId id) { return addresses[id]; });
            action.workload->run({{packInputs_.data(), action.inputs.size()},
                                  {packOutputs_.data(), action.outputs.size()},
                                  action.scratch ? addresses[*action.scratch] : nullptr,
                                  events});
        } catch (const LayerFailure&) {
            namesItsLayer = true;
            throw;
        }
    });
    if (failure) {
        throw armnn::RuntimeException(
            WithOrigin(plan_.origin, namesItsLayer ? *failure : action.culprit + ": " + *failure));
    }
}

bool Context::IsDownloadFrom(size_t index, MemoryId memory) const {
    return index < plan_.actions.size() && !plan_.actions[index].workload && !storage_.isSkipped[index] &&
           plan_.buffers[plan_.actions[index].inputs[0].value()].memory == memory;
}

void Context::Copy(size_t index) {
    const BufferId source = plan_.actions[index].inputs[0].value();
    const BufferId target = plan_.actions[index].outputs[0];
    const MemoryId from = plan_.buffers[source].memory;
    const MemoryId to = plan_.buffers[target].memory;
    const size_t bytes = plan_.buffers[source].bytes;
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

void Context::ExecuteObserved(size_t index, const Observer& observer) {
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

    const Action& action = plan_.actions[index];
    for (size_t slot = 0; observer.onTensor && slot < action.tensors.size(); ++slot) {
        if (action.tensors[slot] == kNoTensor) {
            continue;
        }
        const Buffer& buffer = plan_.buffers[action.outputs[slot]];
        const void* data = storage_.addresses[action.outputs[slot]];
        AlignedVector<std::byte> downloaded;
        if (buffer.memory != kHost) {
            downloaded.resize(buffer.bytes);
            CallDevice(plan_, buffer.memory, [&] {
                storage_.deviceArenas[buffer.memory]->Download(downloaded.data(), data, buffer.bytes);
                storage_.deviceArenas[buffer.memory]->Wait();
            });
            data = downloaded.data();
        }
        observer.onTensor(action.tensors[slot], data);
    }
}

} // namespace tenon
