// How loading grows with the graph: each large graph at 10,000 and at 100,000 layers, from a .tenon file.
//
//     load_scaling [BACKEND]

#include "LargeGraphs.hpp"
#include "Scoped.hpp"

#include <tenon/Files.hpp>

#include <fmt/core.h>
#include <malloc.h>

#include <chrono>

namespace {

struct Cost {
    double seconds = INFINITY;
    double mebibytes = 0;
};

double HeapMebibytes() {
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd) / (1 << 20);
}

/// The best of three loads, and what the loaded model keeps.
Cost Measure(const test::Net& net, const std::string& backend) {
    const test::TemporaryFolder folder;
    const std::vector<uint8_t> bytes = test::Saved(*net);
    tenon::WriteFiles({{folder / "model.tenon", {reinterpret_cast<const char*>(bytes.data()), bytes.size()}}});
    Cost cost;
    for (int round = 0; round < 3; ++round) {
        const double before = HeapMebibytes();
        const auto start = std::chrono::steady_clock::now();
        const tenon::Model model(folder / "model.tenon", test::On(backend));
        const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
        cost = {std::min(cost.seconds, time.count()), HeapMebibytes() - before};
    }
    return cost;
}

} // namespace

int main(int argc, char** argv) {
    const std::string backend = argc > 1 ? argv[1] : "CpuAcc";
    fmt::print("| Graph | 10,000 layers, s | 100,000, s | Ratio | 10,000 layers, MiB | 100,000, MiB |\n"
               "| --- | ---: | ---: | ---: | ---: | ---: |\n");
    for (const auto& [name, make] : test::LargeGraphs()) {
        const Cost small = Measure(make(10'000), backend);
        const Cost large = Measure(make(100'000), backend);
        fmt::print("| {} | {:.2f} | {:.2f} | {:.1f} | {:.0f} | {:.0f} |\n", name, small.seconds, large.seconds,
                   large.seconds / small.seconds, small.mebibytes, large.mebibytes);
    }
}
