#include "plan/PlaceConstants.hpp"

#include "plan/DeviceCalls.hpp"
#include "plan/MemoryLayout.hpp"

namespace tenon {
namespace {

/// A device's handle is any value, null too, so the pool keeps this in its place.
struct Uploaded {
    std::shared_ptr<DeviceMemory> allocation;
    void* region = nullptr;
};

std::shared_ptr<const void> RegionOf(const std::shared_ptr<const void>& uploaded) {
    return {uploaded, static_cast<const Uploaded*>(uploaded.get())->region};
}

size_t BytesOf(const Buffer& constant) { return static_cast<size_t>(constant.bytes.Number()); }

/// The constants that the device lacks go into one allocation.
void PlaceOnDevice(Schedule& schedule, MemoryId memory) {
    ConstantPool& pool = *schedule.graph.constants;
    std::map<std::string, std::vector<Buffer*>> missing; // by key
    size_t missingBytes = 0;
    for (Buffer& buffer : schedule.buffers) {
        if (buffer.home != Buffer::Home::Constant || buffer.memory != memory) {
            continue;
        }
        const Operand bytes{0, {ShapeOf({BytesOf(buffer)}), DataType::UInt8}, buffer.constant};
        const std::string key = pool.KeyOf("on the device of " + schedule.memories[memory].owner, {bytes});
        if (const std::shared_ptr<const void> uploaded = pool.Find(key)) {
            buffer.region = RegionOf(uploaded);
            continue;
        }
        if (!missing.contains(key)) {
            missingBytes += FootprintOf(BytesOf(buffer), schedule.memories[memory]);
        }
        missing[key].push_back(&buffer);
    }
    if (missing.empty()) {
        return;
    }

    const std::shared_ptr<DeviceMemory> allocation =
        AllocateOnDevice(schedule, memory, missingBytes, &Device::AllocateForConstants);
    size_t offset = 0;
    for (const auto& [key, buffers] : missing) {
        const Buffer& first = *buffers[0];
        const auto uploaded = std::make_shared<Uploaded>(Uploaded{allocation});
        CallDevice(schedule, memory, [&] {
            uploaded->region = allocation->Region(offset, BytesOf(first));
            allocation->Upload(uploaded->region, first.constant.get(), BytesOf(first));
            allocation->Wait();
        });
        offset += FootprintOf(BytesOf(first), schedule.memories[memory]);
        pool.Keep(key, uploaded);
        for (Buffer* buffer : buffers) {
            buffer->region = RegionOf(uploaded);
        }
    }
}

} // namespace

void PlaceConstants(Schedule& schedule) {
    for (Buffer& buffer : schedule.buffers) {
        if (buffer.home == Buffer::Home::Constant) {
            Memory& memory = schedule.memories[buffer.memory];
            memory.constantBytes += FootprintOf(BytesOf(buffer), memory);
            buffer.region = buffer.constant;
        }
    }
    for (MemoryId memory = kHost + 1; memory < schedule.memories.size(); ++memory) {
        PlaceOnDevice(schedule, memory);
    }
}

} // namespace tenon
