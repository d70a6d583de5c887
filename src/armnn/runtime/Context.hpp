#pragma once

#include "CallerBuffers.hpp"

#include <memory>
#include <vector>

namespace tenon {

/// All that a run changes. It serves one run at a time, and is used again so that later runs allocate nothing.
class Context : public CallerBuffers {
public:
    /// `constants` has the address of each of the plan's buffers that is constant. Throws DeviceFailure.
    Context(const Plan& plan, std::vector<void*> constants);

    /// Throws RuntimeException if a workload or a device fails.
    void Run(const Observer* observer);

private:
    void RunActions(const Observer* observer);
    void Execute(size_t index, EventLog* events);
    void Copy(size_t index);
    void ExecuteObserved(size_t index, const Observer& observer);
    bool IsDownloadFrom(size_t index, MemoryId memory) const;

    struct AlignedDelete {
        void operator()(std::byte* memory) const { CacheAligned<std::byte>().deallocate(memory, 0); }
    };

    const Plan& plan_;
    std::unique_ptr<std::byte, AlignedDelete> hostArena_;
    Storage storage_;
    std::vector<const void*> packInputs_;
    std::vector<void*> packOutputs_;
};

} // namespace tenon
