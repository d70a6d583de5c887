// Builds a network by hand with Arm NN's API, and runs it on a preference list of backends.
//
//     arithmetic [BACKEND]...

#include <armnn/ArmNN.hpp>

#include <cstdint>
#include <iostream>
#include <vector>

namespace {

using namespace armnn;

IOutputSlot& Finish(IConnectableLayer* layer, const TensorInfo& info, const std::vector<IOutputSlot*>& inputs = {}) {
    for (unsigned int slot = 0; slot < inputs.size(); ++slot) {
        inputs[slot]->Connect(layer->GetInputSlot(slot));
    }
    layer->GetOutputSlot(0).SetTensorInfo(info);
    return layer->GetOutputSlot(0);
}

/// a + b, a - b, and where the first is greater. b has one row, which is broadcast over those of a.
INetworkPtr Build() {
    const TensorInfo matrix({2, 3}, DataType::Float32);
    INetworkPtr network = INetwork::Create();
    IOutputSlot& a = Finish(network->AddInputLayer(0, "a"), matrix);
    IOutputSlot& b = Finish(network->AddInputLayer(1, "b"), TensorInfo({3}, DataType::Float32));
    IOutputSlot& sum = Finish(network->AddElementwiseBinaryLayer(BinaryOperation::Add, "sum"), matrix, {&a, &b});
    IOutputSlot& difference =
        Finish(network->AddElementwiseBinaryLayer(BinaryOperation::Sub, "difference"), matrix, {&a, &b});
    IOutputSlot& greater = Finish(network->AddComparisonLayer(ComparisonOperation::Greater, "greater"),
                                  TensorInfo({2, 3}, DataType::Boolean), {&sum, &difference});
    sum.Connect(network->AddOutputLayer(0)->GetInputSlot(0));
    difference.Connect(network->AddOutputLayer(1)->GetInputSlot(0));
    greater.Connect(network->AddOutputLayer(2)->GetInputSlot(0));
    return network;
}

template <typename T>
void Print(const char* name, const std::vector<T>& values) {
    std::cout << name << ':';
    for (const T value : values) {
        std::cout << ' ' << +value;
    }
    std::cout << '\n';
}

bool Run(const std::vector<BackendId>& preferences) {
    const IRuntimePtr runtime = IRuntime::Create({});
    IOptimizedNetworkPtr optimized = Optimize(*Build(), preferences, runtime->GetDeviceSpec());
    optimized->PrintGraph();
    NetworkId id = 0;
    if (runtime->LoadNetwork(id, std::move(optimized)) != Status::Success) {
        return false;
    }

    const std::vector<float> a = {1, 2, 3, 4, 5, 6};
    const std::vector<float> b = {10, 0, -10};
    std::vector<float> sum(a.size());
    std::vector<float> difference(a.size());
    std::vector<uint8_t> greater(a.size());
    const auto input = [&](LayerBindingId binding, const void* data) {
        TensorInfo info = runtime->GetInputTensorInfo(id, binding);
        info.SetConstant();
        return std::pair(binding, ConstTensor(info, data));
    };
    const auto output = [&](LayerBindingId binding, void* data) {
        return std::pair(binding, Tensor(runtime->GetOutputTensorInfo(id, binding), data));
    };
    const OutputTensors outputs = {output(0, sum.data()), output(1, difference.data()), output(2, greater.data())};
    if (runtime->EnqueueWorkload(id, {input(0, a.data()), input(1, b.data())}, outputs) != Status::Success) {
        return false;
    }
    Print("sum", sum);
    Print("difference", difference);
    Print("greater", greater);
    return true;
}

} // namespace

int main(int argc, char** argv) {
    try {
        const std::vector<BackendId> given(argv + 1, argv + argc);
        return Run(given.empty() ? std::vector<BackendId>{Compute::CpuAcc, Compute::CpuRef} : given) ? 0 : 1;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
