#pragma once

#include <armnn/Exceptions.hpp>

#include <cstddef>

namespace tenon {

/// What a model may ask for. Past a limit, loading throws an armnn::Exception that names it. Each starts from its
/// environment variable if that is set. To change one, change what GetLimits returns.
struct Limits {
    /// Dimensions of a tensor. TENON_MAX_RANK; 6 by default and at most.
    size_t rank;

    /// Layers of a network, before and after composite ones are taken apart. TENON_MAX_LAYERS; 2,000,000 by default.
    size_t layers;

    /// TENON_MAX_TENSOR_BYTES; 4 GiB - 1 by default and at most.
    size_t tensorBytes;

    /// Host memory for all networks of the process together: folded constants, packed weights, working memory and
    /// Arrays, but not what is kept of a model's file as it is. TENON_MAX_MEMORY_BYTES; by default, three quarters of
    /// what the machine, its container and ulimit -v allow.
    size_t memoryBytes;
};

/// Both throw InvalidArgumentException if a limit is out of range.
TENON_API Limits GetLimits();
TENON_API void SetLimits(const Limits& limits);

/// The bytes that count against Limits::memoryBytes now.
TENON_API size_t MemoryInUse();

/// An allocation would pass Limits::memoryBytes.
class TENON_API MemoryLimitException : public armnn::RuntimeException {
public:
    using RuntimeException::RuntimeException;
};

} // namespace tenon
