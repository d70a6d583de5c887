#include <tenon/Resources.hpp>

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <thread>
#include <vector>

// The files are described in cgroups(7) and proc_pid_mountinfo(5).
namespace tenon {
namespace {

namespace fs = std::filesystem;

/// A place where a hierarchy of control groups shows.
struct GroupMount {
    fs::path group; ///< the one at the mount point; a container sees none above its own
    fs::path point;
    bool isVersion2;
    std::string options; ///< in version 1, these include its controllers
};

/// mountinfo writes a space as \040.
std::string WithoutOctalEscapes(std::string path) {
    constexpr size_t kDigits = 3;
    for (size_t at = path.find('\\'); at != std::string::npos; at = path.find('\\', at + 1)) {
        const auto code = static_cast<char>(std::strtol(path.substr(at + 1, kDigits).c_str(), nullptr, 8));
        path.replace(at, 1 + kDigits, 1, code);
    }
    return path;
}

/// A line is: id, parent, device, group, mount point, more fields, "-", type, source and options.
std::vector<GroupMount> ReadGroupMounts(const fs::path& root) {
    std::vector<GroupMount> mounts;
    std::ifstream file(root / "proc/self/mountinfo");
    for (std::string line; std::getline(file, line);) {
        const bool isVersion2 = line.find(" - cgroup2 ") != std::string::npos;
        if (!isVersion2 && line.find(" - cgroup ") == std::string::npos) {
            continue;
        }
        std::istringstream words(line);
        const std::vector<std::string> fields(std::istream_iterator<std::string>(words), {});
        if (fields.size() > 4) {
            const fs::path point = root / fs::path(WithoutOctalEscapes(fields[4])).relative_path();
            mounts.push_back({WithoutOctalEscapes(fields[3]), point, isVersion2, fields.back()});
        }
    }
    return mounts;
}

/// A missing file, "max" and -1 all mean that there is no limit.
size_t ReadGroupLimit(const fs::path& path) {
    int64_t limit = 0;
    return std::ifstream(path) >> limit && limit > 0 ? static_cast<size_t>(std::min<uint64_t>(limit, SIZE_MAX))
                                                     : SIZE_MAX;
}

/// Version 1 reports what all the groups above allow, also where those can't be seen.
size_t InheritedMemoryLimit(const fs::path& group) {
    std::ifstream statistics(group / "memory.stat");
    size_t value = 0;
    for (std::string name; statistics >> name >> value;) {
        if (name == "hierarchical_memory_limit") {
            return value;
        }
    }
    return SIZE_MAX;
}

/// The quota and its period are in microseconds.
size_t QuotaInCores(std::istream& quotaFile, std::istream& periodFile) {
    int64_t quota = 0;
    int64_t period = 0;
    const bool isLimited = quotaFile >> quota && periodFile >> period && quota > 0 && period > 0;
    return isLimited ? static_cast<size_t>(std::max<int64_t>(quota / period, 1)) : SIZE_MAX;
}

bool ListHas(const std::string& commaSeparated, const std::string& word) {
    return ("," + commaSeparated + ",").find("," + word + ",") != std::string::npos;
}

size_t CoresOf(const fs::path& group, bool isVersion2) {
    if (isVersion2) {
        std::ifstream quotaAndPeriod(group / "cpu.max");
        return QuotaInCores(quotaAndPeriod, quotaAndPeriod);
    }
    std::ifstream quota(group / "cpu.cfs_quota_us");
    std::ifstream period(group / "cpu.cfs_period_us");
    return QuotaInCores(quota, period);
}

size_t MemoryOf(const fs::path& group, bool isVersion2) {
    return isVersion2 ? ReadGroupLimit(group / "memory.max")
                      : std::min(ReadGroupLimit(group / "memory.limit_in_bytes"), InheritedMemoryLimit(group));
}

using LimitReader = size_t (*)(const fs::path& group, bool isVersion2);

/// Visits each group from the mount's down to `own`, if the mount shows that one.
size_t LowestDownTo(const fs::path& own, const GroupMount& mount, LimitReader limitOf) {
    const fs::path below = own.lexically_relative(mount.group);
    if (below.empty() || *below.begin() == "..") {
        return SIZE_MAX;
    }
    fs::path group = mount.point;
    size_t lowest = limitOf(group, mount.isVersion2);
    for (const fs::path& name : below) {
        if (name != ".") {
            lowest = std::min(lowest, limitOf(group /= name, mount.isVersion2));
        }
    }
    return lowest;
}

size_t LowestLimit(const fs::path& root, const std::vector<GroupMount>& mounts, const std::string& controller,
                   LimitReader limitOf) {
    size_t lowest = SIZE_MAX;

    // A line for each hierarchy: "id:controllers:group". That of version 2 has no controllers.
    std::ifstream file(root / "proc/self/cgroup");
    std::string id;
    std::string controllers;
    std::string group;
    while (std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, group)) {
        for (const GroupMount& mount : mounts) {
            if (mount.isVersion2 ? controllers.empty()
                                 : ListHas(controllers, controller) && ListHas(mount.options, controller)) {
                lowest = std::min(lowest, LowestDownTo(group, mount, limitOf));
            }
        }
    }
    return lowest;
}

const ControlGroupLimits& OwnGroupLimits() {
    static const ControlGroupLimits limits = ReadControlGroupLimits();
    return limits;
}

} // namespace

ControlGroupLimits ReadControlGroupLimits(const std::string& root) {
    const std::vector<GroupMount> mounts = ReadGroupMounts(root);
    return {LowestLimit(root, mounts, "memory", MemoryOf), LowestLimit(root, mounts, "cpu", CoresOf)};
}

size_t UsableCores() {
    cpu_set_t allowed;
    const size_t cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? static_cast<size_t>(CPU_COUNT(&allowed))
                                                                              : std::thread::hardware_concurrency();
    return std::max<size_t>(std::min(cores, OwnGroupLimits().cores), 1);
}

size_t UsableMemory() {
    // A 32-bit process may run on a machine with more memory than it has addresses.
    const uint64_t physical =
        static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
    const auto bytes = std::min<uint64_t>({physical, OwnGroupLimits().memoryBytes, uint64_t{PTRDIFF_MAX}});
    rlimit addresses{};
    return static_cast<size_t>(getrlimit(RLIMIT_AS, &addresses) == 0 ? std::min<uint64_t>(bytes, addresses.rlim_cur)
                                                                     : bytes);
}

} // namespace tenon
