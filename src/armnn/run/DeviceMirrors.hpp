#pragma once

#include "plan/Schedule.hpp"
#include "run/GrowingTensor.hpp"

#include <map>

namespace tenon {

/// Copies on devices of inputs that change little from run to run, so that only the change is uploaded.
class DeviceMirrors {
public:
    /// Starts to bring an input's copy up to date, and returns its region. Null if no device reads the input, or if it
    /// is too large. Throws DeviceFailure.
    void* Update(const Schedule& schedule, size_t input, Span<const std::byte> bytes);

    /// Returns when the updates are done.
    void Wait(const Schedule& schedule);

    /// Says that these of an input's bytes are new or have changed.
    void NoteChange(size_t input, ChangedBytes changed = {});

private:
    /// One allocation, which copies share so that one wait serves many.
    struct Block {
        std::shared_ptr<Device> device;
        std::unique_ptr<DeviceMemory> memory;
        size_t bytes = 0;
        size_t usedBytes = 0;
        bool isUploading = false;
    };

    struct Mirror {
        std::shared_ptr<Block> block;
        size_t offset = 0;
        size_t capacity = 0;
        void* region = nullptr;
        ChangedBytes stale = {};

        // Where the last upload started. A region can't be given back, so later uploads start there too while they can.
        size_t tailOffset = 0;
        void* tail = nullptr;
    };

    Mirror NewMirror(const Schedule& schedule, MemoryId memory, size_t capacity);

    std::map<size_t, Mirror> mirrors_; // by input
    std::shared_ptr<Block> latest_;
};

} // namespace tenon
