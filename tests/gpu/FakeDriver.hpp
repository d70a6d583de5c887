#pragma once

#include "Buffers.hpp"
#include "Scoped.hpp"

#include <map>
#include <string>

namespace test {

/// The test program defines some of OpenCL's functions itself, in front of the real ones. While this lives, they count
/// their calls, fail when told to, and report other limits.
class FakeDriver : Scoped {
public:
    FakeDriver();
    ~FakeDriver();

    /// A context whose device is asked for its limits anew.
    static gpu::Context NewContext() { return gpu::Context(gpu::Context::Default().Queue()); }

    std::map<std::string, int> calls;
    std::map<std::string, cl_int> errors;
    std::map<cl_device_info, cl_ulong> limits;
    std::map<cl_device_info, std::string> texts;

    /// Goes in front of each program's source, as a driver's own definitions would.
    std::string builtIns;

    /// What the compiler is said to add to each kernel's local memory, for each of its work-items.
    cl_ulong localBytesOfAnItem = 0;

    /// The buffers of cl_arm_import_memory, which is there if `texts` lists it, with their sizes.
    std::map<cl_mem, size_t> imported;

    /// Whether it knows CL_IMPORT_DMA_BUF_DATA_CONSISTENCY_WITH_HOST_ARM. Any file that can be mapped is a dma_buf to
    /// it.
    bool knowsConsistency = true;

    /// If it is set, the call of any function that can fail comes after so many others, and fails. It counts down.
    std::optional<int> callsBeforeFailure;

    /// References to OpenCL's objects that were taken, less those that were given back.
    int references = 0;
};

} // namespace test
