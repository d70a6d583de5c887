#pragma once

#include "cl/codegen/Job.hpp"
#include "cl/device/Gpu.hpp"

#include <map>
#include <optional>
#include <span>
#include <string>

namespace tenon::opencl {

/// Finds each kernel's best work size by trying some, and keeps it in a file. docs/gpu.md has the file's format.
class Tuner {
public:
    /// `level` is from 0, which only reads the file, to 3. `file` may be empty. A file that is not a tuning file of
    /// this version, such as Arm NN's, gets a warning and is left alone, and nothing is tuned.
    Tuner(int64_t level, std::string file);

    /// Puts each kernel's best known work size first.
    void Tune(const Gpu& gpu, std::span<Job> jobs);

private:
    using Macros = std::map<std::string, size_t>;
    using Entries = std::map<std::string, std::map<std::string, Macros>>; // by device, and by shape

    /// Nothing if the file is of another kind.
    std::optional<Entries> Read() const;
    void Write() const;

    size_t trials_;
    std::string file_;
    Entries entries_;
};

} // namespace tenon::opencl
