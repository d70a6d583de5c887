#pragma once

#include "plan/Plan.hpp"

namespace tenon {

/// Takes a rewritten graph to a schedule for these backends, and returns its first plan: it lowers and partitions the
/// graph as its example sizes ask, has the backends compile their parts, and gives each step its buffers.
///
/// Throws InvalidArgumentException if no backend takes a layer, and DeviceFailure.
std::shared_ptr<const Plan> MakeSchedule(Graph graph, const Backends& backends, bool fusionEnabled, const Warn& warn);

/// The same for the graph of a Program, which `callee` runs. The schedule has only the ports.
std::shared_ptr<const Plan> SchedulePorts(Graph graph, std::shared_ptr<Callee> callee);

/// Whether all of them have set Backend::plansIncrementally.
bool PlanIncrementally(const std::vector<NamedBackend>& backends);

} // namespace tenon
