#pragma once

#include <string>
#include <vector>

namespace tenon::cli {

/// The lines of a text file, without empty ones at its end. If each starts with its own number, counted from 0, that
/// is left out.
std::vector<std::string> ReadLabels(const std::string& path);

} // namespace tenon::cli
