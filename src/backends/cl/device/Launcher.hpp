#pragma once

#include "cl/codegen/Job.hpp"
#include "cl/device/ProgramCache.hpp"
#include "cl/device/Stream.hpp"

#include <chrono>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace tenon::opencl {

/// A job's kernels, built. Any number of threads may enqueue them.
class Launcher {
public:
    struct Launch {
        cl::Kernel kernel;
        std::vector<Argument> arguments;
        size_t groups;
        size_t groupSize;
    };

    Launcher(std::vector<Launch> launches, std::vector<LayerFailure> failures)
        : launches_(std::move(launches)), failures_(std::move(failures)) {}

    /// The buffers of a job's inputs and outputs, as handles and the function that gives a handle's place.
    struct Buffers {
        Span<const void* const> inputs;
        Span<void* const> outputs;
        Place (*placeOf)(const void*);
    };

    /// Throws cl::Error.
    void Enqueue(Stream& stream, const Buffers& buffers) const;

    /// Runs the kernels after all that is in the stream, waits, and returns the device's time for them.
    std::chrono::nanoseconds Time(const Gpu& gpu, Stream& stream, const Buffers& buffers) const;

    bool CanFail() const { return !failures_.empty(); }

private:
    void EnqueueOn(const cl::CommandQueue& queue, Stream& stream, cl_uint firstFailure, const Buffers& buffers,
                   std::vector<cl::Event>* events) const;

    std::vector<Launch> launches_;
    std::vector<LayerFailure> failures_;
    mutable std::mutex mutex_; // a kernel's arguments are shared until it is enqueued
};

/// For handles that are cl_mem themselves.
inline Place AsBuffer(const void* handle) { return {static_cast<cl_mem>(const_cast<void*>(handle))}; }

/// The source of a program with the jobs' kernels, each at its first work size.
std::string SourceOf(std::span<const Job> jobs);

/// Builds the jobs as one program. A work size that turns out to be too large for its kernel is dropped for the next.
std::vector<std::shared_ptr<const Launcher>> Build(const Gpu& gpu, ProgramCache& cache, std::span<Job> jobs);

} // namespace tenon::opencl
