#include "Allocations.hpp"
#include "Checks.hpp"
#include "Examples.hpp"
#include "RandomGraph.hpp"
#include "Scoped.hpp"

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

/// Makes each allocation of `load` fail in turn. It must throw or give a right model, and leave nothing behind.
void CheckFailingAllocations(const std::function<Model()>& load, const std::vector<Array>& inputs) {
    const std::vector<Array> expected = load().Run(inputs);
    const size_t bytesBefore = tenon::MemoryInUse();
    int64_t failures = 0;
    for (bool isReached = true; isReached; ++failures) {
        const int64_t aliveBefore = Allocations::alive;
        Allocations::failing = Allocations::made + failures + 1;
        bool isRight = true;
        try {
            isRight = load().Run(inputs) == expected;
        } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch)
        }
        isReached = Allocations::made >= Allocations::failing.exchange(-1);
        const int64_t leaked = Allocations::alive - aliveBefore;
        CAPTURE(failures);
        REQUIRE(isRight);
        REQUIRE(leaked == 0);
    }
    CHECK(failures > 100);
    CHECK(tenon::MemoryInUse() == bytesBefore);
}

TEST_CASE("An allocation may fail at any point of a load and a run") {
    const std::vector<Array> digit = {Random(Model(TENON_DIGITS_MODEL).Inputs()[0].info, 1)};
    const TemporaryFolder folder;
    tenon::ConvertModel(TENON_DIGITS_MODEL, folder / "digits.tenon");
    CheckFailingAllocations([] { return Model(TENON_DIGITS_MODEL, OnCpuAcc("", 2)); }, digit);
    CheckFailingAllocations([&] { return Model(folder / "digits.tenon", On("CpuRef")); }, digit);

    Net net;
    const Slot image = net.Input(Random({{1, 3, 4, 5}, Float32}, 1));
    net.Output(Net::Then(net->AddLogSoftmaxLayer({}), {net.Binary(BinaryOperation::Mul, image, image)}));
    CheckFailingAllocations([&] { return net.Load(); }, net.inputs);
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
