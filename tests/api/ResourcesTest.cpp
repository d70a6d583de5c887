#include "Checks.hpp"
#include "Scoped.hpp"

#include <tenon/Resources.hpp>

#include <fstream>
#include <map>

namespace test {
namespace {

/// The memory and the cores that a mock of /proc and /sys allows.
std::pair<size_t, size_t> LimitsOfTree(const std::map<std::string, std::string>& files) {
    const TemporaryFolder root;
    for (const auto& [path, text] : files) {
        std::filesystem::create_directories(std::filesystem::path(root / path).parent_path());
        std::ofstream(root / path) << text << '\n';
    }
    const tenon::ControlGroupLimits limits = tenon::ReadControlGroupLimits(root.Path());
    return {limits.memoryBytes, limits.cores};
}

using MemoryAndCores = std::pair<size_t, size_t>;

TEST_SUITE_BEGIN("limits");

TEST_CASE("In version 2 of control groups, the lowest limit of a service and of the slices above it counts") {
    CHECK(LimitsOfTree({{"proc/self/cgroup", "0::/a.slice/b:c.service"},
                        {"proc/self/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                                                "30 22 0:26 / /my\\040groups rw shared:4 - cgroup2 cgroup2 rw"},
                        {"my groups/a.slice/memory.max", "max"},
                        {"my groups/a.slice/cpu.max", "250000 100000"},
                        {"my groups/a.slice/b:c.service/memory.max", "2000"},
                        {"my groups/a.slice/b:c.service/cpu.max", "max 100000"},
                        {"my groups/a.slice/other.service/memory.max", "10"}}) == MemoryAndCores(2000, 2));
}

TEST_CASE("In version 1 of control groups, each controller has its own nested group") {
    CHECK(LimitsOfTree({{"proc/self/cgroup", "5:cpuset:/x\n4:memory:/a/b\n3:cpu,cpuacct:/c/d\n0::/"},
                        {"proc/self/mountinfo", "31 30 0:27 / /g/memory rw - cgroup cgroup rw,memory\n"
                                                "32 30 0:28 / /g/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
                                                "33 30 0:29 / /g/unified rw - cgroup2 cgroup2 rw"},
                        {"g/memory/a/memory.limit_in_bytes", "3000"},
                        {"g/memory/a/b/memory.limit_in_bytes", "9223372036854771712"},
                        {"g/memory/c/memory.limit_in_bytes", "10"},
                        {"g/cpu,cpuacct/c/cpu.cfs_quota_us", "-1"},
                        {"g/cpu,cpuacct/c/cpu.cfs_period_us", "100000"},
                        {"g/cpu,cpuacct/c/d/cpu.cfs_quota_us", "50000"},
                        {"g/cpu,cpuacct/c/d/cpu.cfs_period_us", "100000"}}) == MemoryAndCores(3000, 1));
}

TEST_CASE("A container's mount starts at its own control group, and another group's mount doesn't count") {
    std::map<std::string, std::string> files = {{"proc/self/cgroup", "4:memory:/docker/one/job"},
                                                {"proc/self/mountinfo",
                                                 "31 30 0:27 /docker/one /g ro - cgroup cgroup rw,memory\n"
                                                 "32 30 0:27 /docker/two /other ro - cgroup cgroup rw,memory"},
                                                {"g/memory.limit_in_bytes", "5000"},
                                                {"other/memory.limit_in_bytes", "10"}};
    CHECK(LimitsOfTree(files) == MemoryAndCores(5000, SIZE_MAX));
    files["g/job/memory.limit_in_bytes"] = "4000";
    CHECK(LimitsOfTree(files).first == 4000);
    files["g/memory.stat"] = "cache 1\nhierarchical_memory_limit 3000\nhierarchical_memsw_limit 20";
    CHECK(LimitsOfTree(files).first == 3000);
}

TEST_CASE("A container with its own namespace finds its limits at the top, and without control groups there are none") {
    CHECK(LimitsOfTree({{"proc/self/cgroup", "0::/"},
                        {"proc/self/mountinfo", "30 22 0:26 / /sys/fs/cgroup ro - cgroup2 cgroup rw"},
                        {"sys/fs/cgroup/memory.max", "7000"},
                        {"sys/fs/cgroup/cpu.max", "300000 100000"}}) == MemoryAndCores(7000, 3));
    CHECK(LimitsOfTree({}) == MemoryAndCores(SIZE_MAX, SIZE_MAX));
}

TEST_SUITE_END();

} // namespace
} // namespace test
