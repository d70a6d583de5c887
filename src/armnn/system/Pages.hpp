#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon {

/// Some addresses, from `begin` up to `end`.
struct ByteRange {
    ByteRange() = default;
    ByteRange(const void* start, size_t bytes) : begin(reinterpret_cast<uintptr_t>(start)), end(begin + bytes) {}

    void* Start() const { return reinterpret_cast<void*>(begin); } // NOLINT(performance-no-int-to-ptr)
    size_t Size() const { return end - begin; }
    bool Overlaps(ByteRange other) const { return begin < other.end && other.begin < end; }

    uintptr_t begin = 0;
    uintptr_t end = 0;
};

size_t PageSize();

/// The pages that lie wholly within a range. There may be none.
ByteRange WholePagesIn(ByteRange range);

/// Asks for pages that are about to be written all at once, which is faster than a fault for each.
void MakeResident(ByteRange pages);

/// Gives pages back to the system. Their addresses stay valid: they then read as zeros or, if they map a file, as it.
void DiscardPages(ByteRange pages);

} // namespace tenon
