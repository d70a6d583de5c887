#include "sdk/Registry.hpp"

#include "ops/Folding.hpp"
#include "sdk/ClampRows.hpp"
#include "sdk/PluginLoader.hpp"
#include "system/Log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

namespace tenon {
namespace {

struct ProcessWide {
    std::mutex mutex;
    std::vector<BackendEntry> registered = BuiltInBackends();
    std::map<std::string, BackendEntry> plugins;
};

ProcessWide& TheProcess() {
    static ProcessWide process;
    return process;
}

void AddEntry(std::vector<BackendEntry>& entries, BackendEntry entry) {
    constexpr std::string_view kAllowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.";
    if (entry.id.empty() || entry.id.find_first_not_of(kAllowed) != std::string::npos) {
        throw armnn::InvalidArgumentException(
            fmt::format("the backend id '{}' must be made of letters, digits, '_', '-' and '.'", Printable(entry.id)));
    }
    if (const auto other = std::ranges::find(entries, entry.id, &BackendEntry::id); other != entries.end()) {
        throw armnn::InvalidArgumentException(
            fmt::format("the backend id '{}' is taken by {}", entry.id,
                        other->plugin.empty() ? "a built-in or registered backend" : other->plugin));
    }
    entries.push_back(std::move(entry));
}

} // namespace

const WorkloadFactory& ReferenceFactory() {
    static const Backend reference = [] {
        BackendSettings none;
        return BuiltInBackends()[0].maker(none);
    }();
    return reference.factory;
}

const WorkloadFactory& FastFactory() {
    static const Backend fast = [] {
        const std::vector<BackendEntry> entries = BuiltInBackends();
        BackendSettings oneThread("CpuAcc", {armnn::BackendOptions("CpuAcc", {{"NumberOfThreads", 1U}})});
        Backend backend;
        FailureOf([&] { backend = std::ranges::find(entries, "CpuAcc", &BackendEntry::id)->maker(oneThread); });
        return backend;
    }();
    return fast.factory;
}

void RegisterBackend(const std::string& id, BackendMaker maker) {
    if (!maker) {
        throw armnn::InvalidArgumentException(
            fmt::format("the backend '{}' needs a function that makes it", Printable(id)));
    }
    ProcessWide& process = TheProcess();
    const std::scoped_lock lock(process.mutex);
    AddEntry(process.registered, {id, std::move(maker)});
}

void DeregisterBackend(const std::string& id) {
    if (std::ranges::count(BuiltInBackends(), id, &BackendEntry::id) > 0) {
        throw armnn::InvalidArgumentException(fmt::format("the backend {} is built in, and stays", id));
    }
    ProcessWide& process = TheProcess();
    const std::scoped_lock lock(process.mutex);
    std::erase_if(process.registered, [&](const BackendEntry& entry) { return entry.id == id; });
}

std::vector<BackendEntry> BackendsOfProcess() {
    Registry registry({});
    ProcessWide& process = TheProcess();
    const std::scoped_lock lock(process.mutex);
    for (const auto& [id, plugin] : process.plugins) {
        if (registry.Find(id) == nullptr) {
            registry.entries_.push_back(plugin);
        }
    }
    return registry.entries_;
}

NamedBackend BackendEntry::Make(BackendSettings& settings) const {
    NamedBackend made{id, plugin, {}};
    bool isWrongOption = false;
    const auto failure = FailureOf([&] {
        try {
            if (settings.GetBool("FastMathEnabled", false)) {
                settings.precision = std::max(settings.precision, Precision::Fast);
            }
            settings.reduceFp32ToFp16 = settings.precision == Precision::Half;
            made.precision = settings.precision;
            made.backend = maker(settings);
            TakeClampsWithLayers(made.backend);
        } catch (const armnn::InvalidArgumentException&) {
            isWrongOption = true;
            throw;
        }
    });
    if (!failure) {
        return made;
    }
    if (isWrongOption) {
        throw armnn::InvalidArgumentException(fmt::format("{}: {}", Label(made), *failure));
    }
    throw armnn::BackendUnavailableException(*failure);
}

Registry::Registry(const std::vector<std::string>& paths) {
    {
        ProcessWide& process = TheProcess();
        const std::scoped_lock lock(process.mutex);
        entries_ = process.registered;
    }
    std::vector<std::string> searched = paths;
    // secure_getenv keeps the environment from loading code into a set-user-id program.
    if (const char* variable = secure_getenv("TENON_BACKEND_PATH")) {
        searched.emplace_back(variable);
    }
    for (const std::string& file : FindPluginFiles(searched)) {
        AddPlugin(file);
    }
}

void Registry::AddPlugin(const std::string& file) {
    try {
        AddEntry(entries_, LoadPlugin(file));
    } catch (const armnn::Exception& error) {
        Log(armnn::LogSeverity::Warning, fmt::format("{} is not loaded: {}", Printable(file), error.what()));
        return;
    }
    ProcessWide& process = TheProcess();
    const std::scoped_lock lock(process.mutex);
    process.plugins.insert_or_assign(entries_.back().id, entries_.back());
}

const BackendEntry* Registry::Find(const std::string& id) const {
    const auto entry = std::ranges::find(entries_, id, &BackendEntry::id);
    return entry == entries_.end() ? nullptr : &*entry;
}

std::string Registry::DescribeUnknown(const std::string& id) const {
    std::vector<std::string> ids(entries_.size());
    std::ranges::transform(entries_, ids.begin(), &BackendEntry::id);
    return fmt::format("the backend '{}' is unknown; the known ones are {}", Printable(id), fmt::join(ids, ", "));
}

std::vector<BackendStatus> Registry::Probe(const std::vector<armnn::BackendOptions>& options) const {
    std::vector<BackendStatus> statuses;
    for (const BackendEntry& entry : entries_) {
        BackendSettings settings(entry.id, options);
        try {
            statuses.push_back({entry.id, entry.plugin, true, entry.Make(settings).backend.description});
        } catch (const armnn::Exception& error) {
            statuses.push_back({entry.id, entry.plugin, false, error.what()});
        }
    }
    return statuses;
}

} // namespace tenon
