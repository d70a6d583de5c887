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

    /// If it is set, the call of any function that can fail comes after so many others, and fails. It counts down.
    std::optional<int> callsBeforeFailure;

    /// References to OpenCL's objects that were taken, less those that were given back.
    int references = 0;
};

} // namespace test
