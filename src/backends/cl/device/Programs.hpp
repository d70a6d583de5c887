#pragma once

#include "cl/device/BuiltKernel.hpp"
#include "cl/device/ProgramCache.hpp"

#include <span>
#include <vector>

namespace tenon::opencl {

/// A kernel that is to be built, at the first of `choices` that turns out to fit the device.
struct KernelRequest {
    /// `text` and the sharers.
    std::vector<const KernelText*> Texts() const;

    const Job* job;
    const KernelText* text;
    std::vector<WorkSize> choices = {};
    bool isTuned = false;                        ///< the first choice was found by timing
    size_t launches = 1;                         ///< in a run
    std::vector<const KernelText*> sharers = {}; ///< other texts of its family, which the same kernel is to serve
};

/// All of a kernel's work sizes that the device allows.
std::vector<WorkSize> ChoicesOn(const Gpu& gpu, const KernelText& text);

/// For a job's first kernel, with all those.
KernelRequest RequestFor(const Gpu& gpu, const Job& job);

void WarnOfWarpgroups(const std::exception& reason);

/// The source of a program with these kernels, each at its first work size.
std::string SourceOf(std::span<const KernelRequest> requests);

/// Builds the kernels, as one program or, if they are many, as a few in parallel. A work size that turns out to be too
/// large for its kernel is dropped from the request for the next. The result has one for each of the requests' texts.
BuiltKernels Build(const Gpu& gpu, ProgramCache& cache, std::span<KernelRequest> requests);

} // namespace tenon::opencl
