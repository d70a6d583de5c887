#pragma once

#include "cl/device/Stream.hpp"

#include <vector>

namespace tenon::opencl {

/// A second queue, on which bytes travel to the device while a stream's kernels run. OpenCL lets only one queue at a
/// time change a buffer. So they land in a buffer of their own, from which the stream copies them once they are there.
class SideQueue {
public:
    SideQueue(const Gpu& gpu, Stream& stream) : gpu_(gpu), stream_(stream) {}

    /// To what is in the stream, it is as if the stream itself uploaded them now. Throws cl::Error.
    void Upload(Place target, const std::byte* staged, size_t bytes);

    /// Says that the stream is done, and with it all uploads.
    void Rewind() noexcept { usedLandings_ = 0; }

    /// Waits, whatever has failed.
    void Abandon() noexcept;

private:
    struct Landing {
        cl::Buffer buffer;
        size_t bytes = 0;
    };

    const cl::Buffer& TakeLanding(size_t bytes);

    const Gpu& gpu_;
    Stream& stream_;
    cl::CommandQueue queue_; // made when it is first needed
    std::vector<Landing> landings_;
    size_t usedLandings_ = 0;
};

} // namespace tenon::opencl
