#pragma once

#include "cl/codegen/KernelWriter.hpp"
#include "cl/device/Launcher.hpp"
#include "cl/tuning/Tuner.hpp"

#include <mutex>
#include <unordered_map>

namespace tenon::opencl {

/// The kernels that one model has built, by their text. Since that doesn't depend on free sizes, a new plan finds them
/// all here. Any number of threads may use it.
class KernelLibrary {
public:
    KernelLibrary(Target target, ProgramCache cache, Tuner tuner)
        : target_(std::move(target)), cache_(std::move(cache)), tuner_(std::move(tuner)) {}

    /// A launcher for each job. Kernels that are new are tuned and built, and weights that are new are uploaded.
    std::vector<std::shared_ptr<const Launcher>> Prepare(std::span<const Job> jobs);

private:
    /// One for each text that is new.
    std::vector<KernelRequest> RequestsFor(std::span<const Job> jobs) const;

    /// Tunes and builds them.
    void Add(std::vector<KernelRequest> requests);

    /// Each job's kernels, and whether any of them is new.
    std::pair<std::vector<BuiltKernels>, bool> FindOrBuild(std::span<const Job> jobs);

    Target target_;
    std::mutex mutex_; // for all that follows
    ProgramCache cache_;
    Tuner tuner_;
    std::unordered_map<std::string, std::shared_ptr<const BuiltKernel>> kernels_;
};

} // namespace tenon::opencl
