#pragma once

#include "run/Arenas.hpp"
#include "run/CallerBuffers.hpp"
#include "run/Variables.hpp"

namespace tenon {

/// All that a run changes. It serves one run at a time, of any of a model's plans, and is used again so that later runs
/// allocate nothing.
class Workspace : public CallerBuffers {
public:
    explicit Workspace(std::shared_ptr<armnn::ICustomAllocator> hostAllocator) : host_(std::move(hostAllocator)) {}

    /// Makes ready for a caller of this plan, which must outlive the run: all ports are on the host, the state starts
    /// from 0, and what is left of it is dropped. Throws DeviceFailure and MemoryLimitException.
    void Prepare(const Plan& plan);

    const Plan& CurrentPlan() const { return *storage_.plan; }

    /// The outputs that are not public, as the last run left them unless a Session took them.
    std::vector<Array> HiddenOutputs() const;

    /// Throws RuntimeException if a workload or a device fails.
    void Run(const Observer* observer);

    Variables& ProgramVariables() { return variables_; }

    /// Copies the outputs that are sized by the run out of its results, which are by port. If it throws, the run has
    /// failed and the state is as it was. Set it before each run that has such outputs.
    std::function<void(Span<const Variables::Value> results)> takeSizedOutputs;

private:
    void LayOut(const Plan& plan);
    void RunActions(const Observer* observer);
    void RunCallee(const Observer* observer);
    void Execute(size_t index, EventLog* events);
    void Copy(size_t index);
    void ExecuteObserved(size_t index, const Observer& observer);
    bool IsDownloadFrom(size_t index, MemoryId memory) const;
    const Schedule& CurrentSchedule() const { return *storage_.plan->schedule; }

    HostArena host_;
    std::map<const Device*, DeviceArena> devices_;
    uint64_t laidOutFor_ = 0; // a plan's serial number
    Storage storage_;
    std::vector<AlignedVector<std::byte>> hiddenOutputs_;
    std::vector<const void*> packInputs_;
    std::vector<void*> packOutputs_;
    Variables variables_;
};

} // namespace tenon
