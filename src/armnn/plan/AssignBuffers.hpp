#pragma once

#include "plan/Schedule.hpp"

namespace tenon {

/// Fills in a schedule's memories, buffers, actions, tables and ports, with the copies between memories. `steps` are
/// those of its own steps, and `workloads` those of its recipes.
void AssignBuffers(Schedule& schedule, const std::vector<Step>& steps,
                   const std::vector<std::shared_ptr<const Workload>>& workloads);

} // namespace tenon
