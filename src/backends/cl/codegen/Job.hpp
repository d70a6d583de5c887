#pragma once

#include <tenon/backend/Workload.hpp>

#include <map>
#include <string>
#include <vector>

// What generating code makes, before anything is built.
namespace tenon::opencl {

/// One way to share out a kernel's work.
struct WorkSize {
    /// Macros for the kernel, such as a tile's size. GROUP_SIZE is the number of work-items in a group.
    std::map<std::string, size_t> macros;
    size_t groups;

    size_t GroupSize() const { return macros.at("GROUP_SIZE"); }
};

/// Each is two parameters: a buffer and an offset in it or, for the status, the code of the first failure.
struct Argument {
    enum class Kind { Input, Output, Status };

    Kind kind;
    size_t index = 0; ///< among the job's inputs or outputs
};

struct KernelText {
    std::string source; ///< it needs the prelude, NAME and a work size's macros
    std::vector<Argument> arguments;
    std::vector<WorkSize> choices; ///< the one to use first, and then the others from the likeliest to be best
    std::string shape;             ///< its key in the tuning file
};

/// The kernels of one workload, in the order in which they run.
struct Job {
    std::string name;
    std::string label;                ///< of its first layer
    std::vector<Operand> inputs = {}; ///< constants of our own among them
    std::vector<Operand> outputs = {};
    std::vector<KernelText> kernels = {};
    std::vector<LayerFailure> failures = {}; ///< by the number that a kernel gives FAIL
};

} // namespace tenon::opencl
