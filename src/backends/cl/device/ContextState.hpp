#pragma once

#include "cl/device/Stream.hpp"

#include <memory>
#include <mutex>

namespace tenon::opencl {

/// What a gpu::Context is.
struct ContextState {
    /// BackendOptions can't hold a pointer, so a context is named there by its number. Throws InvalidArgumentException
    /// if it no longer exists.
    static std::shared_ptr<ContextState> Find(int64_t number);

    std::shared_ptr<const Gpu> gpu;
    cl::CommandQueue queue;
    int number;
    Stream stream;
    std::mutex mutex = {}; ///< for the stream
};

} // namespace tenon::opencl
