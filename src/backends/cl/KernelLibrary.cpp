#include "cl/KernelLibrary.hpp"

#include "cl/InParallel.hpp"
#include "cl/device/DeviceConstant.hpp"
#include "cl/tuning/Sharing.hpp"
#include "cl/tuning/WarpgroupTrial.hpp"

#include <tenon/Cancellation.hpp>
#include <tenon/Progress.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace tenon::opencl {
namespace {

/// A body is one of the library's own strings, so its address names it.
std::string TextKey(const KernelText& kernel) {
    return fmt::format("{} {}", fmt::ptr(&kernel.body.front()), kernel.definitions);
}

/// Packs the jobs' constants on several threads. The store keeps them for as long as the result lives.
std::vector<std::shared_ptr<const DeviceConstant>> PackAhead(const WeightStore& store, std::span<const Job> jobs,
                                                             std::span<const BuiltKernels> kernels) {
    std::vector<Packing> packings;
    for (size_t job = 0; job < jobs.size(); ++job) {
        for (size_t kernel = 0; kernel < kernels[job].size(); ++kernel) {
            for (const auto& packingFor : jobs[job].kernels[kernel].packings) {
                packings.push_back(packingFor(kernels[job][kernel]->ItsWorkSize()));
            }
        }
    }
    std::vector<std::shared_ptr<const DeviceConstant>> packed(packings.size());
    InParallel(packings.size(), [&](size_t index) { packed[index] = DeviceConstant::Of(store, packings[index]); });
    return packed;
}

} // namespace

std::vector<KernelRequest> KernelLibrary::RequestsFor(std::span<const Job> jobs) const {
    std::vector<KernelRequest> requests;
    std::unordered_map<std::string, size_t> places;
    for (const Job& job : jobs) {
        for (const KernelText& kernel : job.kernels) {
            std::string key = TextKey(kernel);
            if (kernels_.contains(key)) {
                continue;
            }
            const auto [place, isNew] = places.emplace(std::move(key), requests.size());
            if (isNew) {
                requests.push_back({.job = &job, .text = &kernel, .launches = 0});
            }
            requests[place->second].launches += job.slices;
        }
    }
    InParallel(requests.size(),
               [&](size_t index) { requests[index].choices = ChoicesOn(*target_.gpu, *requests[index].text); });
    for (KernelRequest& request : requests) {
        if (std::ranges::any_of(request.choices, UsesWarpgroups) &&
            !(target_.allowsWarpgroups && WarpgroupsWork(target_.gpu))) {
            std::erase_if(request.choices, UsesWarpgroups);
        }
    }
    return requests;
}

void KernelLibrary::Add(std::vector<KernelRequest> requests) {
    const Gpu& gpu = *target_.gpu;
    tuner_.Tune(gpu, target_.weights, requests);
    requests = ShareKernels(gpu, std::move(requests));

    constexpr std::string_view kBuilding = "GpuAcc builds its kernels";
    CheckCancelled();
    ReportProgress({kBuilding, 0, requests.size()});
    const BuiltKernels built = Build(gpu, cache_, requests);
    ReportProgress({kBuilding, requests.size(), requests.size()});
    for (size_t next = 0; const KernelRequest& request : requests) {
        for (const KernelText* text : request.Texts()) {
            kernels_.emplace(TextKey(*text), built[next++]);
        }
    }
}

std::pair<std::vector<BuiltKernels>, bool> KernelLibrary::FindOrBuild(std::span<const Job> jobs) {
    const std::scoped_lock lock(mutex_);
    const size_t known = kernels_.size();
    Add(RequestsFor(jobs));

    std::vector<BuiltKernels> found(jobs.size());
    for (size_t index = 0; index < jobs.size(); ++index) {
        for (const KernelText& kernel : jobs[index].kernels) {
            found[index].push_back(kernels_.at(TextKey(kernel)));
        }
    }
    return {std::move(found), kernels_.size() > known};
}

std::vector<std::shared_ptr<const Launcher>> KernelLibrary::Prepare(std::span<const Job> jobs) {
    RefuseIfForked();
    const auto [kernels, hasNewKernels] = FindOrBuild(jobs);

    // Some jobs at a time, so that few packed weights are in host memory at once.
    constexpr size_t kJobsAtOnce = 48;
    std::vector<std::shared_ptr<const Launcher>> launchers;
    std::vector<std::shared_ptr<const DeviceConstant>> packed;
    for (size_t index = 0; index < jobs.size(); ++index) {
        CheckCancelled();
        // A plan with no new kernel has no new weights either, and would only lose time by starting threads.
        if (hasNewKernels && index % kJobsAtOnce == 0) {
            const size_t count = std::min(kJobsAtOnce, jobs.size() - index);
            packed = PackAhead(target_.weights, jobs.subspan(index, count), std::span(kernels).subspan(index, count));
        }
        launchers.push_back(
            std::make_shared<const Launcher>(*target_.gpu, target_.weights, jobs[index], kernels[index]));
    }
    return launchers;
}

} // namespace tenon::opencl
