#pragma once

#include <cstddef>

// The blocks behind AllocateCounted.
namespace tenon {

/// Aligned to a cache line. Throws std::bad_alloc.
void* NewBlock(size_t bytes);

/// With the size that it was made with.
void DeleteBlock(void* block, size_t bytes) noexcept;

} // namespace tenon
