#pragma once

#include "run/CallerBuffers.hpp"

#include <memory>
#include <vector>

namespace tenon {

/// All that a run changes. It serves one run at a time, and is used again so that later runs allocate nothing.
class Context : public CallerBuffers {
public:
    /// `constants` has the address of each of the plan's buffers that is constant. Throws DeviceFailure.
    Context(const Plan& plan, std::vector<void*> constants);

    /// Makes ready for a caller: all ports are on the host, the state starts from 0, and what is left of it is dropped.
    void Reset();

    /// The outputs that are not public, as the last run left them unless a Session took them.
    const std::vector<Array>& HiddenOutputs() const { return hiddenOutputs_; }

    /// Throws RuntimeException if a workload or a device fails.
    void Run(const Observer* observer);

private:
    void RunActions(const Observer* observer);
    void Execute(size_t index, EventLog* events);
    void Copy(size_t index);
    void ExecuteObserved(size_t index, const Observer& observer);
    bool IsDownloadFrom(size_t index, MemoryId memory) const;

    const Plan& plan_;
    std::shared_ptr<std::byte> hostArena_;
    std::vector<Array> firstState_;
    std::vector<Array> hiddenOutputs_;
    Storage storage_;
    std::vector<const void*> packInputs_;
    std::vector<void*> packOutputs_;
};

} // namespace tenon
