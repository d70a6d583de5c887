#pragma once

#include "Destination.hpp"

#include <string_view>

namespace tenon::cli {

bool IsNpy(std::string_view bytes);

Dims ShapeOfNpy(std::string_view bytes, const Destination& destination);

/// Booleans, integers and floats, in either byte order and either layout.
Array ReadNpy(std::string_view bytes, const Destination& destination);

} // namespace tenon::cli
