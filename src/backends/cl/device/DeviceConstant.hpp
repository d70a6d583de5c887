#pragma once

#include "cl/codegen/Job.hpp"
#include "cl/device/Gpu.hpp"

#include <tenon/backend/WeightStore.hpp>

#include <mutex>

namespace tenon::opencl {

/// A packed constant. It waits in host memory until a kernel needs it, and is only on the device from then on.
class DeviceConstant {
public:
    /// The one that all layers and plans of a model share. It is packed now if there is none. This calls no driver.
    static std::shared_ptr<const DeviceConstant> Of(const WeightStore& store, const Packing& packing);

    explicit DeviceConstant(Array values) : state_(std::make_unique<State>()) { state_->values = std::move(values); }

    /// Uploads it unless that is done. The buffer lasts as long as this object. Throws cl::Error.
    cl_mem BufferOn(const Gpu& gpu) const;

private:
    struct State {
        std::mutex mutex;
        Array values;
        cl::Buffer buffer;
    };

    std::unique_ptr<State> state_;
};

} // namespace tenon::opencl
