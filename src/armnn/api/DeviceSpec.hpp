#pragma once

#include "sdk/Registry.hpp"

#include <armnn/IRuntime.hpp>

#include <mutex>
#include <vector>

namespace tenon {

/// What Optimize learns from a runtime: its backends and their options.
class DeviceSpec final : public armnn::IDeviceSpec {
public:
    explicit DeviceSpec(const armnn::IRuntime::CreationOptions& creation)
        : registry({creation.m_DynamicBackendsPath}),
          options(creation.m_BackendOptions),
          allocators(creation.m_CustomAllocatorMap) {
        for (const auto& [id, allocator] : allocators) {
            if (registry.Find(id) == nullptr) {
                throw armnn::InvalidArgumentException("a custom allocator has no backend: " +
                                                      registry.DescribeUnknown(id));
            }
            if (!allocator || allocator->GetMemorySourceType() != armnn::MemorySource::Malloc) {
                throw armnn::InvalidArgumentException(std::string(
                    "a custom allocator must be of MemorySource::Malloc; DmaBuf and Gralloc are not implemented"));
            }
        }
        if (creation.m_EnableGpuProfiling) {
            options.push_back({"GpuAcc", {{"KernelProfilingEnabled", true}}});
        }
    }

    /// Backends are started only now, so that a program that never asks doesn't pay for those it doesn't use.
    const armnn::BackendIdSet& GetSupportedBackends() const override {
        std::call_once(probed_, [this] {
            for (const BackendStatus& status : registry.Probe(options)) {
                if (status.available) {
                    supported_.insert(status.id);
                }
            }
        });
        return supported_;
    }

    Registry registry;
    std::vector<armnn::BackendOptions> options;
    std::map<armnn::BackendId, std::shared_ptr<armnn::ICustomAllocator>> allocators;

private:
    mutable std::once_flag probed_;
    mutable armnn::BackendIdSet supported_;
};

} // namespace tenon
