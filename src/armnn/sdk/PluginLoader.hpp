#pragma once

#include "sdk/Registry.hpp"

#include <string>
#include <vector>

namespace tenon {

/// The shared libraries that colon-separated lists of folders and files lead to, each once, by absolute path. An empty
/// entry means nothing, and not the current folder. A path that doesn't exist is logged.
std::vector<std::string> FindPluginFiles(const std::vector<std::string>& pathLists);

/// Checks a plugin and loads it, for the life of the process: its workloads, its exceptions and its thread-local data
/// may all outlive whoever asked for it. Throws InvalidArgumentException with what is wrong with the file.
BackendEntry LoadPlugin(const std::string& file);

} // namespace tenon
