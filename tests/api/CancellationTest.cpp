#include "CancelAtEachCheck.hpp"
#include "Checks.hpp"

#include <tenon/Cancellation.hpp>

#include <limits>
#include <thread>

namespace test {
namespace {

using namespace std::chrono_literals;
using tenon::CancelledException;
using tenon::CancelScope;
using tenon::CancelToken;
using tenon::DeadlineException;

/// Two dense layers with a function between them.
Net TwoDenseLayers(unsigned int rows, unsigned int width) {
    Net net;
    Slot x = net.Input(Random({{rows, width}, DataType::Float32}, 1));
    for (uint32_t layer = 0; layer < 2; ++layer) {
        const Slot weights = net.Constant(Random({{width, width}, DataType::Float32}, 2 + layer));
        x = net.Activate(ActivationFunction::TanH,
                         Net::Then(net->AddFullyConnectedLayer(FullyConnectedDescriptor()), {x, weights}));
    }
    net.Output(x);
    return net;
}

TEST_SUITE_BEGIN("api");

TEST_CASE("A load can be cancelled at each of its checks, without a warning or a leak") {
    const Net net = TwoDenseLayers(2, 8);
    const std::vector<uint8_t> saved = Saved(*net);
    const size_t memory = tenon::MemoryInUse();
    const CapturedLog log;
    CHECK(CancelAtEachCheck([&] { net.Load(); }) > 4);
    CHECK(CancelAtEachCheck([&] { Model::FromBytes(saved.data(), saved.size()); }) > 4);
    CHECK(CancelAtEachCheck([] { const Model model(TENON_DIGITS_MODEL); }, 3) > 4);
    CHECK(log.Text().empty());
    CHECK(tenon::MemoryInUse() == memory);
}

TEST_CASE("A run can be cancelled within a layer, and the next one gives the right result") {
    const Net net = TwoDenseLayers(256, 128);
    for (const tenon::ModelOptions& options : {On("CpuRef"), OnCpuAcc(InstructionSets()[0], 3)}) {
        CAPTURE(Describe(options));
        const Model model = net.Load(options);
        const std::vector<Array> expected = model.Run(net.inputs);
        const bool isReference = options.backends[0] == "CpuRef";
        std::vector<Array> outputs;
        const size_t checks = CancelAtEachCheck([&] { model.Run(net.inputs, outputs); }, isReference ? 20'000 : 1);
        CHECK(checks >= (isReference ? 1000 : 1));
        CheckSame(outputs, expected);
    }
}

TEST_CASE("Planning for new sizes can be cancelled, and leaves the model usable") {
    const Model model(TENON_DIGITS_MODEL);
    tenon::Dims dims = tenon::DimsOf(model.Inputs()[0].info);
    dims[0] = 3;
    TensorInfo batch = model.Inputs()[0].info;
    batch.SetShape(tenon::ShapeOf(dims));
    const std::vector<Array> inputs = {Random(batch, 1)};
    std::vector<Array> outputs;
    CHECK(CancelAtEachCheck([&] { model.Run(inputs, outputs); }, 3) > 0);
    CheckSame(outputs, Model(TENON_DIGITS_MODEL).Run(inputs));
}

TEST_CASE("Another thread's token stops an endless series of runs") {
    const Net net = TwoDenseLayers(2, 8);
    const Model model = net.Load();
    CancelToken token;
    {
        const CancelScope scope(token);
        const CancelScope inner(1h);
        model.Run(net.inputs);
        const std::jthread canceller([&] {
            model.Run(net.inputs);
            token.Cancel();
            CHECK_NOTHROW(model.Run(net.inputs)); // a scope is its own thread's
        });
        const auto runForever = [&] {
            while (true) {
                model.Run(net.inputs);
            }
        };
        CHECK(MessageOf<CancelledException>(runForever) == "it was cancelled");
    }
    CHECK_NOTHROW(model.Run(net.inputs));
}

TEST_CASE("A deadline stops Optimize and EnqueueWorkload, and a far one doesn't") {
    Net net = TwoDenseLayers(2, 8);
    const IRuntimePtr runtime = IRuntime::Create({});
    OptimizerOptionsOpaque options;
    options.SetShapeInferenceMethod(ShapeInferenceMethod::InferAndValidate);
    const auto optimize = [&] { return Optimize(*net, {"CpuAcc", "CpuRef"}, runtime->GetDeviceSpec(), options); };
    std::vector<Array> outputs = net.Run();
    TensorInfo input = net.inputs[0].Info();
    input.SetConstant();
    NetworkId id = 0;
    REQUIRE(runtime->LoadNetwork(id, optimize()) == Status::Success);
    const auto enqueue = [&] {
        return runtime->EnqueueWorkload(id, {{0, ConstTensor(input, net.inputs[0].Data())}},
                                        {{0, Tensor(outputs[0].Info(), outputs[0].Data())}});
    };
    for (const double seconds : {0.0, -1e300}) {
        const CancelScope scope{std::chrono::duration<double>(seconds)};
        CHECK_THROWS_AS(optimize(), DeadlineException);
        CHECK_THROWS_AS(enqueue(), DeadlineException);
    }
    const CancelScope scope(std::chrono::hours::max());
    CHECK(enqueue() == Status::Success);
    CHECK_THROWS_AS(CancelToken(std::chrono::duration<double>(std::numeric_limits<double>::quiet_NaN())),
                    InvalidArgumentException);
}

TEST_SUITE_END();

} // namespace
} // namespace test
