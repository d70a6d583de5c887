#pragma once

#include "Destination.hpp"

#include <string_view>
#include <vector>

namespace tenon::cli {

/// The lines of UTF-8 text, without a byte-order mark, the spaces around each, or empty ones at the end.
std::vector<std::string_view> LinesOf(const std::string& path, std::string_view text);

/// Numbers in row-major order, between spaces, commas, semicolons, brackets or quotes. '#' starts a comment.
Array ReadNumbers(std::string_view text, const Destination& destination);

} // namespace tenon::cli
