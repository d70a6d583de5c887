#pragma once

#include "plan/Schedule.hpp"

namespace tenon {

/// Gives each constant buffer its `region`. On a device that is the one that an earlier schedule has, if any does, and
/// else the constant is uploaded. Throws DeviceFailure.
void PlaceConstants(Schedule& schedule);

} // namespace tenon
