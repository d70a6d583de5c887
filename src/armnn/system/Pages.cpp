#include "system/Pages.hpp"

#include <tenon/Dims.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace tenon {

size_t PageSize() { return static_cast<size_t>(getpagesize()); }

ByteRange WholePagesIn(ByteRange range) {
    range.begin = RoundUp(range.begin, PageSize());
    range.end = std::max(range.end / PageSize() * PageSize(), range.begin);
    return range;
}

void MakeResident(ByteRange pages) { madvise(pages.Start(), pages.Size(), MADV_POPULATE_WRITE); }

void DiscardPages(ByteRange pages) { madvise(pages.Start(), pages.Size(), MADV_DONTNEED); }

} // namespace tenon
