// A program in the manner of Arm NN's samples: C++14, with no standard header of its own.
#include <armnn/Descriptors.hpp>
#include <armnn/IRuntime.hpp>

int main() {
    using namespace armnn;
    ConfigureLogging(true, true, LogSeverity::Info);
    const ActivationDescriptor clamp(ActivationFunction::BoundedReLu, 6);
    if (clamp == ActivationDescriptor()) {
        return 1;
    }
    ARMNN_LOG(info) << GetActivationFunctionAsCString(clamp.m_Function);

    const INetworkPtr network = INetwork::Create();
    IConnectableLayer* input = network->AddInputLayer(0);
    IConnectableLayer* layer = network->AddActivationLayer(clamp);
    input->GetOutputSlot(0).SetTensorInfo({{2}, DataType::Float32});
    input->GetOutputSlot(0).Connect(layer->GetInputSlot(0));
    layer->GetOutputSlot(0).SetTensorInfo(layer->GetInputSlot(0).GetTensorInfo());
    layer->GetOutputSlot(0).Connect(network->AddOutputLayer(0)->GetInputSlot(0));

    const IRuntimePtr runtime = IRuntime::Create({});
    NetworkId id = 0;
    IgnoreUnused(runtime->LoadNetwork(id, Optimize(*network, {Compute::CpuAcc}, runtime->GetDeviceSpec())));
    std::vector<float> values = {-1, 7};
    runtime->EnqueueWorkload(id, {{0, ConstTensor(runtime->GetInputTensorInfo(id, 0), values.data())}},
                             {{0, Tensor(runtime->GetOutputTensorInfo(id, 0), values.data())}});
    std::cout << values[0] << ' ' << values[1] << '\n';
}
