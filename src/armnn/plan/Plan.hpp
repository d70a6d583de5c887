#pragma once

#include "plan/Schedule.hpp"

namespace tenon {

/// Where a buffer is in its arena, and its size wherever it is.
struct Extent {
    size_t offset = 0;
    size_t bytes = 0;
};

/// A schedule with numbers for its free sizes: a workload for each step, and an offset for each buffer. It owns no
/// weights and no arena. Nothing in it changes, so any number of runs can share it.
class Plan {
public:
    /// `itsWorkloads` has one for each recipe.
    Plan(std::shared_ptr<const Schedule> itsSchedule, SizeValues itsValues,
         std::vector<std::shared_ptr<const Workload>> itsWorkloads);

    const Workload& WorkloadOf(const Action& action) const {
        return *workloads[schedule->steps[action.step.value()].recipe];
    }

    const std::string& Origin() const { return schedule->graph.origin; }

    /// It is made when it is first asked for.
    const NetworkReport& Report() const;

    /// As Model::Floors.
    std::vector<double> Floors() const;

    /// No two plans of a process have the same.
    uint64_t serial;
    std::shared_ptr<const Schedule> schedule;
    SizeValues values;
    std::vector<std::shared_ptr<const Workload>> workloads;
    std::vector<Extent> extents;    ///< by buffer
    std::vector<size_t> arenaBytes; ///< by memory
    std::vector<Array> tables;

    std::vector<Port> inputs; ///< the public ones
    std::vector<Port> outputs;
    std::vector<Array> firstState; ///< the real number 0 in each tensor of the state

private:
    mutable std::unique_ptr<const NetworkReport> report_;
};

/// One of a schedule's inputs or outputs, with numbers for its free sizes.
Port PortOf(const Plan& plan, const ScheduledPort& port);

/// For a public port, or one of the state.
const TensorInfo& InputInfo(const Plan& plan, size_t port);
const TensorInfo& OutputInfo(const Plan& plan, size_t port);

/// Throws SizeFault if a requirement fails for these values, or a tensor is past a limit.
void CheckChoice(const Schedule& schedule, const SizeValues& values);

/// The plan of the same schedule for other values, for which its assumptions must hold. It shares the workloads that
/// those leave as they are. Null if a backend can't serve them with the schedule's steps. Throws as CheckChoice does.
std::shared_ptr<const Plan> Replan(const Plan& base, SizeValues values);

} // namespace tenon
