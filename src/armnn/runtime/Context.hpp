#pragma once

#include "Plan.hpp"

#include <tenon/Array.hpp>

#include <memory>
#include <vector>

namespace tenon {

/// All that a run changes. It serves one run at a time, and is used again so that later runs allocate nothing.
class Context {
public:
    /// `constants` has the address of each of the plan's buffers that is constant.
    Context(const Plan& plan, std::vector<void*> constants);

    /// The caller's buffers, in the order of the plan's ports. Set them all before Run.
    std::vector<const void*> inputs;
    std::vector<void*> outputs;

    /// Throws RuntimeException if a workload or a device fails.
    void Run(const Observer* observer);

private:
    /// One of the caller's buffers.
    struct Binding {
        BufferId buffer = 0;
        size_t alignment = 1;
        uintptr_t begin = 0;
        bool isStaged = false;
        AlignedVector<std::byte> staging = {};
    };

    void BindCallerBuffers();
    void Execute(size_t index, EventLog* events);
    void Copy(BufferId source, BufferId target);
    void ExecuteObserved(size_t index, const Observer& observer);

    struct AlignedDelete {
        void operator()(std::byte* memory) const { CacheAligned<std::byte>().deallocate(memory, 0); }
    };

    const Plan& plan_;
    std::unique_ptr<std::byte, AlignedDelete> hostArena_;
    std::vector<std::unique_ptr<DeviceMemory>> deviceArenas_; // by memory
    std::vector<void*> addresses_;                            // by buffer
    std::vector<Binding> bindings_;
    std::vector<const void*> packInputs_;
    std::vector<void*> packOutputs_;
};

/// Calls a device's code, and throws RuntimeException with its owner's name if that fails.
template <typename Call>
void CallDevice(const Plan& plan, MemoryId memory, Call call) {
    if (const auto failure = FailureOf(call)) {
        throw armnn::RuntimeException(
            WithOrigin(plan.origin, "the device of " + plan.memories[memory].label + " failed: " + *failure));
    }
}

/// Never returns null.
std::unique_ptr<DeviceMemory> AllocateOnDevice(const Plan& plan, MemoryId memory, size_t bytes);

} // namespace tenon
