#pragma once

#include "sdk/NamedBackend.hpp"

#include <tenon/Model.hpp>

#include <optional>
#include <string>
#include <vector>

namespace tenon {

struct BackendEntry {
    std::string id;
    BackendMaker maker;
    std::string plugin = {}; ///< its file, if it came from one

    /// Throws InvalidArgumentException for a wrong option, and BackendUnavailableException for any other failure.
    NamedBackend Make(BackendSettings& settings) const;
};

/// Defined where the library is put together, so that the core includes no backend.
std::vector<BackendEntry> BuiltInBackends();

/// The backends that one runtime or model knows.
class Registry {
public:
    /// The built-in and registered backends, and then the plugins in `paths` and in TENON_BACKEND_PATH. Each of those
    /// is a list of folders or files, separated by colons. A plugin that can't be used is logged and left out.
    explicit Registry(const std::vector<std::string>& paths);

    /// Null if there is none.
    const BackendEntry* Find(const std::string& id) const;

    /// Says that an id is unknown, and lists the known ones.
    std::string DescribeUnknown(const std::string& id) const;

    /// Makes each backend, to see whether it can run.
    std::vector<BackendStatus> Probe(const std::vector<armnn::BackendOptions>& options) const;

private:
    friend std::vector<BackendEntry> BackendsOfProcess();

    void AddPlugin(const std::string& file);

    std::vector<BackendEntry> entries_;
};

/// What a registry without paths has, and then the plugins that any other has loaded.
std::vector<BackendEntry> BackendsOfProcess();

} // namespace tenon
