#pragma once

#include <armnn/BackendOptions.hpp>

#include <memory>
#include <string>

// OpenCL's handles, as its own headers declare them.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
using cl_command_queue = struct _cl_command_queue*;
using cl_context = struct _cl_context*;
using cl_mem = struct _cl_mem*;
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

namespace tenon::opencl {
struct ContextState;
}

namespace tenon::gpu {

/// An OpenCL device, with the queue in which operators and sketches run. Copies share it, and so may threads.
class TENON_API Context {
public:
    /// The one for the device that GpuAcc uses unless told otherwise. Throws BackendUnavailableException.
    static Context Default();

    /// A new queue on the first device whose name has this in it. Throws BackendUnavailableException.
    explicit Context(const std::string& device);

    /// The caller's own in-order queue, with its context and its device.
    explicit Context(cl_command_queue queue);

    /// For making the buffers that are passed to Run.
    cl_context Handle() const;
    cl_command_queue Queue() const;
    const std::string& DeviceName() const;

    /// Waits for all that is in the queue.
    void Finish() const;

    /// Makes GpuAcc use this context, which must still exist when the network is optimized.
    armnn::BackendOptions Options() const;

    /// For the library's own use.
    opencl::ContextState& State() const { return *state_; }

private:
    std::shared_ptr<opencl::ContextState> state_;
};

} // namespace tenon::gpu
