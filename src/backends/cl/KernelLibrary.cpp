#include "cl/KernelLibrary.hpp"

#include "cl/InParallel.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tenon::opencl {
namespace {

/// A body is one of the library's own strings, so its address names it.
std::string TextKey(const KernelText& kernel) {
    return fmt::format("{} {}", fmt::ptr(kernel.body.data()), kernel.definitions);
}

} // namespace

std::pair<std::vector<BuiltKernels>, bool> KernelLibrary::FindOrBuild(std::span<const Job> jobs) {
    const Gpu& gpu = *target_.gpu;
    const std::scoped_lock lock(mutex_);
    std::vector<KernelRequest> requests;
    std::unordered_map<std::string, size_t> requested;
    for (const Job& job : jobs) {
        for (const KernelText& kernel : job.kernels) {
            const std::string key = TextKey(kernel);
            if (!kernels_.contains(key) && requested.emplace(key, requests.size()).second) {
                requests.emplace_back(gpu, job, kernel);
            }
        }
    }
    tuner_.Tune(gpu, target_.weights, requests);
    const BuiltKernels built = Build(gpu, *cache_, requests);
    for (const auto& [key, index] : requested) {
        kernels_.emplace(key, built[index]);
    }

    std::vector<BuiltKernels> found(jobs.size());
    for (size_t index = 0; index < jobs.size(); ++index) {
        for (const KernelText& kernel : jobs[index].kernels) {
            found[index].push_back(kernels_.at(TextKey(kernel)));
        }
    }
    return {std::move(found), !requests.empty()};
}

std::vector<std::shared_ptr<const Launcher>> KernelLibrary::Prepare(std::span<const Job> jobs) {
    RefuseIfForked();
    std::vector<BuiltKernels> kernels;
    bool hasNewKernels = false;
    std::tie(kernels, hasNewKernels) = FindOrBuild(jobs);

    std::vector<std::shared_ptr<const Launcher>> launchers(jobs.size());
    const auto prepare = [&](size_t index) {
        launchers[index] = std::make_shared<const Launcher>(*target_.gpu, target_.weights, jobs[index], kernels[index]);
    };

    // New kernels mean that there are weights to pack. A plan for other sizes has too little to do to start threads.
    if (hasNewKernels && target_.gpu->isGpu) {
        InParallel(jobs.size(), prepare);
    } else {
        for (size_t index = 0; index < jobs.size(); ++index) {
            prepare(index);
        }
    }
    return launchers;
}

} // namespace tenon::opencl
