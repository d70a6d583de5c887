#pragma once

#include <tenon/backend/Backend.hpp>

namespace tenon {

/// Makes a backend with rows from AddWithClamp claim clamps. Its `compile` then joins each to the layer before it, and
/// hands back those that follow no such layer.
void TakeClampsWithLayers(Backend& backend);

} // namespace tenon
