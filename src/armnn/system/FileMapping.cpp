#include "system/FileMapping.hpp"

#include "system/LimitChecks.hpp"

#include <tenon/Cancellation.hpp>
#include <tenon/Dims.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <tuple>

namespace tenon {
namespace {

constexpr int kWritable = PROT_READ | PROT_WRITE;
constexpr int kPrivate = MAP_PRIVATE | MAP_NORESERVE;

ByteRange PagesAround(ByteRange range) {
    range.begin -= range.begin % PageSize();
    range.end = RoundUp(range.end, PageSize());
    return range;
}

/// Moves pages a few at a time, so that they never take memory twice.
void MovePages(ByteRange pages, std::byte* target) {
    constexpr size_t kBytesAtOnce = 1 << 20;
    constexpr size_t kWorthSystemCalls = 16 << 10;
    if (pages.Size() < kWorthSystemCalls) {
        std::memcpy(target, pages.Start(), pages.Size());
        return;
    }
    for (size_t done = 0; done < pages.Size(); done += kBytesAtOnce) {
        CheckCancelled();
        const ByteRange piece(static_cast<std::byte*>(pages.Start()) + done,
                              std::min(kBytesAtOnce, pages.Size() - done));
        MakeResident({target + done, piece.Size()});
        std::memcpy(target + done, piece.Start(), piece.Size());
        DiscardPages(piece);
    }
}

} // namespace

/// The deleter of a Part, by which that is told from other memory.
struct FileMapping::Holder {
    void operator()(const void* /*start*/) { mapping = nullptr; }

    std::shared_ptr<FileMapping> mapping;
};

std::shared_ptr<FileMapping> FileMapping::Open(const std::string& path) {
    std::error_code ignored;
    const int file = std::filesystem::is_regular_file(path, ignored) ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) {
        return nullptr;
    }
    const auto size = SaturatedSize(lseek(file, 0, SEEK_END));
    // Detach reads all of the last page, and sanitizers track only as many bytes as are asked for here.
    const void* start =
        size > PTRDIFF_MAX ? MAP_FAILED : mmap(nullptr, RoundUp(size, PageSize()), kWritable, kPrivate, file, 0);
    close(file);
    return start == MAP_FAILED ? nullptr : std::make_shared<FileMapping>(ByteRange(start, size));
}

FileMapping::~FileMapping() { munmap(range_.Start(), PagesAround(range_).Size()); }

std::shared_ptr<const void> FileMapping::Part(size_t offset, size_t bytes) {
    std::shared_ptr<const void> part(static_cast<const std::byte*>(range_.Start()) + offset,
                                     Holder{shared_from_this()});
    if (!isDetached_) {
        parts_.emplace_back(part, ByteRange(part.get(), bytes));
    }
    return part;
}

void FileMapping::Release(const std::shared_ptr<const void>& start, size_t bytes) {
    const Holder* holder = std::get_deleter<Holder>(start);
    if (holder != nullptr && !holder->mapping->isDetached_) {
        DiscardPages(PagesAround({start.get(), bytes}));
    }
}

void FileMapping::Detach(const std::vector<ByteRange>& spare) {
    if (isDetached_) {
        return;
    }
    std::vector<bool> isKept(DivideUp(range_.Size(), PageSize()));
    const auto mark = [&](ByteRange pages, bool value) {
        if (pages.Overlaps(range_)) {
            const auto first = isKept.begin() + static_cast<ptrdiff_t>((pages.begin - range_.begin) / PageSize());
            std::fill_n(first, pages.Size() / PageSize(), value);
        }
    };
    for (const auto& [part, bytes] : std::exchange(parts_, {})) {
        if (!part.expired()) {
            mark(PagesAround(bytes), true);
        }
    }
    std::ranges::for_each(spare, [&](ByteRange pages) { mark(pages, false); });

    const size_t size = PagesAround(range_).Size();
    void* own = mmap(nullptr, size, kWritable, kPrivate | MAP_ANONYMOUS, -1, 0);
    if (own == MAP_FAILED) {
        throw std::bad_alloc();
    }
    const auto unmap = [size](void* pages) { munmap(pages, size); };
    std::unique_ptr<void, decltype(unmap)> untilMoved(own, unmap);
    for (auto end = isKept.begin(); end != isKept.end();) {
        const auto first = std::find(end, isKept.end(), true);
        end = std::find(first, isKept.end(), false);
        const size_t offset = static_cast<size_t>(first - isKept.begin()) * PageSize();
        MovePages({static_cast<std::byte*>(range_.Start()) + offset, static_cast<size_t>(end - first) * PageSize()},
                  static_cast<std::byte*>(own) + offset);
    }
    if (mremap(own, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, range_.Start()) == MAP_FAILED) {
        throw std::bad_alloc();
    }
    std::ignore = untilMoved.release();
    isDetached_ = true;
}

} // namespace tenon
