#include "plan/MemoryLayout.hpp"

#include <tenon/Array.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace tenon {
namespace {

/// A best-fit allocator of offsets. Each call takes logarithmic time, so that large graphs load quickly.
class Arena {
public:
    size_t Size() const { return size_; }

    size_t Take(size_t bytes) {
        Gap gap{size_, 0};
        if (const auto best = bySize_.lower_bound({bytes, 0}); best != bySize_.end()) {
            gap = Remove(best->second);
        } else if (!byOffset_.empty() && byOffset_.rbegin()->first + byOffset_.rbegin()->second == size_) {
            gap = Remove(byOffset_.rbegin()->first); // too small, but it can grow
        }
        if (gap.bytes > bytes) {
            Insert({gap.offset + bytes, gap.bytes - bytes});
        }
        size_ = std::max(size_, gap.offset + bytes);
        return gap.offset;
    }

    void Release(size_t offset, size_t bytes) {
        Gap gap{offset, bytes};
        if (byOffset_.contains(offset + bytes)) {
            gap.bytes += Remove(offset + bytes).bytes;
        }
        if (auto before = byOffset_.lower_bound(offset); before != byOffset_.begin()) {
            --before;
            if (before->first + before->second == offset) {
                const Gap neighbour = Remove(before->first);
                gap = {neighbour.offset, neighbour.bytes + gap.bytes};
            }
        }
        Insert(gap);
    }

private:
    struct Gap {
        size_t offset;
        size_t bytes;
    };

    void Insert(Gap gap) {
        byOffset_.emplace(gap.offset, gap.bytes);
        bySize_.emplace(gap.bytes, gap.offset);
    }

    Gap Remove(size_t offset) {
        const size_t bytes = byOffset_.extract(offset).mapped();
        bySize_.erase({bytes, offset});
        return {offset, bytes};
    }

    std::map<size_t, size_t> byOffset_;
    std::set<std::pair<size_t, size_t>> bySize_;
    size_t size_ = 0;
};

} // namespace

void LayOutMemory(std::vector<Buffer>& buffers, std::vector<Memory>& memories) {
    const auto footprint = [&](const Buffer& buffer) {
        const Device* device = memories[buffer.memory].device.get();
        const size_t alignment =
            device == nullptr ? CacheAligned<std::byte>::kAlignment : std::max<size_t>(device->Alignment(), 1);
        return (std::max<size_t>(buffer.bytes, 1) + alignment - 1) / alignment * alignment;
    };

    std::vector<Arena> arenas(memories.size());
    std::multimap<size_t, const Buffer*> liveByLastUse;
    for (Buffer& buffer : buffers) {
        if (buffer.home == Buffer::Home::Constant) {
            buffer.offset = memories[buffer.memory].constantBytes;
            memories[buffer.memory].constantBytes += footprint(buffer);
        } else if (buffer.home == Buffer::Home::Arena) {
            while (!liveByLastUse.empty() && liveByLastUse.begin()->first < buffer.firstUse) {
                const Buffer& dead = *liveByLastUse.extract(liveByLastUse.begin()).mapped();
                arenas[dead.memory].Release(dead.offset, footprint(dead));
            }
            buffer.offset = arenas[buffer.memory].Take(footprint(buffer));
            liveByLastUse.emplace(buffer.lastUse, &buffer);
        }
    }
    for (MemoryId memory = 0; memory < memories.size(); ++memory) {
        memories[memory].arenaBytes = arenas[memory].Size();
    }
}

} // namespace tenon
