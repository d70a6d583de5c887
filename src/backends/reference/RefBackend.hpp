#pragma once

#include <tenon/backend/Backend.hpp>

namespace tenon::reference {

/// CpuRef: every layer, one element at a time, written to be plainly right. The other backends are tested against it.
Backend MakeBackend(BackendSettings& settings);

} // namespace tenon::reference
