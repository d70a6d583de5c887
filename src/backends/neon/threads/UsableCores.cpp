#include "neon/threads/UsableCores.hpp"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <thread>

namespace tenon::neon {
namespace {

namespace fs = std::filesystem;

constexpr size_t kNoLimit = std::numeric_limits<size_t>::max();

/// A quota and its period, both in microseconds, as whole cores. "max" and -1 mean none.
size_t CoresOf(std::istream& quotaFile, std::istream& periodFile) {
    long quota = 0;
    long period = 0;
    const bool isLimited = quotaFile >> quota && periodFile >> period && quota > 0 && period > 0;
    return isLimited ? static_cast<size_t>(std::max(quota / period, 1L)) : kNoLimit;
}

size_t QuotaCores() {
    const fs::path root = "/sys/fs/cgroup";
    std::ifstream oldQuota(root / "cpu/cpu.cfs_quota_us");
    std::ifstream oldPeriod(root / "cpu/cpu.cfs_period_us");
    size_t cores = CoresOf(oldQuota, oldPeriod);

    // In version 2 of control groups, the process's own group and each one above it may set a limit.
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        if (!line.starts_with("0::/")) {
            continue;
        }
        for (fs::path group = line.substr(3);; group = group.parent_path()) {
            std::ifstream limit(root / group.relative_path() / "cpu.max");
            cores = std::min(cores, CoresOf(limit, limit));
            if (!group.has_relative_path()) {
                break;
            }
        }
    }
    return cores;
}

} // namespace

size_t UsableCores() {
    cpu_set_t allowed;
    const size_t cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? static_cast<size_t>(CPU_COUNT(&allowed))
                                                                              : std::thread::hardware_concurrency();
    static const size_t quota = QuotaCores();
    return std::max<size_t>(std::min(cores, quota), 1);
}

} // namespace tenon::neon
