#include "Context.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>

namespace tenon {

/// Passes a step's ScopedEvents on to the observer.
class EventLog {
public:
    const Observer& observer;
    size_t step;
    std::exception_ptr observerFailure; // kept, since a destructor can't throw it
};

void ScopedEvent::Record() const noexcept {
    try {
        log_->observer.onEvent({log_->step, name_, start_, std::chrono::steady_clock::now() - start_});
    } catch (...) {
        log_->observerFailure = std::current_exception();
    }
}

std::unique_ptr<DeviceMemory> AllocateOnDevice(const Plan& plan, MemoryId memory, size_t bytes) {
    std::unique_ptr<DeviceMemory> allocation;
    CallDevice(plan, memory, [&] {
        allocation = plan.memories[memory].device->Allocate(bytes);
        if (!allocation) {
            throw armnn::RuntimeException(fmt::format("it has no room for {} bytes", bytes));
        }
    });
    return allocation;
}

Context::Context(const Plan& plan, std::vector<void*> constants)
    : inputs(plan.report.inputs.size()),
      outputs(plan.report.outputs.size()),
      plan_(plan),
      hostArena_(CacheAligned<std::byte>().allocate(plan.memories[kHost].arenaBytes)),
      deviceArenas_(plan.memories.size()),
      addresses_(std::move(constants)) {
    for (MemoryId memory = kHost + 1; memory < plan.memories.size(); ++memory) {
        deviceArenas_[memory] = AllocateOnDevice(plan, memory, std::max<size_t>(plan.memories[memory].arenaBytes, 1));
    }
    for (BufferId id = 0; id < plan.buffers.size(); ++id) {
        const Buffer& buffer = plan.buffers[id];
        if (buffer.home == Buffer::Home::Arena && buffer.memory == kHost) {
            addresses_[id] = hostArena_.get() + buffer.offset;
        } else if (buffer.home == Buffer::Home::Arena) {
            CallDevice(plan, buffer.memory,
                       [&] { addresses_[id] = deviceArenas_[buffer.memory]->Region(buffer.offset, buffer.bytes); });
        } else if (buffer.home != Buffer::Home::Constant) {
            const Port& port =
                (buffer.home == Buffer::Home::Input ? plan.report.inputs : plan.report.outputs)[buffer.offset];
            bindings_.push_back({id, armnn::GetDataTypeSize(port.info.GetDataType())});
        }
    }
    for (const Action& action : plan.actions) {
        packInputs_.resize(std::max(packInputs_.size(), action.inputs.size()));
        packOutputs_.resize(std::max(packOutputs_.size(), action.outputs.size()));
    }
}

/// Workloads use the caller's buffers where they are. Only one that is misaligned, or an output that overlaps another
/// buffer, is staged: replaced by a copy of our own.
void Context::BindCallerBuffers() {
    for (Binding& binding : bindings_) {
        const Buffer& buffer = plan_.buffers[binding.buffer];
        addresses_[binding.buffer] =
            buffer.home == Buffer::Home::Input ? const_cast<void*>(inputs[buffer.offset]) : outputs[buffer.offset];
        binding.begin = reinterpret_cast<uintptr_t>(addresses_[binding.buffer]);
    }
    std::ranges::sort(bindings_, {}, &Binding::begin);

    uintptr_t reached = 0;
    for (size_t index = 0; index < bindings_.size(); ++index) {
        Binding& binding = bindings_[index];
        const Buffer& buffer = plan_.buffers[binding.buffer];
        const uintptr_t end = binding.begin + buffer.bytes;
        const bool overlaps =
            binding.begin < reached || (index + 1 < bindings_.size() && bindings_[index + 1].begin < end);
        reached = std::max(reached, end);
        binding.isStaged =
            (binding.begin & (binding.alignment - 1)) != 0 || (overlaps && buffer.home == Buffer::Home::Output);
        if (binding.isStaged) {
            binding.staging.resize(buffer.bytes);
            if (buffer.home == Buffer::Home::Input) {
                std::copy_n(static_cast<const std::byte*>(inputs[buffer.offset]), buffer.bytes, binding.staging.data());
            }
            addresses_[binding.buffer] = binding.staging.data();
        }
    }
}

void Context::Run(const Observer* observer) {
    BindCallerBuffers();
    for (size_t index = 0; index < plan_.actions.size(); ++index) {
        if (observer == nullptr) {
            Execute(index, nullptr);
        } else {
            ExecuteObserved(index, *observer);
        }
    }
    for (const Binding& binding : bindings_) {
        const Buffer& buffer = plan_.buffers[binding.buffer];
        if (binding.isStaged && buffer.home == Buffer::Home::Output) {
            std::ranges::copy(binding.staging, static_cast<std::byte*>(outputs[buffer.offset]));
        }
    }
}

void Context::Execute(size_t index, EventLog* events) {
    const Action& action = plan_.actions[index];
    bool namesItsLayer = false;
    const auto failure = FailureOf([&] {
        if (!action.workload) {
            Copy(action.inputs[0].value_or(0), action.outputs[0]);
            return;
        }
        std::ranges::transform(action.inputs, packInputs_.begin(),
                               [&](std::optional<BufferId> id) { return id ? addresses_[*id] : nullptr; });
        std::ranges::transform(action.outputs, packOutputs_.begin(), [&](BufferId id) { return addresses_[id]; });
        try {
            action.workload->run({{packInputs_.data(), action.inputs.size()},
                                  {packOutputs_.data(), action.outputs.size()},
                                  action.scratch ? addresses_[*action.scratch] : nullptr,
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

void Context::Copy(BufferId source, BufferId target) {
    const MemoryId from = plan_.buffers[source].memory;
    const MemoryId to = plan_.buffers[target].memory;
    const size_t bytes = plan_.buffers[source].bytes;
    if (bytes == 0) {
        return;
    }
    if (to != kHost) {
        deviceArenas_[to]->Upload(addresses_[target], addresses_[source], bytes);
    } else if (from != kHost) {
        deviceArenas_[from]->Download(addresses_[target], addresses_[source], bytes);
    } else {
        std::copy_n(static_cast<const std::byte*>(addresses_[source]), bytes,
                    static_cast<std::byte*>(addresses_[target]));
    }
}

void Context::ExecuteObserved(size_t index, const Observer& observer) {
    EventLog events{observer, index, nullptr};
    const auto start = std::chrono::steady_clock::now();
    Execute(index, observer.onEvent ? &events : nullptr);
    if (events.observerFailure) {
        std::rethrow_exception(events.observerFailure);
    }
    if (observer.onEvent) {
        observer.onEvent({index, {}, start, std::chrono::steady_clock::now() - start});
    }

    const Action& action = plan_.actions[index];
    for (size_t slot = 0; observer.onTensor && slot < action.tensors.size(); ++slot) {
        const Buffer& buffer = plan_.buffers[action.outputs[slot]];
        const void* data = addresses_[action.outputs[slot]];
        AlignedVector<std::byte> downloaded;
        if (buffer.memory != kHost) {
            downloaded.resize(buffer.bytes);
            CallDevice(plan_, buffer.memory,
                       [&] { deviceArenas_[buffer.memory]->Download(downloaded.data(), data, buffer.bytes); });
            data = downloaded.data();
        }
        observer.onTensor(action.tensors[slot], data);
    }
}

} // namespace tenon
