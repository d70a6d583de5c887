#include "cl/device/SideQueue.hpp"

#include <algorithm>

namespace tenon::opencl {

const cl::Buffer& SideQueue::TakeLanding(size_t bytes) {
    landings_.resize(std::max(landings_.size(), usedLandings_ + 1));
    Landing& landing = landings_[usedLandings_];
    if (landing.bytes < bytes) {
        landing = {.buffer = cl::Buffer(gpu_.context, CL_MEM_READ_ONLY, bytes), .bytes = bytes};
    }
    ++usedLandings_;
    return landing.buffer;
}

void SideQueue::Upload(Place target, const std::byte* staged, size_t bytes) {
    const cl::CommandQueue& main = stream_.Queue();
    if (queue_() == nullptr) {
        queue_ = cl::CommandQueue(gpu_.context, gpu_.device);
    }
    const cl::Buffer& landing = TakeLanding(bytes);
    cl::Event arrival;
    queue_.enqueueWriteBuffer(landing, CL_FALSE, 0, bytes, staged, nullptr, &arrival);
    queue_.flush();
    Check(clEnqueueCopyBuffer(main(), landing(), target.buffer, 0, target.offset, bytes, 1, &arrival(), nullptr),
          "clEnqueueCopyBuffer");
}

void SideQueue::Abandon() noexcept {
    if (usedLandings_ > 0) {
        clFinish(queue_());
    }
    Rewind();
}

} // namespace tenon::opencl
