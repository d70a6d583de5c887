#include "Allocations.hpp"
#include "Checks.hpp"
#include "Examples.hpp"
#include "RandomGraph.hpp"

namespace test {
namespace {

using enum DataType;

int64_t AllocationsOfRun(const Model& model, const std::vector<Array>& inputs) {
    std::vector<Array> outputs = model.Run(inputs);
    const int64_t before = Allocations::made;
    model.Run(inputs, outputs);
    return Allocations::made - before;
}

TEST_CASE("A run on CpuAcc allocates nothing, whatever the layer") {
    const int64_t atFirst = Allocations::made;
    for (const Example& example : Examples()) {
        for (const DataType type : {Float32, QAsymmS8}) {
            CAPTURE(example.name);
            Net net;
            if (!example.name.starts_with("DetectionPostProcess") && TryToAdd(net, example, type, false)) {
                CHECK(AllocationsOfRun(net.Load(OnCpuAcc("")), net.inputs) == 0);
            }
        }
    }
    CHECK(Allocations::made > atFirst);
}

TEST_CASE("Nor does one on several threads") {
    for (uint32_t seed = 0; seed < 4; ++seed) {
        const Net net = RandomGraph({seed, seed % 2 == 0 ? Float32 : QAsymmU8, {1, 45, 47, 24}});
        CHECK(AllocationsOfRun(net.Load(OnCpuAcc("", 3)), net.inputs) == 0);
    }
}

} // namespace
} // namespace test
