#pragma once

#include "cl/device/Stream.hpp"

#include <vector>

namespace tenon::opencl {

/// Pinned host memory, which a discrete GPU reads and writes many times faster than the pageable kind. Pinning is slow,
/// so it is taken from blocks that are kept.
class Staging {
public:
    /// What is taken starts at a multiple of this.
    static constexpr size_t kAlignment = 64;

    Staging(const Gpu& gpu, Stream& stream) : gpu_(gpu), stream_(stream) {}
    ~Staging();
    Staging(const Staging&) = delete;
    Staging& operator=(const Staging&) = delete;

    /// The bytes are the caller's until Rewind. Throws cl::Error.
    std::byte* Take(size_t bytes);

    void Rewind() noexcept;

private:
    struct Block {
        cl::Buffer buffer;
        std::byte* address;
        size_t bytes;
    };

    const Gpu& gpu_;
    Stream& stream_;
    std::vector<Block> blocks_;
    size_t current_ = 0; // of those, the first that may have room
    size_t usedBytes_ = 0;
};

} // namespace tenon::opencl
