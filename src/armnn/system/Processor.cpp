#include <tenon/Processor.hpp>
#include <tenon/Resources.hpp>

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>

// The files are described in Linux's Documentation/ABI, under sysfs-devices-system-cpu.
namespace tenon {
namespace {

/// Empty if there is no such file.
std::string FirstWordOf(const std::string& path) {
    std::string word;
    std::ifstream(path) >> word;
    return word;
}

/// The number that a file starts with, or 0.
size_t NumberInFile(const std::string& path) { return std::strtoul(FirstWordOf(path).c_str(), nullptr, 10); }

/// How many CPUs a list such as "0-3,8" has. At least 1.
size_t CountOfCpuList(const std::string& list) {
    size_t count = 0;
    std::istringstream ranges(list);
    for (std::string range; std::getline(ranges, range, ',');) {
        char* rest = nullptr;
        const size_t first = std::strtoul(range.c_str(), &rest, 10);
        const size_t last = *rest == '-' ? std::strtoul(rest + 1, nullptr, 10) : first;
        count += std::max(first, last) - first + 1;
    }
    return std::max<size_t>(count, 1);
}

struct PhysicalCore {
    std::string folder; ///< of one of its hardware threads
    size_t threads = 1;
    size_t capacity = 0; ///< its speed beside the others, or 0 if the system takes all to be alike
};

std::vector<PhysicalCore> ListCores(const std::vector<size_t>& cpus, const std::string& root) {
    std::map<std::string, PhysicalCore> bySiblings;
    for (const size_t cpu : cpus) {
        const std::string folder = root + "/sys/devices/system/cpu/cpu" + std::to_string(cpu);
        const std::string siblings = FirstWordOf(folder + "/topology/thread_siblings_list");
        bySiblings[siblings.empty() ? folder : siblings] = {folder, CountOfCpuList(siblings),
                                                            NumberInFile(folder + "/cpu_capacity")};
    }
    std::vector<PhysicalCore> cores;
    cores.reserve(bySiblings.size());
    for (const auto& entry : bySiblings) {
        cores.push_back(entry.second);
    }
    return cores;
}

std::vector<PhysicalCore> BigCoresAmong(std::vector<PhysicalCore> cores) {
    size_t fastest = 0;
    for (const PhysicalCore& core : cores) {
        fastest = std::max(fastest, core.capacity);
    }
    std::erase_if(cores, [&](const PhysicalCore& core) { return core.capacity != 0 && 2 * core.capacity <= fastest; });
    return cores;
}

/// A Processor with the caches of one core.
Processor CachesOf(const PhysicalCore& core) {
    Processor caches;
    for (size_t index = 0;; ++index) {
        const std::string folder = core.folder + "/cache/index" + std::to_string(index);
        const size_t level = NumberInFile(folder + "/level");
        if (level == 0) {
            return caches;
        }
        const size_t bytes = NumberInFile(folder + "/size") << 10; // as in "48K"
        if (bytes == 0 || FirstWordOf(folder + "/type") == "Instruction") {
            continue;
        }
        if (level == 1) {
            caches.l1Bytes = bytes;
            continue;
        }
        if (level == 2) {
            const size_t sharers = CountOfCpuList(FirstWordOf(folder + "/shared_cpu_list")) / core.threads;
            caches.l2Bytes = bytes / std::max<size_t>(sharers, 1);
        }
        caches.l3Bytes = bytes; // the levels come in order
    }
}

/// Empty if the machine has more CPUs than a cpu_set_t holds.
std::vector<size_t> AllowedCpus() {
    std::vector<size_t> cpus;
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) {
        for (size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
            if (CPU_ISSET(cpu, &allowed)) {
                cpus.push_back(cpu);
            }
        }
    }
    return cpus;
}

} // namespace

Processor ReadProcessor(const std::vector<size_t>& cpus, const std::string& root) {
    const std::vector<PhysicalCore> cores = ListCores(cpus, root);
    const std::vector<PhysicalCore> big = BigCoresAmong(cores);
    if (big.empty()) {
        return {};
    }

    // Cores of one speed are of one kind, so a server's many need not all be read.
    Processor processor = CachesOf(big[0]);
    for (const PhysicalCore& core : big) {
        if (core.capacity != big[0].capacity || core.threads != big[0].threads) {
            const Processor other = CachesOf(core);
            processor.l1Bytes = std::min(processor.l1Bytes, other.l1Bytes);
            processor.l2Bytes = std::min(processor.l2Bytes, other.l2Bytes);
            processor.l3Bytes = std::min(processor.l3Bytes, other.l3Bytes);
        }
    }
    processor.bigCores = big.size();
    processor.littleCores = cores.size() - big.size();
    return processor;
}

const Processor& ThisProcessor() {
    static const Processor processor = ReadProcessor(AllowedCpus());
    return processor;
}

size_t DefaultThreads() {
    const std::vector<size_t> cpus = AllowedCpus();
    return cpus.empty() ? UsableCores() : std::min(BigCoresAmong(ListCores(cpus, "/")).size(), UsableCores());
}

} // namespace tenon
