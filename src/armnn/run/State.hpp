#pragma once

#include "run/Workspace.hpp"
#include "system/Locks.hpp"

namespace tenon {

/// What lasts from one run of a network to the next.
class State {
public:
    /// `first` is a plan's first state, with which a run of that plan needs no allocation.
    explicit State(const std::vector<Array>& first) : now_(first), next_(first) {}

    /// Runs a workspace whose public ports are bound. If the network has a state, runs take turns. A failed one leaves
    /// it as it was. Throws InvalidArgumentException if the plan's sizes would change the shape of a state in use.
    void Run(Workspace& workspace, const Observer* observer);

    /// The next run starts from 0.
    void Reset();

private:
    TurnLock turn_;
    bool hasRun_ = false;
    std::vector<Array> now_;
    std::vector<Array> next_;
};

} // namespace tenon
