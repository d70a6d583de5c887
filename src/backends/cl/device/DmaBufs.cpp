#include "cl/device/DmaBufs.hpp"

#include "KernelFiles.hpp"
#include "cl/device/ProgramCache.hpp"

#include <fmt/core.h>

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace tenon::opencl {

ImportFunction FindImportFunction(const Gpu& gpu, const std::string& extension) {
    if (!gpu.Has(extension)) {
        return nullptr;
    }
    return reinterpret_cast<ImportFunction>(
        clGetExtensionFunctionAddressForPlatform(gpu.device.getInfo<CL_DEVICE_PLATFORM>(), "clImportMemoryARM"));
}

std::shared_ptr<void> DmaBufs::NewImport(int descriptor, size_t bytes) const {
    cl_import_properties_arm properties[] = {CL_IMPORT_TYPE_ARM, CL_IMPORT_TYPE_DMA_BUF_ARM,
                                             CL_IMPORT_DMA_BUF_DATA_CONSISTENCY_WITH_HOST_ARM, CL_TRUE, 0};
    cl_int status = CL_SUCCESS;
    cl_mem buffer = import_(gpu_->context(), CL_MEM_READ_WRITE, properties, &descriptor, bytes, &status);
    if (status == CL_INVALID_PROPERTY) {
        // A driver from before that property always keeps the host's view consistent.
        properties[2] = 0;
        buffer = import_(gpu_->context(), CL_MEM_READ_WRITE, properties, &descriptor, bytes, &status);
    }
    if (status != CL_SUCCESS) {
        throw armnn::MemoryImportException(Describe({status, "clImportMemoryARM"}));
    }
    return {buffer, clReleaseMemObject};
}

std::shared_ptr<void> DmaBufs::Import(int descriptor, size_t bytes) {
    RefuseIfForked();
    struct stat file{};
    const off_t size = fstat(descriptor, &file) == 0 ? lseek(descriptor, 0, SEEK_END) : -1;
    if (size < 0) {
        throw armnn::MemoryImportException(fmt::format("{} is not the file descriptor of a dma_buf", descriptor));
    }
    if (static_cast<size_t>(size) < bytes) {
        throw armnn::MemoryImportException(fmt::format("a dma_buf has {} bytes, but its tensor takes {}", size, bytes));
    }

    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [](const Entry& entry) { return entry.handle.expired(); });

    // Before Linux 5.3, all dma_bufs share one inode, which has no size and tells nothing.
    for (const Entry& entry : entries_) {
        if (std::shared_ptr<void> known = entry.handle.lock();
            known && file.st_size > 0 && entry.fileSystem == file.st_dev && entry.inode == file.st_ino) {
            return known;
        }
    }
    std::shared_ptr<void> handle = NewImport(descriptor, static_cast<size_t>(size));
    entries_.push_back({.fileSystem = file.st_dev, .inode = file.st_ino, .handle = handle});
    return handle;
}

bool DmaBufs::Has(cl_mem buffer) const {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(entries_, [&](const Entry& entry) { return entry.handle.lock().get() == buffer; });
}

void DmaBufs::EnqueueCopy(const cl::CommandQueue& queue, const cl::Buffer& target, const cl::Buffer& source,
                          size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (copy_() == nullptr) {
        copy_ = cl::Kernel(ProgramCache().Build(*gpu_, std::string(kCopyBytesCl), ""), "CopyBytes");
    }
    copy_.setArg(0, target);
    copy_.setArg(1, source);
    queue.enqueueNDRangeKernel(copy_, cl::NullRange, bytes);
}

} // namespace tenon::opencl
