#include "Checks.hpp"
#include "RandomGraph.hpp"

namespace test {
namespace {

using enum DataType;

std::vector<std::string> Workloads(const Net& net, const tenon::ModelOptions& options) {
    const Model model = net.Load(options);
    std::vector<std::string> names;
    for (const tenon::StepReport& step : model.Report().steps) {
        names.push_back(step.workload);
    }
    return names;
}

tenon::ModelOptions Unfused(tenon::ModelOptions options) {
    options.fusion = false;
    return options;
}

TEST_SUITE_BEGIN("fusion");

TEST_CASE("Random graphs give the same bytes fused and unfused, and quantized ones those of CpuRef") {
    const TensorShape shapes[] = {{1, 5, 7, 3}, {2, 3, 4, 17}, {1, 1, 1, 1}, {1, 9, 8, 32}};
    for (uint32_t seed = 0; seed < 160; ++seed) {
        const DataType type = std::array{Float32, QAsymmS8, QAsymmU8, Float16, QSymmS16}[seed % 5];
        const Net net = RandomGraph({seed, type, shapes[seed % 4], type != Float16 && type != QSymmS16});
        const std::vector<Array> reference = net.Run(On("CpuRef"));
        for (const std::string& isa : InstructionSets()) {
            INFO("seed ", seed, " on ", isa);
            const std::vector<Array> fused = net.Run(OnCpuAcc(isa));
            CheckSame(fused, net.Run(Unfused(OnCpuAcc(isa))));
            if (type != Float32) {
                CheckSame(fused, reference);
            }
        }
    }
}

TEST_CASE("Padding, a convolution, its clamp and a residual sum are one workload") {
    Net net;
    const Slot input = net.Input(Random({{1, 6, 6, 4}, Float32}, 1));
    Convolution2dDescriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    const Slot padded = Net::Then(net->AddPadLayer({{{0, 0}, {1, 1}, {1, 1}, {0, 0}}}), {input});
    const Slot product =
        Net::Then(net->AddConvolution2dLayer(descriptor), {padded, net.Constant(Random({{4, 3, 3, 4}, Float32}, 2))});
    net.Output(net.Binary(BinaryOperation::Add, net.Activate(ActivationFunction::ReLu, product), input));

    CHECK(Workloads(net, On("CpuAcc")) == std::vector<std::string>{"NeonConvolution2dFloat32+Addition"});
    CHECK(Workloads(net, Unfused(On("CpuAcc"))).size() == 4);
    CHECK(Workloads(net, On("CpuRef")).size() == 4);
    CheckEverywhere(net, net.Run(On("CpuRef"))[0], {.ofLargest = 1e-6});
}

TEST_CASE("A chain of 8-bit functions is one workload without memory, and each step is still rounded") {
    Net net;
    const Slot input = net.Input(Random({{1000}, QAsymmS8, 0.05F, 3}, 1));
    const Slot gate = net.Activate(ActivationFunction::Sigmoid, input, {{1}, QAsymmS8, 0.25F, -128});
    const Slot swish = net.Binary(BinaryOperation::Mul, input, gate, {{1}, QAsymmS8, 0.03F, -90});
    net.Output(net.Activate({ActivationFunction::TanH, 1, 1}, swish, {{1}, QAsymmS8, 1.0F / 128, 0}));
    CHECK(Workloads(net, On("CpuAcc")) == std::vector<std::string>{"NeonSigmoidQAsymmS8+Multiplication+TanH"});
    CHECK(net.Load(On("CpuAcc")).Report().memory[0].arenaBytes == 0);
    CheckEverywhere(net, net.Run(On("CpuRef"))[0]);
}

TEST_CASE("The widest expression fits") {
    Net net;
    Slot value = net.Input(Random({{70, 3}, Signed64}, 0));
    for (uint32_t layer = 0; layer < 40; ++layer) {
        value = Net::Then(net->AddSelectLayer(),
                          {net.Input(Random({{3}, Boolean}, layer)), value, net.Input(Random({{3}, Signed64}, layer))});
        net.Output(value);
    }
    CheckSame(net.Run(On("CpuAcc")), net.Run(On("CpuRef")));
}

} // namespace
} // namespace test
