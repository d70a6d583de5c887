#pragma once

#include "cl/device/Gpu.hpp"

#include <string>
#include <vector>

namespace tenon::opencl {

/// Builds programs, and keeps their binaries on disk. An entry is used only if its whole key (source, options, device
/// and driver) and its checksum match, so a damaged or foreign file costs a rebuild and no more.
class ProgramCache {
public:
    /// In TENON_CACHE_DIR, or else in the user's cache folder. If the variable is empty, nothing is kept.
    ProgramCache();

    /// Also looks in a file of the caller's and, with `saves`, writes all that it is asked for there.
    ProgramCache(std::string file, bool saves);

    /// One that keeps nothing.
    static ProgramCache None() {
        ProgramCache cache;
        cache.folder_.clear();
        return cache;
    }

    /// Throws cl::Error, and RuntimeException if the build fails or the caller's file can't be written. Any number of
    /// threads may call it.
    cl::Program Build(const Gpu& gpu, const std::string& source, const std::string& options);

private:
    void Store(const std::string& path, const std::string& entry) const;

    std::string folder_;
    std::string file_;
    bool saves_ = false;
    std::string fileAsFound_;
    std::string fileAsSaved_;
};

} // namespace tenon::opencl
