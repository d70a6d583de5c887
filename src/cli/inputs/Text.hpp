#pragma once

#include "Destination.hpp"

#include <string_view>

namespace tenon::cli {

/// Numbers in row-major order, between spaces, commas, semicolons, brackets or quotes. '#' starts a comment. Rows
/// and brackets must follow the input's shape.
Array ReadNumbers(std::string_view text, const Destination& destination);

/// How many numbers ReadNumbers would find.
size_t CountNumbers(std::string_view text, const Destination& destination);

} // namespace tenon::cli
