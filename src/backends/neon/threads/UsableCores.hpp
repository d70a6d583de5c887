#pragma once

#include <cstddef>

namespace tenon::neon {

/// The cores that this process may run on, or fewer if its container's CPU quota is lower. At least 1.
size_t UsableCores();

} // namespace tenon::neon
