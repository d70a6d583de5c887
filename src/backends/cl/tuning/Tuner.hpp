#pragma once

#include "cl/device/Programs.hpp"

#include <tenon/backend/WeightStore.hpp>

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
    void Tune(const Gpu& gpu, const WeightStore& store, std::span<KernelRequest> requests);

private:
    using Entries = std::map<std::string, std::map<std::string, WorkSize>>; // by device, and by shape

    /// Nothing if the file is of another kind.
    std::optional<Entries> Read() const;
    void Write() const;

    size_t trials_;
    std::string file_;
    Entries entries_;
};

} // namespace tenon::opencl
