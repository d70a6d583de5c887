#include "Checks.hpp"

// Results worked out on paper. They pin CpuRef, to which the conformance kit holds every other backend.
namespace test {
namespace {

using enum DataType;

Array OneToNine(const TensorShape& shape) { return Floats(shape, {1, 2, 3, 4, 5, 6, 7, 8, 9}); }

TEST_SUITE_BEGIN("layers");

TEST_CASE("A convolution pads, strides and adds its bias") {
    Convolution2dDescriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    descriptor.m_PadTop = descriptor.m_PadLeft = 1;
    descriptor.m_StrideX = descriptor.m_StrideY = 2;
    descriptor.m_BiasEnabled = true;
    Net net;
    net.Output(Net::Then(net->AddConvolution2dLayer(descriptor),
                         {net.Input(OneToNine({1, 3, 3, 1})), net.Constant(Floats({1, 2, 2, 1}, {1000, 100, 10, 1})),
                          net.Constant(Floats({1}, {0.5}))}));
    CheckEverywhere(net, Floats({1, 2, 2, 1}, {1.5, 23.5, 407.5, 5689.5}));
}

TEST_CASE("NCHW layers work, with no transposes between them") {
    Net net;
    const Slot weights = net.Constant(Floats({2, 2, 1, 1}, {1, 10, 0, -1}));
    const Slot once =
        Net::Then(net->AddConvolution2dLayer({}), {net.Input(Floats({1, 2, 1, 3}, {1, 2, 3, 4, 5, 6})), weights});
    net.Output(Net::Then(net->AddConvolution2dLayer({}), {once, net.Constant(Floats({2, 2, 1, 1}, {0, 1, 1, 0}))}));
    CheckEverywhere(net, Floats({1, 2, 1, 3}, {-4, -5, -6, 41, 52, 63}));
    CHECK(std::ranges::count(net.Load().Report().layers, LayerType::Transpose, &tenon::LayerReport::type) == 2);
}

TEST_CASE("A depthwise convolution dilates, and gives each channel several outputs") {
    DepthwiseConvolution2dDescriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    descriptor.m_DilationX = 2;
    Net net;
    net.Output(Net::Then(net->AddDepthwiseConvolution2dLayer(descriptor),
                         {net.Input(Floats({1, 1, 3, 2}, {1, 2, 9, 9, 3, 4})),
                          net.Constant(Floats({1, 1, 2, 4}, {1, 2, 3, 4, 10, 20, 30, 40}))}));
    CheckEverywhere(net, Floats({1, 1, 1, 4}, {31, 62, 126, 168}));
}

TEST_CASE("A quantized dense layer has a scale for each channel, and rounds halves to even") {
    FullyConnectedDescriptor descriptor;
    descriptor.m_TransposeWeightMatrix = descriptor.m_BiasEnabled = true;
    Net net;
    const TensorInfo output({1, 3}, QAsymmS8, 1, 5);
    const Slot input = net.Input(Stored({{1, 2}, QAsymmS8, 0.5F, -10}, {-8, -6})); // 1 and 2
    const Slot weights = net.Constant(Stored({{3, 2}, QSymmS8, {0.5F, 0.5F, 4}, 0}, {1, 2, 3, 0, 127, 127}));
    net.Output(Net::Then(net->AddFullyConnectedLayer(descriptor),
                         {input, weights, net.Constant(Stored({{3}, Signed32}, {0, 8, 0}))}, output));
    CheckEverywhere(net, Stored(output, {5 + 2, 5 + 4, 127})); // 2.5, 3.5 and 1524
}

TEST_CASE("CpuAcc refuses a sum that could pass 32 bits, and CpuRef gets it right") {
    constexpr unsigned int kDepth = 70000;
    const TensorInfo info({1, kDepth}, QAsymmU8, 1, 0);
    const Array ones = Stored(info, std::vector<int64_t>(kDepth, 255));
    FullyConnectedDescriptor descriptor;
    descriptor.m_TransposeWeightMatrix = true;
    Net net;
    net.Output(Net::Then(net->AddFullyConnectedLayer(descriptor), {net.Input(ones), net.Constant(ones)},
                         {{1}, QAsymmU8, 255.0F * 255 * 1000, 0}));
    const CapturedLog log;
    CHECK(StoredValues(net.Run()[0]) == std::vector<int64_t>{70});
    CheckHas(log.Text(), {"1 of 1 layers falls back to CpuRef"});
    CheckHas(MessageOf([&] { net.Load(On("CpuAcc")); }), {"CpuAcc sums in 32 bits"});
}

TEST_CASE("Pooling counts its padding or leaves it out") {
    const auto pool = [](PoolingAlgorithm algorithm, PaddingMethod method) {
        Pooling2dDescriptor descriptor;
        descriptor.m_PoolType = algorithm;
        descriptor.m_PaddingMethod = method;
        descriptor.m_PoolWidth = descriptor.m_PoolHeight = descriptor.m_StrideX = descriptor.m_StrideY = 2;
        descriptor.m_PadRight = descriptor.m_PadBottom = 1;
        Net net;
        net.Output(Net::Then(net->AddPooling2dLayer(descriptor), {net.Input(OneToNine({1, 1, 3, 3}))}));
        return net;
    };
    CheckEverywhere(pool(PoolingAlgorithm::Max, PaddingMethod::Exclude), Floats({1, 1, 2, 2}, {5, 6, 8, 9}));
    CheckEverywhere(pool(PoolingAlgorithm::Average, PaddingMethod::Exclude), Floats({1, 1, 2, 2}, {3, 4.5, 7.5, 9}));
    CheckEverywhere(pool(PoolingAlgorithm::Average, PaddingMethod::IgnoreValue),
                    Floats({1, 1, 2, 2}, {3, 2.25, 3.75, 2.25}));
}

TEST_CASE("Mean averages over the named axes") {
    Net net;
    net.Output(Net::Then(net->AddMeanLayer({{0, 2}, false}), {net.Input(Floats({2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8}))}));
    CheckEverywhere(net, Floats({2}, {3.5, 5.5}));
}

TEST_CASE("Softmax doesn't overflow") {
    Net net;
    net.Output(Net::Then(net->AddSoftmaxLayer({}), {net.Input(Floats({2, 2}, {1000, 1001, -1000, -1000}))}));
    CheckEverywhere(net, Floats({2, 2}, {0.26894142F, 0.73105858F, 0.5, 0.5}), {.relative = 1e-6});
}

TEST_CASE("Softmax keeps each line to itself, however short and many they are") {
    for (unsigned int length = 1; length < 20; ++length) {
        CAPTURE(length);
        const TensorShape shape{1 + 61 * length * length % 2000, length};
        std::vector<float> logits = Random({shape, Float32}, length).ToReals();
        logits[logits.size() / 2] = NAN;
        logits.back() = -INFINITY;
        SoftmaxDescriptor descriptor;
        descriptor.m_Beta = length % 3 == 0 ? -2.0F : 1.0F;
        Net net;
        net.Output(Net::Then(net->AddSoftmaxLayer(descriptor), {net.Input(Floats(shape, logits))}));
        CheckEverywhere(net, net.Run(On("CpuRef"))[0], {.relative = 1e-5});
        CheckSame(net.Run(OnCpuAcc("", 3)), net.Run(OnCpuAcc("")));
    }
}

TEST_CASE("Concat converts inputs of other scales, and Pad fills with a stored value") {
    Net net;
    const TensorShape shapes[] = {{2, 1}, {2, 1}};
    const TensorInfo output({2, 3}, QAsymmU8, 1, 100);
    const Slot joined = Net::Then(
        net->AddConcatLayer(CreateDescriptorForConcatenation(std::begin(shapes), std::end(shapes), 1)),
        {net.Input(Stored({{2, 1}, QAsymmU8, 1, 100}, {1, 2})), net.Input(Stored({{2, 1}, QAsymmU8, 2, 0}, {3, 4}))},
        output);
    net.Output(Net::Then(net->AddPadLayer({{{0, 0}, {1, 0}}, 95}), {joined}));
    CheckEverywhere(net, Stored(output, {95, 1, 106, 95, 2, 108}));
}

TEST_CASE("An attention mask's scale, near the largest float, is taken") {
    Net net;
    const TensorInfo masked({3}, QAsymmS8, 1.334e36F, 127);
    const Slot sum = net.Binary({BinaryOperation::Add}, net.Input(Stored(masked, {127, -128, 0})),
                                net.Input(Stored({{3}, QAsymmS8, 0.1F, 0}, {5, 9, -7})), masked);
    net.Output(Net::Then(net->AddSoftmaxLayer({}), {sum}, {{3}, QAsymmS8, 1.0F / 256, -128}));
    CheckEverywhere(net, Stored({{3}, QAsymmS8, 1.0F / 256, -128}, {127, -128, -128}));
}

TEST_CASE("A detection is suppressed by a better one that is kept, of any class or of its own") {
    const auto detect = [](bool isRegular) {
        DetectionPostProcessDescriptor descriptor;
        descriptor.m_MaxDetections = descriptor.m_DetectionsPerClass = 4;
        descriptor.m_NumClasses = 2;
        descriptor.m_NmsScoreThreshold = descriptor.m_NmsIouThreshold = 0.3F;
        descriptor.m_ScaleX = descriptor.m_ScaleY = descriptor.m_ScaleW = descriptor.m_ScaleH = 1;
        descriptor.m_UseRegularNms = isRegular;
        // Squares in a row, each of which has a third in common with the next.
        const std::vector<float> anchors = {1, 1, 2, 2, 1, 2, 2, 2, 1, 3, 2, 2};
        Net net;
        IConnectableLayer* layer =
            net->AddDetectionPostProcessLayer(descriptor, {{{3, 4}, Float32, 0, 0, true}, anchors});
        Net::Then(layer, {net.Input(Array({{1, 3, 4}, Float32})),
                          net.Input(Floats({1, 3, 3}, {1, 0.9F, 0, 1, 0.8F, 0.5F, 1, 0.7F, 0}))});
        for (unsigned int slot = 0; slot < 4; ++slot) {
            net.Output(&layer->GetOutputSlot(slot));
        }
        return net.Run(On("CpuRef"));
    };
    CheckSame(detect(false), {Floats({1, 4, 4}, {0, 0, 2, 2, 0, 2, 2, 4, 0, 0, 0, 0, 0, 0, 0, 0}),
                              Floats({1, 4}, {0, 0, 0, 0}), Floats({1, 4}, {0.9F, 0.7F, 0, 0}), Floats({1}, {2})});
    CheckSame(detect(true), {Floats({1, 4, 4}, {0, 0, 2, 2, 0, 2, 2, 4, 0, 1, 2, 3, 0, 0, 0, 0}),
                             Floats({1, 4}, {0, 0, 1, 0}), Floats({1, 4}, {0.9F, 0.7F, 0.5F, 0}), Floats({1}, {3})});
}

TEST_CASE("Permute and Transpose read their mappings in opposite ways") {
    const auto shapeAfter = [](bool permutes) {
        Net net;
        const PermutationVector mappings = {1, 2, 0};
        net.Output(Net::Then(permutes ? net->AddPermuteLayer(mappings) : net->AddTransposeLayer(mappings),
                             {net.Input(Array({{2, 3, 4}, Float32}))}));
        return tenon::DimsOf(net.Load().Outputs()[0].info);
    };
    CHECK(shapeAfter(true) == tenon::Dims{4, 2, 3});
    CHECK(shapeAfter(false) == tenon::Dims{3, 4, 2});
}

} // namespace
} // namespace test
