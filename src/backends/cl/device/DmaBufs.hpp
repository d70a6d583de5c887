#pragma once

#include "cl/device/Gpu.hpp"

#include <sys/types.h>

#include <memory>
#include <mutex>
#include <vector>

namespace tenon::opencl {

using ImportFunction = decltype(&clImportMemoryARM);

/// The function of cl_arm_import_memory, or null unless the device has this part of that extension.
ImportFunction FindImportFunction(const Gpu& gpu, const std::string& extension);

/// The dma_bufs that one device has imported. Any number of threads may use it.
class DmaBufs {
public:
    DmaBufs(std::shared_ptr<const Gpu> gpu, ImportFunction import) : gpu_(std::move(gpu)), import_(import) {}

    /// As DmaBufImporter::ImportDmaBuf. The handle is a cl_mem.
    std::shared_ptr<void> Import(int descriptor, size_t bytes);

    bool Has(cl_mem buffer) const;

    /// Enqueues a kernel that copies, since no other command may touch imported memory. Throws cl::Error.
    void EnqueueCopy(const cl::CommandQueue& queue, const cl::Buffer& target, const cl::Buffer& source, size_t bytes);

private:
    struct Entry {
        dev_t fileSystem;
        ino_t inode;
        std::weak_ptr<void> handle;
    };

    std::shared_ptr<void> NewImport(int descriptor, size_t bytes) const;

    std::shared_ptr<const Gpu> gpu_;
    ImportFunction import_;
    mutable std::mutex mutex_; // for all that follows
    std::vector<Entry> entries_;
    cl::Kernel copy_;
};

} // namespace tenon::opencl
