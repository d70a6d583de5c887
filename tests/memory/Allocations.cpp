#include "Allocations.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

constexpr std::align_val_t kUsualAlignment{alignof(std::max_align_t)};

void* Allocate(size_t size, std::align_val_t alignment = kUsualAlignment) noexcept {
    void* block = nullptr;
    if (++test::Allocations::made == test::Allocations::failing ||
        posix_memalign(&block, static_cast<size_t>(std::max(alignment, kUsualAlignment)), size) != 0) {
        return nullptr;
    }
    ++test::Allocations::alive;
    return block;
}

void* OrThrow(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

void Release(void* block) noexcept {
    test::Allocations::alive -= block == nullptr ? 0 : 1;
    std::free(block);
}

} // namespace

// The forms for arrays call these or, under a sanitizer, keep to themselves.
void* operator new(size_t size) { return OrThrow(Allocate(size)); }
void* operator new(size_t size, std::align_val_t alignment) { return OrThrow(Allocate(size, alignment)); }
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept { return Allocate(size); }
void operator delete(void* block) noexcept { Release(block); }
void operator delete(void* block, size_t /*size*/) noexcept { Release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { Release(block); }
void operator delete(void* block, size_t /*size*/, std::align_val_t /*alignment*/) noexcept { Release(block); }
