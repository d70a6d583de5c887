#include "run/CallerBuffers.hpp"

#include "run/DeviceCalls.hpp"

#include <algorithm>
#include <set>

namespace tenon {

CallerBuffers::CallerBuffers(const Plan& plan)
    : inputs(plan.inputs.size()),
      outputs(plan.outputs.size()),
      inputMemories(inputs.size()),
      outputMemories(outputs.size()),
      plan_(plan) {
    for (BufferId id = 0; id < plan.buffers.size(); ++id) {
        const Buffer& buffer = plan.buffers[id];
        const bool isInput = buffer.home == Buffer::Home::Input;
        if (isInput || buffer.home == Buffer::Home::Output) {
            const Port& port = (isInput ? plan.inputs : plan.outputs)[buffer.offset];
            bindings_.push_back({id, isInput, armnn::GetDataTypeSize(port.info.GetDataType())});
        }
    }
    FindTwins();
}

void CallerBuffers::FindTwins() {
    std::vector<size_t> reads(plan_.buffers.size());
    std::vector<std::optional<Twin>> twins(plan_.buffers.size()); // by the host's buffer
    std::set<BufferId> taken;
    for (size_t index = 0; index < plan_.actions.size(); ++index) {
        const Action& action = plan_.actions[index];
        for (const std::optional<BufferId> input : action.inputs) {
            reads[input.value_or(0)] += input ? 1 : 0;
        }
        if (action.workload) {
            continue;
        }
        const BufferId source = action.inputs[0].value();
        const BufferId target = action.outputs[0];
        const bool isUpload = plan_.buffers[source].home == Buffer::Home::Input;
        const BufferId near = isUpload ? source : target;
        const BufferId far = isUpload ? target : source;
        if (plan_.buffers[far].memory != kHost && plan_.buffers[far].home == Buffer::Home::Arena &&
            taken.insert(far).second) {
            twins[near] = {far, index, false};
        }
    }
    for (Binding& binding : bindings_) {
        binding.twin = twins[binding.buffer];
        if (binding.twin) {
            binding.twin->isOnlyUse = reads[binding.buffer] == (binding.isInput ? 1 : 0);
        }
    }
}

void CallerBuffers::Bind(Storage& storage) {
    for (Binding& binding : bindings_) {
        const size_t port = plan_.buffers[binding.buffer].offset;
        binding.address = binding.isInput ? const_cast<void*>(inputs[port]) : outputs[port];
        binding.memory = (binding.isInput ? inputMemories : outputMemories)[port];
        binding.isStaged = false;
    }
    const auto begin = [](const Binding& binding) { return reinterpret_cast<uintptr_t>(binding.address); };
    std::ranges::sort(bindings_, {}, begin);

    // A device's handle is a point, which overlaps only its equal.
    uintptr_t reached = 0;
    for (size_t index = 0; index < bindings_.size(); ++index) {
        Binding& binding = bindings_[index];
        const uintptr_t end = begin(binding) + (binding.memory == kHost ? plan_.buffers[binding.buffer].bytes : 1);
        const bool overlaps =
            begin(binding) < reached || (index + 1 < bindings_.size() && begin(bindings_[index + 1]) < end);
        reached = std::max(reached, end);
        if (binding.memory == kHost) {
            BindOnHost(binding, overlaps, storage);
        } else {
            CallDevice(plan_, binding.memory, [&] { BindOnDevice(binding, overlaps, storage); });
        }
    }
}

void CallerBuffers::Stage(Binding& binding, Storage& storage) const {
    binding.isStaged = true;
    binding.staging.resize(plan_.buffers[binding.buffer].bytes);
    storage.addresses[binding.buffer] = binding.staging.data();
}

void CallerBuffers::BindOnHost(Binding& binding, bool overlaps, Storage& storage) {
    const size_t bytes = plan_.buffers[binding.buffer].bytes;
    storage.addresses[binding.buffer] = binding.address;
    if ((reinterpret_cast<uintptr_t>(binding.address) & (binding.alignment - 1)) != 0 ||
        (overlaps && !binding.isInput)) {
        Stage(binding, storage);
        if (binding.isInput) {
            std::copy_n(static_cast<const std::byte*>(binding.address), bytes, binding.staging.data());
        }
    }
    if (!binding.twin || !binding.twin->isOnlyUse || overlaps || bytes == 0) {
        return;
    }
    const BufferId twin = binding.twin->buffer;
    const MemoryId memory = plan_.buffers[twin].memory;
    CallDevice(plan_, memory, [&] {
        if (void* region = storage.deviceArenas[memory]->Share(storage.addresses[binding.buffer], bytes)) {
            binding.twinsOwnRegion = std::exchange(storage.addresses[twin], region);
        }
    });
}

void CallerBuffers::BindOnDevice(Binding& binding, bool overlaps, Storage& storage) {
    const size_t bytes = plan_.buffers[binding.buffer].bytes;
    if (bytes == 0) {
        return;
    }
    DeviceMemory& arena = *storage.deviceArenas[binding.memory];
    binding.adopted = arena.Adopt(binding.address, bytes);
    const std::optional<Twin>& twin = binding.twin;
    if (twin && twin->isOnlyUse && plan_.buffers[twin->buffer].memory == binding.memory &&
        (binding.isInput || !overlaps)) {
        binding.twinsOwnRegion = std::exchange(storage.addresses[twin->buffer], binding.adopted);
        storage.isSkipped[twin->action] = true;
        return;
    }
    Stage(binding, storage);
    if (binding.isInput) {
        arena.Download(binding.staging.data(), binding.adopted, bytes);
        arena.Wait();
    }
}

void CallerBuffers::Deliver(Storage& storage) {
    for (const Binding& binding : bindings_) {
        if (!binding.isStaged || binding.isInput) {
            continue;
        }
        if (binding.memory == kHost) {
            std::ranges::copy(binding.staging, static_cast<std::byte*>(binding.address));
            continue;
        }
        CallDevice(plan_, binding.memory, [&] {
            storage.deviceArenas[binding.memory]->Upload(binding.adopted, binding.staging.data(),
                                                         binding.staging.size());
            storage.deviceArenas[binding.memory]->Wait();
        });
    }
}

void CallerBuffers::Unbind(Storage& storage) noexcept {
    for (Binding& binding : bindings_) {
        if (binding.twin && binding.twinsOwnRegion != nullptr) {
            storage.addresses[binding.twin->buffer] = std::exchange(binding.twinsOwnRegion, nullptr);
            storage.isSkipped[binding.twin->action] = false;
        }
    }
}

} // namespace tenon
