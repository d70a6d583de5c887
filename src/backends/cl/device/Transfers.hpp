#pragma once

#include "cl/device/SideQueue.hpp"
#include "cl/device/SmallCopies.hpp"
#include "cl/device/Staging.hpp"

#include <functional>
#include <optional>

namespace tenon::opencl {

/// An input is uploaded in slices only if each has so many bytes. They take 80 µs over PCIe 5, and each launch that is
/// cut into slices costs the host and the device some more.
constexpr size_t kSmallestSliceBytes = 4 << 20;

/// A stream's copies between the host and a GPU that has memory of its own. Some are held back, so Send must come
/// before any other command for the stream. Unless it says noexcept, each function throws cl::Error.
class Transfers {
public:
    Transfers(const Gpu& gpu, Stream& stream)
        : stream_(stream), staging_(gpu, stream), smallCopies_(stream), sideQueue_(gpu, stream) {}
    ~Transfers() { Abandon(); }
    Transfers(const Transfers&) = delete;
    Transfers& operator=(const Transfers&) = delete;

    /// `host` may change once it returns.
    void Upload(Place target, const void* host, size_t bytes);

    /// The same for bytes that stay as they are until Wait or Abandon. If they are many, they wait for RunInSlices.
    void UploadLasting(Place target, const void* host, size_t bytes);

    bool HoldsLargeUpload() const { return lasting_.has_value(); }

    /// The bytes are there once Wait has returned.
    void Download(void* host, Place source, size_t bytes);

    /// Enqueues all that is held back.
    void Send();

    /// The same, and notes that later uploads have kernels to overlap with.
    void SendBeforeKernels();

    /// Calls `run` to enqueue the kernels for each of so many equal slices of an input. If that is still to be
    /// uploaded, they run while the later slices are staged and travel.
    void RunInSlices(Place input, size_t slices, const std::function<void(size_t)>& run);

    /// As Stream::Wait.
    void Wait();

    /// Drops what is held back, and waits, whatever has failed.
    void Abandon() noexcept;

private:
    struct Pending {
        Place target;
        const std::byte* host;
        size_t bytes;
    };

    struct Arrival {
        void* host;
        const std::byte* staged;
        size_t bytes;
    };

    void UploadLarge(const Pending& upload);
    void SendLasting();
    void Rewind() noexcept;

    Stream& stream_;
    Staging staging_;
    SmallCopies smallCopies_;
    SideQueue sideQueue_;
    std::optional<Pending> lasting_; // it comes after the small copies
    std::vector<Arrival> arrivals_;
    bool hasKernels_ = false; // since the last wait
};

} // namespace tenon::opencl
