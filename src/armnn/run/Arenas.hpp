#pragma once

#include "plan/Plan.hpp"

#include <armnn/backends/ICustomAllocator.hpp>

#include <map>

// A workspace's memory. An arena serves every plan of a model, and only grows.
namespace tenon {

class HostArena {
public:
    /// `allocator` is the program's own, or null.
    explicit HostArena(std::shared_ptr<armnn::ICustomAllocator> allocator) : allocator_(std::move(allocator)) {}

    /// At least so many bytes, with any content. Earlier results may be invalid from then on.
    std::byte* Reserve(size_t bytes);

private:
    std::shared_ptr<std::byte> Allocate(size_t bytes) const;

    std::shared_ptr<armnn::ICustomAllocator> allocator_;
    std::shared_ptr<std::byte> start_;
    size_t bytes_ = 0;
};

class DeviceArena {
public:
    /// Sets the addresses of a plan's buffers in the arena of one memory. Throws DeviceFailure.
    DeviceMemory& Place(const Plan& plan, MemoryId memory, std::vector<void*>& addresses);

private:
    std::unique_ptr<DeviceMemory> allocation_;
    size_t bytes_ = 0;
    std::map<std::pair<size_t, size_t>, void*> regions_; // by offset and size
    size_t layouts_ = 0;                                 // plans that have added regions
};

} // namespace tenon
