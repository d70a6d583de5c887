#include "cl/device/Transfers.hpp"

#include "cl/device/LargeCopy.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tenon::opencl {
namespace {

/// A larger upload is sent in a few parts, so that one travels while the next is being staged.
constexpr size_t kLargestSmallUpload = 384 << 10;
constexpr size_t kMostUploadParts = 4;

size_t PartBytesOf(size_t bytes) {
    if (bytes < LargeCopy::kFewestBytesToShare) {
        return RoundUp(DivideUp(bytes, 2), Staging::kAlignment);
    }
    return RoundUp(DivideUp(bytes, kMostUploadParts), LargeCopy::kFewestBytesToShare);
}

} // namespace

void Transfers::Upload(Place target, const void* host, size_t bytes) {
    SendLasting();
    if (bytes > kLargestSmallUpload) {
        UploadLarge({.target = target, .host = static_cast<const std::byte*>(host), .bytes = bytes});
        return;
    }
    std::byte* staged = staging_.Take(bytes);
    std::memcpy(staged, host, bytes);
    smallCopies_.Add({.direction = SmallCopies::Direction::Up, .place = target, .staged = staged, .bytes = bytes});
}

void Transfers::UploadLasting(Place target, const void* host, size_t bytes) {
    if (bytes < 2 * kSmallestSliceBytes) {
        Upload(target, host, bytes);
        return;
    }
    SendLasting();
    lasting_ = {.target = target, .host = static_cast<const std::byte*>(host), .bytes = bytes};
}

void Transfers::UploadLarge(const Pending& upload) {
    smallCopies_.Send();
    const bool overlapsKernels = hasKernels_ && upload.bytes >= LargeCopy::kFewestBytesToShare;
    if (overlapsKernels) {
        stream_.Queue().flush();
    }
    std::byte* staged = staging_.Take(upload.bytes);
    const size_t partBytes = PartBytesOf(upload.bytes);
    for (size_t done = 0; done < upload.bytes; done += partBytes) {
        const size_t bytes = std::min(partBytes, upload.bytes - done);
        CopyLarge(staged + done, upload.host + done, bytes);
        if (overlapsKernels) {
            sideQueue_.Upload(upload.target + done, staged + done, bytes);
        } else {
            stream_.Queue().enqueueWriteBuffer(cl::Buffer(upload.target.buffer, true), CL_FALSE,
                                               upload.target.offset + done, bytes, staged + done);
        }
    }
}

void Transfers::Download(void* host, Place source, size_t bytes) {
    SendLasting();
    std::byte* staged = staging_.Take(bytes);
    smallCopies_.Add({.direction = SmallCopies::Direction::Down, .place = source, .staged = staged, .bytes = bytes});
    arrivals_.push_back({.host = host, .staged = staged, .bytes = bytes});
}

void Transfers::SendLasting() {
    if (const std::optional<Pending> upload = std::exchange(lasting_, std::nullopt)) {
        UploadLarge(*upload);
    }
}

void Transfers::Send() {
    smallCopies_.Send();
    SendLasting();
}

void Transfers::SendBeforeKernels() {
    Send();
    hasKernels_ = true;
}

void Transfers::RunInSlices(Place input, size_t slices, const std::function<void(size_t)>& run) {
    if (!lasting_ || lasting_->target != input || slices == 1) {
        SendBeforeKernels();
        for (size_t slice = 0; slice < slices; ++slice) {
            run(slice);
        }
        return;
    }
    const Pending upload = *lasting_;
    lasting_.reset();
    SendBeforeKernels();

    std::byte* staged = staging_.Take(upload.bytes);
    const size_t bytes = upload.bytes / slices;
    CopyLarge(staged, upload.host, bytes);
    for (size_t slice = 0; slice < slices; ++slice) {
        const size_t start = slice * bytes;
        const size_t end = start + bytes;
        const LargeCopy ofNextSlice(staged + end, upload.host + end, std::min(bytes, upload.bytes - end));
        sideQueue_.Upload(upload.target + start, staged + start, bytes);
        run(slice);
        stream_.Queue().flush();
    }
}

void Transfers::Wait() {
    Send();
    for (const Arrival& arrival : arrivals_) {
        LargeCopy::Announce(arrival.bytes);
    }
    stream_.Wait(stream_.ExpectsFailures() ? reinterpret_cast<cl_uint*>(staging_.Take(sizeof(cl_uint))) : nullptr);
    for (const Arrival& arrival : arrivals_) {
        CopyLarge(arrival.host, arrival.staged, arrival.bytes);
    }
    Rewind();
}

void Transfers::Abandon() noexcept {
    smallCopies_.Drop();
    lasting_.reset();
    sideQueue_.Abandon();
    stream_.Abandon();
    Rewind();
}

void Transfers::Rewind() noexcept {
    arrivals_.clear();
    staging_.Rewind();
    sideQueue_.Rewind();
    hasKernels_ = false;
}

} // namespace tenon::opencl
