#pragma once

#include "plan/Plan.hpp"
#include "run/Context.hpp"

#include <memory>
#include <mutex>
#include <vector>

namespace tenon {

/// A plan with its constants on their devices. It keeps a context for each run that has been in flight at one time.
class Executable {
public:
    /// Throws DeviceFailure.
    explicit Executable(std::shared_ptr<const Plan> plan);

    const NetworkReport& Report() const { return plan_->report; }

    std::vector<double> Floors() const;

    struct GiveBack {
        const Executable* owner;
        void operator()(Context* context) const noexcept;
    };
    using Lease = std::unique_ptr<Context, GiveBack>;

    /// A context that is the caller's alone until the lease ends.
    Lease Borrow() const;

    /// Throws InvalidArgumentException unless a caller's tensor fits a port. `role` is "input" or "output".
    void CheckFit(const char* role, const Port& port, const TensorInfo& given, const void* data) const;

    /// The host's for an empty id. Throws InvalidArgumentException if no layer is on such a backend's device.
    MemoryId MemoryOf(std::string_view backend) const;

private:
    std::shared_ptr<const Plan> plan_;
    std::vector<std::unique_ptr<DeviceMemory>> deviceConstants_; // by memory
    std::vector<void*> constantAddresses_;                       // by buffer

    mutable std::mutex mutex_;
    mutable std::vector<std::unique_ptr<Context>> contexts_;
    mutable std::vector<Context*> idle_; // has room for all, so that giving one back can't fail
};

} // namespace tenon
