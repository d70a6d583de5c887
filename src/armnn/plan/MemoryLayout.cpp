#include "plan/MemoryLayout.hpp"

#include <tenon/Limits.hpp>

#include <algorithm>

namespace tenon {
namespace {

/// A best-fit allocator of offsets. It runs for each new choice of sizes, and gaps are few, so they are a plain list.
class Arena {
public:
    size_t Bytes() const { return bytes_; }

    size_t Take(size_t bytes) {
        // Looking at the last gaps only keeps the time linear, also for a graph with thousands of tensors alive.
        constexpr ptrdiff_t kMostConsidered = 64;
        auto best = gaps_.end();
        for (auto gap = gaps_.end() - std::min(std::ssize(gaps_), kMostConsidered); gap != gaps_.end(); ++gap) {
            if (gap->bytes >= bytes && (best == gaps_.end() || gap->bytes < best->bytes)) {
                best = gap;
            }
        }
        if (best == gaps_.end()) {
            return Grow(bytes);
        }
        const size_t offset = best->offset;
        *best = {offset + bytes, best->bytes - bytes};
        if (best->bytes == 0) {
            gaps_.erase(best);
        }
        return offset;
    }

    void Release(Extent freed) {
        auto after = std::ranges::lower_bound(gaps_, freed.offset, {}, &Extent::offset);
        if (after != gaps_.end() && after->offset == EndOf(freed)) {
            freed.bytes += after->bytes;
            after = gaps_.erase(after);
        }
        if (after != gaps_.begin() && EndOf(after[-1]) == freed.offset) {
            after[-1].bytes += freed.bytes;
        } else {
            gaps_.insert(after, freed);
        }
    }

private:
    static size_t EndOf(Extent extent) { return extent.offset + extent.bytes; }

    /// A gap at the end is too small, but can be the start of the new bytes.
    size_t Grow(size_t bytes) {
        size_t offset = bytes_;
        if (!gaps_.empty() && EndOf(gaps_.back()) == bytes_) {
            offset = gaps_.back().offset;
            gaps_.pop_back();
        }
        if (__builtin_add_overflow(offset, bytes, &bytes_)) {
            throw MemoryLimitException("a run's working memory would take more bytes than this process has addresses");
        }
        return offset;
    }

    std::vector<Extent> gaps_; // in order; no two touch
    size_t bytes_ = 0;
};

} // namespace

std::vector<size_t> LayOutMemory(const Schedule& schedule, std::vector<Extent>& extents) {
    const std::vector<Buffer>& buffers = schedule.buffers;
    const auto footprint = [&](BufferId id) {
        return FootprintOf(extents[id].bytes, schedule.memories[buffers[id].memory]);
    };

    std::vector<Arena> arenas(schedule.memories.size());
    auto dying = schedule.arenaBuffersByLastUse.begin();
    for (BufferId id = 0; id < buffers.size(); ++id) {
        if (buffers[id].home != Buffer::Home::Arena) {
            continue;
        }
        for (; buffers[*dying].lastUse < buffers[id].firstUse; ++dying) {
            arenas[buffers[*dying].memory].Release({extents[*dying].offset, footprint(*dying)});
        }
        extents[id].offset = arenas[buffers[id].memory].Take(footprint(id));
    }

    std::vector<size_t> sizes(arenas.size());
    std::ranges::transform(arenas, sizes.begin(), &Arena::Bytes);
    return sizes;
}

} // namespace tenon
