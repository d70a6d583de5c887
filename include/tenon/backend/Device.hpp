#pragma once

#include <armnn/Exceptions.hpp>

#include <cstddef>
#include <memory>

namespace tenon {

/// One allocation on a device. The core divides it into regions and does all copying; workloads only get the regions.
class TENON_API DeviceMemory {
public:
    DeviceMemory(const DeviceMemory&) = delete;
    DeviceMemory& operator=(const DeviceMemory&) = delete;
    virtual ~DeviceMemory() = default;

    /// The handle that workloads get for these bytes: any pointer-sized value that stays valid as long as this object.
    /// The core never reads through it. Regions that are not needed at the same time overlap.
    virtual void* Region(size_t offset, size_t bytes) = 0;

    /// Copies to the start of a region. `host` may change once it returns.
    virtual void Upload(void* region, const void* host, size_t bytes) = 0;

    /// Copies from the start of a region, after the workloads that were run before. The bytes need only be there once
    /// Wait has returned.
    virtual void Download(void* host, const void* region, size_t bytes) = 0;

    /// Returns when all that was started on this memory is done. Throws if any of it failed.
    virtual void Wait() {}

    /// A region that is the host's own bytes, or null if the device can't address them. Upload and Download are still
    /// called, with `host` itself.
    virtual void* Share(void* /*host*/, size_t /*bytes*/) { return nullptr; }

    /// A region for a buffer that the caller has on the device, given by the device's own kind of handle.
    virtual void* Adopt(void* /*handle*/, size_t /*bytes*/) {
        throw armnn::UnimplementedException("it takes no buffers of the caller's");
    }

    /// Ends a run, also a failed one. From then on nothing may touch the regions from Share and Adopt.
    virtual void EndRun() noexcept {}

protected:
    DeviceMemory() = default;
};

/// Memory that the host can't address. Each run in flight has an allocation of its own, and one more holds constants.
class TENON_API Device {
public:
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;
    virtual ~Device() = default;

    /// May be called from several threads at once. Throws if there is no room.
    virtual std::unique_ptr<DeviceMemory> Allocate(size_t bytes) = 0;

    /// For constants, which are uploaded once.
    virtual std::unique_ptr<DeviceMemory> AllocateForConstants(size_t bytes) { return Allocate(bytes); }

    /// Every region's offset is a multiple of this.
    virtual size_t Alignment() const { return 64; }

protected:
    Device() = default;
};

} // namespace tenon
