// Each pass alone, on a graph with a free size: what it must rewrite, and what it must leave.
#include "rewrite/Passes.hpp"
#include "Sketch.hpp"
#include "rewrite/Optimize.hpp"

#include <doctest/doctest.h>

namespace tenon {
namespace {

using armnn::ActivationFunction;
using armnn::DataLayout;

std::vector<float> ValuesOf(const Operand& constant) {
    return Array::FromBytes(constant.info, constant.constant.get(), constant.info.GetNumBytes()).ToReals();
}

TEST_CASE_FIXTURE(Sketch, "RemoveDeadLayers keeps what an output needs, and every input") {
    const Operand x = Input({n});
    b.Activate(ActivationFunction::Sigmoid, Input({n}));
    Output(b.Activate(ActivationFunction::ReLu, x));
    RemoveDeadLayers(graph);
    CHECK(Layers() == "ReLu");
    CHECK(PublicPorts(graph, LayerType::Input).size() == 2);
}

TEST_CASE_FIXTURE(Sketch, "FoldConstants computes what is constant, and not what follows from a free size") {
    const Operand sum = b.Plus(b.Scalar(1), b.Scalar(2));
    const Operand shifted = b.Plus(Input({n}), sum);
    Output(b.Times(shifted, b.BroadcastTo(sum, {n})));
    FoldConstants(graph, Folding());
    CHECK(Layers() == "Addition Tile Multiplication");
    CHECK(ValuesOf(Find(LayerType::Addition).inputs[1]) == std::vector{3.0F});
}

TEST_CASE_FIXTURE(Sketch, "A large constant is computed once, however many layers ask for it") {
    const Operand weights = Weights({128, 64});
    const Operand x = Input({n, 128});
    Output(b.Plus(b.Dense(x, b.Transpose(weights, {1, 0})), b.Dense(x, b.Transpose(weights, {1, 0}))));
    FoldConstants(graph, Folding());
    REQUIRE(Layers() == "FullyConnected FullyConnected Addition");
    CHECK(graph.layers[1].inputs[1].constant == graph.layers[2].inputs[1].constant);
}

TEST_CASE_FIXTURE(Sketch, "NCHW convolutions get one transpose before them and one after") {
    Operand x = Input({1, 2, n, 9});
    for (int layer = 0; layer < 3; ++layer) {
        x = b.Activate(ActivationFunction::ReLu, Convolve(x, DataLayout::NCHW));
    }
    Output(x);
    SUBCASE("with all rewrites") {
        Optimize(graph, Rewrites::All);
        CHECK(Layers() == "Transpose Convolution2d ReLu Convolution2d ReLu Convolution2d ReLu Transpose");
    }
    SUBCASE("but not with only those that are needed") {
        Optimize(graph, Rewrites::Needed);
        CHECK(std::ranges::count(graph.layers, LayerType::Transpose, &Layer::type) == 6);
    }
    CHECK(ToString(TensorOfPort(Find(LayerType::Output))) == "Float32[1,2,n-3,6]");
}

TEST_CASE_FIXTURE(Sketch, "SinkTransposes makes a reshape of a transpose only if the sizes that move are 1 for sure") {
    Output(b.Transpose(Input({1, 5}), {1, 0}));
    Output(b.Transpose(Input({n, 5}), {1, 0}));
    SinkTransposes(graph);
    CHECK(Layers() == "Reshape Transpose");
}

TEST_CASE_FIXTURE(Sketch, "SinkTransposes cancels two across a padding of a free size") {
    const Operand padded = b.PadAxis(b.Transpose(Input({n, 5}), {1, 0}), 1, 0, n);
    Output(b.Transpose(padded, {1, 0}));
    SinkTransposes(graph);
    CHECK(Layers() == "Pad");
    CHECK(SizesOf(Find(LayerType::Pad).outputs[0]) == Sizes{2 * n, 5});
}

TEST_CASE_FIXTURE(Sketch, "SinkTransposes cancels two across a reshape that leaves a free batch one value") {
    const Operand image = b.Reshape(b.Transpose(Input({n, 6, 5}), {0, 2, 1}), Sizes{1, 5, 2, 3});
    Output(b.Transpose(image, {0, 2, 3, 1}));
    SinkTransposes(graph);
    CHECK(Layers().find("Transpose") == std::string::npos);
}

TEST_CASE_FIXTURE(Sketch, "SinkTransposes leaves a residual sum alone if its transposed input is needed anyway") {
    const Operand tokens = b.Transpose(Input({8, n}), {1, 0});
    const Operand sum = b.Plus(tokens, b.Dense(tokens, Weights({8, 8})));
    Output(b.Dense(sum, Weights({8, 8})));
    SinkTransposes(graph);
    CHECK(Layers() == "Transpose FullyConnected Addition FullyConnected");
}

TEST_CASE_FIXTURE(Sketch, "FoldArithmetic gives a bias to a product whose weights are yet to be dequantized") {
    const Operand weights = b.ToFloat(b.As(Weights({2, 1}), TensorInfo({1}, DataType::QSymmS8, 0.5F, 0)));
    Output(b.Plus(b.Dense(Input({n, 1}), weights), b.Floats({2}, {2, 4})));
    FoldArithmetic(graph);
    CHECK(Layers() == "Quantize Dequantize FullyConnected");
}

TEST_CASE_FIXTURE(Sketch, "FoldArithmetic moves a factor and a term into a product") {
    Output(b.Plus(b.Times(b.Dense(Input({n, 1}), Weights({2, 1})), b.Floats({2}, {2, 4})), b.Scalar(7)));
    FoldArithmetic(graph);
    REQUIRE(Layers() == "FullyConnected");
    CHECK(ValuesOf(Find(LayerType::FullyConnected).inputs[1]) == std::vector{1.0F, 2.0F});
    CHECK(ValuesOf(Find(LayerType::FullyConnected).inputs[2]) == std::vector{7.0F, 7.0F});
}

TEST_CASE_FIXTURE(Sketch, "FoldArithmetic leaves large weights that are shared, and a product that is read twice") {
    const Operand weights = Weights({128, 128});
    const Operand twice = b.Dense(b.Times(b.Dense(Input({n, 128}), weights), b.Scalar(2)), weights);
    Output(b.Plus(twice, b.Scalar(1)));
    Output(twice);
    FoldArithmetic(graph);
    CHECK(Layers() == "FullyConnected Multiplication FullyConnected Addition");
}

TEST_CASE_FIXTURE(Sketch, "FoldQuantization computes in bytes between a Dequantize and a Quantize") {
    const TensorInfo bytes({1}, DataType::QAsymmS8, 0.5F, 3);
    const Operand x = b.ToFloat(Input({n, 4}, bytes));
    Output(b.As(b.Plus(x, x), bytes));
    Output(b.Times(x, x));
    FoldQuantization(graph);
    CHECK(Layers() == "Dequantize Addition Multiplication");
    CHECK(Find(LayerType::Addition).Output().IsTypeSpaceMatch(bytes));
}

TEST_CASE_FIXTURE(Sketch, "ReadWeightsAsStored picks rows of a Float16 table before it widens them") {
    const Operand table = b.ToFloat(b.Constant(Array({{100, 8}, DataType::Float16})));
    Output(b.Gather(table, 0, Input({n}, {{1}, DataType::Signed32})));
    ReadWeightsAsStored(graph);
    CHECK(Layers() == "Gather Cast");
}

TEST_CASE_FIXTURE(Sketch, "RemoveIdleClamps drops a ReLu only where the type holds nothing below 0") {
    Output(b.Activate(ActivationFunction::ReLu, Input({n}, {{1}, DataType::QAsymmS8, 0.5F, -128})));
    Output(b.Activate(ActivationFunction::ReLu, Input({n}, {{1}, DataType::QAsymmS8, 0.5F, -127})));
    RemoveIdleClamps(graph);
    REQUIRE(Layers() == "ReLu");
    CHECK(Find(LayerType::Activation).Input().GetQuantizationOffset() == -127);
}

TEST_CASE_FIXTURE(Sketch, "An output of a graph without control flow can't be sized by the run") {
    Output(Input({n, 4}));
    CHECK_NOTHROW(CheckPorts(graph));
    BindingDescriptor binding = graph.layers.back().Parameters<BindingDescriptor>();
    binding.isSizedByRun = true;
    graph.layers.back().descriptor = Share(binding);
    CHECK_THROWS_AS(CheckPorts(graph), armnn::GraphValidationException);
}

TEST_CASE_FIXTURE(Sketch, "Lower leaves a layer whole for a backend that takes it, and else builds it from parts") {
    Output(b.Add(LayerType::LogSoftmax, armnn::LogSoftmaxDescriptor(), {Input({n, 4})}));
    graph = WithExample(graph, SizeChoice{3});
    NamedBackend backend{"Any", "", {}};
    backend.backend.factory = ReferenceFactory();
    SUBCASE("whole") {
        backend.backend.factory.Add(LayerType::LogSoftmax, {DataType::Float32});
        Lower(graph, {backend});
        CHECK(Layers() == "LogSoftmax");
    }
    SUBCASE("in parts") {
        Lower(graph, {backend});
        CHECK(Layers() == "Multiplication ReduceMax Subtraction Exp ReduceSum Log Subtraction");
    }
}

} // namespace
} // namespace tenon
