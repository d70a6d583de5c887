#include "cl/ClBackend.hpp"

#include "cl/HalfStorage.hpp"
#include "cl/device/ClMemory.hpp"
#include "cl/device/ContextState.hpp"
#include "cl/device/Launcher.hpp"
#include "cl/layers/ClJobs.hpp"
#include "cl/tuning/Tuner.hpp"

#include <tenon/backend/Movement.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace tenon::opencl {
namespace {

bool IsView(const Layer& layer) {
    return std::ranges::count(kMovementLayers, layer.type) > 0 && Movement(layer).isView;
}

class SubgraphCompiler {
public:
    SubgraphCompiler(Target target, ProgramCache cache, Tuner tuner)
        : target_(std::move(target)), cache_(std::move(cache)), tuner_(std::move(tuner)) {}

    Compilation operator()(const SubgraphView& subgraph) {
        return WithErrorNames([&] { return Compile(subgraph); });
    }

private:
    Compilation Compile(const SubgraphView& subgraph) {
        std::vector<FusedGroup> groups;
        const auto keep = [&](const FusedGroup& group) {
            return Workload{WorkloadName("Cl", groups.emplace_back(group))};
        };
        Compilation compilation = Fuse(subgraph, {IsAnchor, keep, LongestExpression(*target_.gpu)});

        std::set<size_t> fused;
        for (const Step& step : compilation.steps) {
            fused.insert(step.layers.begin(), step.layers.end());
        }
        std::vector<Step> views;
        for (size_t index = 0; index < subgraph.layers.size(); ++index) {
            const Layer& layer = subgraph.layers[index];
            if (fused.contains(index)) {
                continue;
            }
            if (IsView(layer)) {
                views.push_back(
                    {{.name = WorkloadName("Cl", layer), .isView = true}, layer.inputs, layer.outputs, {index}});
            } else {
                compilation.steps.push_back({keep(Alone(layer)), {}, {}, {index}});
            }
        }
        StoreAsHalves(subgraph, groups, views);

        std::vector<Job> jobs;
        jobs.reserve(groups.size());
        for (const FusedGroup& group : groups) {
            jobs.push_back(WriteJob(target_, group));
        }

        // There is a job for each step so far, in the same order.
        tuner_.Tune(*target_.gpu, jobs);
        const auto launchers = Build(*target_.gpu, cache_, jobs);
        for (size_t index = 0; index < jobs.size(); ++index) {
            Step& step = compilation.steps[index];
            step.inputs = std::move(jobs[index].inputs);
            step.outputs = std::move(jobs[index].outputs);
            step.workload.run = [gpu = target_.gpu, launcher = launchers[index]](const TensorPack& pack) {
                WithErrorNames([&] { Run(*gpu, *launcher, pack); });
            };
        }
        std::ranges::move(views, std::back_inserter(compilation.steps));
        return compilation;
    }

    static void Run(const Gpu& gpu, const Launcher& launcher, const TensorPack& pack) {
        Stream& stream = StreamOf(pack.outputs[0]);
        if (pack.events == nullptr) {
            launcher.Enqueue(stream, {pack.inputs, pack.outputs, PlaceOf});
        } else {
            ReportDeviceTime(pack, launcher.Time(gpu, stream, {pack.inputs, pack.outputs, PlaceOf}));
        }
    }

    Target target_;
    ProgramCache cache_;
    Tuner tuner_;
};

} // namespace

Backend MakeBackend(BackendSettings& settings) {
    const std::string device = settings.GetString("Device", "");
    const int64_t context = settings.GetInteger("Context", 0);
    const bool savesCache = settings.GetBool("SaveCachedNetwork", false);
    ProgramCache cache(settings.GetString("CachedNetworkFilePath", ""), savesCache);
    Tuner tuner(settings.GetInteger("TuningLevel", 0), settings.GetString("TuningFile", ""));
    settings.GetBool("KernelProfilingEnabled", false); // the profiler always gets the device's times

    // CpuAcc starts at once, and is several times as fast as an OpenCL driver on the same cores.
    const bool avoidsProcessor = std::ranges::count(settings.preferences, "CpuAcc") > 0;
    const std::shared_ptr<const Gpu> gpu =
        context == 0 ? Gpu::Choose(device, avoidsProcessor) : ContextState::Find(context)->gpu;

    Backend backend;
    backend.description = fmt::format("{} ({})", gpu->name, gpu->driver);
    backend.factory = MakeFactory(gpu);
    backend.device = MakeDevice(gpu);
    backend.compile = SubgraphCompiler({gpu, settings.precision}, std::move(cache), std::move(tuner));
    return backend;
}

} // namespace tenon::opencl
