#include "Checks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

// Shapes and values that reach each of CpuAcc's ways to compute a convolution. CpuRef has the plain sum.
namespace test {
namespace {

struct Axis {
    unsigned int size;
    unsigned int taps;
    unsigned int stride = 1;
    unsigned int dilation = 1;
};

/// A convolution with a bias, which is padded by half of its filter.
struct Filtering {
    Axis y;
    Axis x;
    unsigned int inputs;
    unsigned int outputs;
    unsigned int groups = 1; ///< 0 for a depthwise layer
    unsigned int batch = 1;

    TensorShape Image() const { return {batch, y.size, x.size, inputs}; }
    TensorShape Weights() const {
        return groups == 0 ? TensorShape{1, y.taps, x.taps, outputs}
                           : TensorShape{outputs, y.taps, x.taps, inputs / groups};
    }

    template <typename Descriptor>
    Descriptor Describe() const {
        Descriptor descriptor;
        descriptor.m_DataLayout = DataLayout::NHWC;
        descriptor.m_BiasEnabled = true;
        descriptor.m_StrideY = y.stride;
        descriptor.m_StrideX = x.stride;
        descriptor.m_DilationY = y.dilation;
        descriptor.m_DilationX = x.dilation;
        descriptor.m_PadTop = descriptor.m_PadBottom = y.taps / 2 * y.dilation;
        descriptor.m_PadLeft = descriptor.m_PadRight = x.taps / 2 * x.dilation;
        return descriptor;
    }

    Slot AddTo(Net& net, const std::vector<Slot>& operands, const TensorInfo& type = {}) const {
        return Net::Then(groups == 0 ? net->AddDepthwiseConvolution2dLayer(Describe<DepthwiseConvolution2dDescriptor>())
                                     : net->AddConvolution2dLayer(Describe<Convolution2dDescriptor>()),
                         operands, type);
    }
};

constexpr Filtering kPaired[] = {
    {{19, 3, 2}, {17, 3, 2}, 40, 70}, {{13, 5}, {15, 5}, 21, 49, 1, 2}, {{15, 3, 1, 2}, {17, 3, 1, 2}, 32, 48},
    {{1, 1}, {211, 7, 1, 3}, 32, 64}, {{101, 4}, {1, 1}, 35, 64},       {{11, 2}, {12, 2}, 48, 96, 2},
    {{27, 7, 2}, {11, 2, 2}, 17, 96}, {{1, 1}, {300, 10, 4, 2}, 32, 80}};
constexpr Filtering kPlanes[] = {{{9, 7}, {37, 7}, 21, 21, 0, 2},     {{27, 5, 2}, {27, 5, 2}, 35, 35, 0},
                                 {{16, 5, 1, 2}, {15, 5}, 18, 18, 0}, {{8, 4}, {9, 3, 2, 2}, 5, 15, 0},
                                 {{6, 3}, {7, 3}, 2, 38, 0},          {{9, 3}, {14, 3}, 22, 22, 11},
                                 {{9, 3, 2}, {19, 3, 2}, 28, 21, 7}};
constexpr Filtering kClipped[] = {{{16, 3, 1, 12}, {15, 3, 1, 12}, 20, 70, 1, 2},
                                  {{11, 3, 1, 24}, {13, 3, 1, 24}, 16, 24},
                                  {{17, 3, 2, 9}, {14, 5, 3, 4}, 32, 10, 2}};

void CheckBesideCpuRef(const Net& net, const tenon::Tolerance& tolerance) {
    const std::vector<Array> expected = net.Run(On("CpuRef"));
    for (const std::string& instructionSet : InstructionSets()) {
        CAPTURE(instructionSet);
        CheckSame(net.Run(OnCpuAcc(instructionSet)), expected, tolerance);
    }
    CheckSame(net.Run(OnCpuAcc("", 3)), net.Run(OnCpuAcc("")));
}

/// With a clamp and a fused layer, and again with inputs that are not finite.
void CheckFloats(const Filtering& layer, bool areWeightsGiven) {
    INFO(layer.y.size, " by ", layer.x.size, ", from ", layer.inputs, " to ", layer.outputs);
    for (const bool isFinite : {true, false}) {
        Array image = Random({layer.Image(), DataType::Float32}, 1);
        const size_t count = layer.Image().GetNumElements();
        if (!isFinite) {
            image.As<float>()[0] = INFINITY;
            image.As<float>()[count / 3] = -INFINITY;
            image.As<float>()[count - 1] = NAN;
        }
        Net net;
        const Slot input = net.Input(image);
        const Array weights = Random({layer.Weights(), DataType::Float32}, 2);
        const Slot sums = layer.AddTo(net, {input, areWeightsGiven ? net.Input(weights) : net.Constant(weights),
                                            net.Constant(Random({{layer.outputs}, DataType::Float32}, 3))});
        const Slot clamped = isFinite ? net.Activate({ActivationFunction::BoundedReLu, 90, -70}, sums) : sums;
        net.Output(net.Activate({ActivationFunction::LeakyReLu, 0.5F}, clamped));
        CheckBesideCpuRef(net, {.absolute = 2e-3});
    }
}

TEST_SUITE_BEGIN("convolutions");

TEST_CASE("Float filters of any taps, stride and dilation equal CpuRef's in pairs of outputs") {
    for (const Filtering& layer : kPaired) {
        CheckFloats(layer, false);
    }
}

TEST_CASE("Large depthwise filters, depth multipliers and small groups equal CpuRef's") {
    for (const Filtering& layer : kPlanes) {
        CheckFloats(layer, false);
    }
}

TEST_CASE("CpuAcc runs convolutions whose weights are inputs") {
    for (const Filtering& layer : {kPaired[0], kPaired[5], kPlanes[0], kPlanes[4], kPlanes[6], kClipped[2],
                                   Filtering{{5, 1}, {3, 1}, 7, 9}, Filtering{{4, 3}, {1, 3}, 3, 3, 0}}) {
        CheckFloats(layer, true);
    }
}

TEST_CASE("Dilated filters that are mostly in the padding equal CpuRef's") {
    for (const Filtering& layer : kClipped) {
        CheckFloats(layer, false);
        Net net;
        const Slot input = net.Input(Random({layer.Image(), DataType::QAsymmS8, 0.05F, -128}, 1));
        net.Output(layer.AddTo(
            net,
            {input, net.Constant(Random({layer.Weights(), DataType::QSymmS8, 0.001F}, 2)),
             net.Constant(Stored({{layer.outputs}, DataType::Signed32}, std::vector<int64_t>(layer.outputs, 900)))},
            {{1}, DataType::QAsymmS8, 0.1F, 3}));
        CheckBesideCpuRef(net, {});
    }
}

TEST_CASE("A quantized transposed convolution has CpuRef's bytes in either layout, and is one step but on AMX") {
    for (const DataLayout layout : {DataLayout::NHWC, DataLayout::NCHW}) {
        for (const auto& [inputs, outputs, taps] : {std::tuple(3U, 2U, 2U), {65, 21, 3}, {4, 17, 4}}) {
            INFO("from ", inputs, " to ", outputs, " channels");
            const auto images = [&, channels = inputs](unsigned int count, unsigned int height, unsigned int width) {
                return layout == DataLayout::NHWC ? TensorShape{count, height, width, channels}
                                                  : TensorShape{count, channels, height, width};
            };
            TransposeConvolution2dDescriptor descriptor;
            descriptor.m_DataLayout = layout;
            descriptor.m_StrideY = descriptor.m_StrideX = 2;
            descriptor.m_PadTop = descriptor.m_PadLeft = descriptor.m_PadRight = (taps - 1) / 2;
            TensorInfo filter(images(outputs, taps, taps), DataType::QSymmS8, 0.001F);
            filter.SetConstant();
            const Array weights = Random(filter, 2);
            Net net;
            const Slot input = net.Input(Random({images(2, 7, 68), DataType::QAsymmS8, 0.05F, -9}, 1));
            net.Output(
                Net::Then(net->AddTransposeConvolution2dLayer(descriptor, {filter, weights.Data()}, EmptyOptional()),
                          {input}, {{1}, DataType::QAsymmS8, 0.05F, 3}));
            CheckBesideCpuRef(net, {});
            for (const std::string& name : InstructionSets()) {
                CAPTURE(name);
                const bool isOnTiles = name == "amx" && inputs > 16; // whose stage has no placement
                const Model model = net.Load(OnCpuAcc(name));
                CHECK(std::ranges::count_if(model.Report().steps, [](const tenon::StepReport& step) {
                          return step.workload.find("+DepthToSpace") != std::string::npos;
                      }) == (isOnTiles ? 0 : 1));
            }
        }
    }
}

TEST_CASE("Float layers with few output channels equal CpuRef's") {
    for (const unsigned int outputs : {1, 2, 3, 6, 8, 11, 12, 20, 24, 37}) {
        CheckFloats({{5, 3, 2}, {9, 3, 2}, 3, outputs}, false);
        CheckFloats({{3, 1}, {7, 1}, 44 + outputs, outputs}, false);
    }
}

TEST_CASE("Sums of 16-bit inputs are exact past 32 bits") {
    const Filtering layer{{5, 3}, {5, 3}, 131, 70};
    for (const int32_t offset : {0, -300}) {
        for (const bool isExtreme : {false, true}) {
            const TensorInfo image(layer.Image(), DataType::QSymmS16, 0.001F, offset);
            const TensorInfo weights(layer.Weights(), DataType::QAsymmU8, 0.001F, isExtreme ? 0 : 120);
            const auto filled = [&](const TensorInfo& info, int64_t extreme) {
                return isExtreme ? Stored(info, std::vector(info.GetNumElements(), extreme)) : Random(info, 1);
            };
            Net net;
            const Slot input = net.Input(filled(image, INT16_MIN));
            const Array bias = Stored({{layer.outputs}, DataType::Signed64}, std::vector<int64_t>(layer.outputs, 7777));
            net.Output(layer.AddTo(net, {input, net.Constant(filled(weights, UINT8_MAX)), net.Constant(bias)},
                                   {{1}, DataType::QSymmS16, isExtreme ? 0.4F : 0.01F}));
            CheckBesideCpuRef(net, {});
        }
    }
}

TEST_CASE("Channels that are 0 in all pixels change no sum, but still make NaN of an infinite weight") {
    for (const unsigned int width : {1, 13}) {
        for (const float firstWeights : {1.0F, INFINITY}) {
            const Filtering layer{{1, 1}, {width, 1}, 150, 70};
            Array image = Random({layer.Image(), DataType::Float32}, 1);
            for (size_t index = 0; index + 1 < layer.Image().GetNumElements(); ++index) {
                image.As<float>()[index] *= index % layer.inputs % 3 == 1 ? 1.0F : 0.0F;
            }
            Array weights = Random({layer.Weights(), DataType::Float32}, 2);
            weights.As<float>()[2] = firstWeights;
            Net net;
            const Slot input = net.Input(image);
            net.Output(layer.AddTo(
                net, {input, net.Constant(weights), net.Constant(Random({{layer.outputs}, DataType::Float32}, 3))}));
            CheckBesideCpuRef(net, {.absolute = 1e-3});
        }
    }
}

TEST_CASE("Inputs of which most are 0 give the sums of CpuRef, with any count of channels") {
    for (const auto& [inputs, outputs] : {std::pair(64U, 64U), {67, 87}, {150, 104}, {200, 203}, {129, 333}}) {
        INFO("from ", inputs, " to ", outputs);
        const Filtering layer{{9, 1, 2}, {23, 1}, inputs, outputs};
        Array image = Random({layer.Image(), DataType::Float32}, 1);
        for (size_t index = 0; index < layer.Image().GetNumElements(); ++index) {
            image.As<float>()[index] *= image.As<float>()[index] > 2 ? 1.0F : 0.0F;
        }
        image.As<float>()[inputs - 1] = NAN;
        image.As<float>()[inputs] = -INFINITY;
        Net net;
        const Slot input = net.Input(image);
        const Slot sums = layer.AddTo(net, {input, net.Constant(Random({layer.Weights(), DataType::Float32}, 2)),
                                            net.Constant(Random({{outputs}, DataType::Float32}, 3))});
        net.Output(net.Activate({ActivationFunction::BoundedReLu, 40, -30}, sums));
        CheckBesideCpuRef(net, {.absolute = 1e-3});
    }
}

TEST_CASE("Subnormal weights count where they are all that there is, and the caller keeps its subnormal numbers") {
    const Filtering layer{{4, 1}, {5, 1}, 20, 32};
    for (const bool hasUsualWeights : {false, true}) {
        std::vector<float> weights(layer.Weights().GetNumElements(), 0x1p-130F);
        weights[0] = hasUsualWeights ? 1 : weights[0];
        Net net;
        const Slot input = net.Input(Floats(layer.Image(), std::vector(layer.Image().GetNumElements(), 0x1p100F)));
        net.Output(layer.AddTo(net, {input, net.Constant(Floats(layer.Weights(), weights)),
                                     net.Constant(Floats({layer.outputs}, std::vector(layer.outputs, 0.0F)))}));
        [[maybe_unused]] const std::vector<float> sums = net.Run(OnCpuAcc(""))[0].ToReals();
#if !defined(__arm__) // whose NEON has no subnormal numbers
        CHECK(sums[0] == (hasUsualWeights ? 0x1p100F : 20 * 0x1p-30F));
        CHECK(std::abs(sums[1] - 20 * 0x1p-30F) <= sums[0] * 1e-20F);
#endif
        const volatile float smallest = std::numeric_limits<float>::min();
        CHECK(std::fpclassify(smallest / 4) == FP_SUBNORMAL);
    }
}

} // namespace
} // namespace test
