#pragma once

#include <tenon/Model.hpp>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace tenon {

/// The cases of one layer type and one data type that a backend claims, or of graphs of several layers.
struct ConformGroup {
    std::string name; ///< as in "Addition Float32"
    size_t passed = 0;
    size_t refused = 0; ///< cases that the backend's own checks turned down

    /// Empty unless a case failed, which ends the group.
    std::string failure = {};
    std::string savedIn = {}; ///< a folder with model.tenon, input_N.npy and expected_N.npy
};

/// What a backend is about to be given.
struct ConformCase {
    std::string description;
    std::string folder;                       ///< where the kit would save it
    std::map<std::string, std::string> files; ///< the contents of that folder, by name

    /// Makes the folder, and writes the files.
    TENON_API void Save() const;
};

struct ConformOptions {
    /// Its plugin paths, threads and backend options are used.
    ModelOptions model;

    uint32_t seed = 1;
    size_t cases = 40; ///< in each group

    /// A group ends early once it has taken this long, so that a backend that builds a program for each case is done in
    /// minutes.
    std::chrono::duration<double> patience = std::chrono::milliseconds(700);

    /// Demands CpuRef's very bytes wherever docs/numerics.md promises them, as it always does of built-in backends.
    /// Without it, a quantized result may be a step off where it is close to halfway, and now and then elsewhere.
    bool exact = false;

    /// Where failures are saved. If empty, they are not.
    std::string failureFolder;

    /// Called with each group before its cases run and again after, for showing progress.
    std::function<void(const ConformGroup&, bool isDone)> onGroup;

    /// Called before the backend compiles and runs a case, and with null after. A backend that crashes takes the
    /// process with it, so `tenon conform` sends each case to another process, which then reports and saves it.
    std::function<void(const ConformCase*)> onCase;
};

struct ConformResult {
    std::vector<ConformGroup> groups;
    std::vector<std::string> untested; ///< claims that CpuRef has no answer for, such as custom operators

    /// No case failed, and at least one passed.
    TENON_API bool Passed() const;
};

/// Tests a backend against CpuRef on everything that its factory claims. Every buffer lies between guard bytes, and is
/// aligned no better than the SDK promises. Throws InvalidArgumentException if the backend is unknown, and
/// BackendUnavailableException if it can't run here.
TENON_API ConformResult Conform(const std::string& backend, const ConformOptions& options = {});

} // namespace tenon
