#pragma once

#include "plan/Schedule.hpp"

namespace tenon {

class DeviceFailure : public armnn::RuntimeException {
public:
    DeviceFailure(const Schedule& schedule, MemoryId memory, const std::string& itsReason)
        : RuntimeException(WithOrigin(schedule.graph.origin,
                                      "the device of " + schedule.memories[memory].label + " failed: " + itsReason)),
          backend(schedule.memories[memory].owner),
          reason(itsReason) {}

    std::string backend;
    std::string reason;
};

/// Calls a device's code, and throws DeviceFailure if that fails.
template <typename Call>
void CallDevice(const Schedule& schedule, MemoryId memory, Call call) {
    if (const auto failure = FailureOf(call)) {
        throw DeviceFailure(schedule, memory, *failure);
    }
}

/// Never returns null.
inline std::unique_ptr<DeviceMemory> AllocateOnDevice(const Schedule& schedule, MemoryId memory, size_t bytes,
                                                      std::unique_ptr<DeviceMemory> (Device::*allocate)(size_t)) {
    std::unique_ptr<DeviceMemory> allocation;
    CallDevice(schedule, memory, [&] { allocation = (*schedule.memories[memory].device.*allocate)(bytes); });
    return allocation ? std::move(allocation)
                      : throw DeviceFailure(schedule, memory, "it has no room for " + std::to_string(bytes) + " bytes");
}

} // namespace tenon
