#pragma once

#include "Layer.hpp"

#include <tenon/TensorPack.hpp>

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon {

/// A layer, or several, made ready to run.
struct Workload {
    /// Shown by inspect and the profiler, as in "RefAdditionFloat32".
    std::string name;

    /// Called from many threads at once, each with buffers of its own, so it must change nothing else. To fail the run,
    /// throw.
    std::function<void(const TensorPack&)> run = nullptr;

    size_t scratchBytes = 0;

    /// Constant inputs that it has kept in a form of its own. The core frees them, and passes null in their place.
    std::vector<size_t> packedInputs = {};

    /// Its output is the bytes of its first input. The core then gives both one buffer, and `run` is not needed.
    bool isView = false;

    /// Optional, for the profile: the seconds that its multiplications would take at the hardware's peak. It may
    /// measure that.
    std::function<double()> floor = nullptr;

    /// It depends only on its layers' types, descriptors and infos, and not on their names or on what their constants
    /// hold. For new free sizes, the core then makes it once for all steps that are alike.
    bool servesEqualLayers = false;
};

/// A workload's usual name: a prefix, the layer's operation and its main type, as in "RefAdditionFloat32".
TENON_API std::string WorkloadName(const std::string& prefix, const Layer& layer);

/// A failed run that names its layer. Fused workloads throw this; for any other exception, the core names the
/// workload's first layer.
class TENON_API LayerFailure : public armnn::RuntimeException {
public:
    LayerFailure(const std::string& label, const std::string& reason) : RuntimeException(label + ": " + reason) {}
};

/// For a workload that only starts work on a device: gives the profiler the device's time in place of the host's. Call
/// it only if `pack.events` is set.
TENON_API void ReportDeviceTime(const TensorPack& pack, std::chrono::nanoseconds time);

/// Times a part of a workload for the profiler, from construction to destruction, on the thread that called `run`. It
/// costs one test when the run is not profiled.
class TENON_API ScopedEvent {
public:
    ScopedEvent(const TensorPack& pack, std::string_view name) : log_(pack.events), name_(name) {
        if (log_ != nullptr) {
            start_ = std::chrono::steady_clock::now();
        }
    }
    ~ScopedEvent() {
        if (log_ != nullptr) {
            Record();
        }
    }
    ScopedEvent(const ScopedEvent&) = delete;
    ScopedEvent& operator=(const ScopedEvent&) = delete;

private:
    void Record() const noexcept;

    EventLog* log_;
    std::string_view name_;
    std::chrono::steady_clock::time_point start_;
};

} // namespace tenon
