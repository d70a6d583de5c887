#include "run/Arenas.hpp"

#include "plan/DeviceCalls.hpp"
#include "system/LimitChecks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tenon {
namespace {

/// An arena that has had to grow is likely to again, as a cache of tokens does, so it takes a quarter more.
size_t GrownSize(size_t present, size_t needed) { return std::max({needed, present + present / 4, size_t{1}}); }

} // namespace

std::shared_ptr<std::byte> HostArena::Allocate(size_t bytes) const {
    using Ours = CacheAligned<std::byte>;
    if (!allocator_) {
        return {Ours().allocate(bytes), [bytes](std::byte* memory) { Ours().deallocate(memory, bytes); }};
    }

    // A program's allocator may not heed the alignment.
    size_t room = RoundUp(bytes, Ours::kAlignment) + Ours::kAlignment;
    void* block = allocator_->allocate(room, Ours::kAlignment);
    if (block == nullptr) {
        throw armnn::RuntimeException(fmt::format("the custom allocator has no room for {} bytes", room));
    }
    const std::shared_ptr<void> owner(block, [allocator = allocator_](void* memory) { allocator->free(memory); });
    return {owner, static_cast<std::byte*>(std::align(Ours::kAlignment, bytes, block, room))};
}

std::byte* HostArena::Reserve(size_t bytes) {
    if (!start_ || bytes > bytes_) {
        // If this fails, the next try asks for no more than it needs.
        const size_t grown = GrownSize(std::exchange(bytes_, 0), bytes);
        start_.reset();
        CheckRoomFor(grown, "a run's working memory");
        start_ = Allocate(grown);
        bytes_ = grown;
    }
    return start_.get();
}

DeviceMemory& DeviceArena::Place(const Plan& plan, MemoryId memory, std::vector<void*>& addresses) {
    // A region lasts as long as its allocation, so a new allocation is the only way to be rid of old ones.
    constexpr size_t kMostLayouts = 16;
    const Schedule& schedule = *plan.schedule;
    const size_t needed = plan.arenaBytes[memory];
    if (!allocation_ || needed > bytes_ || layouts_ > kMostLayouts) {
        const size_t bytes = needed > bytes_ ? GrownSize(bytes_, needed) : std::max<size_t>(bytes_, 1);
        *this = {};
        allocation_ = AllocateOnDevice(schedule, memory, bytes, &Device::Allocate);
        bytes_ = bytes;
    }

    const size_t regionsBefore = regions_.size();
    for (BufferId id = 0; id < schedule.buffers.size(); ++id) {
        if (schedule.buffers[id].home != Buffer::Home::Arena || schedule.buffers[id].memory != memory) {
            continue;
        }
        const std::pair place(plan.extents[id].offset, plan.extents[id].bytes);
        if (!regions_.contains(place)) {
            CallDevice(schedule, memory,
                       [&] { regions_.emplace(place, allocation_->Region(place.first, place.second)); });
        }
        addresses[id] = regions_[place];
    }
    if (regions_.size() > regionsBefore) {
        ++layouts_;
    }
    return *allocation_;
}

} // namespace tenon
