#include "cl/device/Stream.hpp"

namespace tenon::opencl {

Stream::Stream(const Gpu& gpu, cl::CommandQueue queue)
    : queue_(std::move(queue)), status_(gpu.context, CL_MEM_READ_WRITE, sizeof(cl_uint)) {}

cl_uint Stream::Expect(const std::vector<LayerFailure>& failures) {
    static constexpr cl_uint kNone = 0;
    if (expected_.empty()) {
        Queue().enqueueWriteBuffer(status_, CL_FALSE, 0, sizeof(kNone), &kNone);
    }
    const auto first = static_cast<cl_uint>(expected_.size() + 1);
    for (const LayerFailure& failure : failures) {
        expected_.push_back(&failure);
    }
    return first;
}

void Stream::Wait() {
    if (!std::exchange(isBusy_, false)) {
        return;
    }
    if (expected_.empty()) {
        queue_.finish();
        return;
    }
    const auto forget = [](std::vector<const LayerFailure*>* list) { list->clear(); };
    const std::unique_ptr<std::vector<const LayerFailure*>, decltype(forget)> expected(&expected_, forget);
    cl_uint code = 0;
    queue_.enqueueReadBuffer(status_, CL_TRUE, 0, sizeof(code), &code);
    if (code != 0) {
        throw LayerFailure(*expected->at(code - 1));
    }
}

void Stream::Unmap(const cl::Buffer& buffer, void* address) noexcept {
    isBusy_ = true;
    clEnqueueUnmapMemObject(queue_(), buffer(), address, 0, nullptr, nullptr);
}

void Stream::Abandon() noexcept {
    if (std::exchange(isBusy_, false)) {
        clFinish(queue_());
    }
    expected_.clear();
}

} // namespace tenon::opencl
