#include "run/CallerBuffers.hpp"

#include "plan/DeviceCalls.hpp"

#include <algorithm>
#include <utility>

namespace tenon {
namespace {

bool IsAligned(const ScheduledPort& port, const void* address) {
    return (reinterpret_cast<uintptr_t>(address) & (GetDataTypeSize(port.port.info.GetDataType()) - 1)) == 0;
}

} // namespace

void CallerBuffers::ResetPorts(const Schedule& schedule) {
    outputsMayOverlap = true;
    inputs.resize(schedule.inputs.size());
    outputs.resize(schedule.outputs.size());
    inputMemories.assign(inputs.size(), kHost);
    inputMirrors.assign(inputs.size(), nullptr);
    outputMemories.assign(outputs.size(), kHost);
    staging_.resize(inputs.size() + outputs.size());
    bindings_.reserve(staging_.size());
}

void CallerBuffers::Bind(Storage& storage) {
    const Schedule& schedule = *storage.plan->schedule;
    bindings_.clear();
    const bool mindsOverlaps = outputsMayOverlap || schedule.memories.size() > 1; // a device also minds inputs'
    const auto add = [&](const ScheduledPort& port, bool isInput, void* address, MemoryId memory, void* mirror) {
        if (!mindsOverlaps && IsAligned(port, address)) { // as in each turn of a loop
            storage.addresses[port.buffer] = address;
            return;
        }
        bindings_.push_back({.port = &port,
                             .isInput = isInput,
                             .address = address,
                             .memory = memory,
                             .bytes = storage.plan->extents[port.buffer].bytes,
                             .staging = &staging_[bindings_.size()],
                             .mirror = mirror});
    };
    for (size_t port = 0; port < inputs.size(); ++port) {
        add(schedule.inputs[port], true, const_cast<void*>(inputs[port]), inputMemories[port], inputMirrors[port]);
    }
    for (size_t port = 0; port < outputs.size(); ++port) {
        add(schedule.outputs[port], false, outputs[port], outputMemories[port], nullptr);
    }

    const auto begin = [](const Binding& binding) { return reinterpret_cast<uintptr_t>(binding.address); };
    std::ranges::sort(bindings_, {}, begin);

    // A device's handle is a point, which overlaps only its equal.
    uintptr_t reached = 0;
    for (size_t index = 0; index < bindings_.size(); ++index) {
        Binding& binding = bindings_[index];
        const uintptr_t end = begin(binding) + (binding.memory == kHost ? binding.bytes : 1);
        const bool overlaps =
            begin(binding) < reached || (index + 1 < bindings_.size() && begin(bindings_[index + 1]) < end);
        reached = std::max(reached, end);
        if (binding.memory == kHost) {
            BindOnHost(binding, overlaps, storage);
        } else {
            CallDevice(schedule, binding.memory, [&] { BindOnDevice(binding, overlaps, storage); });
        }
    }
}

void CallerBuffers::Stage(Binding& binding, Storage& storage) {
    binding.isStaged = true;
    binding.staging->resize(binding.bytes);
    storage.addresses[binding.port->buffer] = binding.staging->data();
}

void CallerBuffers::BindOnHost(Binding& binding, bool overlaps, Storage& storage) {
    const ScheduledPort& port = *binding.port;
    storage.addresses[port.buffer] = binding.address;
    if (!IsAligned(port, binding.address) || (overlaps && !binding.isInput)) {
        Stage(binding, storage);
        if (binding.isInput) {
            std::copy_n(static_cast<const std::byte*>(binding.address), binding.bytes, binding.staging->data());
        }
    }
    if (port.twin && binding.mirror != nullptr) {
        binding.twinsOwnRegion = std::exchange(storage.addresses[port.twin->buffer], binding.mirror);
        storage.isSkipped[port.twin->action] = true;
        return;
    }
    if (!port.twin || !port.twin->isOnlyUse || overlaps || binding.bytes == 0) {
        return;
    }

    const Schedule& schedule = *storage.plan->schedule;
    const BufferId twin = port.twin->buffer;
    const MemoryId memory = schedule.buffers[twin].memory;
    CallDevice(schedule, memory, [&] {
        if (void* region = storage.deviceArenas[memory]->Share(storage.addresses[port.buffer], binding.bytes)) {
            binding.twinsOwnRegion = std::exchange(storage.addresses[twin], region);
        }
    });
}

void CallerBuffers::BindOnDevice(Binding& binding, bool overlaps, Storage& storage) {
    if (binding.bytes == 0) {
        return;
    }
    DeviceMemory& arena = *storage.deviceArenas[binding.memory];
    binding.adopted = arena.Adopt(binding.address, binding.bytes);
    const std::optional<Twin>& twin = binding.port->twin;
    if (twin && twin->isOnlyUse && storage.plan->schedule->buffers[twin->buffer].memory == binding.memory &&
        (binding.isInput || !overlaps)) {
        binding.twinsOwnRegion = std::exchange(storage.addresses[twin->buffer], binding.adopted);
        storage.isSkipped[twin->action] = true;
        return;
    }

    Stage(binding, storage);
    if (binding.isInput) {
        arena.Download(binding.staging->data(), binding.adopted, binding.bytes);
        arena.Wait();
    }
}

void CallerBuffers::Deliver(Storage& storage) {
    for (const Binding& binding : bindings_) {
        if (!binding.isStaged || binding.isInput) {
            continue;
        }
        if (binding.memory == kHost) {
            std::ranges::copy(*binding.staging, static_cast<std::byte*>(binding.address));
            continue;
        }
        CallDevice(*storage.plan->schedule, binding.memory, [&] {
            storage.deviceArenas[binding.memory]->Upload(binding.adopted, binding.staging->data(), binding.bytes);
            storage.deviceArenas[binding.memory]->Wait();
        });
    }
}

void CallerBuffers::Unbind(Storage& storage) noexcept {
    for (const Binding& binding : bindings_) {
        const std::optional<Twin>& twin = binding.port->twin;
        if (twin && binding.twinsOwnRegion != nullptr) {
            storage.addresses[twin->buffer] = binding.twinsOwnRegion;
            storage.isSkipped[twin->action] = false;
        }
    }
    bindings_.clear();
}

} // namespace tenon
