#pragma once

#include "plan/Plan.hpp"

namespace tenon {

NetworkReport ReportOf(const Plan& plan);

/// Without layers, steps and memory.
NetworkReport ReportOfPorts(const Plan& plan);

} // namespace tenon
