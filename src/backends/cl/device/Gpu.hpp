#pragma once

#include "cl/device/OpenCl.hpp"

#include <memory>
#include <mutex>
#include <string>

namespace tenon::opencl {

/// The work-items that a GPU typically runs in step.
constexpr size_t kWarp = 32;

/// Only a kernel with warpgroups asks for more work-items in a group.
constexpr size_t kLargestGroup = 256;

/// An OpenCL device with a context, and what kernels must know of it.
struct Gpu {
    /// The first GPU of any platform, or else the first other device, among those whose own or whose platform's name
    /// has `name` in it, or TENON_GPU_DEVICE if that is empty. With `avoidsProcessor`, a device of the CPU kind is
    /// taken only if it is named. Each has one context, which lasts as long as the process. Throws
    /// BackendUnavailableException.
    static std::shared_ptr<const Gpu> Choose(std::string name, bool avoidsProcessor = false);

    Gpu(cl::Context itsContext, cl::Device itsDevice);

    bool Has(const std::string& extension) const;

    /// An in-order queue for one run at a time. On some drivers all are the same. Throws cl::Error.
    cl::CommandQueue QueueForRuns() const;

    /// Whether it has NVIDIA's matrix instructions for bytes, Float16 and TF32.
    bool HasMatrixUnit() const { return computeCapability >= 80; }

    /// NVIDIA's driver takes 0.3 µs for each buffer that a launch names, even twice, and nothing for a null one.
    bool SparesRepeatedBuffers() const { return computeCapability > 0; }

    /// Whether it has what kernels/Chain.cl needs: NVIDIA defines how work-groups see each other's writes, and that one
    /// which has started goes on while others wait.
    bool RunsChains() const { return computeCapability >= 70; }

    cl::Context context;
    cl::Device device;
    cl::CommandQueue timedQueue; ///< for the profiler and the tuner
    std::string name;
    std::string driver; ///< the platform's version and the driver's
    std::string extensions;
    bool isGpu;
    bool buildsInParallel; ///< Oclgrind, which says that it is of every kind, crashes if two threads build at once
    bool sharesHostMemory;
    bool dividesExactly; ///< fp32 division and square root can be correctly rounded
    bool hasFma;
    bool hasOwnLocalMemory;      ///< if not, as on Mali, local memory is global memory and no faster
    int computeCapability = 0;   ///< NVIDIA's, as 90 for 9.0. It says which instructions inline PTX may use
    bool hasWarpgroups = false;  ///< the instructions of kernels/WarpgroupProduct.cl
    bool hasFastDoubles = false; ///< its matrix instruction for doubles is as fast as fp32 arithmetic
    size_t computeUnits;
    size_t mostWorkItems; ///< in a group
    size_t localBytes;
    size_t cacheLineBytes;
    size_t mostBuffers; ///< as one kernel's arguments
    size_t largestAllocation;

    // What WarpgroupsWork has found.
    mutable std::once_flag warpgroupsTried;
    mutable bool warpgroupsWork = false;
};

/// Throws BackendUnavailableException in any process but the one that called it first.
void RefuseIfForked();

} // namespace tenon::opencl
