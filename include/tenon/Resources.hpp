#pragma once

#include <armnn/Export.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

// How much of the machine this process may use.
namespace tenon {

/// The cores that it may run on, or fewer if its CPU quota is lower. At least 1.
TENON_API size_t UsableCores();

/// The least of the machine's memory, its control groups' limit and ulimit -v, in bytes.
TENON_API size_t UsableMemory();

/// The lowest limits of a process's control groups and of those above them, as a container or systemd sets them.
struct ControlGroupLimits {
    size_t memoryBytes = SIZE_MAX;
    size_t cores = SIZE_MAX; ///< the CPU quota in whole cores, and at least 1
};

/// Reads this process's, in versions 1 and 2. `root` is the folder that has proc/ and the groups' mounts.
TENON_API ControlGroupLimits ReadControlGroupLimits(const std::string& root = "/");

} // namespace tenon
