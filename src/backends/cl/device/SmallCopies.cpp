#include "cl/device/SmallCopies.hpp"

#include "cl/device/Staging.hpp"

#include <utility>

namespace tenon::opencl {
namespace {

size_t StagedPitchOf(const SmallCopies::Copy& copy) { return RoundUp(copy.bytes, Staging::kAlignment); }

} // namespace

bool SmallCopies::IsNextRow(const Copy& copy) const {
    // A copy engine counts a pitch in 31 bits.
    constexpr size_t kLargestPitch = 1 << 30;
    if (rows_ == 0 || copy.direction != first_.direction || copy.place.buffer != first_.place.buffer ||
        copy.bytes != first_.bytes || copy.staged != first_.staged + rows_ * StagedPitchOf(first_)) {
        return false;
    }
    const cl_ulong distance = copy.place.offset - first_.place.offset; // which wraps around if it is backwards
    return rows_ == 1 ? distance >= copy.bytes && distance <= kLargestPitch : distance == cl_ulong{rows_} * pitch_;
}

void SmallCopies::Add(const Copy& copy) {
    if (!IsNextRow(copy)) {
        Send();
        first_ = copy;
    } else if (rows_ == 1) {
        pitch_ = copy.place.offset - first_.place.offset;
    }
    ++rows_;
}

void SmallCopies::Send() {
    const size_t rows = std::exchange(rows_, 0);
    if (rows == 0) {
        return;
    }

    // NVIDIA's driver wants room for a whole pitch after the start of the last row too.
    const cl::Buffer buffer(first_.place.buffer, true);
    if (rows == 1 || first_.place.offset + cl_ulong{rows} * pitch_ <= buffer.getInfo<CL_MEM_SIZE>()) {
        SendRows(buffer, 0, rows);
    } else {
        SendRows(buffer, 0, rows - 1);
        SendRows(buffer, rows - 1, 1);
    }
}

void SmallCopies::SendRows(const cl::Buffer& buffer, size_t firstRow, size_t rows) {
    const cl::CommandQueue& queue = stream_.Queue();
    const size_t stagedPitch = StagedPitchOf(first_);
    const size_t offset = static_cast<size_t>(first_.place.offset) + firstRow * pitch_;
    std::byte* staged = first_.staged + firstRow * stagedPitch;
    const std::array<size_t, 3> origin = {offset, 0, 0};
    const std::array<size_t, 3> region = {first_.bytes, rows, 1};
    const bool isUpload = first_.direction == Direction::Up;
    if (rows == 1 && isUpload) {
        queue.enqueueWriteBuffer(buffer, CL_FALSE, offset, first_.bytes, staged);
    } else if (rows == 1) {
        queue.enqueueReadBuffer(buffer, CL_FALSE, offset, first_.bytes, staged);
    } else if (isUpload) {
        queue.enqueueWriteBufferRect(buffer, CL_FALSE, origin, {}, region, pitch_, 0, stagedPitch, 0, staged);
    } else {
        queue.enqueueReadBufferRect(buffer, CL_FALSE, origin, {}, region, pitch_, 0, stagedPitch, 0, staged);
    }
}

} // namespace tenon::opencl
