#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon::cli {

/// A name for each of so many classes from the text of a label file, or nothing if it is for another count. Lines are
/// in the classes' order, unless they are numbered. Throws if their numbers contradict each other.
std::vector<std::string> LabelsFromText(const std::string& path, std::string_view text, size_t classes);

/// How many classes a label file is for, where the model doesn't say: as many as its numbers reach, or else its lines.
size_t ClassCountOfText(const std::string& path, std::string_view text);

} // namespace tenon::cli
