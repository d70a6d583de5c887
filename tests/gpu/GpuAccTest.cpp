#include "Buffers.hpp"
#include "RandomGraph.hpp"
#include "Scoped.hpp"

#include <tenon/Files.hpp>

#include <thread>

namespace test {
namespace {

using enum DataType;

TEST_SUITE_BEGIN("gpu");

TEST_CASE("Graphs split over GpuAcc and CpuAcc give CpuRef's bytes") {
    const CapturedLog missedHints;
    for (uint32_t seed = 0; seed < 6; ++seed) {
        CAPTURE(seed);
        const DataType type = std::array{QAsymmS8, QAsymmU8, Float32}[seed % 3];
        const Net net = RandomGraph({seed, type, {1, 3, 4, 4 + seed}, type != Float32, {"GpuAcc", "GpuAcc", "CpuAcc"}});
        const Model model = net.Load(OnGpu({}, {"GpuAcc", "CpuAcc"}));
        CHECK((BackendsOf(model) == std::set<std::string>{"CpuAcc", "GpuAcc"}));
        CheckSame(model.Run(net.inputs), net.Run(On("CpuRef")));
    }
}

TEST_CASE("A clamp is applied after each kind of anchor") {
    const ActivationDescriptor clamp(ActivationFunction::BoundedReLu, 1, 0.5F);
    Net net;
    for (const DataType type : {DataType::Float32, DataType::QAsymmS8}) {
        const Slot x = net.Input(Reals({{1, 2, 2, 2}, type, 0.25F, 3}, {-3, 2, 0.75F, -1, 4, 0, -2, -2}));
        const Slot rows = net.Input(Stored({{2, 1}, DataType::Signed32}, {0, 0}));
        Pooling2dDescriptor pooling;
        pooling.m_PoolWidth = pooling.m_PoolHeight = pooling.m_StrideX = pooling.m_StrideY = 1;
        pooling.m_DataLayout = DataLayout::NHWC;
        for (const Slot anchor :
             {Net::Then(net->AddGatherLayer(GatherDescriptor(0)), {x, rows}),
              Net::Then(net->AddGatherNdLayer(), {x, rows}), Net::Then(net->AddPooling2dLayer(pooling), {x}),
              Net::Then(net->AddMeanLayer({{3}, true}), {x}), Net::Then(net->AddBatchMatMulLayer({}), {x, x})}) {
            net.Output(net.Activate(clamp, anchor));
        }
    }
    const Slot places = Net::Then(net->AddArgMinMaxLayer({}), {net.Input(Floats({2, 4}, {9, 8, 7, 1, 1, 2, 3, 4}))});
    net.Output(net.Activate({ActivationFunction::BoundedReLu, 2, 1}, places));
    const std::vector<Array> outputs = net.Run(OnGpu());
    CheckSame(outputs, net.Run(On("CpuRef")));
    CHECK(outputs[0].ToReals()[0] == 0.5F);
    CHECK(StoredValues(outputs.back()) == std::vector<int64_t>{2, 1});
}

TEST_CASE("Inputs and outputs can be the caller's cl_mem") {
    const Net net = TwoResults();
    const std::vector<Array> expected = net.Run(On("CpuRef"));
    const Model model = net.Load(OnGpu());
    OnDevice a(net.inputs[0]);
    OnDevice first(net.inputs[1]);
    Array b = net.inputs[1];
    Array second = b;
    const auto run = [&](std::vector<tenon::PortBuffer> inputs, std::vector<tenon::PortBuffer> outputs) {
        model.Run(inputs, outputs);
    };
    run({a.Port(), {b.Data()}}, {first.Port(), {second.Data()}});
    CheckSame({first.Read(), second}, expected);

    run({a.Port(), {b.Data()}}, {a.Port(), first.Port()}); // over an input that a later kernel reads
    CheckSame({a.Read(), first.Read()}, expected);
    CheckSame(model.Run(net.inputs), expected);

    const OnDevice small(Floats({1}, {0}));
    CheckHas(MessageOf([&] { run({small.Port(), a.Port()}, {first.Port(), {second.Data()}}); }),
             {"has 4 bytes, but its tensor takes 280"});
    const std::vector ports = {a.Port(), first.Port()};
    CheckHas(MessageOf([&] { net.Load().Run(ports, ports); }), {"no layer runs there"});
}

TEST_CASE("Many threads run one network") {
    const Net net = TwoResults();
    const Model model = net.Load(OnGpu());
    const Model reference = net.Load(On("CpuRef"));
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (uint32_t thread = 0; thread < 4; ++thread) {
        threads.emplace_back([&, thread] {
            for (uint32_t run = 0; run < 20; ++run) {
                const std::vector<Array> inputs = {Random({{70}, Float32}, 100 * thread + run), net.inputs[1]};
                CheckSame(model.Run(inputs), reference.Run(inputs));
            }
        });
    }
}

TEST_CASE("A zero divisor fails the run with its layer's name, and only that run") {
    Net net;
    const Slot x = net.Input(Stored({{2}, Signed32}, {4, 0}));
    net.Output(Net::Then(net->AddDivisionLayer("ratio"), {net.Binary(BinaryOperation::Add, x, x), x}));
    const Model model = net.Load(OnGpu());
    CheckHas(MessageOf<RuntimeException>([&] { model.Run(net.inputs); }), {"'ratio' (Division)", "divided by zero"});
    CheckSame(model.Run({Stored({{2}, Signed32}, {4, 1})}), {Stored({{2}, Signed32}, {2, 2})});
}

TEST_CASE("Fp16 and fast math cost some accuracy, and only when asked for") {
    Net net;
    const Slot third = net.Binary(BinaryOperation::Div, net.Input(Floats({2}, {1, 2})), net.Constant(Floats({1}, {3})));
    net.Output(net.Activate(ActivationFunction::Sigmoid, third));
    const std::vector<Array> expected = net.Run(On("CpuRef"));
    CheckSame(net.Run(OnGpu()), expected, {.relative = 1e-6});
    CheckSame(net.Run(OnGpu({{"FastMathEnabled", true}})), expected, {.relative = 1e-3});

    tenon::ModelOptions halves = OnGpu();
    halves.reduceFp32ToFp16 = true;
    halves.fusion = false;
    const std::vector<Array> rough = net.Run(halves);
    CheckSame(rough, expected, {.relative = 1e-3});
    CHECK(tenon::Difference(rough[0], expected[0], {.relative = 1e-5}).has_value());
    CheckSame(SmallConvolution(Float32).Run(halves), SmallConvolution(Float32).Run(On("CpuRef")), {.ofLargest = 2e-3});
}

TEST_CASE("Half precision leaves a norm of an outlier and a product of bytes as they are") {
    Net net;
    Array row = Random({{1, 12, 12, 1}, Float32}, 1);
    row.As<float>()[5] = 3000;
    InstanceNormalizationDescriptor norm;
    norm.m_DataLayout = DataLayout::NHWC;
    net.Output(Net::Then(net->AddInstanceNormalizationLayer(norm), {net.Input(row)}));
    const auto bytes = [&](uint32_t seed) { return net.Input(Random({{1, 40, 40}, QAsymmS8, 0.1F, 3}, seed)); };
    net.Output(Net::Then(net->AddBatchMatMulLayer({}), {bytes(2), bytes(3)}, {{1, 40, 40}, QAsymmS8, 8, 0}));
    tenon::ModelOptions halves = OnGpu();
    halves.precision = tenon::Precision::Half;
    CheckSame(net.Run(halves), net.Run(On("CpuRef")), {.ofLargest = 1e-5});
}

TEST_CASE("The profiler gets each kernel's time") {
    const Net net = SmallConvolution(Float32);
    const Model model = net.Load(OnGpu());
    std::map<std::string, std::chrono::nanoseconds> times;
    const tenon::Observer observer{
        [&](const tenon::Event& event) { times[model.Report().steps[event.step].workload] = event.duration; }, nullptr};
    std::vector<Array> outputs;
    model.Run(net.inputs, outputs, &observer);
    CHECK(times["ClConvolution2dFloat32"].count() > 0);
    CheckSame(outputs, model.Run(net.inputs));
}

TEST_CASE("A device is chosen by a part of its name") {
    const std::string name = gpu::Context::Default().DeviceName();
    CHECK(tenon::ListBackends(OnGpu({{"Device", name.substr(1, 6)}})).at(2).description.starts_with(name));
    CheckHas(tenon::ListBackends(OnGpu({{"Device", "Abacus"}})).at(2).description, {"'Abacus'", name});
}

// CI also runs these under Oclgrind.
TEST_SUITE_BEGIN("gpu_kernels");

TEST_CASE("A convolution is right at each kind of work size, which a tuning file of version 1 sets") {
    const TemporaryFolder folder;
    const char* sizes[] = {
        R"("TILE_PIXELS": 8, "TILE_VECTORS": 2, "ACROSS": 2, "DOWN": 2, "SLICES": 2, "GROUP_SIZE": 8)",
        R"("TILE_PIXELS": 1, "TILE_VECTORS": 1, "ACROSS": 4, "DOWN": 4, "SLICES": 2, "GROUP_SIZE": 32)",
        R"("TILE_PIXELS": 4, "TILE_VECTORS": 1, "ACROSS": 1, "DOWN": 1, "SLICES": 1, "GROUP_SIZE": 1)"};
    for (const DataType type : {Float32, QAsymmU8}) {
        const Net net = SmallConvolution(type);
        for (const char* size : sizes) {
            std::ostringstream json;
            json << R"({"format_version": 1, "devices": {")" << gpu::Context::Default().DeviceName()
                 << R"(": {"Convolution2d )" << NameOf(type) << R"([1,4,5,32] by [10,3,3,32] to [1,3,5,10]": {)" << size
                 << "}}}}";
            tenon::WriteFiles({{folder / "tuning", json.view()}});
            const tenon::ModelOptions options = OnGpu({{"TuningFile", folder / "tuning"},
                                                       {"SaveCachedNetwork", true},
                                                       {"CachedNetworkFilePath", folder / "net"}});
            CheckSame(net.Run(options), net.Run(On("CpuRef")), tenon::ToleranceOf("Convolution2d", type));
            const tenon::AlignedVector<char> program = tenon::ReadFile(folder / "net");
            const std::string groupSize = std::strrchr(size, ' ');
            CheckHas({program.begin(), program.end()}, {"#define GROUP_SIZE" + groupSize + "\n"});
        }
    }
}

TEST_CASE("Each kind of kernel is right at odd sizes") {
    for (const auto& [type, channels] :
         {std::pair(Float32, 7U), std::pair(QAsymmS8, 12U), std::pair(QAsymmU8, 5U), std::pair(Float16, 4U)}) {
        Net net;
        const auto random = [&, of = type](const TensorShape& shape) {
            return Random({shape, of, 0.02F, 3}, shape[1]);
        };
        const Slot image = net.Input(random({2, 9, 11, channels}));
        DepthwiseConvolution2dDescriptor depthwise;
        Pooling2dDescriptor pooling;
        depthwise.m_DataLayout = pooling.m_DataLayout = DataLayout::NHWC;
        depthwise.m_PadBottom = depthwise.m_PadLeft = pooling.m_PadTop = pooling.m_PadRight = 1;
        depthwise.m_StrideX = pooling.m_StrideX = pooling.m_StrideY = pooling.m_PoolWidth = pooling.m_PoolHeight = 2;
        net.Output(Net::Then(net->AddDepthwiseConvolution2dLayer(depthwise),
                             {image, net.Constant(random({1, 3, 3, channels}))}));
        net.Output(Net::Then(net->AddFullyConnectedLayer({}), {image, net.Constant(random({channels, 5}))}));
        net.Output(Net::Then(net->AddPooling2dLayer(pooling), {image}));
        net.Output(Net::Then(net->AddMeanLayer({{1, 2}, false}), {image}));
        net.Output(Net::Then(net->AddMeanLayer({{2, 3}, false}), {image}));
        net.Output(Net::Then(net->AddSoftmaxLayer({}), {image}));
        net.Output(Net::Then(net->AddPadLayer({{{0, 0}, {1, 0}, {0, 2}, {0, 0}}, 1}), {image}));
        net.Output(Net::Then(net->AddTransposeLayer({{3, 0, 2, 1}}), {image}));
        net.Output(net.Activate(ActivationFunction::Elu,
                                net.Binary(BinaryOperation::Mul, image, net.Input(random({9, 1, channels})))));
        CheckSame(net.Run(OnGpu()), net.Run(On("CpuRef")),
                  tenon::ToleranceOf(IsQuantizedType(type) ? "Softmax" : "Mean", type));
    }
}

} // namespace
} // namespace test
