#include "Checks.hpp"
#include "Scoped.hpp"

#include <tenon/Processor.hpp>
#include <tenon/Resources.hpp>

#include <fstream>

namespace test {
namespace {

/// A mock of /sys/devices/system/cpu.
struct CpuTree {
    void Write(size_t cpu, const std::string& name, const std::string& text) const {
        const std::filesystem::path path(root / ("sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/" + name));
        std::filesystem::create_directories(path.parent_path());
        std::ofstream(path) << text << '\n';
    }

    void WriteCache(size_t cpu, int index, int level, const std::string& size, const std::string& sharers) const {
        const std::string folder = "cache/index" + std::to_string(index);
        Write(cpu, folder + "/level", std::to_string(level));
        Write(cpu, folder + "/type", index == 1 ? "Instruction" : "Unified");
        Write(cpu, folder + "/size", size);
        Write(cpu, folder + "/shared_cpu_list", sharers);
    }

    TemporaryFolder root;
};

TEST_SUITE_BEGIN("limits");

TEST_CASE("The hardware threads of a core count as one core, which has all of their caches") {
    const CpuTree tree;
    for (size_t cpu = 0; cpu < 4; ++cpu) {
        const std::string siblings = cpu % 2 == 0 ? "0,2" : "1,3";
        tree.Write(cpu, "topology/thread_siblings_list", siblings);
        tree.WriteCache(cpu, 0, 1, "48K", siblings);
        tree.WriteCache(cpu, 1, 1, "32K", siblings);
        tree.WriteCache(cpu, 2, 2, "2048K", siblings);
        tree.WriteCache(cpu, 3, 3, "107520K", "0-3");
    }
    const tenon::Processor processor = tenon::ReadProcessor({0, 1, 2, 3}, tree.root.Path());
    CHECK(processor.bigCores == 2);
    CHECK(processor.littleCores == 0);
    CHECK(processor.l1Bytes == 48 << 10);
    CHECK(processor.l2Bytes == 2 << 20);
    CHECK(processor.l3Bytes == 105 << 20);
    CHECK(tenon::ReadProcessor({0, 2}, tree.root.Path()).bigCores == 1);
}

TEST_CASE("Little cores are told from big ones, unless a process has no others") {
    const CpuTree tree;
    for (size_t cpu = 0; cpu < 6; ++cpu) {
        const bool isLittle = cpu < 4;
        tree.Write(cpu, "cpu_capacity", isLittle ? "381" : "1024");
        tree.WriteCache(cpu, 0, 1, isLittle ? "32K" : "64K", std::to_string(cpu));
        tree.WriteCache(cpu, 1, 1, "48K", std::to_string(cpu));
        tree.WriteCache(cpu, 2, 2, isLittle ? "512K" : "1024K", isLittle ? "0-3" : "4-5");
    }
    const tenon::Processor all = tenon::ReadProcessor({0, 1, 2, 3, 4, 5}, tree.root.Path());
    CHECK(all.bigCores == 2);
    CHECK(all.littleCores == 4);
    CHECK(all.l1Bytes == 64 << 10);
    CHECK(all.l2Bytes == 512 << 10);
    CHECK(all.l3Bytes == 1 << 20);

    const tenon::Processor little = tenon::ReadProcessor({0, 1, 2}, tree.root.Path());
    CHECK(little.bigCores == 3);
    CHECK(little.l2Bytes == 128 << 10);
}

TEST_CASE("Where the system describes nothing, each CPU is a big core with the usual caches") {
    const tenon::Processor processor = tenon::ReadProcessor({0, 1, 5}, CpuTree().root.Path());
    CHECK(processor.bigCores == 3);
    CHECK(processor.l2Bytes == tenon::Processor().l2Bytes);
    CHECK(tenon::DefaultThreads() >= 1);
    CHECK(tenon::DefaultThreads() <= tenon::UsableCores());
}

} // namespace
} // namespace test
