#include "Checks.hpp"

// Layers whose result is wrong if anything on the way is rounded, or is taken for a near relative.
namespace test {
namespace {

Array Doubles(const std::vector<double>& values) {
    const TensorInfo info({static_cast<unsigned int>(values.size())}, DataType::Float64);
    return Array::FromBytes(info, values.data(), info.GetNumBytes());
}

TEST_SUITE_BEGIN("layers");

TEST_CASE("Float64 keeps the digits and the range that Float32 lacks") {
    Net net;
    net.Output(net.Binary(BinaryOperation::Add, net.Input(Doubles({1850586810.25, 1e300, 1e-300})),
                          net.Constant(Doubles({0.5, 1e300, 1e-300}))));
    CheckEverywhere(net, Doubles({1850586810.75, 2e300, 2e-300}));
}

TEST_CASE("CpuAcc refuses a transcendental function of Float64, which CpuRef computes in doubles") {
    Net net;
    net.Output(Net::Then(net->AddElementwiseUnaryLayer(UnaryOperation::Exp), {net.Input(Doubles({700}))}));
    CheckSame(net.Run(On("CpuRef")), {Doubles({1.0142320547350045e304})}, {.relative = 1e-15});
    CheckHas(MessageOf([&] { net.Load(On("CpuAcc")); }), {"no transcendental functions for Float64"});
}

TEST_CASE("Mod and FloorMod are exact for a quotient past 2^24") {
    const Array dividends = Floats({2}, {0x1p100F, -0x1p100F}); // 2^100 is 1 above a multiple of 3
    for (const auto& [operation, last] : {std::pair(BinaryOperation::Mod, -1.0F), {BinaryOperation::FloorMod, 2.0F}}) {
        Net net;
        net.Output(net.Binary(operation, net.Input(dividends), net.Constant(Floats({1}, {3}))));
        CheckEverywhere(net, Floats({2}, {1, last}));
    }
}

TEST_CASE("A BatchMatMul that asks for an adjugate is refused") {
    for (const bool isOfX : {true, false}) {
        const std::string message = MessageOf([&] {
            Net net;
            const Slot matrix = net.Input(Floats({2, 2}, {1, 2, 3, 4}));
            const BatchMatMulDescriptor descriptor(false, false, isOfX, !isOfX);
            net.Output(Net::Then(net->AddBatchMatMulLayer(descriptor), {matrix, matrix})).Load();
        });
        CheckHas(message, {"adjugate", "m_TransposeX"});
    }
}

TEST_CASE("A bias that is finer than the units of its sum is not rounded to them") {
    FullyConnectedDescriptor descriptor;
    descriptor.m_BiasEnabled = true;
    const TensorInfo whole({1, 1}, DataType::QAsymmS8, 1);
    const TensorInfo fine({1, 1}, DataType::QAsymmS8, 0.02F);
    Net net;
    const Slot bias = net.Constant(Stored({{1}, DataType::Signed32, 0.01F}, {40}));
    const std::vector<Slot> inputs = {net.Input(Stored(whole, {1})), net.Constant(Stored(whole, {1})), bias};
    net.Output(Net::Then(net->AddFullyConnectedLayer(descriptor), inputs, fine));
    CheckSame(net.Run(), {Reals(fine, {1.4F})});
}

} // namespace
} // namespace test
