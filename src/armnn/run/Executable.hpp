#pragma once

#include "run/Workspace.hpp"

namespace tenon {

/// A model's workspaces: one for each run that has been in flight at one time.
class WorkspacePool {
public:
    /// `hostAllocator` is the program's own, or null.
    WorkspacePool(Backends backends, std::shared_ptr<armnn::ICustomAllocator> hostAllocator)
        : backends_(std::move(backends)), hostAllocator_(std::move(hostAllocator)) {}

    struct GiveBack {
        WorkspacePool* pool;
        void operator()(Workspace* workspace) const noexcept;
    };
    using Lease = std::unique_ptr<Workspace, GiveBack>;

    /// A workspace that is the caller's alone until the lease ends.
    Lease Borrow();

    /// Frees those that no run has.
    void DropIdle();

private:
    Backends backends_; // so that their devices outlast the arenas
    std::shared_ptr<armnn::ICustomAllocator> hostAllocator_;
    std::vector<std::unique_ptr<Workspace>> idle_; // has room for all, so that giving one back can't fail
    size_t count_ = 0;
};

/// A plan, with the workspaces to run it in.
class Executable {
public:
    using Lease = WorkspacePool::Lease;

    Executable(std::shared_ptr<const Plan> plan, std::shared_ptr<WorkspacePool> workspaces)
        : workspaces_(std::move(workspaces)), plan_(std::move(plan)) {}

    const Plan& GetPlan() const { return *plan_; }
    const NetworkReport& Report() const { return plan_->Report(); }

    /// A workspace that is prepared for the plan.
    Lease Borrow() const;

    /// Makes the memory for one run, so that a lack of it shows now and the first run allocates nothing. Throws
    /// DeviceFailure and MemoryLimitException.
    void Reserve() const;

private:
    std::shared_ptr<WorkspacePool> workspaces_;
    std::shared_ptr<const Plan> plan_;
};

/// Throws InvalidArgumentException unless a caller's tensor fits a port. `role` is "input" or "output".
void CheckFit(const Plan& plan, const char* role, const Port& port, const TensorInfo& given, const void* data);

/// The host's for an empty id. Throws InvalidArgumentException if no layer is on such a backend's device.
MemoryId MemoryOf(const Plan& plan, std::string_view backend);

} // namespace tenon
