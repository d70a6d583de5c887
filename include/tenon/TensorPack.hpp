#pragma once

#include "Span.hpp"

namespace tenon {

class EventLog;

/// The buffers of one run of a workload or an operator, in the order of its inputs and outputs.
///
/// From the runtime, host buffers are aligned to their element type and outputs overlap nothing. For a backend with a
/// Device, each pointer is a region of its memory.
struct TensorPack {
    Span<const void* const> inputs;
    Span<void* const> outputs;
    void* scratch = nullptr;    ///< Workload::scratchBytes, aligned to 64, with any content
    EventLog* events = nullptr; ///< for ScopedEvent; null unless the run is profiled

    template <typename T>
    const T* Input(size_t index) const {
        return static_cast<const T*>(inputs[index]);
    }

    template <typename T>
    T* Output(size_t index) const {
        return static_cast<T*>(outputs[index]);
    }
};

} // namespace tenon
