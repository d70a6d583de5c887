#pragma once

#include <armnn/Export.hpp>

#include <cstddef>
#include <string>
#include <vector>

// The cores and the caches of the machine, from which a backend can choose its block sizes and its count of threads.
namespace tenon {

/// A field keeps its default where the system doesn't tell, as in some containers and emulators.
struct Processor {
    /// The cores with more than half the speed of the fastest. The hardware threads of one core count once.
    size_t bigCores = 1;
    /// The slower ones, for which the others would wait if they had a share of a layer.
    size_t littleCores = 0;

    // The data caches of a big core, in bytes. Where big cores differ, each is the smallest.
    size_t l1Bytes = 32 << 10;
    size_t l2Bytes = 1 << 20;  ///< its part, if several cores have one together
    size_t l3Bytes = 32 << 20; ///< the whole of the last cache, which is the L2 cache if there is no other
};

/// The part of the machine that this process may run on, as it was at the first call.
TENON_API const Processor& ThisProcessor();

/// Describes the CPUs that have these numbers in Linux. `root` is the folder that has sys/.
TENON_API Processor ReadProcessor(const std::vector<size_t>& cpus, const std::string& root = "/");

/// One for each big core that the process may run on now, or fewer if its CPU quota is lower. At least 1.
TENON_API size_t DefaultThreads();

} // namespace tenon
