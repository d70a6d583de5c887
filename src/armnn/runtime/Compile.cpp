#include "Compile.hpp"

#include "Log.hpp"
#include "Passes.hpp"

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
        settings.reduceFp32ToFp16 = options.reduceFp32ToFp16;
        try {
            backends.push_back(entry->Make(settings));
            WarnOfUnread(Label(backends.back()), settings, warnings);
        } catch (const armnn::BackendUnavailableException& error) {
            skipped.push_back(fmt::format("{} is unavailable: {}", Label(id, entry->plugin), error.what()));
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

void CleanUp(Graph& graph, const Registry& registry, const ShapeRules& rules) {
    Resolve(graph, rules);
    MakeChannelsLast(graph);
    RemoveDeadLayers(graph);
    BackendSettings none;
    FoldConstants(graph, registry.Find(kReference)->Make(none).backend.factory);
    RemoveDeadLayers(graph);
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

std::shared_ptr<const Plan> Compile(Graph graph, const Registry& registry, const CompileOptions& options,
                                    std::vector<std::string>& warnings) {
    const auto logWarnings = [&] {
        for (const std::string& warning : warnings) {
            Log(armnn::LogSeverity::Warning, warning);
        }
    };
    try {
        std::vector<NamedBackend> backends = MakeBackends(registry, options, warnings);
        CleanUp(graph, registry, options.shapeRules);
        Partitioning partitioning = Partition(graph, backends, IsFusionEnabled(options, warnings), warnings);
        auto plan = std::make_shared<const Plan>(MakePlan(graph, std::move(backends), std::move(partitioning)));
        WarnOfFallback(plan->report, options, warnings);
        logWarnings();
        return plan;
    } catch (const armnn::Exception&) {
        logWarnings(); // they may explain the error
        throw;
    }
}

} // namespace tenon
