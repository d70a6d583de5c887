#include "Allocations.hpp"
#include "Checks.hpp"
#include "Examples.hpp"
#include "LoopModel.hpp"
#include "RandomGraph.hpp"
#include "SequenceModel.hpp"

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
            if (TryToAdd(net, example, type, false)) {
                CHECK(AllocationsOfRun(net.Load(OnCpuAcc("")), net.inputs) == 0);
            }
        }
    }
    CHECK(Allocations::made > atFirst);
}

TEST_CASE("A run on several threads allocates nothing") {
    for (uint32_t seed = 0; seed < 4; ++seed) {
        const Net net = RandomGraph({seed, seed % 2 == 0 ? Float32 : QAsymmU8, {1, 45, 47, 24}});
        CHECK(AllocationsOfRun(net.Load(OnCpuAcc("", 3)), net.inputs) == 0);
    }
}

TEST_CASE("Runs that go back and forth between shapes that were seen before allocate nothing") {
    const Model model = LoadSequenceModel(OnCpuAcc(""));
    const std::vector<Array> inputs[] = {Sequence(9), Sequence(1), Sequence(4, 2)};
    std::vector<Array> outputs;
    int64_t made = 0;
    for (int round = 0; round < 2; ++round) {
        made = -Allocations::made;
        std::ranges::for_each(inputs, [&](const std::vector<Array>& some) { model.Run(some, outputs); });
        made += Allocations::made;
    }
    CHECK(made == 0);
}

TEST_CASE("A run of a loop with sizes that were seen before allocates nothing") {
    const Model model = LoadLoopModel(OnCpuAcc(""));
    model.Run(LoopInputs(9));
    CHECK(AllocationsOfRun(model, LoopInputs(9)) == 0);
}

TEST_CASE("Ten thousand shapes take no more memory than a thousand") {
    const Model model = LoadSequenceModel(OnCpuAcc(""));
    const auto plan = [&](size_t first, size_t end) {
        for (size_t shape = first; shape < end; ++shape) {
            model.ForInputs({{2 + shape / 100, 2 + shape % 100, kSequenceWidth}});
        }
        model.Run(Sequence(3, 2));
        return std::pair(Allocations::alive.load(), tenon::MemoryInUse());
    };
    const auto [blocks, bytes] = plan(0, 1000);
    const auto [laterBlocks, laterBytes] = plan(1000, 10'000);
    CHECK(laterBlocks <= blocks + blocks / 20);
    CHECK(laterBytes <= bytes + bytes / 20);
}

TEST_CASE("A million runs and a thousand loads leave as many blocks as there were") {
    Net net;
    const TensorInfo info({4}, Float32, 0, 0, true);
    net.Output(net.Activate(ActivationFunction::ReLu, net.Input(Floats({4}, {1, -2, 3, -4})), {{4}, Float32}));
    Array result({{4}, Float32});
    const InputTensors inputs = {{0, ConstTensor(info, net.inputs[0].Data())}};
    const OutputTensors outputs = {{0, Tensor(result.Info(), result.Data())}};
    const IRuntimePtr runtime = IRuntime::Create({});
    OptimizerOptionsOpaque options;
    options.SetShapeInferenceMethod(ShapeInferenceMethod::InferAndValidate);
    options.SetProfilingEnabled(true);
    const auto loadAndRun = [&](const char* backend, int runs) {
        NetworkId id = -1;
        runtime->LoadNetwork(id, Optimize(*net, {backend}, runtime->GetDeviceSpec(), options));
        runtime->EnqueueWorkload(id, inputs, outputs);
        const int64_t before = Allocations::alive;
        for (int run = 1; run < runs; ++run) {
            runtime->EnqueueWorkload(id, inputs, outputs);
        }
        const int64_t growth = Allocations::alive - before;
        CHECK(growth == 0);
        CHECK(runtime->UnloadNetwork(id) == Status::Success);
    };
    for (const char* backend : {"CpuRef", "CpuAcc"}) {
        loadAndRun(backend, 500'000);
        const Model first(TENON_DIGITS_MODEL, On(backend));
        const int64_t before = Allocations::alive;
        for (int load = 0; load < 500; ++load) {
            loadAndRun(backend, 1);
            Model(TENON_DIGITS_MODEL, On(backend));
        }
        const int64_t growth = Allocations::alive - before;
        CHECK(growth == 0);
        CHECK(result == Floats({4}, {1, 0, 3, 0}));
    }
}

} // namespace
} // namespace test
