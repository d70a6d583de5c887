#include "Checks.hpp"

#include <cmath>

namespace test {
namespace {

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
    }
}

} // namespace
} // namespace test
