#include "cl/device/Staging.hpp"

#include <algorithm>
#include <utility>

namespace tenon::opencl {

Staging::~Staging() {
    for (const Block& block : blocks_) {
        stream_.Unmap(block.buffer, block.address);
    }
    stream_.Abandon();
}

std::byte* Staging::Take(size_t bytes) {
    for (; current_ < blocks_.size(); ++current_, usedBytes_ = 0) {
        if (usedBytes_ + bytes <= blocks_[current_].bytes) {
            return blocks_[current_].address + std::exchange(usedBytes_, RoundUp(usedBytes_ + bytes, kAlignment));
        }
    }
    constexpr size_t kSmallestBlock = 256 << 10;
    const size_t grown = blocks_.empty() ? kSmallestBlock : blocks_.back().bytes + blocks_.back().bytes / 2;
    const size_t size = std::max(bytes, std::min(grown, gpu_.largestAllocation));
    blocks_.reserve(blocks_.size() + 1);
    const cl::Buffer buffer(gpu_.context, CL_MEM_ALLOC_HOST_PTR, size);
    void* address = stream_.Queue().enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size);
    blocks_.push_back({.buffer = buffer, .address = static_cast<std::byte*>(address), .bytes = size});
    usedBytes_ = RoundUp(bytes, kAlignment);
    return blocks_.back().address;
}

void Staging::Rewind() noexcept {
    current_ = 0;
    usedBytes_ = 0;
}

} // namespace tenon::opencl
