#pragma once

#include "plan/Plan.hpp"

namespace tenon {

NetworkReport ReportOf(const Plan& plan);

} // namespace tenon
