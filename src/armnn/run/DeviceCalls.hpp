#pragma once

#include "plan/Plan.hpp"

#include <memory>
#include <string>

namespace tenon {

class DeviceFailure : public armnn::RuntimeException {
public:
    DeviceFailure(const Plan& plan, MemoryId memory, const std::string& itsReason)
        : RuntimeException(
              WithOrigin(plan.origin, "the device of " + plan.memories[memory].label + " failed: " + itsReason)),
          backend(plan.memories[memory].owner),
          reason(itsReason) {}

    std::string backend;
    std::string reason;
};

/// Calls a device's code, and throws DeviceFailure if that fails.
template <typename Call>
void CallDevice(const Plan& plan, MemoryId memory, Call call) {
    if (const auto failure = FailureOf(call)) {
        throw DeviceFailure(plan, memory, *failure);
    }
}

/// Never returns null.
inline std::unique_ptr<DeviceMemory> AllocateOnDevice(const Plan& plan, MemoryId memory, size_t bytes,
                                                      std::unique_ptr<DeviceMemory> (Device::*allocate)(size_t)) {
    std::unique_ptr<DeviceMemory> allocation;
    CallDevice(plan, memory, [&] { allocation = (*plan.memories[memory].device.*allocate)(bytes); });
    return allocation ? std::move(allocation)
                      : throw DeviceFailure(plan, memory, "it has no room for " + std::to_string(bytes) + " bytes");
}

} // namespace tenon
