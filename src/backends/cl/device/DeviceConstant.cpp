#include "cl/device/DeviceConstant.hpp"

namespace tenon::opencl {

std::shared_ptr<const DeviceConstant> DeviceConstant::Of(const WeightStore& store, const Packing& packing) {
    return store.Get<DeviceConstant>(packing.sources, packing.layout, [&] { return DeviceConstant(packing.pack()); });
}

cl_mem DeviceConstant::BufferOn(const Gpu& gpu) const {
    const std::scoped_lock lock(state_->mutex);
    if (state_->buffer() == nullptr) {
        // A command writes it, since a driver may put off allocating until then, and a lack of room must show now.
        const Array& values = state_->values;
        const cl::Buffer buffer(gpu.context, CL_MEM_READ_ONLY, values.Bytes());
        gpu.timedQueue.enqueueWriteBuffer(buffer, CL_TRUE, 0, values.Bytes(), values.Data());
        gpu.timedQueue.finish();
        state_->buffer = buffer;
        state_->values = {};
    }
    return state_->buffer();
}

} // namespace tenon::opencl
