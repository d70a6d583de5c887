#include "cl/device/Programs.hpp"

#include "KernelFiles.hpp"
#include "cl/InParallel.hpp"
#include "cl/codegen/SharedText.hpp"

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
        options += " -cl-fp32-correctly-rounded-divide-sqrt -DDIVIDES_EXACTLY";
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

/// A driver that has passed the trial of warpgroups may still refuse another of their kernels. The other templates do
/// then.
cl::Program BuildProgram(const Gpu& gpu, ProgramCache& cache, std::span<KernelRequest> requests) {
    const auto canStepDown = [](const KernelRequest& request) {
        return !std::ranges::all_of(request.choices, UsesWarpgroups) && UsesWarpgroups(request.choices[0]);
    };
    try {
        return cache.Build(gpu, SourceOf(requests), OptionsFor(gpu));
    } catch (const armnn::RuntimeException& error) {
        if (std::ranges::none_of(requests, canStepDown)) {
            throw;
        }
        WarnOfWarpgroups(error);
    }
    for (KernelRequest& request : requests) {
        std::erase_if(request.choices, UsesWarpgroups);
    }
    return cache.Build(gpu, SourceOf(requests), OptionsFor(gpu));
}

/// Drops the work sizes that turn out to be too large for the program's kernels. Returns whether there were none.
bool AllFit(const Gpu& gpu, const cl::Program& program, std::span<KernelRequest> requests) {
    bool allFit = true;
    for (size_t index = 0; index < requests.size(); ++index) {
        std::vector<WorkSize>& choices = requests[index].choices;
        const size_t limit = LargestGroupOf(gpu, {program, KernelName(index).c_str()}, choices[0]);
        if (GroupSizeOf(choices[0]) > limit) {
            allFit = false;
            DropLargerGroups(choices, limit);
        }
    }
    return allFit;
}

BuiltKernels BuildAsOneProgram(const Gpu& gpu, ProgramCache& cache, std::span<KernelRequest> requests) {
    cl::Program program = BuildProgram(gpu, cache, requests);
    while (!AllFit(gpu, program, requests)) {
        program = BuildProgram(gpu, cache, requests);
    }

    // Texts that share a kernel each have a handle of their own, which keeps their sizes.
    BuiltKernels built;
    for (size_t index = 0; index < requests.size(); ++index) {
        const std::vector<const KernelText*> texts = requests[index].Texts();
        const SharedText shared = ShareText(texts);
        for (size_t text = 0; text < texts.size(); ++text) {
            built.push_back(std::make_shared<const BuiltKernel>(cl::Kernel(program, KernelName(index).c_str()),
                                                                requests[index].choices[0], *texts[text],
                                                                shared.sizes[text]));
        }
    }
    return built;
}

} // namespace

std::vector<WorkSize> ChoicesOn(const Gpu& gpu, const KernelText& text) {
    std::vector<WorkSize> choices = text.workSizes.list();
    DropLargerGroups(choices, gpu.mostWorkItems);
    return choices;
}

KernelRequest RequestFor(const Gpu& gpu, const Job& job) {
    return {.job = &job, .text = &job.kernels.at(0), .choices = ChoicesOn(gpu, job.kernels[0])};
}

std::vector<const KernelText*> KernelRequest::Texts() const {
    std::vector<const KernelText*> texts = {text};
    texts.insert(texts.end(), sharers.begin(), sharers.end());
    return texts;
}

void WarnOfWarpgroups(const std::exception& reason) {
    ARMNN_LOG(warning) << "GpuAcc goes on without warpgroup instructions: " << reason.what();
}

std::string SourceOf(std::span<const KernelRequest> requests) {
    std::string source(kPreludeCl);
    for (size_t index = 0; index < requests.size(); ++index) {
        const KernelRequest& request = requests[index];
        if (request.choices.empty()) {
            throw armnn::RuntimeException(request.job->label + ": no work size is within the device's limits");
        }
        source += fmt::format("\n#define LAUNCH_NAME {}\n#define NAME LAUNCH_NAME\n", KernelName(index));
        for (const auto& [macro, value] : request.choices[0]) {
            source += fmt::format("#define {} {}\n", macro, value);
        }
        source += fmt::format("{}\n{}\n{}", ShareText(request.Texts()).definitions, request.text->body,
                              request.text->undefinitions);
        for (const auto& [macro, value] : request.choices[0]) {
            source += fmt::format("#undef {}\n", macro);
        }
        source += "#undef NAME\n#undef LAUNCH_NAME\n";
    }
    return source;
}

BuiltKernels Build(const Gpu& gpu, ProgramCache& cache, std::span<KernelRequest> requests) {
    if (requests.empty()) {
        return {};
    }

    // Each program costs about as much as one more kernel. Their count doesn't depend on the cores, so a cached network
    // serves any machine with the device.
    constexpr size_t kFewestKernelsOfAProgram = 5;
    constexpr size_t kMostPrograms = 4;
    const size_t programs =
        gpu.buildsInParallel ? std::clamp<size_t>(requests.size() / kFewestKernelsOfAProgram, 1, kMostPrograms) : 1;
    std::vector<BuiltKernels> ofPrograms(programs);
    InParallel(programs, [&](size_t program) {
        const size_t first = requests.size() * program / programs;
        const size_t count = requests.size() * (program + 1) / programs - first;
        ofPrograms[program] = BuildAsOneProgram(gpu, cache, requests.subspan(first, count));
    });
    BuiltKernels built;
    for (BuiltKernels& kernels : ofPrograms) {
        std::ranges::move(kernels, std::back_inserter(built));
    }
    return built;
}

} // namespace tenon::opencl
