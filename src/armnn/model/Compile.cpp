#include "model/Compile.hpp"

#include "graph/ConstantPool.hpp"
#include "rewrite/Passes.hpp"
#include "run/DeviceCalls.hpp"
#include "system/Log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace tenon {
namespace {

constexpr const char* kReference = "CpuRef";

void WarnOfUnread(const std::string& owner, const BackendSettings& settings, std::vector<std::string>& warnings) {
    for (const std::string& name : settings.Unread()) {
        warnings.push_back(fmt::format("{} has no option '{}'", owner, Printable(name)));
    }
}

std::vector<NamedBackend> MakeBackends(const Registry& registry, const CompileOptions& options,
                                       std::vector<std::string>& warnings) {
    std::vector<NamedBackend> backends;
    std::vector<std::string> skipped;
    std::set<std::string> seen;
    const auto pool = std::make_shared<ConstantPool>();
    for (const std::string& id : options.preferences) {
        if (!seen.insert(id).second) {
            continue;
        }
        const BackendEntry* entry = registry.Find(id);
        if (entry == nullptr) {
            if (!options.skipUnknownBackends) {
                throw armnn::InvalidArgumentException(registry.DescribeUnknown(id));
            }
            skipped.push_back(registry.DescribeUnknown(id));
            continue;
        }
        BackendSettings settings(id, options.backendOptions);
        settings.preferences = options.preferences;
        settings.precision = options.precision;
        settings.weights = {pool, id};
        try {
            backends.push_back(entry->Make(settings));
            WarnOfUnread(Label(backends.back()), settings, warnings);
        } catch (const armnn::BackendUnavailableException& error) {
            skipped.push_back(fmt::format("{} is unavailable: {}", Label(id, entry->plugin), error.what()));
        }
    }
    for (const armnn::BackendOptions& group : options.backendOptions) {
        if (group.GetBackendId() != "Global" && registry.Find(group.GetBackendId()) == nullptr) {
            warnings.push_back("options are ignored: " + registry.DescribeUnknown(group.GetBackendId()));
        }
    }
    if (backends.empty()) {
        throw armnn::InvalidArgumentException(skipped.empty() ? "the list of backends is empty"
                                                              : fmt::format("{}", fmt::join(skipped, "\n")));
    }
    warnings.insert(warnings.end(), skipped.begin(), skipped.end());
    return backends;
}

bool IsFusionEnabled(const CompileOptions& options, std::vector<std::string>& warnings) {
    BackendSettings global("Global", options.backendOptions);

    // Arm NN's programs may pass these. Buffers are always used where they are.
    global.GetBool("ImportEnabled", true);
    global.GetBool("ExportEnabled", true);

    const bool isEnabled = global.GetBool("FusionEnabled", true);
    WarnOfUnread("Global", global, warnings);
    return isEnabled;
}

/// If a device fails, as by having no room, the other backends share out its layers.
std::shared_ptr<const Executable> Load(const Graph& graph, std::vector<NamedBackend> backends,
                                       const CompileOptions& options, std::vector<std::string>& warnings) {
    const bool fusionEnabled = IsFusionEnabled(options, warnings);
    while (true) {
        Partitioning partitioning = Partition(graph, backends, fusionEnabled, warnings);
        try {
            const auto plan = std::make_shared<Plan>(MakePlan(graph, backends, std::move(partitioning)));
            plan->hostAllocator = options.hostAllocator;
            return std::make_shared<const Executable>(plan);
        } catch (const DeviceFailure& failure) {
            warnings.emplace_back(failure.what());
            Backend& failed = std::ranges::find(backends, failure.backend, &NamedBackend::id)->backend;
            WorkloadFactory refusing;
            for (const WorkloadFactory::Row& row : failed.factory.Rows()) {
                refusing.Add(row.layerType, {})
                    .Where([reason = "failed while loading: " + failure.reason](const Layer& /*layer*/) {
                        return reason;
                    });
            }
            failed.factory = std::move(refusing);
        }
    }
}

void WarnOfFallback(const NetworkReport& report, const CompileOptions& options, std::vector<std::string>& warnings) {
    const auto count = std::ranges::count_if(
        report.layers, [](const LayerReport& layer) { return layer.backend == kReference && !layer.refusals.empty(); });
    if (count > 0) {
        warnings.push_back(fmt::format("{} of {} layers {} back to CpuRef, which is slow; {}", count,
                                       report.layers.size(), count == 1 ? "falls" : "fall", options.whereToSeeWhy));
    }
}

} // namespace

std::vector<armnn::BackendOptions> BackendOptionsOf(const ModelOptions& options) {
    std::vector<armnn::BackendOptions> all = {{"CpuAcc", {{"NumberOfThreads", options.threads}}},
                                              {"Global", {{"FusionEnabled", options.fusion}}}};
    all.insert(all.end(), options.backendOptions.begin(), options.backendOptions.end());
    return all;
}

Precision PrecisionOf(const ModelOptions& options) {
    return options.reduceFp32ToFp16 ? Precision::Half : options.precision;
}

std::shared_ptr<const Executable> Compile(Graph graph, const Registry& registry, const CompileOptions& options,
                                          std::vector<std::string>& warnings) {
    const auto logWarnings = [&] {
        for (const std::string& warning : warnings) {
            Log(armnn::LogSeverity::Warning, warning);
        }
    };
    try {
        std::vector<NamedBackend> backends = MakeBackends(registry, options, warnings);
        Resolve(graph, options.shapeRules);
        CleanUp(graph, backends, ReferenceFactory());
        auto executable = Load(graph, std::move(backends), options, warnings);
        WarnOfFallback(executable->Report(), options, warnings);
        logWarnings();
        return executable;
    } catch (const MemoryLimitException& error) {
        throw MemoryLimitException(WithOrigin(graph.origin, error.what()));
    } catch (const armnn::Exception&) {
        logWarnings(); // they may explain the error
        throw;
    }
}

} // namespace tenon
