#include "Checks.hpp"
#include "Scoped.hpp"

#include <tenon/backend/Plugin.hpp>

// The pass that says where accuracy may be traded for speed, as a backend sees its marks.
namespace test {
namespace {

using tenon::Precision;

/// The layers that reach a backend which takes all that GpuAcc does, in their order.
std::vector<tenon::Layer> MarkedLayers(const Net& net, tenon::ModelOptions options) {
    std::vector<tenon::Layer> seen;
    tenon::Backend spy;
    const auto take = [&](LayerType type) { spy.factory.Add(type, {}); };
    std::ranges::for_each(tenon::kElementwiseLayers, take);
    std::ranges::for_each(tenon::kMovementLayers, take);
    std::ranges::for_each(std::array{LayerType::FullyConnected, LayerType::BatchMatMul, LayerType::Mean,
                                     LayerType::Reduce, LayerType::Softmax, LayerType::Pooling2d,
                                     LayerType::Convolution2d, LayerType::DepthwiseConvolution2d},
                          take);
    spy.compile = [&](const tenon::SubgraphView& subgraph) {
        tenon::Compilation compilation;
        for (size_t index = 0; index < subgraph.layers.size(); ++index) {
            seen.push_back(subgraph.layers[index]);
            compilation.handedBack.push_back({index, "only looks"});
        }
        return compilation;
    };
    const Registered registered("Spy", spy);
    const CapturedLog fallbacks;
    options.backends = {"Spy", "CpuRef"};
    net.Load(options);
    return seen;
}

tenon::ModelOptions At(Precision precision) {
    tenon::ModelOptions options;
    options.precision = precision;
    return options;
}

/// A letter for each layer's precision, and a capital one if its output may be stored as Float16.
std::string Marks(const Net& net, const tenon::ModelOptions& options = At(Precision::Half)) {
    std::string marks;
    for (const tenon::Layer& layer : MarkedLayers(net, options)) {
        marks += (layer.outputs[0].mayBeHalf ? "EFH" : "efh")[static_cast<size_t>(layer.precision)];
    }
    return marks;
}

/// Builds chains of layers on matrices of 4 by 4.
struct Matrices : Net {
    Slot Floats32() { return Input(Random({{4, 4}, DataType::Float32}, 1)); }
    Slot Number(float value) { return Constant(Floats({1}, {value})); }
    Slot Dense(Slot x, float weight = 0.3F) {
        return Then((*this)->AddFullyConnectedLayer({}), {x, Constant(Floats({4, 4}, std::vector(16, weight)))});
    }
    Slot Mean(Slot x) const { return Then((*this)->AddMeanLayer({{1}, true}), {x}); }
    Slot Unary(UnaryOperation operation, Slot x) const {
        return Then((*this)->AddElementwiseUnaryLayer(operation), {x});
    }
    Slot Cast(Slot x, DataType type) const { return Then((*this)->AddCastLayer(), {x}, {{4, 4}, type}); }
    Slot Positions() { return Cast(Input(Random({{4, 4}, DataType::Signed32}, 1)), DataType::Float32); }
};

TEST_SUITE_BEGIN("backends");

TEST_CASE("Each precision allows products and activations what its name says") {
    Matrices net;
    net.Output(net.Dense(net.Activate(ActivationFunction::Gelu, net.Dense(net.Floats32()))));
    CHECK(Marks(net, {}) == "eee");
    CHECK(Marks(net, At(Precision::Fast)) == "fff");
    CHECK(Marks(net) == "HHh");

    tenon::ModelOptions inArmnnsWords;
    inArmnnsWords.backendOptions = {{"Spy", {{"FastMathEnabled", true}}}};
    CHECK(Marks(net, inArmnnsWords) == "fff");
    inArmnnsWords.reduceFp32ToFp16 = true;
    CHECK(Marks(net, inArmnnsWords) == "HHh");
}

TEST_CASE("A norm that is spelled out stays Float32 from its input to its last step") {
    using enum BinaryOperation;
    Matrices net;
    const Slot x = net.Dense(net.Floats32());
    SUBCASE("with centred squares") {
        const Slot centred = net.Binary(Sub, x, net.Mean(x));
        const Slot variance = net.Binary(Add, net.Mean(net.Binary(Power, centred, net.Number(2))), net.Number(1e-5F));
        net.Output(net.Dense(net.Binary(Div, centred, net.Unary(UnaryOperation::Sqrt, variance))));
        CHECK(Marks(net) == "hfffffffHh"); // it is found to be a LayerNorm, whose parts end with its scale
    }
    SUBCASE("with terms that cancel at its end") {
        const Slot mean = net.Mean(x);
        const Slot factor = net.Unary(UnaryOperation::Rsqrt, net.Mean(net.Binary(SqDiff, x, mean)));
        const Slot scaled = net.Binary(Mul, x, factor);
        net.Output(net.Dense(net.Binary(Sub, scaled, net.Binary(Mul, mean, factor))));
        CHECK(Marks(net) == "hffffffHh");
    }
    SUBCASE("with a product for its sum") {
        const Slot squares = net.Dense(net.Binary(Mul, x, x));
        net.Output(net.Binary(Mul, x, net.Unary(UnaryOperation::Rsqrt, squares)));
        CHECK(Marks(net) == "hffff");
    }
}

TEST_CASE("Masks and the scores that they are added to stay Float32") {
    Matrices net;
    const Slot scores = net.Dense(net.Floats32());
    const Slot mask = net.Binary(BinaryOperation::Mul, net.Positions(), net.Number(-3e38F));
    net.Output(net.Dense(Net::Then(net->AddSoftmaxLayer({}), {net.Binary(BinaryOperation::Add, scores, mask)})));
    CHECK(Marks(net) == "heefHh");
}

TEST_CASE("Indices, angles and sums of integers are exact") {
    Matrices net;
    SUBCASE("an index") {
        const Slot third = net.Binary(BinaryOperation::Div, net.Floats32(), net.Number(3));
        net.Output(net.Cast(third, DataType::Signed32));
        CHECK(Marks(net) == "ee");
    }
    SUBCASE("an angle") {
        net.Output(net.Unary(UnaryOperation::Sin, net.Dense(net.Positions())));
        CHECK(Marks(net) == "eee");
    }
    SUBCASE("a sum") {
        net.Output(net.Activate(ActivationFunction::ReLu, net.Dense(net.Dense(net.Positions(), 3), 5)));
        CHECK(Marks(net) == "eeee");
    }
}

TEST_CASE("All products before a logarithm are exact, unless a softmax comes between") {
    Matrices net;
    const Slot x = net.Dense(net.Dense(net.Floats32()));
    SUBCASE("a spectrogram") {
        const Slot bands = net.Dense(net.Binary(BinaryOperation::Mul, x, x));
        net.Output(net.Dense(net.Unary(UnaryOperation::Log, bands)));
        CHECK(Marks(net) == "eefeHh");
    }
    SUBCASE("a classifier's log-probabilities") {
        net.Output(net.Unary(UnaryOperation::Log, Net::Then(net->AddSoftmaxLayer({}), {x})));
        CHECK(Marks(net) == "Hhff");
    }
}

TEST_CASE("The product before a depthwise filter with large weights is exact") {
    for (const auto& [tap, marks] : {std::pair(2.0F, "HHHh"), std::pair(30.0F, "hefh")}) {
        Net net;
        Convolution2dDescriptor pointwise;
        DepthwiseConvolution2dDescriptor depthwise;
        pointwise.m_DataLayout = depthwise.m_DataLayout = DataLayout::NHWC;
        Slot x = net.Input(Random({{1, 3, 3, 2}, DataType::Float32}, 1));
        for (const float weight : {0.3F, 0.7F}) {
            const Slot weights = net.Constant(Floats({2, 1, 1, 2}, std::vector(4, weight)));
            x = Net::Then(net->AddConvolution2dLayer(pointwise), {x, weights});
        }
        const Slot taps = net.Constant(Floats({1, 2, 1, 2}, {0.5F, tap, 0.5F, -tap}));
        net.Output(Net::Then(net->AddDepthwiseConvolution2dLayer(depthwise),
                             {net.Activate(ActivationFunction::ReLu, x), taps}));
        CHECK(Marks(net) == marks);
    }
}

TEST_CASE("Errors grow in a product with large weights and in all that lead to it, but in no other") {
    Matrices net;
    const Slot shared = net.Dense(net.Floats32());
    const Slot magnified = net.Dense(net.Dense(net.Activate(ActivationFunction::TanH, shared), 0.5F), -5);
    net.Output(net.Dense(magnified, 4)).Output(net.Dense(shared, 0.7F));
    std::vector<float> firstWeights;
    for (const tenon::Layer& layer : MarkedLayers(net, At(Precision::Fast))) {
        if (layer.type == LayerType::FullyConnected && layer.errorsGrow) {
            firstWeights.push_back(*static_cast<const float*>(layer.inputs[1].constant.get()));
        }
    }
    CHECK(firstWeights == std::vector{0.3F, 0.5F, -5.0F});
}

TEST_CASE("The floats inside a quantized layer are exact") {
    for (const DataType type : {DataType::QAsymmS8, DataType::QSymmS16}) {
        Net net;
        const Slot x = net.Input(Random({{2, 4, 4}, type, 0.1F, 0}, 1));
        net.Output(Net::Then(net->AddBatchMatMulLayer({}), {x, x}));
        const std::string marks = Marks(net);
        CHECK(marks.size() > 2);
        CHECK(marks == std::string(marks.size(), 'e'));
    }
}

TEST_CASE("Constants at the ends of Float16's range keep what they touch out of it") {
    for (const float extreme : {1e5F, 1e-7F}) {
        Matrices net;
        const Slot scaled = net.Binary(BinaryOperation::Mul, net.Floats32(), net.Number(extreme));
        net.Output(net.Activate(ActivationFunction::ReLu,
                                net.Dense(net.Activate(ActivationFunction::TanH, net.Dense(scaled)), extreme)));
        CHECK(Marks(net) == "fFHff");
    }
}

} // namespace
} // namespace test
