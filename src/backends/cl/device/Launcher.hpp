#pragma once

#include "cl/device/Programs.hpp"
#include "cl/device/Stream.hpp"

#include <tenon/backend/WeightStore.hpp>

#include <chrono>
#include <memory>
#include <span>
#include <vector>

namespace tenon::opencl {

/// A job, ready to run at one plan's sizes. Any number of threads may enqueue it.
class Launcher {
public:
    /// `kernels` are the job's, built. What they read packed is taken from the store, or else packed and uploaded now.
    Launcher(const Gpu& gpu, const WeightStore& store, const Job& job,
             std::span<const std::shared_ptr<const BuiltKernel>> kernels);

    /// The buffers of a job's inputs and outputs, as handles and the function that gives a handle's place.
    struct Buffers {
        Span<const void* const> inputs;
        Span<void* const> outputs;
        Place (*placeOf)(const void*);
        const void* scratch = nullptr;
        size_t slice = 0; ///< the one to run, if the job has several
    };

    /// Throws cl::Error.
    void Enqueue(Stream& stream, const Buffers& buffers) const;

    /// Runs the kernels after all that is in the stream, waits, and returns the device's time for them.
    std::chrono::nanoseconds Time(const Gpu& gpu, Stream& stream, const Buffers& buffers) const;

    bool CanFail() const { return !failures_.empty(); }

private:
    struct Launch {
        std::shared_ptr<const BuiltKernel> built;
        std::vector<Argument> arguments;
        std::vector<Place> packed;
        std::vector<uint32_t> numbers;
        size_t groups;
    };

    static Place PlaceOf(const Argument& argument, const Launch& launch, const Stream& stream, Place status,
                         const Buffers& buffers);

    /// `status` is where kernels report a failure.
    void EnqueueOn(const cl::CommandQueue& queue, Stream& stream, Place status, const Buffers& buffers,
                   std::vector<cl::Event>* events) const;
    Place StatusIn(Stream& stream) const;

    std::vector<Launch> launches_;
    std::vector<LayerFailure> failures_;
    std::vector<std::shared_ptr<const void>> stored_; // keeps the packed constants
};

/// For handles that are cl_mem themselves.
inline Place AsBuffer(const void* handle) { return {static_cast<cl_mem>(const_cast<void*>(handle))}; }

} // namespace tenon::opencl
