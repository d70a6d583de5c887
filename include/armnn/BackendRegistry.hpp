#pragma once

#include "BackendId.hpp"
#include "Optional.hpp"

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>

namespace armnn {

/// Tells which backends the process knows: the built-in and registered ones, and the plugins that a runtime has loaded
/// or TENON_BACKEND_PATH leads to. IDeviceSpec tells which of them can run here, and tenon::RegisterBackend adds one.
class TENON_API BackendRegistry {
public:
    static bool IsBackendRegistered(const BackendId& id);
    static size_t Size();
    static BackendIdSet GetBackendIds();

    /// As in "CpuAcc, CpuRef, GpuAcc".
    static std::string GetBackendIdsAsString();
};

TENON_API BackendRegistry& BackendRegistryInstance();

} // namespace armnn
