// Quantized layers of Arm NN's that no kernel takes, and that are computed in floats.
#include "Checks.hpp"

#include <cmath>
#include <deque>

namespace test {
namespace {

/// Keeps the arrays that ConstTensors point to.
class Constants {
public:
    const ConstTensor* Add(Array values) {
        const Array& kept = arrays_.emplace_back(std::move(values));
        return &tensors_.emplace_back(kept.Info(), kept.Data());
    }

private:
    std::deque<Array> arrays_;
    std::deque<ConstTensor> tensors_;
};

double Logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// Connects three inputs and every output, and checks each of those within a step on each processor path.
void CheckLstm(Net& net, IConnectableLayer* layer, const std::vector<Array>& inputs,
               const std::vector<Array>& expected) {
    for (unsigned int slot = 0; slot < inputs.size(); ++slot) {
        net.Input(inputs[slot])->Connect(layer->GetInputSlot(slot));
    }
    for (unsigned int slot = 0; slot < layer->GetNumOutputSlots(); ++slot) {
        net.Output(&layer->GetOutputSlot(slot));
    }
    for (const tenon::ModelOptions& options : EveryCpuPath()) {
        CheckSame(net.Run(options), expected, {.steps = 1});
    }
}

Array One(const TensorInfo& info, double value) { return Reals(info, {static_cast<float>(value)}); }

TEST_SUITE_BEGIN("layers");

TEST_CASE("An offset outside its type's range is taken, and padding still means 0") {
    const TensorInfo in({1, 1, 2, 1}, DataType::QAsymmU8, 0.5F, -4);    // from 2 up
    const TensorInfo out({1, 1, 2, 1}, DataType::QAsymmS8, 0.25F, 200); // from -82 to -18.25
    Convolution2dDescriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    descriptor.m_PadLeft = 1;
    descriptor.m_BiasEnabled = true;
    Net net;
    const TensorInfo wide({1, 1, 2, 1}, DataType::QAsymmU8, 1, 300);
    Slot sums =
        Net::Then(net->AddConvolution2dLayer(descriptor),
                  {net.Input(Stored(in, {0, 4})), net.Constant(Stored({{1, 1, 2, 1}, DataType::QSymmS8, 2}, {3, -5})),
                   net.Constant(Stored({{1}, DataType::Signed32}, {-40}))},
                  wide);
    net.Output(Net::Then(net->AddQuantizeLayer(), {sums}, out));
    // 6 * 0 - 10 * 2 - 40 and 6 * 2 - 10 * 4 - 40
    CheckEverywhere(net, Stored(out, {200 - 60 * 4, 200 - 68 * 4}));
}

TEST_CASE("Pad stores its value as it is, also beside an offset outside the type's range") {
    const TensorInfo info({2}, DataType::QAsymmU8, 0.5F, -4);
    Net net;
    net.Output(Net::Then(net->AddPadLayer({{{1, 0}}, 9}), {net.Input(Stored(info, {0, 255}))}));
    CheckEverywhere(net, Stored({{3}, DataType::QAsymmU8, 0.5F, -4}, {9, 0, 255}));
}

TEST_CASE("A transposed convolution takes QSymmS16 weights") {
    TransposeConvolution2dDescriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    descriptor.m_StrideX = 2;
    descriptor.m_StrideY = 1;
    descriptor.m_BiasEnabled = true;
    Constants constants;
    const ConstTensor& weights = *constants.Add(Reals({{1, 1, 2, 1}, DataType::QSymmS16, 0.5F}, {300, -2}));
    const ConstTensor& bias = *constants.Add(Stored({{1}, DataType::Signed32}, {2}));
    Net net;
    net.Output(Net::Then(net->AddTransposeConvolution2dLayer(descriptor, weights, bias),
                         {net.Input(Reals({{1, 1, 2, 1}, DataType::QSymmS16, 1}, {1, 10}))}));
    CheckEverywhere(net, Reals({{1, 1, 4, 1}, DataType::QSymmS16, 1}, {301, -1, 3001, -19}));
}

TEST_CASE("CpuAcc alone runs a dense layer whose bias is an input") {
    FullyConnectedDescriptor descriptor;
    descriptor.m_BiasEnabled = true;
    Net net;
    net.Output(Net::Then(net->AddFullyConnectedLayer(descriptor),
                         {net.Input(Floats({1, 2}, {1, 2})), net.Constant(Floats({2, 2}, {1, 2, 3, 4})),
                          net.Input(Floats({2}, {10, 20}))}));
    CheckEverywhere(net, Floats({1, 2}, {17, 30}));
}

TEST_CASE("A QLstm's biases are in its own units, its cell state saturates, and it projects") {
    const TensorInfo bytes({1, 1}, DataType::QAsymmS8, 0x1p-7F);
    const TensorInfo cell({1, 1}, DataType::QSymmS16, 0x1p-15F);
    Constants constants;
    const auto weight = [&](double value) { return constants.Add(One({{1, 1}, DataType::QSymmS8, 0x1p-6F}, value)); };
    const auto bias = [&](double value) { return constants.Add(One({{1}, DataType::Signed32, 123}, value * 0x1p13)); };
    LstmInputParams params;
    params.m_InputToInputWeights = params.m_InputToForgetWeights = params.m_InputToCellWeights = weight(1.5);
    params.m_InputToOutputWeights = weight(-1);
    params.m_RecurrentToInputWeights = params.m_RecurrentToForgetWeights = params.m_RecurrentToCellWeights =
        params.m_RecurrentToOutputWeights = weight(0.5);
    params.m_InputGateBias = params.m_ForgetGateBias = params.m_CellBias = bias(1);
    params.m_OutputGateBias = bias(0.75);
    params.m_ProjectionWeights = weight(-1.5);
    params.m_ProjectionBias = bias(0.25);
    QLstmDescriptor descriptor;
    descriptor.m_CifgEnabled = false;
    descriptor.m_ProjectionEnabled = true;
    descriptor.m_HiddenStateScale = 0x1p-7F;

    // The cell state would be 1.49, but its type ends at 1.
    const double output = -1.5 * Logistic(-0.5 + 0.125 + 0.75) * std::tanh(1) + 0.25;
    Net net;
    CheckLstm(net, net->AddQLstmLayer(descriptor, params), {One(bytes, 0.5), One(bytes, 0.25), One(cell, 0.75)},
              {One(bytes, output), One(cell, 1), One(bytes, output)});
}

TEST_CASE("A QuantizedLstm multiplies its input by the first columns of its recurrent weights, as Arm NN's does") {
    const TensorInfo bytes({1, 1}, DataType::QAsymmU8, 0x1p-7F, 128);
    const TensorInfo cell({1, 1}, DataType::QSymmS16, 0x1p-11F);
    const TensorInfo biasInfo({1}, DataType::Signed32);
    Constants constants;
    QuantizedLstmInputParams params;
    params.m_InputToInputWeights = params.m_InputToForgetWeights = params.m_InputToCellWeights =
        params.m_InputToOutputWeights = constants.Add(One(bytes, 0.75));
    params.m_RecurrentToInputWeights = params.m_RecurrentToForgetWeights = params.m_RecurrentToCellWeights =
        params.m_RecurrentToOutputWeights = constants.Add(One(bytes, -0.5));
    params.m_InputGateBias = params.m_ForgetGateBias = params.m_CellBias = params.m_OutputGateBias =
        constants.Add(One(biasInfo, 0x1p13));

    const double sum = -0.5 * 0.5 + 0.75 * 0.25 + 0.5;
    const double state = Logistic(sum) * (2 + std::tanh(sum));
    Net net;
    CheckLstm(net, net->AddQuantizedLstmLayer(params), {One(bytes, 0.5), One(cell, 2), One(bytes, 0.25)},
              {One(cell, state), One(bytes, Logistic(sum) * std::tanh(state))});

    QuantizedLstmInputParamsInfo infos;
    const auto isSupported = [&] {
        return LayerSupportHandle("CpuAcc").IsQuantizedLstmSupported(bytes, cell, bytes, cell, bytes, infos);
    };
    infos.m_InputToInputWeights = infos.m_InputToForgetWeights = infos.m_InputToCellWeights =
        infos.m_InputToOutputWeights = &bytes;
    infos.m_RecurrentToInputWeights = infos.m_RecurrentToForgetWeights = infos.m_RecurrentToCellWeights =
        infos.m_RecurrentToOutputWeights = &bytes;
    CHECK_FALSE(isSupported());
    infos.m_InputGateBias = infos.m_ForgetGateBias = infos.m_CellBias = infos.m_OutputGateBias = &biasInfo;
    CHECK(isSupported());
}

} // namespace
} // namespace test
