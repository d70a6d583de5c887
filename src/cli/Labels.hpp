#pragma once

#include <tenon/Report.hpp>

#include <span>
#include <string>
#include <vector>

namespace tenon::cli {

/// The lines of a text file, without empty ones at its end. If each starts with its own number, counted from 0, that
/// is left out.
std::vector<std::string> ReadLabels(const std::string& path);

/// The last size that isn't 1.
size_t ClassCount(const TensorInfo& info);

/// Throws unless an output has as many classes as the file at `path` has labels.
void CheckLabels(const std::string& path, const std::vector<Port>& outputs, size_t count);

/// The places of the five highest scores, the highest first.
std::vector<size_t> TopClasses(std::span<const float> scores);

} // namespace tenon::cli
