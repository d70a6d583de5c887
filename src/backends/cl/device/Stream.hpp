#pragma once

#include "cl/device/Gpu.hpp"

#include <tenon/backend/Workload.hpp>

#include <string>
#include <vector>

namespace tenon::opencl {

/// Where a tensor is. Sub-buffers would do, but NVIDIA's driver 580 crashes when it releases some that overlap.
struct Place {
    cl_mem buffer;
    cl_ulong offset = 0; ///< in bytes

    Place operator+(size_t bytes) const { return {buffer, offset + bytes}; }
    bool operator==(const Place&) const = default;
};

/// A command queue, with words on the device in which its kernels report a failure and chains count their work-groups.
/// It serves one thread at a time.
class Stream {
public:
    Stream(const Gpu& gpu, cl::CommandQueue queue);

    /// For enqueueing something.
    const cl::CommandQueue& Queue() {
        RefuseIfForked();
        isBusy_ = true;
        return queue_;
    }

    const cl::Buffer& Status() const { return status_; }

    /// Notes what the kernels that are about to be enqueued may report, and returns the code of the first. They
    /// must last until Wait.
    cl_uint Expect(const std::vector<LayerFailure>& failures);

    bool ExpectsFailures() const { return !expected_.empty(); }

    /// The counters for the next chain, which are zero. There are two sets, and each chain clears the other.
    Place Counters() const { return {status_(), countersAt_}; }
    void SwapCounters();

    /// Throws LayerFailure if a kernel has reported one. The status arrives sooner if it has a word of pinned memory.
    void Wait(cl_uint* pinned = nullptr);

    /// Enqueues the end of a mapping, whatever has failed.
    void Unmap(const cl::Buffer& buffer, void* address) noexcept;

    /// Waits, whatever has failed.
    void Abandon() noexcept;

private:
    cl::CommandQueue queue_;
    cl::Buffer status_;
    std::vector<const LayerFailure*> expected_;
    cl_ulong countersAt_;
    bool isStatusClear_ = true; // but for what the expected kernels report
    bool isBusy_ = false;
};

} // namespace tenon::opencl
