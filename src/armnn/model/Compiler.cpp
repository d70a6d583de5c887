#include "model/Compiler.hpp"

#include "graph/Program.hpp"
#include "model/Interpreter.hpp"
#include "plan/DeviceCalls.hpp"
#include "plan/Scheduling.hpp"
#include "rewrite/Passes.hpp"
#include "system/Log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace tenon {
namespace {

constexpr const char* kReference = "CpuRef";

void WarnOfUnread(const std::string& owner, const BackendSettings& settings, const Warn& warn) {
    for (const std::string& name : settings.Unread()) {
        warn(fmt::format("{} has no option '{}'", owner, Printable(name)));
    }
}

std::vector<NamedBackend> MakeBackends(const Registry& registry, const CompileOptions& options,
                                       const std::shared_ptr<ConstantPool>& constants, const Warn& warn) {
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
        settings.preferences = options.preferences;
        settings.precision = options.precision;
        settings.weights = {constants, id};
        try {
            backends.push_back(entry->Make(settings));
            WarnOfUnread(Label(backends.back()), settings, warn);
        } catch (const armnn::BackendUnavailableException& error) {
            skipped.push_back(fmt::format("{} is unavailable: {}", Label(id, entry->plugin), error.what()));
        }
    }
    for (const armnn::BackendOptions& group : options.backendOptions) {
        if (group.GetBackendId() != "Global" && registry.Find(group.GetBackendId()) == nullptr) {
            warn("options are ignored: " + registry.DescribeUnknown(group.GetBackendId()));
        }
    }
    if (backends.empty()) {
        throw armnn::InvalidArgumentException(skipped.empty() ? "the list of backends is empty"
                                                              : fmt::format("{}", fmt::join(skipped, "\n")));
    }
    std::ranges::for_each(skipped, warn);
    return backends;
}

bool IsFusionEnabled(const CompileOptions& options, const Warn& warn) {
    BackendSettings global("Global", options.backendOptions);

    // Arm NN's programs may pass these. Buffers are always used where they are.
    global.GetBool("ImportEnabled", true);
    global.GetBool("ExportEnabled", true);

    const bool isEnabled = global.GetBool("FusionEnabled", true);
    WarnOfUnread("Global", global, warn);
    return isEnabled;
}

/// The same backends, of which one now refuses all that it took.
Backends WithoutDevice(const Backends& backends, const DeviceFailure& failure) {
    const auto others = std::make_shared<std::vector<NamedBackend>>(*backends);
    Backend& failed = std::ranges::find(*others, failure.backend, &NamedBackend::id)->backend;
    WorkloadFactory refusing;
    for (const WorkloadFactory::Row& row : failed.factory.Rows()) {
        refusing.Add(row.layerType, {})
            .Where([reason = "failed while loading: " + failure.reason](const Layer& /*layer*/) { return reason; });
    }
    failed.factory = std::move(refusing);
    return others;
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

Compiler::Compiler(const Registry& registry, const CompileOptions& options,
                   const std::shared_ptr<ConstantPool>& constants, tenon::Warn warn)
    : warn_(std::move(warn)),
      backends_(std::make_shared<std::vector<NamedBackend>>(MakeBackends(registry, options, constants, warn_))),
      fusionEnabled_(IsFusionEnabled(options, warn_)),
      whereToSeeWhy_(options.whereToSeeWhy),
      workspaces_(std::make_shared<WorkspacePool>(backends_, options.hostAllocator)) {
    if (PlanIncrementally(*backends_)) {
        constants->Memory().Enable();
    }
}

Rewrites Compiler::WantedRewrites() const {
    return backends_->size() == 1 && backends_->front().id == kReference ? Rewrites::Needed : Rewrites::All;
}

std::shared_ptr<const Plan> Compiler::Schedule(const Graph& graph, const SizeChoice& choice, bool reserves) {
    std::unique_lock turn(turn_, std::defer_lock);
    if (!PlanIncrementally(*backends_)) {
        turn.lock();
    }
    for (Backends backends = backends_;;) {
        try {
            auto plan = MakeSchedule(WithExample(graph, choice), backends, fusionEnabled_, warn_);
            if (reserves) {
                Executable(plan, workspaces_).Reserve();
            }
            WarnOfFallback(*plan);
            return plan;
        } catch (const DeviceFailure& failure) {
            warn_(failure.what());
            backends = WithoutDevice(backends, failure);
        }
    }
}

void Compiler::WarnOfFallback(const Plan& plan) const {
    size_t layers = 0;
    size_t fallen = 0;
    for (const ScheduledStep& step : plan.schedule->steps) {
        for (const size_t layer : step.layers) {
            const Placement& placement = plan.schedule->placements[layer];
            ++layers;
            if ((*backends_)[placement.backend].id == kReference && !placement.refusals.empty()) {
                ++fallen;
            }
        }
    }
    if (fallen > 0) {
        warn_(fmt::format("{} of {} layers {} back to CpuRef, which is slow; {}", fallen, layers,
                          fallen == 1 ? "falls" : "fall", whereToSeeWhy_));
    }
}

std::shared_ptr<const Executable> Compile(Graph graph, const Registry& registry, const CompileOptions& options,
                                          std::vector<std::string>& warnings) {
    // A program keeps the compiler, whose later warnings are only logged.
    const auto listener = std::make_shared<std::vector<std::string>*>(&warnings);
    const auto warn = [listener = std::weak_ptr(listener)](const std::string& warning) {
        Log(armnn::LogSeverity::Warning, warning);
        if (const auto list = listener.lock()) {
            (*list)->push_back(warning);
        }
    };
    try {
        const auto compiler = std::make_shared<Compiler>(registry, options, graph.constants, warn);
        ResolveForGood(graph, options.shapeRules);
        ForEachPlainGraph(graph, [&](Graph& plain) { Optimize(plain, compiler->WantedRewrites()); });
        auto executable =
            std::make_shared<const Executable>(PlanGraph(compiler, graph, {}, true), compiler->Workspaces());
        if (!ProgramOf(graph)) {
            graph.constants->Memory().ForgetReplaced();
        }
        return executable;
    } catch (const MemoryLimitException& error) {
        throw MemoryLimitException(WithOrigin(graph.origin, error.what()));
    }
}

} // namespace tenon
