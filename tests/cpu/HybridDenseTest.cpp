#include "Checks.hpp"

#include <cmath>
#include <random>

// CpuAcc may split one row of floats into integers before it meets int8 weights. That must cost no accuracy.
namespace test {
namespace {

using enum DataType;

constexpr float kScale = 0x1p-7F;

/// `weights` is as [output][input].
Net Dense(const std::vector<float>& inputs, const std::vector<int64_t>& weights) {
    const auto depth = static_cast<unsigned int>(inputs.size());
    FullyConnectedDescriptor descriptor;
    descriptor.m_TransposeWeightMatrix = true;
    Net net;
    const TensorInfo info({static_cast<unsigned int>(weights.size() / depth), depth}, QSymmS8, kScale);
    net.Output(Net::Then(net->AddFullyConnectedLayer(descriptor),
                         {net.Input(Floats({1, depth}, inputs)), net.Constant(Stored(info, weights))}));
    return net;
}

std::vector<int64_t> RandomWeights(size_t count, uint32_t seed) {
    return StoredValues(Random({{static_cast<unsigned int>(count)}, QSymmS8, kScale}, seed));
}

/// Each output is held to its own terms, however large the others' are.
void CheckEachOutput(const std::vector<float>& inputs, const std::vector<int64_t>& weights) {
    const Net net = Dense(inputs, weights);
    for (const std::string& instructionSet : InstructionSets()) {
        CAPTURE(instructionSet);
        const std::vector<Array> alone = net.Run(OnCpuAcc(instructionSet));
        const std::vector<float> outputs = alone[0].ToReals();
        size_t wrong = 0;
        for (size_t output = 0; output < outputs.size(); ++output) {
            double sum = 0;
            double magnitude = 0;
            for (size_t input = 0; input < inputs.size(); ++input) {
                const double term =
                    static_cast<double>(weights[output * inputs.size() + input]) * inputs[input] * kScale;
                sum += term;
                magnitude += std::abs(term);
            }
            wrong += std::abs(outputs[output] - sum) <= 1e-5 * std::abs(sum) + 1e-6 * magnitude + 1e-44 ? 0 : 1;
        }
        CHECK(wrong == 0);
        CheckSame(net.Run(OnCpuAcc(instructionSet, 3)), alone);
    }
}

TEST_SUITE_BEGIN("convolutions");

TEST_CASE("One row of floats by int8 weights is as exact as floats, at any size and magnitude") {
    for (uint32_t seed = 0; seed < 24; ++seed) {
        CAPTURE(seed);
        std::mt19937 random(seed);
        std::vector<float> inputs(32 + random() % 400);
        const int highest = std::array{0, 100, -100, -130}[seed % 4];
        const uint32_t spread = std::array{1, 12, 40}[seed % 3];
        std::ranges::generate(inputs, [&] {
            const float fraction = std::uniform_real_distribution<float>(-1, 1)(random);
            return std::ldexp(fraction, highest - static_cast<int>(random() % spread));
        });
        CheckEachOutput(inputs, RandomWeights(inputs.size() * (32 + random() % 300), seed));
    }
}

TEST_CASE("Biases, scales for each channel and fused layers follow, on any number of threads") {
    FullyConnectedDescriptor descriptor;
    descriptor.m_BiasEnabled = true;
    Net net;
    Slot top = net.Input(Random({{1, 301}, Float32}, 1));
    unsigned int depth = 301;
    for (const unsigned int width : {1500, 333, 64, 40}) {
        std::vector<float> scales(width);
        std::ranges::generate(scales, [channel = 0]() mutable { return static_cast<float>(1 + channel++ % 3) / 2000; });
        const Slot dense = Net::Then(net->AddFullyConnectedLayer(descriptor),
                                     {top, net.Constant(Random({{depth, width}, QSymmS8, scales, 1}, width)),
                                      net.Constant(Random({{width}, Float32}, depth))});
        top = net.Activate(width % 2 == 0 ? ActivationFunction::ReLu : ActivationFunction::HardSwish, dense);
        depth = width;
    }
    net.Output(top);
    CheckEverywhere(net, net.Run(On("CpuRef"))[0], {.absolute = 1e-4, .relative = 1e-5});
    CheckSame(net.Run(OnCpuAcc("", 3)), net.Run(OnCpuAcc("")));
}

TEST_CASE("A huge input doesn't drown the outputs that ignore it") {
    std::vector<float> inputs = Random({{64}, Float32}, 1).ToReals();
    std::vector<int64_t> weights = RandomWeights(inputs.size() * 70, 1);
    for (size_t output = 0; output < 70; output += 23) {
        weights[output * inputs.size() + 5] = 0;
    }
    for (const float huge : {1e3F, 1e6F, 1e9F, 1e30F}) {
        CAPTURE(huge);
        inputs[5] = huge;
        CheckEachOutput(inputs, weights);
    }
}

TEST_CASE("Zeros, and the largest sums of the longest rows, are exact") {
    CheckEachOutput(std::vector<float>(40), std::vector<int64_t>(size_t{40} * 33, 127));
    constexpr size_t kLongest = 1 << 16;
    CheckEverywhere(Dense(std::vector<float>(kLongest, -1.5F), std::vector<int64_t>(kLongest * 32, -128)),
                    Floats({1, 32}, std::vector<float>(32, 1.5F * kLongest)));

    // Its low half is the lowest int16, and 1024 of its products pass 32 bits.
    constexpr float kInput = 1 + 0x1p-14F;
    CheckEverywhere(Dense(std::vector<float>(1024, kInput), std::vector<int64_t>(size_t{1024} * 32, -128)),
                    Floats({1, 32}, std::vector<float>(32, -1024 * kInput)));
}

TEST_CASE("Infinities and NaN pass through") {
    std::vector<int64_t> weights(size_t{33} * 33, 1);
    weights[32] = -1;
    weights[33 + 32] = 0;
    std::vector<float> inputs(33, 1);
    std::vector<float> expected(33, INFINITY);
    inputs[32] = INFINITY;
    expected[0] = -INFINITY;
    expected[1] = NAN;
    CheckEverywhere(Dense(inputs, weights), Floats({1, 33}, expected));

    inputs[32] = NAN;
    CheckEverywhere(Dense(inputs, weights), Floats({1, 33}, std::vector<float>(33, NAN)));
}

} // namespace
} // namespace test
