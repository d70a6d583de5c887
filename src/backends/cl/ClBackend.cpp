#include "cl/ClBackend.hpp"

#include "cl/KernelLibrary.hpp"
#include "cl/device/ClMemory.hpp"
#include "cl/device/ContextState.hpp"
#include "cl/layers/ClJobs.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tenon::opencl {
namespace {

void RunJob(const Gpu& gpu, const Launcher& launcher, const TensorPack& pack) {
    Stream& stream = StreamOf(pack.outputs[0]);
    const Launcher::Buffers buffers{.inputs = pack.inputs, .outputs = pack.outputs, .placeOf = PlaceOf};
    if (pack.events == nullptr) {
        launcher.Enqueue(stream, buffers);
    } else {
        ReportDeviceTime(pack, launcher.Time(gpu, stream, buffers));
    }
}

Compilation Compile(const Target& target, KernelLibrary& library, const SubgraphView& subgraph) {
    std::vector<Part> parts = OutlineOf(target, subgraph);
    std::vector<Job> jobs;
    for (const Part& part : parts) {
        if (part.kind != Part::Kind::View) {
            jobs.push_back(WriteJob(target, part));
        }
    }
    const std::vector<std::shared_ptr<const Launcher>> launchers = library.Prepare(jobs);

    Compilation compilation;
    size_t job = 0;
    for (Part& part : parts) {
        Step& step = compilation.steps.emplace_back(std::move(part.step));
        if (part.kind != Part::Kind::View) {
            step.inputs = std::move(jobs[job].inputs);
            step.workload.run = [gpu = target.gpu, launcher = launchers[job++]](const TensorPack& pack) {
                WithErrorNames([&] { RunJob(*gpu, *launcher, pack); });
            };
        }
    }
    return compilation;
}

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
    const Target target{.gpu = gpu, .precision = settings.precision, .weights = settings.weights};
    const auto library = std::make_shared<KernelLibrary>(target, std::move(cache), std::move(tuner));
    backend.compile = [target, library](const SubgraphView& subgraph) {
        return WithErrorNames([&] { return Compile(target, *library, subgraph); });
    };
    return backend;
}

} // namespace tenon::opencl
