#include "run/DeviceMirrors.hpp"

#include "plan/DeviceCalls.hpp"

#include <algorithm>

namespace tenon {
namespace {

/// Regions that overlap share their bytes only within one of the device's own buffers. OpenCL promises one this large.
constexpr size_t kLargestBlock = 128 << 20;

/// A new block has room for about so many copies: the keys and the values of a few layers.
constexpr size_t kMirrorsInBlock = 16;

/// Uploads start at multiples of this.
constexpr size_t kUploadGrain = 4096;

} // namespace

DeviceMirrors::Mirror DeviceMirrors::NewMirror(const Schedule& schedule, MemoryId memory, size_t capacity) {
    const std::shared_ptr<Device>& device = schedule.memories[memory].device;
    if (!latest_ || latest_->device != device || latest_->usedBytes + capacity > latest_->bytes) {
        const size_t bytes = std::max(capacity, std::min(capacity * kMirrorsInBlock, kLargestBlock));
        latest_ =
            std::make_shared<Block>(Block{device, AllocateOnDevice(schedule, memory, bytes, &Device::Allocate), bytes});
    }
    Mirror mirror{.block = latest_, .offset = latest_->usedBytes, .capacity = capacity};
    CallDevice(schedule, memory, [&] { mirror.region = latest_->memory->Region(mirror.offset, capacity); });
    mirror.tail = mirror.region;
    latest_->usedBytes += capacity;
    return mirror;
}

void* DeviceMirrors::Update(const Schedule& schedule, size_t input, Span<const std::byte> bytes) {
    const std::optional<Twin>& twin = schedule.inputs[input].twin;
    if (!twin || bytes.empty() || bytes.size() > kLargestBlock) {
        mirrors_.erase(input);
        return nullptr;
    }
    const MemoryId memory = schedule.buffers[twin->buffer].memory;
    const size_t grain = RoundUp(kUploadGrain, schedule.memories[memory].alignment);
    Mirror& mirror = mirrors_[input];
    if (mirror.capacity < bytes.size() || mirror.block->device != schedule.memories[memory].device) {
        mirror = NewMirror(schedule, memory, RoundUp(std::min(2 * bytes.size(), kLargestBlock), grain));
    }
    if (const size_t end = std::min(mirror.stale.end, bytes.size()); mirror.stale.begin < end) {
        const size_t first = mirror.stale.begin / grain * grain;
        CallDevice(schedule, memory, [&] {
            if (first != mirror.tailOffset) {
                mirror.tail = mirror.block->memory->Region(mirror.offset + first, mirror.capacity - first);
                mirror.tailOffset = first;
            }
            mirror.block->isUploading = true;
            mirror.block->memory->Upload(mirror.tail, bytes.data() + first, end - first);
        });
    }
    mirror.stale = {.begin = SIZE_MAX, .end = 0};
    return mirror.region;
}

void DeviceMirrors::Wait(const Schedule& schedule) {
    for (MemoryId memory = kHost + 1; memory < schedule.memories.size(); ++memory) {
        for (auto& [input, mirror] : mirrors_) {
            Block* block = mirror.block.get();
            if (block != nullptr && block->isUploading && block->device == schedule.memories[memory].device) {
                CallDevice(schedule, memory, [&] { block->memory->Wait(); });
                block->isUploading = false;
            }
        }
    }
}

void DeviceMirrors::NoteChange(size_t input, ChangedBytes changed) {
    if (const auto found = mirrors_.find(input); found != mirrors_.end()) {
        ChangedBytes& stale = found->second.stale;
        stale = {std::min(stale.begin, changed.begin), std::max(stale.end, changed.end)};
    }
}

} // namespace tenon
