#include "cl/device/Launcher.hpp"

#include "KernelFiles.hpp"

#include <fmt/core.h>

#include <map>

namespace tenon::opencl {
namespace {

/// Kernels with the same text are there once.
struct ProgramText {
    explicit ProgramText(std::span<const Job> jobs) : source(kPreludeCl) {
        std::map<std::string, std::string> known;
        for (const Job& job : jobs) {
            for (const KernelText& kernel : job.kernels) {
                if (kernel.choices.empty()) {
                    throw armnn::RuntimeException(job.label + ": no work size is within the device's limits");
                }
                std::string defines;
                std::string undefines;
                for (const auto& [macro, value] : kernel.choices[0].macros) {
                    defines += fmt::format("#define {} {}\n", macro, value);
                    undefines += fmt::format("#undef {}\n", macro);
                }
                const auto [entry, isNew] =
                    known.emplace(defines + kernel.source + undefines, fmt::format("kernel{}", known.size()));
                if (isNew) {
                    source += fmt::format("\n#define NAME {}\n{}#undef NAME\n", entry->second, entry->first);
                }
                names.push_back(entry->second);
            }
        }
    }

    std::string source;
    std::vector<std::string> names; ///< of each job's kernels in turn
};

std::string OptionsFor(const Gpu& gpu) {
    constexpr int kFirstWithDp4a = 61;
    const bool hasDp4a = gpu.computeCapability >= kFirstWithDp4a;

    // The functions of Khronos's extension are declared for OpenCL C 3.0 only.
    const bool needsVersion3 = !hasDp4a && gpu.Has("cl_khr_integer_dot_product");
    std::string options = needsVersion3 ? "-cl-std=CL3.0 -w" : "-cl-std=CL1.2 -w";
    if (gpu.dividesExactly) {
        options += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    if (gpu.hasFma) {
        options += " -DHAS_FMA";
    }
    if (hasDp4a) {
        options += " -DHAS_DP4A";
    }
    return options;
}

} // namespace

void Launcher::EnqueueOn(const cl::CommandQueue& queue, Stream& stream, cl_uint firstFailure, const Buffers& buffers,
                         std::vector<cl::Event>* events) const {
    for (const Launch& launch : launches_) {
        cl_uint slot = 0;
        const auto pass = [&](const void* value, size_t size) {
            Check(clSetKernelArg(launch.kernel(), slot++, size, value), "clSetKernelArg");
        };
        for (const auto [kind, index] : launch.arguments) {
            Place place{stream.Status()(), firstFailure};
            if (kind != Argument::Kind::Status) {
                place = buffers.placeOf(kind == Argument::Kind::Input ? buffers.inputs[index] : buffers.outputs[index]);
            }
            pass(static_cast<const void*>(&place.buffer), sizeof(cl_mem));
            pass(&place.offset, sizeof(place.offset));
        }
        queue.enqueueNDRangeKernel(launch.kernel, cl::NullRange, launch.groups * launch.groupSize, launch.groupSize,
                                   nullptr, events == nullptr ? nullptr : &events->emplace_back());
    }
}

void Launcher::Enqueue(Stream& stream, const Buffers& buffers) const {
    const cl_uint firstFailure = CanFail() ? stream.Expect(failures_) : 0;
    const std::scoped_lock lock(mutex_);
    EnqueueOn(stream.Queue(), stream, firstFailure, buffers, nullptr);
}

std::chrono::nanoseconds Launcher::Time(const Gpu& gpu, Stream& stream, const Buffers& buffers) const {
    const cl_uint firstFailure = CanFail() ? stream.Expect(failures_) : 0;
    stream.Queue().finish();
    const std::scoped_lock lock(mutex_);
    std::vector<cl::Event> events;
    EnqueueOn(gpu.timedQueue, stream, firstFailure, buffers, &events);
    cl::WaitForEvents(events);
    cl_ulong total = 0;
    for (const cl::Event& event : events) {
        total +=
            event.getProfilingInfo<CL_PROFILING_COMMAND_END>() - event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    }
    return std::chrono::nanoseconds(total);
}

std::string SourceOf(std::span<const Job> jobs) { return ProgramText(jobs).source; }

std::vector<std::shared_ptr<const Launcher>> Build(const Gpu& gpu, ProgramCache& cache, std::span<Job> jobs) {
    std::vector<std::shared_ptr<const Launcher>> launchers;
    for (bool allFit = jobs.empty(); !allFit;) {
        const ProgramText text(jobs);
        const cl::Program program = cache.Build(gpu, text.source, OptionsFor(gpu));
        allFit = true;
        launchers.clear();
        auto name = text.names.begin();
        for (Job& job : jobs) {
            std::vector<Launcher::Launch> launches;
            for (KernelText& kernel : job.kernels) {
                const WorkSize& size = kernel.choices[0];
                launches.push_back({{program, (name++)->c_str()}, kernel.arguments, size.groups, size.GroupSize()});

                // The compiler may add local memory of its own to what a kernel declares.
                const cl::Kernel& built = launches.back().kernel;
                if (built.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(gpu.device) > gpu.localBytes) {
                    const size_t tooMany = size.GroupSize();
                    std::erase_if(kernel.choices,
                                  [&](const WorkSize& choice) { return choice.GroupSize() >= tooMany; });
                    allFit = false;
                    continue;
                }

                // A kernel that needs many registers may allow fewer work-items than the device does.
                const size_t limit = built.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(gpu.device);
                allFit = allFit && size.GroupSize() <= limit;
                std::erase_if(kernel.choices, [&](const WorkSize& choice) { return choice.GroupSize() > limit; });
            }
            launchers.push_back(std::make_shared<const Launcher>(std::move(launches), job.failures));
        }
    }
    return launchers;
}

} // namespace tenon::opencl
