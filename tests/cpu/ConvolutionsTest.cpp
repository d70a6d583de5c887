#include "Checks.hpp"

#include <cmath>
#include <random>

// CpuAcc picks a convolution's kernel by its shape, and joins neighbours into chains. None of that may show.
namespace test {
namespace {

using enum DataType;

/// Builds blocks like those of MobileNets and ResNets, of any size.
class Tower {
public:
    Tower(DataType type, const TensorShape& shape, uint32_t seed) : type_(type), channels_(shape[3]), random_(seed) {
        top = net.Input(Random({shape, type, 0.05F, 3}, seed));
    }

    unsigned int Pick(const std::vector<unsigned int>& choices) { return choices[random_() % choices.size()]; }

    void Convolve(unsigned int taps, unsigned int stride, unsigned int outputs) {
        Add(net->AddConvolution2dLayer(Window<Convolution2dDescriptor>(taps, stride)), {outputs, taps, taps, channels_},
            taps * taps * channels_, outputs);
    }

    void Depthwise(unsigned int taps, unsigned int stride) {
        Add(net->AddDepthwiseConvolution2dLayer(Window<DepthwiseConvolution2dDescriptor>(taps, stride)),
            {1, taps, taps, channels_}, taps * taps, channels_);
    }

    Net net;
    Slot top;

private:
    template <typename Descriptor>
    Descriptor Window(unsigned int taps, unsigned int stride) const {
        Descriptor window;
        window.m_DataLayout = DataLayout::NHWC;
        window.m_BiasEnabled = true;
        window.m_StrideX = window.m_StrideY = stride;
        window.m_PadBottom = window.m_PadRight = taps / 2;
        window.m_PadTop = window.m_PadLeft = taps / 2;
        return window;
    }

    /// With scales that keep the results from saturating.
    void Add(IConnectableLayer* layer, const TensorShape& shape, unsigned int terms, unsigned int outputs) {
        const float gain = 1 / std::sqrt(static_cast<float>(terms));
        Array weights = Random({shape, type_, gain / 80, type_ == QAsymmU8 ? 131 : 0}, random_());
        if (type_ == Float32) {
            std::vector<float> values = weights.ToReals();
            std::ranges::transform(values, values.begin(), [&](float value) { return value * gain / 2; });
            weights = Floats(shape, values);
        }
        const Array bias = type_ == Float32 ? Random({{outputs}, Float32}, random_())
                                            : Stored({{outputs}, Signed32}, std::vector<int64_t>(outputs, -77));
        top = Net::Then(layer, {top, net.Constant(weights), net.Constant(bias)},
                        {{1}, type_, 0.05F, type_ == QAsymmU8 ? 120 : -7});
        channels_ = outputs;
    }

    DataType type_;
    unsigned int channels_;
    std::mt19937 random_;
};

void CheckAgainstCpuRef(const Net& net) {
    const std::vector<Array> expected = net.Run(On("CpuRef"));
    const bool isFloat = expected[0].Info().GetDataType() == Float32;
    for (const std::string& instructionSet : InstructionSets()) {
        CAPTURE(instructionSet);
        const std::vector<Array> alone = net.Run(OnCpuAcc(instructionSet));
        CheckSame(alone, expected, {.absolute = isFloat ? 1e-4 : 0, .relative = isFloat ? 1e-4 : 0});
        CheckSame(net.Run(OnCpuAcc(instructionSet, 3)), alone);
    }
}

TEST_SUITE_BEGIN("convolutions");

TEST_CASE("Inverted residual blocks equal CpuRef's, however they are cut into bands") {
    size_t chains = 0;
    for (uint32_t seed = 0; seed < 18; ++seed) {
        CAPTURE(seed);
        Tower tower(std::array{Float32, QAsymmS8, QAsymmU8}[seed % 3], {1 + seed / 15, 9 + 3 * seed, 48 - seed, 3},
                    seed);
        const unsigned int width = tower.Pick({8, 16, 24});
        tower.Convolve(3, tower.Pick({1, 2}), width);
        for (int block = 0; block < 2; ++block) {
            const Slot shortcut = tower.top;
            const unsigned int stride = tower.Pick({1, 1, 2});
            tower.Convolve(1, 1, tower.Pick({8, 16, 40, 72}));
            tower.top =
                tower.net.Activate(block == 0 ? ActivationFunction::HardSwish : ActivationFunction::ReLu, tower.top);
            tower.Depthwise(tower.Pick({3, 3, 5}), stride);
            tower.Convolve(1, 1, width);
            tower.top = stride == 1 ? tower.net.Binary(BinaryOperation::Add, tower.top, shortcut) : tower.top;
        }
        tower.net.Output(tower.top);
        CheckAgainstCpuRef(tower.net);

        const Model model = tower.net.Load(OnCpuAcc("", 3));
        chains += std::ranges::count_if(model.Report().steps, [](const tenon::StepReport& step) {
            return step.workload.find('>') != std::string::npos;
        });
    }
    CHECK(chains >= 10);
}

TEST_CASE("Wide float layers of 3 by 3 equal CpuRef's at odd sizes") {
    for (uint32_t seed = 0; seed < 6; ++seed) {
        CAPTURE(seed);
        Tower tower(Float32, {1 + seed % 2, 7 + seed, 16 - seed, 16 + 5 * seed}, seed);
        tower.Convolve(3, 1, tower.Pick({16, 33, 80}));
        tower.top = tower.net.Activate(ActivationFunction::ReLu, tower.top);
        tower.Convolve(3, 1, 17);
        CheckAgainstCpuRef(tower.net.Output(tower.top));
    }
}

TEST_CASE("Layers that are shared out by their weights, or in many parts, equal CpuRef's") {
    for (const DataType type : {Float32, QAsymmS8}) {
        Tower deep(type, {1, 9, 11, 96}, 1);
        for (const auto& [taps, outputs] : {std::pair(1, 256), {3, 128}, {3, 280}, {1, 1100}, {1, 256}}) {
            deep.Convolve(taps, 1, outputs);
            deep.top = deep.net.Activate(ActivationFunction::HardSwish, deep.top);
        }
        Tower tall(type, {1, 101, 59, 16}, 2);
        tall.Convolve(3, 1, 32);
        tall.top = tall.net.Activate(ActivationFunction::HardSwish, tall.top);
        tall.Convolve(1, 1, 64);
        Tower ringed(type, {2, 77, 50, 16}, 3);
        ringed.Convolve(3, 1, 32);
        for (const unsigned int stride : {1, 2, 1}) {
            ringed.Depthwise(3, stride);
            ringed.Convolve(1, 1, 48);
        }
        for (Tower* tower : {&deep, &tall, &ringed}) {
            const Net& net = tower->net.Output(tower->top);
            const std::vector<Array> alone = net.Run(OnCpuAcc(""));
            CheckSame(alone, net.Run(On("CpuRef")), {.absolute = type == Float32 ? 1e-4 : 0});
            for (const unsigned int threads : {2, 4, 6, 8}) {
                CAPTURE(threads);
                CheckSame(net.Run(OnCpuAcc("", threads)), alone);
            }
        }
    }
}

TEST_CASE("One pixel with many channels equals CpuRef's") {
    for (const DataType type : {QAsymmS8, QAsymmU8}) {
        Tower tower(type, {1, 1, 1, 37}, 1);
        for (const unsigned int outputs : {128, 96, 256, 32}) {
            tower.Convolve(1, 1, outputs);
        }
        CheckAgainstCpuRef(tower.net.Output(tower.top));
    }
}

TEST_CASE("One pixel equals CpuRef's, with panels of each width") {
    for (const DataType type : {Float32, QAsymmS8, QAsymmU8}) {
        for (unsigned int outputs = 3; outputs < 140; outputs += 5) {
            CAPTURE(outputs);
            Tower tower(type, {1, 3, 3, 37}, outputs);
            tower.Convolve(3, 3, outputs);
            tower.Convolve(1, 1, 2 * outputs);
            CheckAgainstCpuRef(tower.net.Output(tower.top));
        }
    }
}

TEST_CASE("Depthwise layers equal CpuRef's for any count of channels, down to one column") {
    for (unsigned int channels = 2; channels < 50; ++channels) {
        CAPTURE(channels);
        for (const DataType type : {Float32, QAsymmS8}) {
            Tower tower(type, {1, 7, 1 + channels % 11, channels}, channels);
            for (const auto& [taps, stride] : {std::pair(3, 1), {5, 1}, {3, 2}}) {
                tower.Depthwise(taps, stride);
            }
            CheckAgainstCpuRef(tower.net.Output(tower.top));
        }
    }
}

} // namespace
} // namespace test
