#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon::cli {

/// Without those characters at either end.
std::string_view Trim(std::string_view text, std::string_view characters = " \t");

/// The words of a text that are between any of the separators.
std::vector<std::string_view> WordsOf(std::string_view text, std::string_view separators);

/// The lines of UTF-8 text, without a byte-order mark, the spaces around each, or empty ones at the end.
std::vector<std::string_view> LinesOf(const std::string& path, std::string_view text);

} // namespace tenon::cli
