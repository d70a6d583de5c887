#include "cl/device/Stream.hpp"

#include <array>

namespace tenon::opencl {
namespace {

/// The status buffer has the status first, and the two sets of counters in its second half, as kernels/Chain.cl says.
constexpr size_t kCounterSetBytes = 256;
constexpr size_t kStatusBytes = 4 * kCounterSetBytes;

cl::Buffer NewStatusBuffer(const Gpu& gpu) {
    std::array<std::byte, kStatusBytes> zeros{};
    return {gpu.context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, zeros.size(), zeros.data()};
}

} // namespace

Stream::Stream(const Gpu& gpu, cl::CommandQueue queue)
    : queue_(std::move(queue)), status_(NewStatusBuffer(gpu)), countersAt_(kStatusBytes / 2) {}

void Stream::SwapCounters() { countersAt_ ^= kCounterSetBytes; }

cl_uint Stream::Expect(const std::vector<LayerFailure>& failures) {
    static constexpr cl_uint kNone = 0;
    if (!isStatusClear_) {
        Queue().enqueueWriteBuffer(status_, CL_FALSE, 0, sizeof(kNone), &kNone);
        isStatusClear_ = true;
    }
    const auto first = static_cast<cl_uint>(expected_.size() + 1);
    for (const LayerFailure& failure : failures) {
        expected_.push_back(&failure);
    }
    return first;
}

void Stream::Wait(cl_uint* pinned) {
    if (!std::exchange(isBusy_, false)) {
        return;
    }
    if (expected_.empty()) {
        queue_.finish();
        return;
    }
    const auto forget = [](std::vector<const LayerFailure*>* list) { list->clear(); };
    const std::unique_ptr<std::vector<const LayerFailure*>, decltype(forget)> expected(&expected_, forget);
    cl_uint own = 0;
    cl_uint* code = pinned != nullptr ? pinned : &own;
    isStatusClear_ = false;
    queue_.enqueueReadBuffer(status_, CL_TRUE, 0, sizeof(cl_uint), code);
    if (*code != 0) {
        throw LayerFailure(*expected->at(*code - 1));
    }
    isStatusClear_ = true;
}

void Stream::Unmap(const cl::Buffer& buffer, void* address) noexcept {
    isBusy_ = true;
    clEnqueueUnmapMemObject(queue_(), buffer(), address, 0, nullptr, nullptr);
}

void Stream::Abandon() noexcept {
    if (std::exchange(isBusy_, false)) {
        clFinish(queue_());
    }
    isStatusClear_ = isStatusClear_ && expected_.empty();
    expected_.clear();
}

} // namespace tenon::opencl
