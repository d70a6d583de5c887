#pragma once

#include "cl/codegen/Job.hpp"
#include "cl/device/Gpu.hpp"

#include <span>
#include <unordered_map>

// Which jobs share a launch. Unlike the rest of this folder, that is decided once their code is written.
namespace tenon::opencl {

/// For the output of each view, the tensor whose bytes it has.
using ViewSources = std::unordered_map<TensorId, TensorId>;

/// The tensor whose bytes this one has.
TensorId SourceOf(const ViewSources& views, TensorId tensor);

/// One job that launches the kernels of these in turn, and has the outputs of all.
Job Concatenate(std::span<Job> jobs, const ViewSources& views);

/// How many of the first jobs become one chain, or else 1. Free sizes have no say in that.
size_t CountChainedJobs(const Gpu& gpu, std::span<const Job> jobs);

/// One job in place of as many as CountChainedJobs has given. It has the outputs of all.
Job JoinLaunches(const Gpu& gpu, std::span<Job> jobs, const ViewSources& views);

} // namespace tenon::opencl
