#pragma once

#include "Commands.hpp"

// A request whose inputs include a folder stands for a run on each item: each file below that folder.
namespace tenon::cli {

bool HasFolder(const Request& request);

/// The files below the first folder among the inputs or, without one, the first input. Hidden files are left out, and
/// so is what the command itself writes there.
std::vector<std::string> ItemsOf(const Request& request);

/// With that file in place of each folder.
Request ForItem(Request request, const std::string& item);

} // namespace tenon::cli
