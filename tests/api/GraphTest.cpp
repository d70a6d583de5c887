#include "Checks.hpp"

namespace test {
namespace {

TEST_SUITE_BEGIN("api");

TEST_CASE("A cycle is named") {
    Net net;
    IConnectableLayer* add = net->AddAdditionLayer("loop");
    const Slot sum = Net::Then(add, {net.Input(Floats({1}, {1}))});
    net.Activate(ActivationFunction::ReLu, sum)->Connect(add->GetInputSlot(1));
    net.Output(sum);
    CheckHas(MessageOf<GraphValidationException>([&] { net.Load(); }), {"is on a cycle"});
}

TEST_CASE("An unconnected slot is named") {
    Net net;
    net.Output(Net::Then(net->AddAdditionLayer("half"), {net.Input(Floats({1}, {1}))}));
    CheckHas(MessageOf<LayerValidationException>([&] { net.Load(); }),
             {"'half' (Addition)", "input slot 1 is not connected"});
}

TEST_CASE("Shapes that don't broadcast are named") {
    Net net;
    const Slot left = net.Input(Array({{1, 56, 56, 24}, DataType::Float32}));
    net.Output(net.Binary(BinaryOperation::Add, left, net.Input(Array({{1, 28, 28, 24}, DataType::Float32}))));
    CheckHas(MessageOf<LayerValidationException>([&] { net.Load(); }),
             {"shapes [1,56,56,24] and [1,28,28,24] don't broadcast"});
}

TEST_CASE("Optimize infers an output only when asked, and checks one that is declared") {
    Net net;
    const Slot result = net.Activate(ActivationFunction::ReLu, net.Input(Floats({2}, {1, 2})));
    net.Output(result);
    const IRuntimePtr runtime = IRuntime::Create({});
    OptimizerOptionsOpaque options;
    const auto optimize = [&] { Optimize(*net, {Compute::CpuRef}, runtime->GetDeviceSpec(), options); };
    CheckHas(MessageOf<LayerValidationException>(optimize), {"InferAndValidate"});
    options.SetShapeInferenceMethod(ShapeInferenceMethod::InferAndValidate);
    CHECK_NOTHROW(optimize());
    result->SetTensorInfo({{3}, DataType::Float32});
    CheckHas(MessageOf<LayerValidationException>(optimize), {"declared as [3]", "give [2]"});
}

TEST_CASE("A constant is copied when it is added") {
    Net net;
    Array values = Floats({2}, {10, 20});
    const Slot constant = net.Constant(values);
    values.As<float>()[0] = -1;
    net.Output(net.Binary(BinaryOperation::Add, net.Input(Floats({2}, {1, 2})), constant));
    CheckEverywhere(net, Floats({2}, {11, 22}));
}

TEST_CASE("Layers of constants fold, fp16 weights among them, and dead layers go") {
    Net net;
    const Slot input = net.Input(Floats({2}, {1, 2}));
    const Slot weights =
        Net::Then(net->AddDequantizeLayer(), {net.Constant(Reals({{2}, DataType::Float16}, {0.5, -3}))});
    net.Activate(ActivationFunction::Sigmoid, input);
    net.Output(net.Binary(BinaryOperation::Mul, input, net.Activate(ActivationFunction::Abs, weights)));
    const Model model = net.Load(On("CpuRef"));
    REQUIRE(model.Report().layers.size() == 1);
    CHECK(model.Report().layers[0].workload == "RefMultiplicationFloat32");
    CheckEverywhere(net, Floats({2}, {0.5, 6}));
}

TEST_CASE("An input, a constant or one tensor twice can be outputs") {
    Net net;
    const Slot input = net.Input(Floats({2}, {-1, 2}));
    const Slot positive = net.Activate(ActivationFunction::ReLu, input);
    const Slot view = Net::Then(net->AddReshapeLayer(TensorShape{2, 1}), {positive});
    net.Output(input).Output(net.Constant(Floats({1}, {7}))).Output(positive).Output(positive).Output(view);
    CheckSame(net.Run(), {Floats({2}, {-1, 2}), Floats({1}, {7}), Floats({2}, {0, 2}), Floats({2}, {0, 2}),
                          Floats({2, 1}, {0, 2})});
}

TEST_CASE("A long chain needs memory for two tensors") {
    Net net;
    Slot tensor = net.Input(Array({{1024}, DataType::Float32}));
    for (int layer = 0; layer < 50; ++layer) {
        tensor = net.Activate({ActivationFunction::Linear, 1, 1}, tensor);
    }
    net.Output(tensor);
    CHECK(net.Load(On("CpuRef")).Report().memory.at(0).arenaBytes == size_t{2} * 4096);
    CheckEverywhere(net, Floats({1024}, std::vector<float>(1024, 50)));
}

TEST_CASE("Model::Run names an input that doesn't fit") {
    Net net;
    net.Output(net.Activate(ActivationFunction::ReLu, net.Input(Floats({2}, {1, 2}))));
    const Model model = net.Load();
    CheckHas(MessageOf([&] { model.Run({}); }), {"has 1 inputs, but 0 were given"});
    CheckHas(MessageOf([&] { model.Run({Floats({3}, {1, 2, 3})}); }), {"must be Float32[2]", "Float32[3]"});
}

} // namespace
} // namespace test
