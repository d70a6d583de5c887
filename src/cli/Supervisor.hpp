#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

// Runs code that may crash or hang, such as a plugin's, in a process of its own.
namespace tenon::cli {

/// What the supervised code says that it is doing.
using Activity = std::vector<std::string>;
using ReportActivity = std::function<void(const Activity&)>;

struct Ending {
    int status = 0;                        ///< what the work returned, unless there is a fault
    std::optional<std::string> fault = {}; ///< as in "crashed (Segmentation fault)"
    Activity lastActivity = {};
};

/// Calls `work` in a child process, and ends that if it reports nothing for `limit`. Call it before any thread is
/// started. An exception of the work's is thrown here as a std::runtime_error.
Ending Supervise(const std::function<int(const ReportActivity&)>& work, std::chrono::seconds limit);

} // namespace tenon::cli
