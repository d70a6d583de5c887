#pragma once

#include "cl/codegen/Job.hpp"
#include "cl/device/ProgramCache.hpp"

#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace tenon::opencl {

/// A kernel that is to be built, at the first of `choices` that turns out to fit the device.
struct KernelRequest {
    /// With all of the kernel's work sizes that the device allows.
    KernelRequest(const Gpu& gpu, const Job& itsJob, const KernelText& itsText);

    const Job* job;
    const KernelText* text;
    std::vector<WorkSize> choices;
};

/// It serves every layer and every plan whose kernel has its text.
struct BuiltKernel {
    cl::Kernel kernel;
    WorkSize workSize;
    mutable std::mutex mutex = {}; ///< its arguments are shared until it is enqueued
};

using BuiltKernels = std::vector<std::shared_ptr<const BuiltKernel>>;

void WarnOfWarpgroups(const std::exception& reason);

/// The source of a program with these kernels, each at its first work size.
std::string SourceOf(std::span<const KernelRequest> requests);

/// Builds the kernels, as one program or, if they are many, as a few in parallel. A work size that turns out to be too
/// large for its kernel is dropped from the request for the next.
BuiltKernels Build(const Gpu& gpu, ProgramCache& cache, std::span<KernelRequest> requests);

} // namespace tenon::opencl
