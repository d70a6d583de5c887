#include "Checks.hpp"

#include <cmath>
#include <map>
#include <optional>
#include <random>

// Products on AMX, in bfloat16, and with floats that are quantized as they are read.
namespace test {
namespace {

using enum DataType;

/// Whole numbers from -100 to 155, with both ends in each pixel. So bfloat16 holds them, and so do bytes that span
/// them.
Array WholeFloats(const TensorShape& shape, std::mt19937& random) {
    const size_t channels = shape[shape.GetNumDimensions() - 1];
    std::vector<float> values(shape.GetNumElements());
    for (size_t index = 0; index < values.size(); ++index) {
        const size_t channel = index % channels;
        values[index] = static_cast<float>(channel < 2 ? 255 * channel : random() % 256) - 100;
    }
    return Floats(shape, values);
}

/// Its floats lose nothing by rounding, so that the limits of `fast` can't hide a wrong tap.
/// With the shape of its result, a tensor is also added or subtracted before a ReLu.
Net RandomLosslessProduct(uint32_t seed, const std::optional<TensorShape>& shapeOfResult) {
    std::mt19937 random(seed);
    const auto pick = [&](const std::vector<unsigned int>& choices) { return choices[random() % choices.size()]; };
    const DataType type = std::array{Float32, Float32, QAsymmS8, QAsymmU8}[seed % 4];
    const unsigned int inputs = pick({3, 12, 31, 64, 90});
    const unsigned int outputs = pick({15, 32, 47, 80});

    Net net;
    const auto inputOf = [&](const TensorShape& shape) {
        return net.Input(type == Float32 ? WholeFloats(shape, random) : Random({shape, type, 0.05F, 3}, seed));
    };
    const auto weightsOf = [&](const TensorShape& shape) {
        const Array bytes =
            Random({shape, type == QAsymmU8 ? type : QAsymmS8, 0x1p-10F, type == QAsymmU8 ? 131 : 0}, seed);
        return net.Constant(seed % 4 == 0 ? Floats(shape, bytes.ToReals()) : bytes);
    };
    const Slot bias = net.Constant(type == Float32 ? Random({{outputs}, Float32}, seed)
                                                   : Stored({{outputs}, Signed32}, std::vector<int64_t>(outputs, -77)));
    const TensorInfo result({1}, type, 0.1F, type == QAsymmU8 ? 120 : -7);

    Slot top = nullptr;
    if (seed % 5 == 0) {
        FullyConnectedDescriptor dense;
        dense.m_BiasEnabled = true;
        dense.m_TransposeWeightMatrix = random() % 2 == 0;
        const unsigned int depth = 4 * inputs + 1;
        const TensorShape shape =
            dense.m_TransposeWeightMatrix ? TensorShape{outputs, depth} : TensorShape{depth, outputs};
        top = Net::Then(net->AddFullyConnectedLayer(dense),
                        {inputOf({pick({9, 34, 301}), depth}), weightsOf(shape), bias}, result);
    } else {
        Convolution2dDescriptor window;
        window.m_DataLayout = DataLayout::NHWC;
        window.m_BiasEnabled = true;
        for (uint32_t* field : {&window.m_StrideX, &window.m_StrideY, &window.m_DilationX, &window.m_DilationY}) {
            *field = pick({1, 1, 2});
        }
        for (uint32_t* field : {&window.m_PadLeft, &window.m_PadRight, &window.m_PadTop, &window.m_PadBottom}) {
            *field = pick({0, 1, 1, 2});
        }
        const TensorShape image{pick({1, 1, 2}), pick({5, 7}), pick({7, 10}), inputs};
        top = Net::Then(net->AddConvolution2dLayer(window),
                        {inputOf(image), weightsOf({outputs, pick({1, 2, 3}), pick({1, 3, 4}), inputs}), bias}, result);
    }
    if (shapeOfResult) {
        const Slot shortcut = net.Input(Random({*shapeOfResult, type, 0.1F, 5}, seed));
        top = net.Binary(seed % 3 == 1 ? BinaryOperation::Add : BinaryOperation::Sub, top, shortcut, result);
        top = net.Activate(ActivationFunction::ReLu, top);
    }
    net.Output(top);
    return net;
}

tenon::ModelOptions FastOnCpuAcc(const std::string& instructionSet, unsigned int threads) {
    tenon::ModelOptions options = OnCpuAcc(instructionSet, threads);
    options.precision = tenon::Precision::Fast;
    return options;
}

tenon::ModelOptions HalfOnCpuAcc(const std::string& instructionSet, unsigned int threads) {
    tenon::ModelOptions options = OnCpuAcc(instructionSet, threads);
    options.precision = tenon::Precision::Half;
    return options;
}

/// Floats from -`largest` to `largest`.
Array FloatsUpTo(float largest, const TensorShape& shape, uint32_t seed) {
    std::vector<float> values = Random({shape, Float32}, seed).ToReals();
    for (float& value : values) {
        value *= largest / 4;
    }
    return Floats(shape, values);
}

/// Residual blocks of convolutions, whose tensors can stay in planes. Floats are small whole numbers throughout.
class ResidualBlocks : public Net {
public:
    ResidualBlocks(DataType type, uint32_t seed) : type_(type), random_(seed) {
        const TensorShape image{Pick({1, 1, 2}), Pick({3, 9}), Pick({7, 8, 11}), 64};
        Slot x =
            Convolve(Input(type == Float32 ? SmallNumbers(image, 1) : Random({image, type, 0.1F, 3}, seed)), 64, 1, 1);
        x = Sum(Convolve(Convolve(x, 128, 1, 1), 64, 3, 1), x);
        x = Sum(Convolve(x, 64, 1, 1), x);
        x = Sum(Convolve(x, 64, 2, 2), Convolve(x, 64, 1, 2));
        Output(Convolve(x, 47, 1, 1));
    }

private:
    unsigned int Pick(const std::vector<unsigned int>& choices) { return choices[random_() % choices.size()]; }

    /// -1 or 1 in about one of so many places, and else 0.
    Array SmallNumbers(const TensorShape& shape, unsigned int rarity) {
        std::vector<float> values(shape.GetNumElements());
        for (float& value : values) {
            value = random_() % rarity == 0 ? static_cast<float>(random_() % 2) * 2 - 1 : 0;
        }
        return Floats(shape, values);
    }

    TensorInfo NextResult() {
        const int32_t offset = static_cast<int32_t>(random_() % 40) + (type_ == QAsymmU8 ? 100 : -30);
        return type_ == Float32 ? TensorInfo()
                                : TensorInfo({1}, type_, 0.1F + 0.013F * static_cast<float>(random_() % 9), offset);
    }

    Slot Convolve(Slot x, unsigned int outputs, unsigned int taps, unsigned int stride) {
        Convolution2dDescriptor window;
        window.m_DataLayout = DataLayout::NHWC;
        window.m_StrideX = window.m_StrideY = stride;
        window.m_PadLeft = window.m_PadRight = (taps - 1) / 2;
        window.m_PadBottom = (taps - 1) / 2;
        window.m_PadTop = taps / 2;
        const unsigned int across = taps == 3 ? 3 : 1;
        const unsigned int channels = channels_.contains(x) ? channels_.at(x) : 64;
        const TensorShape shape{outputs, taps, across, channels};
        const Array weights = type_ == Float32
                                  ? SmallNumbers(shape, taps * across * channels / 2)
                                  : Random({shape, type_, 0x1p-10F, type_ == QAsymmU8 ? 131 : 0}, random_());
        const Slot result = Then((*this)->AddConvolution2dLayer(window), {x, Constant(weights)}, NextResult());
        channels_[result] = outputs;
        return result;
    }

    Slot Sum(Slot left, Slot right) {
        const Slot sum = Binary(BinaryOperation::Add, left, right, NextResult());
        return random_() % 2 == 0 ? sum : Activate(ActivationFunction::ReLu, sum);
    }

    DataType type_;
    std::mt19937 random_;
    std::map<Slot, unsigned int> channels_;
};

TEST_SUITE_BEGIN("convolutions");

TEST_CASE("With `fast`, products whose factors need no rounding equal CpuRef's, for any window and count of threads") {
    for (uint32_t seed = 0; seed < 100; ++seed) {
        CAPTURE(seed);
        Net net = RandomLosslessProduct(seed, std::nullopt);
        if (seed % 3 > 0) {
            net = RandomLosslessProduct(seed, net.Run(On("CpuRef"))[0].Info().GetShape());
        }
        const std::vector<Array> expected = net.Run(On("CpuRef"));
        for (const std::string& instructionSet : InstructionSets()) {
            CAPTURE(instructionSet);
            const std::vector<Array> alone = net.Run(FastOnCpuAcc(instructionSet, 1));
            CheckSame(alone, expected, {.absolute = 1e-4, .ofLargest = 2e-5});
            CheckSame(net.Run(FastOnCpuAcc(instructionSet, 3)), alone);
        }
    }
}

TEST_CASE("Residual blocks that lose nothing by rounding equal CpuRef's, when their tensors stay in planes") {
    for (uint32_t seed = 0; seed < 12; ++seed) {
        CAPTURE(seed);
        const ResidualBlocks net(std::array{Float32, Float32, QAsymmS8, QAsymmU8}[seed % 4], seed);
        const std::vector<Array> expected = net.Run(On("CpuRef"));
        for (const std::string& name : InstructionSets()) {
            if (name == "amx" || name.ends_with("16")) {
                CAPTURE(name);
                CheckSame(net.Run(FastOnCpuAcc(name, 1)), expected);
                CheckSame(net.Run(HalfOnCpuAcc(name, 1 + seed % 3)), expected);
            }
        }
    }
}

TEST_CASE("With `half`, dense layers around a function are within the limits, however many inputs are 0") {
    for (const unsigned int rows : {17, 70}) {
        for (const unsigned int liveOneIn : {1, 9}) {
            std::vector<float> inputs = Random({{rows, 200}, Float32}, rows).ToReals();
            for (size_t index = 0; index < inputs.size(); ++index) {
                const size_t channel = index % 200;
                const bool isDead =
                    channel % liveOneIn != 0 || (liveOneIn > 1 && channel >= 128 && index < inputs.size() - 200);
                inputs[index] = isDead ? 0 : inputs[index];
            }
            Net net;
            const auto dense = [&](Slot x, const TensorShape& shape) {
                return Net::Then(net->AddFullyConnectedLayer({}), {x, net.Constant(FloatsUpTo(0.1F, shape, 2))});
            };
            const Slot hidden = dense(net.Input(Floats({rows, 200}, inputs)), {200, 96});
            net.Output(dense(net.Activate(ActivationFunction::Gelu, hidden), {96, 47}));
            const std::vector<Array> expected = net.Run(On("CpuRef"));
            for (const std::string& name : InstructionSets()) {
                CAPTURE(name);
                const std::vector<Array> half = net.Run(HalfOnCpuAcc(name, 1));
                CheckSame(half, expected, tenon::ToleranceOf("FullyConnected", Float32, tenon::Precision::Half));
                CheckSame(net.Run(HalfOnCpuAcc(name, 3)), half);
                if (name == "amx" || name.ends_with("16")) {
                    CHECK(tenon::Difference(half[0], expected[0], {.ofLargest = 5e-5}));
                }
            }
        }
    }
}

TEST_CASE("With `fast`, a dense layer with large weights keeps more bits than bfloat16 has") {
    Net net;
    net.Output(Net::Then(net->AddFullyConnectedLayer({}),
                         {net.Input(Random({{37, 130}, Float32}, 1)), net.Constant(FloatsUpTo(5, {130, 47}, 2))}));
    const std::vector<Array> expected = net.Run(On("CpuRef"));
    for (const std::string& name : InstructionSets()) {
        CAPTURE(name);
        CheckSame(net.Run(FastOnCpuAcc(name, 2)), expected, {.ofLargest = 1e-4});
    }
}

TEST_CASE("With `fast`, attention is within the limits at sizes that fill no square, with and without a mask") {
    for (const auto& [depth, valueDepth, keys] : {std::array{32U, 64U, 128U}, {45U, 19U, 99U}, {70U, 33U, 65U}}) {
        CAPTURE(depth);
        constexpr unsigned int kQueries = 113;
        Net net;
        Slot scores = Net::Then(net->AddBatchMatMulLayer({}), {net.Input(FloatsUpTo(1, {2, kQueries, depth}, 1)),
                                                               net.Input(FloatsUpTo(0.5F, {2, depth, keys}, 2))});
        if (keys % 2 != 0) {
            Array mask = Random({{kQueries, keys}, Float32}, 3);
            std::fill_n(mask.As<float>().begin(), 64, -INFINITY); // a whole block of keys
            scores = net.Binary(BinaryOperation::Add, net.Input(mask), scores);
        }
        net.Output(Net::Then(net->AddBatchMatMulLayer({}), {Net::Then(net->AddSoftmaxLayer({}), {scores}),
                                                            net.Input(Random({{2, keys, valueDepth}, Float32}, 4))}));
        const std::vector<Array> expected = net.Run(On("CpuRef"));
        for (const std::string& name : InstructionSets()) {
            CAPTURE(name);
            const Model model = net.Load(FastOnCpuAcc(name, 1));
            CHECK(std::ranges::count(model.Report().steps, "NeonAttentionFloat32", &tenon::StepReport::workload) == 1);
            const std::vector<Array> fast = model.Run(net.inputs);
            CheckSame(fast, expected, tenon::ToleranceOf("Attention", Float32, tenon::Precision::Fast));
            CheckSame(net.Run(FastOnCpuAcc(name, 3)), fast);
            if (name == "amx" || name == "avx512-bf16") {
                CHECK(tenon::Difference(fast[0], expected[0], {.ofLargest = 1e-4}));
            }
        }
    }
}

TEST_CASE("With `fast`, a dense layer rounds its inputs where the processor gains by it, and only within the limits") {
    for (const DataType weights : {Float32, QSymmS8}) {
        Net net;
        net.Output(
            Net::Then(net->AddFullyConnectedLayer({}), {net.Input(Random({{40, 128}, Float32}, 1)),
                                                        net.Constant(Random({{128, 64}, weights, 0.01F, 0}, 2))}));
        const std::vector<Array> expected = net.Run(On("CpuRef"));
        for (const std::string& name : InstructionSets()) {
            CAPTURE(name);
            const std::vector<Array> fast = net.Run(FastOnCpuAcc(name, 1));
            CheckSame(fast, expected, tenon::ToleranceOf("FullyConnected", Float32, tenon::Precision::Fast));
            const bool mustRound = name == "amx" || name.ends_with(weights == Float32 ? "bf16" : "vnni");
            if (mustRound) {
                CHECK(fast[0].ToReals() != net.Run(OnCpuAcc(name))[0].ToReals());
            }
        }
    }
}

TEST_CASE("With `fast`, a convolution whose floats are int8 weights in disguise gets int8 inputs") {
    for (const bool hasOneScale : {false, true}) {
        constexpr unsigned int kDepth = 3 * 3 * 64;
        std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): the test is seeded
        std::vector<float> weights(size_t{32} * kDepth);
        for (size_t index = 0; index < weights.size(); ++index) {
            const size_t channel = index / kDepth;
            const bool isLargest = hasOneScale ? index == 1000 : index % kDepth == 5;
            const float scale = 0.0013F * static_cast<float>(hasOneScale ? 1 : channel + 1);
            weights[index] = scale * (isLargest ? -127 : static_cast<float>(random() % 201) - 100);
        }
        Convolution2dDescriptor window;
        window.m_DataLayout = DataLayout::NHWC;
        window.m_PadLeft = window.m_PadRight = window.m_PadTop = 1;
        Net net;
        net.Output(Net::Then(net->AddConvolution2dLayer(window), {net.Input(WholeFloats({2, 5, 7, 64}, random)),
                                                                  net.Constant(Floats({32, 3, 3, 64}, weights))}));
        Model reference = net.Load(On("CpuRef"));
        const std::vector<Array> others = {Random({{2, 5, 7, 64}, Float32}, 1)};
        for (const std::string& name : InstructionSets()) {
            if (name.ends_with("vnni") || name == "neon-dot") {
                CAPTURE(name);
                Model fast = net.Load(FastOnCpuAcc(name, 2));
                CheckSame(fast.Run(net.inputs), reference.Run(net.inputs), {.ofLargest = 2e-5});
                CheckSame(fast.Run(others), reference.Run(others), {.ofLargest = 1e-2});
                CHECK(tenon::Difference(fast.Run(others)[0], reference.Run(others)[0], {.ofLargest = 1e-4}));
            }
        }
    }
}

TEST_CASE("With `fast`, a batched product of whole numbers equals CpuRef's, at sizes that fill no square") {
    std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): the test is seeded
    Net net;
    net.Output(Net::Then(net->AddBatchMatMulLayer({}),
                         {net.Input(WholeFloats({2, 99, 97}, random)), net.Input(WholeFloats({2, 97, 261}, random))}));
    const std::vector<Array> expected = net.Run(On("CpuRef"));
    for (const std::string& instructionSet : InstructionSets()) {
        CAPTURE(instructionSet);
        CheckSame(net.Run(FastOnCpuAcc(instructionSet, 3)), expected);
    }
}

} // namespace
} // namespace test
