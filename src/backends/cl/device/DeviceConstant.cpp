#include "cl/device/DeviceConstant.hpp"

#include <algorithm>
#include <mutex>

namespace tenon::opencl {

std::shared_ptr<const DeviceConstant> DeviceConstant::Of(const WeightStore& store, const Packing& packing) {
    return store.Get<DeviceConstant>(packing.sources, packing.layout, [&] { return DeviceConstant(packing.pack()); });
}

std::vector<Place> DeviceConstant::PlacesOn(const Gpu& gpu,
                                            std::span<const std::shared_ptr<const DeviceConstant>> constants) {
    constexpr size_t kAlignment = 128; // a GPU's cache line
    static std::mutex mutex;           // for the states of all constants
    const std::scoped_lock lock(mutex);
    size_t pendingBytes = 0;
    for (const auto& constant : constants) {
        pendingBytes +=
            constant->state_->buffer() == nullptr ? RoundUp(constant->state_->values.Bytes(), kAlignment) : 0;
    }

    cl::Buffer buffer;
    size_t used = 0;
    std::vector<Place> places;
    for (const auto& constant : constants) {
        State& state = *constant->state_;
        if (state.buffer() == nullptr) {
            const size_t bytes = state.values.Bytes();
            if (const bool isShared = pendingBytes <= gpu.largestAllocation; !isShared || buffer() == nullptr) {
                buffer = cl::Buffer(gpu.context, CL_MEM_READ_ONLY, isShared ? pendingBytes : bytes);
                used = 0;
            }

            // A command writes it, since a driver may put off allocating until then, and a lack of room must show now.
            gpu.timedQueue.enqueueWriteBuffer(buffer, CL_TRUE, used, bytes, state.values.Data());
            gpu.timedQueue.finish();
            state = {.values = {}, .buffer = buffer, .offset = used};
            used += RoundUp(bytes, kAlignment);
        }
        places.push_back({state.buffer(), state.offset});
    }
    return places;
}

} // namespace tenon::opencl
