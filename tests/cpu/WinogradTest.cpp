#include "Checks.hpp"

#include <cmath>

namespace test {
namespace {

/// The tiles of `fast` must round otherwise than those of `exact`, but far less than bfloat16 does.
void CheckLargeTiles(const Net& net) {
    const std::vector<Array> expected = net.Run(On("CpuRef"));
    for (const std::string& instructionSet : InstructionSets()) {
        if (instructionSet == "amx") {
            continue; // it has a MatrixStage
        }
        CAPTURE(instructionSet);
        const auto run = [&](tenon::Precision precision, unsigned int threads) {
            tenon::ModelOptions options = OnCpuAcc(instructionSet, threads);
            options.precision = precision;
            return net.Run(options);
        };
        const std::vector<Array> outputs = run(tenon::Precision::Fast, 1);
        CheckSame(outputs, expected, {.absolute = 1e-2});
        CheckSame(run(tenon::Precision::Fast, 3), outputs);
        CHECK(outputs != run(tenon::Precision::Exact, 1));
    }
}

TEST_SUITE_BEGIN("convolutions");

TEST_CASE("Inputs that are not finite give the plain sum's infinities and NaNs in a wide 3 by 3 convolution") {
    constexpr unsigned int kChannels = 17;
    Array image = Random({{2, 11, 9, kChannels}, DataType::Float32}, 1);
    for (const auto& [pixel, value] : {std::pair(0U, INFINITY),
                                       {40U, INFINITY},
                                       {41U, -INFINITY},
                                       {98U, -INFINITY},
                                       {130U, NAN},
                                       {132U, INFINITY}}) {
        image.As<float>()[pixel * kChannels + pixel % kChannels] = value;
    }
    Convolution2dDescriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    descriptor.m_PadTop = descriptor.m_PadBottom = descriptor.m_PadLeft = descriptor.m_PadRight = 1;
    for (const bool isClamped : {false, true}) {
        Net net;
        const Slot weights = net.Constant(Random({{70, 3, 3, kChannels}, DataType::Float32}, 2));
        const Slot sums = Net::Then(net->AddConvolution2dLayer(descriptor), {net.Input(image), weights});
        net.Output(isClamped ? net.Activate({ActivationFunction::BoundedReLu, 6, 0}, sums) : sums);
        CheckEverywhere(net, net.Run(On("CpuRef"))[0], {.absolute = 1e-3});
        CheckLargeTiles(net);
    }
}

TEST_CASE("With fast, wide 3 by 3 convolutions of any size and padding are near CpuRef's") {
    for (const auto& [height, width, inputs, outputs, padding] :
         {std::tuple(12U, 12U, 16U, 16U, 1U), {17, 22, 21, 70, 0}, {3, 270, 17, 19, 1}, {14, 13, 35, 260, 2}}) {
        INFO(height, " by ", width, ", from ", inputs, " to ", outputs);
        Convolution2dDescriptor descriptor;
        descriptor.m_DataLayout = DataLayout::NHWC;
        descriptor.m_BiasEnabled = true;
        descriptor.m_PadTop = descriptor.m_PadBottom = descriptor.m_PadLeft = descriptor.m_PadRight = padding;
        Net net;
        const Slot sums = Net::Then(net->AddConvolution2dLayer(descriptor),
                                    {net.Input(Random({{2, height, width, inputs}, DataType::Float32}, 1)),
                                     net.Constant(Random({{outputs, 3, 3, inputs}, DataType::Float32}, 2)),
                                     net.Constant(Random({{outputs}, DataType::Float32}, 3))});
        net.Output(net.Activate({ActivationFunction::LeakyReLu, 0.5F}, sums));
        CheckLargeTiles(net);
    }
}

} // namespace
} // namespace test
