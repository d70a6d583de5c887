#pragma once

#include <armnn/Export.hpp>
#include <armnn/MemorySources.hpp>
#include <armnn/utility/IgnoreUnused.hpp>

#include <cstddef>
#include <memory>

namespace armnn {

/// Gives a runtime the host memory for the tensors between layers: one block for each run that is in flight at once.
class TENON_API ICustomAllocator {
public:
    virtual ~ICustomAllocator() = default;

    /// Null if there is no room.
    virtual void* allocate(size_t size, size_t alignment) = 0;
    virtual void free(void* memory) = 0;

    /// Any but Malloc is refused.
    virtual MemorySource GetMemorySourceType() = 0;

    // Never called.
    virtual void* GetMemoryRegionAtOffset(void* /*buffer*/, size_t /*offset*/, size_t /*alignment*/ = 0) {
        return nullptr;
    }
    virtual void destroy() {}
};

} // namespace armnn
