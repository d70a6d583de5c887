#include "cl/ClBackend.hpp"

#include "cl/SubgraphCompiler.hpp"
#include "cl/device/ClMemory.hpp"
#include "cl/device/ContextState.hpp"
#include "cl/layers/ClJobs.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tenon::opencl {

Backend MakeBackend(BackendSettings& settings) {
    const std::string device = settings.GetString("Device", "");
    const int64_t context = settings.GetInteger("Context", 0);
    const bool savesCache = settings.GetBool("SaveCachedNetwork", false);
    ProgramCache cache(settings.GetString("CachedNetworkFilePath", ""), savesCache);
    Tuner tuner(settings.GetInteger("TuningLevel", 0), settings.GetString("TuningFile", ""));
    const bool allowsWarpgroups = settings.GetBool("WarpgroupsEnabled", true);
    settings.GetBool("KernelProfilingEnabled", false); // the profiler always gets the device's times

    // CpuAcc starts at once, and is several times as fast as an OpenCL driver on the same cores.
    const bool avoidsProcessor = std::ranges::count(settings.preferences, "CpuAcc") > 0;
    const std::shared_ptr<const Gpu> gpu =
        context == 0 ? Gpu::Choose(device, avoidsProcessor) : ContextState::Find(context)->gpu;

    Backend backend;
    backend.description = fmt::format("{} ({})", gpu->name, gpu->driver);
    backend.factory = MakeFactory(gpu, settings.weights);
    backend.device = MakeDevice(gpu);
    const Target target{
        .gpu = gpu, .precision = settings.precision, .weights = settings.weights, .allowsWarpgroups = allowsWarpgroups};
    const auto compiler = std::make_shared<SubgraphCompiler>(target, std::move(cache), std::move(tuner));
    backend.compile = [compiler](const SubgraphView& subgraph) { return compiler->Compile(subgraph); };
    backend.plansIncrementally = true;
    return backend;
}

} // namespace tenon::opencl
