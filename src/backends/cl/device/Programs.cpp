#include "cl/device/Programs.hpp"

#include "KernelFiles.hpp"

#include <armnn/Logging.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tenon::opencl {
namespace {

std::string KernelName(size_t index) { return fmt::format("kernel{}", index); }

/// The options for the best instruction that multiplies four bytes by four. A compiler's own macros won't do, since
/// Clang defines those of all extensions that it knows.
const char* DotProductOptions(const Gpu& gpu) {
    constexpr int kFirstWithDp4a = 61;
    if (gpu.computeCapability >= kFirstWithDp4a) {
        return "-cl-std=CL1.2 -DHAS_DP4A";
    }
    if (gpu.Has("cl_arm_integer_dot_product_accumulate_int8")) {
        return "-cl-std=CL1.2 -DHAS_ARM_DOT_ACC";
    }
    if (gpu.Has("cl_arm_integer_dot_product_int8")) {
        return "-cl-std=CL1.2 -DHAS_ARM_DOT";
    }

    // The functions of Khronos's extension are declared for OpenCL C 3.0 only.
    return gpu.Has("cl_khr_integer_dot_product") ? "-cl-std=CL3.0 -DHAS_KHR_DOT" : "-cl-std=CL1.2";
}

std::string OptionsFor(const Gpu& gpu) {
    std::string options = fmt::format("{} -w -DCOMPUTE_CAPABILITY={}", DotProductOptions(gpu), gpu.computeCapability);
    if (gpu.dividesExactly) {
        options += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    if (gpu.hasFma) {
        options += " -DHAS_FMA";
    }
    if (gpu.Has("cl_khr_fp16")) {
        options += " -DHAS_HALVES";
    }
    return options;
}

/// The largest work-group with which the kernel might fit, given how it came out at this work size. One that
/// needs many registers may allow fewer work-items than the device does, and a compiler may add local memory of its
/// own.
size_t LargestGroupOf(const Gpu& gpu, const cl::Kernel& kernel, const WorkSize& size) {
    if (UsesWarpgroups(size)) {
        return GroupSizeOf(size);
    }
    const size_t limit = kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(gpu.device);
    if (kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(gpu.device) > gpu.localBytes) {
        return std::min(limit, GroupSizeOf(size) - 1);
    }
    return limit;
}

void DropLargerGroups(std::vector<WorkSize>& choices, size_t limit) {
    std::erase_if(choices, [limit](const WorkSize& choice) { return GroupSizeOf(choice) > limit; });
}

/// Warpgroups rest on what NVIDIA doesn't promise for OpenCL. If a driver refuses them, the other templates still do.
cl::Program BuildProgram(const Gpu& gpu, ProgramCache& cache, std::span<KernelRequest> requests) {
    try {
        return cache.Build(gpu, SourceOf(requests), OptionsFor(gpu));
    } catch (const armnn::RuntimeException& error) {
        if (std::ranges::none_of(requests, [](const KernelRequest& request) {
                return !request.choices.empty() && UsesWarpgroups(request.choices[0]);
            })) {
            throw;
        }
        ARMNN_LOG(warning) << "GpuAcc goes on without warpgroup instructions: " << error.what();
    }
    for (KernelRequest& request : requests) {
        std::erase_if(request.choices, UsesWarpgroups);
    }
    return cache.Build(gpu, SourceOf(requests), OptionsFor(gpu));
}

} // namespace

KernelRequest::KernelRequest(const Gpu& gpu, const Job& itsJob, const KernelText& itsText)
    : job(&itsJob), text(&itsText), choices(itsText.workSizes.list()) {
    DropLargerGroups(choices, gpu.mostWorkItems);
}

std::string SourceOf(std::span<const KernelRequest> requests) {
    std::string source(kPreludeCl);
    for (size_t index = 0; index < requests.size(); ++index) {
        const auto& [job, text, choices] = requests[index];
        if (choices.empty()) {
            throw armnn::RuntimeException(job->label + ": no work size is within the device's limits");
        }
        source += fmt::format("\n#define NAME {}\n", KernelName(index));
        for (const auto& [macro, value] : choices[0]) {
            source += fmt::format("#define {} {}\n", macro, value);
        }
        source += fmt::format("{}\n{}\n{}", text->definitions, text->body, text->undefinitions);
        for (const auto& [macro, value] : choices[0]) {
            source += fmt::format("#undef {}\n", macro);
        }
        source += "#undef NAME\n";
    }
    return source;
}

BuiltKernels Build(const Gpu& gpu, ProgramCache& cache, std::span<KernelRequest> requests) {
    BuiltKernels built(requests.size());
    for (bool allFit = requests.empty(); !allFit;) {
        const cl::Program program = BuildProgram(gpu, cache, requests);
        allFit = true;
        for (size_t index = 0; index < requests.size(); ++index) {
            std::vector<WorkSize>& choices = requests[index].choices;
            const cl::Kernel kernel(program, KernelName(index).c_str());
            built[index] = std::shared_ptr<const BuiltKernel>(new BuiltKernel{kernel, choices[0]});

            const size_t limit = LargestGroupOf(gpu, kernel, choices[0]);
            if (GroupSizeOf(choices[0]) > limit) {
                allFit = false;
                DropLargerGroups(choices, limit);
            }
        }
    }
    return built;
}

} // namespace tenon::opencl
