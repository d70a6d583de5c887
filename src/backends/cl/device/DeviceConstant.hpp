#pragma once

#include "cl/codegen/Job.hpp"
#include "cl/device/Stream.hpp"

#include <tenon/backend/WeightStore.hpp>

#include <span>

namespace tenon::opencl {

/// A packed constant. It waits in host memory until a kernel needs it, and is only on the device from then on.
class DeviceConstant {
public:
    /// The one that all layers and plans of a model share. It is packed now if there is none. This calls no driver.
    static std::shared_ptr<const DeviceConstant> Of(const WeightStore& store, const Packing& packing);

    explicit DeviceConstant(Array values) : state_(std::make_unique<State>()) { state_->values = std::move(values); }

    /// Uploads those that are not on the device yet, into one buffer if that can be so large. A place lasts as long as
    /// its constant. Throws cl::Error.
    static std::vector<Place> PlacesOn(const Gpu& gpu,
                                       std::span<const std::shared_ptr<const DeviceConstant>> constants);

private:
    struct State {
        Array values;
        cl::Buffer buffer;
        size_t offset = 0;
    };

    std::unique_ptr<State> state_;
};

} // namespace tenon::opencl
