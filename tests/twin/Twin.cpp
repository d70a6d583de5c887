// Uses only Arm NN's API, and is built twice: against Arm NN and against Tenon. Both must print the same numbers.
//
//     twin BACKEND MODEL.tflite

#include <armnn/ArmNN.hpp>
#include <armnnTfLiteParser/ITfLiteParser.hpp>

#include <iostream>
#include <list>
#include <vector>

namespace {

using namespace armnn;

/// Arm NN has wanted a ConstTensor's info to be marked since version 27.
ConstTensor Constant(TensorInfo info, const void* data) {
#if ARMNN_MAJOR_VERSION >= 27
    info.SetConstant();
#endif
    return {info, data};
}

std::vector<float> Wave(unsigned int count, float phase) {
    std::vector<float> values(count);
    for (unsigned int index = 0; index < count; ++index) {
        values[index] = 2 * std::sin(phase + 0.7F * static_cast<float>(index));
    }
    return values;
}

class Builder {
public:
    /// Each layer's result is an output.
    IOutputSlot& Add(IConnectableLayer* layer, const std::vector<IOutputSlot*>& inputs, const TensorInfo& info) {
        for (unsigned int slot = 0; slot < inputs.size(); ++slot) {
            inputs[slot]->Connect(layer->GetInputSlot(slot));
        }
        IOutputSlot& result = layer->GetOutputSlot(0);
        result.SetTensorInfo(info);
        result.Connect(network->AddOutputLayer(static_cast<LayerBindingId>(outputs.size()))->GetInputSlot(0));
        outputs.push_back(static_cast<LayerBindingId>(outputs.size()));
        return result;
    }

    /// Its weights were arguments before version 30, and are inputs since.
    IOutputSlot& Convolve(IOutputSlot& image, const TensorInfo& info) {
        Convolution2dDescriptor descriptor;
        descriptor.m_StrideX = descriptor.m_StrideY = descriptor.m_PadLeft = descriptor.m_PadTop = 1;
        const std::vector<float> values = Wave(3 * 2 * 2 * 2, 1);
        const ConstTensor weights = Constant(TensorInfo({3, 2, 2, 2}, DataType::Float32), values.data());
#if ARMNN_MAJOR_VERSION >= 30
        IOutputSlot& constant = network->AddConstantLayer(weights)->GetOutputSlot(0);
        constant.SetTensorInfo(weights.GetInfo());
        return Add(network->AddConvolution2dLayer(descriptor), {&image, &constant}, info);
#else
        return Add(network->AddConvolution2dLayer(descriptor, weights, EmptyOptional()), {&image}, info);
#endif
    }

    INetworkPtr network = INetwork::Create();
    std::vector<LayerBindingId> outputs;
};

Builder BuildByHand() {
    const auto floats = [](const TensorShape& shape) { return TensorInfo(shape, DataType::Float32); };
    Builder b;
    INetwork& net = *b.network;
    IOutputSlot& input = net.AddInputLayer(0)->GetOutputSlot(0);
    input.SetTensorInfo(floats({1, 2, 4, 4}));
    IOutputSlot& features = b.Convolve(input, floats({1, 3, 4, 4}));
    const TensorInfo info = features.GetTensorInfo();

    IOutputSlot& gate =
        b.Add(net.AddActivationLayer(ActivationDescriptor(ActivationFunction::Sigmoid)), {&features}, info);
    IOutputSlot& mean = b.Add(net.AddMeanLayer(MeanDescriptor({2, 3}, true)), {&features}, floats({1, 3, 1, 1}));
    IOutputSlot& centred = b.Add(net.AddSubtractionLayer(), {&features, &mean}, info);
    IOutputSlot& product = b.Add(net.AddMultiplicationLayer(), {&centred, &gate}, info);
    b.Add(net.AddDivisionLayer(), {&product, &gate}, info);
    b.Add(net.AddComparisonLayer(ComparisonDescriptor(ComparisonOperation::Greater)), {&product, &mean},
          TensorInfo(info.GetShape(), DataType::Boolean));

    Pooling2dDescriptor pooling;
    pooling.m_PoolType = PoolingAlgorithm::Average;
    pooling.m_PoolWidth = pooling.m_PoolHeight = pooling.m_StrideX = pooling.m_StrideY = 3;
    pooling.m_OutputShapeRounding = OutputShapeRounding::Ceiling;
    IOutputSlot& pooled = b.Add(net.AddPooling2dLayer(pooling), {&product}, floats({1, 3, 2, 2}));
    IOutputSlot& turned = b.Add(net.AddPermuteLayer(PermuteDescriptor({0, 3, 1, 2})), {&pooled}, floats({1, 2, 2, 3}));
    IOutputSlot& rows = b.Add(net.AddReshapeLayer(ReshapeDescriptor({4, 3})), {&turned}, floats({4, 3}));
    IOutputSlot& odds = b.Add(net.AddSoftmaxLayer(SoftmaxDescriptor()), {&rows}, floats({4, 3}));
    const TensorShape shapes[] = {{4, 3}, {4, 3}};
    IOutputSlot& both = b.Add(net.AddConcatLayer(CreateDescriptorForConcatenation(shapes, shapes + 2, 1)),
                              {&rows, &odds}, floats({4, 6}));
    IOutputSlot& padded = b.Add(net.AddPadLayer(PadDescriptor({{1, 0}, {0, 1}}, 0.5F)), {&both}, floats({5, 7}));

    IOutputSlot& bytes = b.Add(net.AddQuantizeLayer(), {&padded}, TensorInfo({5, 7}, DataType::QAsymmU8, 0.043F, 120));
    b.Add(net.AddAdditionLayer(), {&bytes, &bytes}, TensorInfo({5, 7}, DataType::QAsymmU8, 0.071F, 100));
    return b;
}

void RunAndPrint(const INetwork& network, const BackendId& backend, LayerBindingId input, const void* data,
                 const std::vector<LayerBindingId>& bindings) {
    const IRuntimePtr runtime = IRuntime::Create(IRuntime::CreationOptions());
    NetworkId id = 0;
    runtime->LoadNetwork(id, Optimize(network, {backend}, runtime->GetDeviceSpec()));
    std::list<std::vector<float>> buffers;
    OutputTensors outputs;
    for (const LayerBindingId binding : bindings) {
        const TensorInfo info = runtime->GetOutputTensorInfo(id, binding);
        outputs.emplace_back(binding, Tensor(info, buffers.emplace_back(info.GetNumElements()).data()));
    }
    if (runtime->EnqueueWorkload(id, {{input, Constant(runtime->GetInputTensorInfo(id, input), data)}}, outputs) !=
        Status::Success) {
        throw Exception("the run failed");
    }

    for (const auto& output : outputs) {
        const Tensor& tensor = output.second;
        std::cout << GetDataTypeName(tensor.GetDataType());
        for (unsigned int index = 0; index < tensor.GetNumElements(); ++index) {
            const int byte = static_cast<const uint8_t*>(tensor.GetMemoryArea())[index] ^
                             (tensor.GetDataType() == DataType::QAsymmS8 ? 0x80 : 0);
            std::cout << ' '
                      << (tensor.GetDataType() == DataType::Float32
                              ? static_cast<const float*>(tensor.GetMemoryArea())[index]
                              : static_cast<float>(byte));
        }
        std::cout << '\n';
    }
}

void Run(const BackendId& backend, const char* model) {
    std::cout << ARMNN_MAJOR_VERSION << '\n';
    const Builder built = BuildByHand();
    RunAndPrint(*built.network, backend, 0, Wave(32, 0).data(), built.outputs);

    const auto parser = armnnTfLiteParser::ITfLiteParser::Create();
    const INetworkPtr parsed = parser->CreateNetworkFromBinaryFile(model);
    const BindingPointInfo input = parser->GetNetworkInputBindingInfo(0, parser->GetSubgraphInputTensorNames(0)[0]);
    const BindingPointInfo output = parser->GetNetworkOutputBindingInfo(0, parser->GetSubgraphOutputTensorNames(0)[0]);
    std::vector<int8_t> image;
    for (const float value : Wave(input.second.GetNumElements(), 2)) {
        image.push_back(
            Quantize<int8_t>(value / 4, input.second.GetQuantizationScale(), input.second.GetQuantizationOffset()));
    }
    RunAndPrint(*parsed, backend, input.first, image.data(), {output.first});
}

} // namespace

int main(int argc, char** argv) {
    try {
        if (argc != 3) {
            throw Exception("usage: twin BACKEND MODEL.tflite");
        }
        Run(argv[1], argv[2]);
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
