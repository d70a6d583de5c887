#include "system/Heap.hpp"

#include <tenon/Array.hpp>

#include <sys/mman.h>

#include <bit>
#include <cstdint>
#include <memory>
#include <new>

// A cache of tokens makes each tensor a little larger than the one before. None would fit where an earlier one was, and
// the heap would fill with holes. So large blocks come in a few sizes, whose ends are never touched. They are aligned
// here, since glibc doesn't give the place of a block that it has aligned to the next of that size.
namespace tenon {
namespace {

constexpr size_t kAlignment = CacheAligned<std::byte>::kAlignment;

#ifdef __clang__
constexpr bool kIsSanitized = __has_feature(address_sanitizer);
#else
constexpr bool kIsSanitized = false;
#endif

/// The sanitizer must know where each block ends.
constexpr size_t kLeastLargeBlock = kIsSanitized ? SIZE_MAX : 16 << 10;

/// From one power of two to the next.
constexpr size_t kSizesToDouble = 4;

/// Spares most misses of the TLB. Only whole huge pages within the block are asked for, so no more memory is used.
void AdviseHugePages(void* memory, size_t bytes) {
    constexpr size_t kHugePage = 2 << 20;
    if (std::align(kHugePage, kHugePage, memory, bytes) != nullptr) {
        madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
    }
}

} // namespace

void* NewBlock(size_t bytes) {
    if (bytes < kLeastLargeBlock) {
        return ::operator new(bytes, std::align_val_t{kAlignment});
    }
    const size_t room = RoundUp(bytes, std::bit_floor(bytes) / kSizesToDouble) + kAlignment;
    if (room < bytes) {
        throw std::bad_alloc();
    }

    // The byte before a large block says how far it is from the start of its room.
    auto* start = static_cast<uint8_t*>(::operator new(room));
    const size_t offset = kAlignment - reinterpret_cast<uintptr_t>(start) % kAlignment;
    start[offset - 1] = static_cast<uint8_t>(offset);
    AdviseHugePages(start + offset, bytes);
    return start + offset;
}

void DeleteBlock(void* block, size_t bytes) noexcept {
    if (bytes < kLeastLargeBlock) {
        ::operator delete(block, std::align_val_t{kAlignment});
    } else {
        auto* aligned = static_cast<uint8_t*>(block);
        ::operator delete(aligned - aligned[-1]);
    }
}

} // namespace tenon
