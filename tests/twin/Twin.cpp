// Uses only Arm NN's API, and is built twice: against Arm NN and against Tenon. Both must print the same numbers.
//
//     twin BACKEND MODEL.tflite SAVED
//
// It runs the network that it builds twice: the second time as SAVED has it, or else after writing that file.

#include <armnn/ArmNN.hpp>
#include <armnnDeserializer/IDeserializer.hpp>
#include <armnnSerializer/ISerializer.hpp>
#include <armnnTfLiteParser/ITfLiteParser.hpp>

#include <algorithm>
#include <fstream>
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

TensorInfo Floats(const TensorShape& shape) { return {shape, DataType::Float32}; }

class Builder {
public:
    /// Each layer's results are outputs. Returns the last.
    IOutputSlot& AddMany(IConnectableLayer* layer, const std::vector<IOutputSlot*>& inputs,
                         const std::vector<TensorInfo>& infos) {
        for (unsigned int slot = 0; slot < inputs.size(); ++slot) {
            inputs[slot]->Connect(layer->GetInputSlot(slot));
        }
        for (unsigned int slot = 0; slot < infos.size(); ++slot) {
            layer->GetOutputSlot(slot).SetTensorInfo(infos[slot]);
            layer->GetOutputSlot(slot).Connect(
                network->AddOutputLayer(static_cast<LayerBindingId>(outputs.size()))->GetInputSlot(0));
            if (slot > 0 || infos.size() != 4) {
                shown.push_back(static_cast<LayerBindingId>(outputs.size())); // not an LSTM's scratch
            }
            outputs.push_back(static_cast<LayerBindingId>(outputs.size()));
        }
        return layer->GetOutputSlot(layer->GetNumOutputSlots() - 1);
    }

    IOutputSlot& Add(IConnectableLayer* layer, const std::vector<IOutputSlot*>& inputs, const TensorInfo& info) {
        return AddMany(layer, inputs, {info});
    }

    const ConstTensor& Held(const TensorShape& shape, float shift = 0) {
        std::vector<float>& values =
            values_.emplace_back(Wave(shape.GetNumElements(), static_cast<float>(values_.size())));
        for (float& value : values) {
            value = value / 4 + shift;
        }
        return tensors_.emplace_back(Constant(Floats(shape), values.data()));
    }

    IOutputSlot& Given(const TensorShape& shape, float shift = 0) {
        return Add(network->AddConstantLayer(Held(shape, shift)), {}, Floats(shape));
    }

    /// NHWC, with a multiplier of 2 for 3 channels. The weights were [M,I,H,W] before version 26.
    IOutputSlot& ConvolveDepthwise(IOutputSlot& image, const TensorInfo& info) {
        DepthwiseConvolution2dDescriptor descriptor;
        descriptor.m_StrideX = descriptor.m_StrideY = 1;
        descriptor.m_DataLayout = DataLayout::NHWC;
        const std::vector<float> values = Wave(24, 3);
#if ARMNN_MAJOR_VERSION >= 30
        const ConstTensor weights = Constant(Floats({1, 2, 2, 6}), values.data());
        IOutputSlot& constant = network->AddConstantLayer(weights)->GetOutputSlot(0);
        constant.SetTensorInfo(weights.GetInfo());
        return Add(network->AddDepthwiseConvolution2dLayer(descriptor), {&image, &constant}, info);
#else
        std::vector<float> old(values.size());
        for (size_t index = 0; index < old.size(); ++index) {
            old[index] = values[index % 4 * 6 + index / 4 % 3 * 2 + index / 12];
        }
        return Add(network->AddDepthwiseConvolution2dLayer(descriptor, Constant(Floats({2, 3, 2, 2}), old.data()),
                                                           EmptyOptional()),
                   {&image}, info);
#endif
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
    std::vector<LayerBindingId> shown;

private:
    std::list<std::vector<float>> values_;
    std::list<ConstTensor> tensors_;
};

template <typename Descriptor>
Descriptor In(DataLayout layout, Descriptor descriptor = {}) {
    descriptor.m_DataLayout = layout;
    return descriptor;
}

/// For an image of 4 by 4 with 3 channels.
void AddImageLayers(Builder& b, IOutputSlot& image, DataLayout layout) {
    INetwork& net = *b.network;
    const auto of = [&](unsigned int n, unsigned int h, unsigned int w, unsigned int c) {
        return layout == DataLayout::NHWC ? Floats({n, h, w, c}) : Floats({n, c, h, w});
    };
    const TensorInfo same = of(1, 4, 4, 3);
    const ConstTensor& mean = b.Held({3});
    const ConstTensor& variance = b.Held({3}, 1);
    const ConstTensor& beta = b.Held({3});
    b.Add(net.AddBatchNormalizationLayer(In<BatchNormalizationDescriptor>(layout), mean, variance, beta, b.Held({3})),
          {&image}, same);
    auto instance = In<InstanceNormalizationDescriptor>(layout);
    instance.m_Gamma = instance.m_Beta = 0.5F;
    b.Add(net.AddInstanceNormalizationLayer(instance), {&image}, same);
    b.Add(net.AddL2NormalizationLayer(In<L2NormalizationDescriptor>(layout)), {&image}, same);

    auto local = In<NormalizationDescriptor>(layout);
    local.m_NormSize = 3;
    local.m_Alpha = local.m_Beta = local.m_K = 0.7F;
    b.Add(net.AddNormalizationLayer(local), {&image}, same);
    if (layout == DataLayout::NCHW) { // Arm NN 20.08 takes any layout as that here
        local.m_NormChannelType = NormalizationAlgorithmChannel::Within;
        b.Add(net.AddNormalizationLayer(local), {&image}, same);
    }

    auto resize = In<ResizeDescriptor>(layout);
    resize.m_TargetHeight = 7;
    resize.m_TargetWidth = 3;
    for (const int form : {0, 1, 2, 3, 4, 5}) {
        resize.m_Method = form < 3 ? ResizeMethod::Bilinear : ResizeMethod::NearestNeighbor;
        resize.m_AlignCorners = form % 3 == 1;
        resize.m_HalfPixelCenters = form % 3 == 2;
        b.Add(net.AddResizeLayer(resize), {&image}, of(1, 7, 3, 3));
    }

    auto pooling = In<Pooling2dDescriptor>(layout);
    pooling.m_PoolType = PoolingAlgorithm::L2;
    pooling.m_PoolWidth = pooling.m_PoolHeight = pooling.m_StrideX = pooling.m_StrideY = 2;
    b.Add(net.AddPooling2dLayer(pooling), {&image}, of(1, 2, 2, 3));

    auto upward = In<TransposeConvolution2dDescriptor>(layout);
    upward.m_StrideX = upward.m_StrideY = 2;
    upward.m_PadTop = upward.m_PadBottom = 1;
    upward.m_BiasEnabled = true;
    const ConstTensor& weights = b.Held(of(2, 3, 2, 3).GetShape());
    b.Add(net.AddTransposeConvolution2dLayer(upward, weights, Optional<ConstTensor>(b.Held({2}))), {&image},
          of(1, 7, 8, 2));

    IOutputSlot& deep = b.Add(net.AddSpaceToDepthLayer({2, layout}), {&image}, of(1, 2, 2, 12));
    b.Add(net.AddDepthToSpaceLayer({2, layout}), {&deep}, same);
    IOutputSlot& batch =
        b.Add(net.AddSpaceToBatchNdLayer(In(layout, SpaceToBatchNdDescriptor({2, 3}, {{0, 0}, {1, 1}}))), {&image},
              of(6, 2, 2, 3));
    b.Add(net.AddBatchToSpaceNdLayer(In(layout, BatchToSpaceNdDescriptor({2, 3}, {{1, 0}, {0, 2}}))), {&batch},
          of(1, 3, 4, 3));
}

/// For a matrix of 4 by 3.
void AddMatrixLayers(Builder& b, IOutputSlot& rows) {
    INetwork& net = *b.network;
    LogSoftmaxDescriptor logarithm;
    logarithm.m_Axis = 0;
    b.Add(net.AddLogSoftmaxLayer(logarithm), {&rows}, Floats({4, 3}));
    b.Add(net.AddPreluLayer(), {&rows, &b.Given({1, 3})}, Floats({4, 3}));
    b.Add(net.AddElementwiseUnaryLayer({UnaryOperation::Exp}), {&rows}, Floats({4, 3}));
    b.Add(net.AddStackLayer({1, 2, {4, 3}}), {&rows, &b.Given({4, 3})}, Floats({4, 2, 3}));
    b.Add(net.AddSliceLayer({{1, 1}, {2, 2}}), {&rows}, Floats({2, 2}));
    b.Add(net.AddStridedSliceLayer({{3, 0}, {0, 3}, {-2, 2}}), {&rows}, Floats({2, 2}));
    b.Add(net.AddTransposeLayer({{1, 0}}), {&rows}, Floats({3, 4}));

    ArgMinMaxDescriptor highest;
    highest.m_Function = ArgMinMaxFunction::Max;
    IOutputSlot& places = b.Add(net.AddArgMinMaxLayer(highest), {&rows}, TensorInfo({4}, DataType::Signed32));
    b.Add(net.AddGatherLayer(GatherDescriptor()), {&rows, &places}, Floats({4, 3}));

    ViewsDescriptor views(2, 2);
    views.SetViewOriginCoord(1, 1, 1);
    for (const unsigned int view : {0U, 1U}) {
        views.SetViewSize(view, 0, 4);
        views.SetViewSize(view, 1, 1 + view);
    }
    b.AddMany(net.AddSplitterLayer(views), {&rows}, {Floats({4, 1}), Floats({4, 2})});

    LstmDescriptor lstm;
    lstm.m_ActivationFunc = 4;
    lstm.m_PeepholeEnabled = lstm.m_ProjectionEnabled = true;
    LstmInputParams p;
    for (const ConstTensor** member : {&p.m_InputToForgetWeights, &p.m_InputToCellWeights, &p.m_InputToOutputWeights}) {
        *member = &b.Held({5, 3});
    }
    for (const ConstTensor** member :
         {&p.m_RecurrentToForgetWeights, &p.m_RecurrentToCellWeights, &p.m_RecurrentToOutputWeights}) {
        *member = &b.Held({5, 2});
    }
    for (const ConstTensor** member : {&p.m_ForgetGateBias, &p.m_CellBias, &p.m_OutputGateBias,
                                       &p.m_CellToForgetWeights, &p.m_CellToOutputWeights}) {
        *member = &b.Held({5});
    }
    p.m_ProjectionWeights = &b.Held({2, 5});
    p.m_ProjectionBias = &b.Held({2});
    b.AddMany(net.AddLstmLayer(lstm, p), {&rows, &b.Given({4, 2}), &b.Given({4, 5})},
              {Floats({4, 15}), Floats({4, 2}), Floats({4, 5}), Floats({4, 2})});
}

Builder BuildByHand() {

    Builder b;
    INetwork& net = *b.network;
    IOutputSlot& input = net.AddInputLayer(0)->GetOutputSlot(0);
    input.SetTensorInfo(Floats({1, 2, 4, 4}));
    IOutputSlot& features = b.Convolve(input, Floats({1, 3, 4, 4}));
    const TensorInfo info = features.GetTensorInfo();

    IOutputSlot& gate =
        b.Add(net.AddActivationLayer(ActivationDescriptor(ActivationFunction::Sigmoid)), {&features}, info);
    IOutputSlot& mean = b.Add(net.AddMeanLayer(MeanDescriptor({2, 3}, true)), {&features}, Floats({1, 3, 1, 1}));
    IOutputSlot& centred = b.Add(net.AddSubtractionLayer(), {&features, &mean}, info);
    IOutputSlot& product = b.Add(net.AddMultiplicationLayer(), {&centred, &gate}, info);
    b.Add(net.AddDivisionLayer(), {&product, &gate}, info);
    b.Add(net.AddComparisonLayer(ComparisonDescriptor(ComparisonOperation::Greater)), {&product, &mean},
          TensorInfo(info.GetShape(), DataType::Boolean));

    Pooling2dDescriptor pooling;
    pooling.m_PoolType = PoolingAlgorithm::Average;
    pooling.m_PoolWidth = pooling.m_PoolHeight = pooling.m_StrideX = pooling.m_StrideY = 3;
    pooling.m_OutputShapeRounding = OutputShapeRounding::Ceiling;
    IOutputSlot& pooled = b.Add(net.AddPooling2dLayer(pooling), {&product}, Floats({1, 3, 2, 2}));
    IOutputSlot& turned = b.Add(net.AddPermuteLayer(PermuteDescriptor({0, 3, 1, 2})), {&pooled}, Floats({1, 2, 2, 3}));
    IOutputSlot& rows = b.Add(net.AddReshapeLayer(ReshapeDescriptor({4, 3})), {&turned}, Floats({4, 3}));
    IOutputSlot& odds = b.Add(net.AddSoftmaxLayer(SoftmaxDescriptor()), {&rows}, Floats({4, 3}));
    const TensorShape shapes[] = {{4, 3}, {4, 3}};
    IOutputSlot& both = b.Add(net.AddConcatLayer(CreateDescriptorForConcatenation(shapes, shapes + 2, 1)),
                              {&rows, &odds}, Floats({4, 6}));
    IOutputSlot& padded = b.Add(net.AddPadLayer(PadDescriptor({{1, 0}, {0, 1}}, 0.5F)), {&both}, Floats({5, 7}));

    IOutputSlot& bytes = b.Add(net.AddQuantizeLayer(), {&padded}, TensorInfo({5, 7}, DataType::QAsymmU8, 0.043F, 120));
    b.Add(net.AddAdditionLayer(), {&bytes, &bytes}, TensorInfo({5, 7}, DataType::QAsymmU8, 0.071F, 100));
    b.Add(net.AddPadLayer(PadDescriptor({{1, 0}, {0, 0}}, 7)), {&bytes},
          TensorInfo({6, 7}, DataType::QAsymmU8, 0.043F, 120));

    IOutputSlot& pixels =
        b.Add(net.AddPermuteLayer(PermuteDescriptor({0, 3, 1, 2})), {&features}, Floats({1, 4, 4, 3}));
    b.ConvolveDepthwise(pixels, Floats({1, 3, 3, 6}));
    AddImageLayers(b, features, DataLayout::NCHW);
    AddImageLayers(b, pixels, DataLayout::NHWC);
    AddMatrixLayers(b, rows);

    return b;
}

float ValueAt(const Tensor& tensor, unsigned int index) {
    const void* data = tensor.GetMemoryArea();
    switch (tensor.GetDataType()) {
    case DataType::Float32:
        return static_cast<const float*>(data)[index];
    case DataType::Signed32:
        return static_cast<float>(static_cast<const int32_t*>(data)[index]);
    case DataType::QAsymmS8:
        return static_cast<const int8_t*>(data)[index];
    default:
        return static_cast<const uint8_t*>(data)[index];
    }
}

void RunAndPrint(const INetwork& network, const BackendId& backend, LayerBindingId input, const void* data,
                 const std::vector<LayerBindingId>& bindings, const std::vector<LayerBindingId>& shown) {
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
        if (std::count(shown.begin(), shown.end(), output.first) == 0) {
            continue;
        }
        const Tensor& tensor = output.second;
        std::cout << GetDataTypeName(tensor.GetDataType());
        for (unsigned int index = 0; index < tensor.GetNumElements(); ++index) {
            std::cout << ' ' << ValueAt(tensor, index);
        }
        std::cout << '\n';
    }
}

void Run(const BackendId& backend, const char* model, const char* saved) {
    std::cout << ARMNN_MAJOR_VERSION << '\n';
    const Builder built = BuildByHand();
    RunAndPrint(*built.network, backend, 0, Wave(32, 0).data(), built.outputs, built.shown);

    std::ifstream file(saved, std::ios::binary);
    if (file) {
        RunAndPrint(*armnnDeserializer::IDeserializer::Create()->CreateNetworkFromBinary(file), backend, 0,
                    Wave(32, 0).data(), built.outputs, built.shown);
    } else {
        const auto serializer = armnnSerializer::ISerializer::Create();
        serializer->Serialize(*built.network);
        std::ofstream target(saved, std::ios::binary);
        serializer->SaveSerializedToStream(target);
        RunAndPrint(*built.network, backend, 0, Wave(32, 0).data(), built.outputs, built.shown);
    }

    const auto parser = armnnTfLiteParser::ITfLiteParser::Create();
    const INetworkPtr parsed = parser->CreateNetworkFromBinaryFile(model);
    const BindingPointInfo input = parser->GetNetworkInputBindingInfo(0, parser->GetSubgraphInputTensorNames(0)[0]);
    const BindingPointInfo output = parser->GetNetworkOutputBindingInfo(0, parser->GetSubgraphOutputTensorNames(0)[0]);
    std::vector<int8_t> image;
    for (const float value : Wave(input.second.GetNumElements(), 2)) {
        image.push_back(
            Quantize<int8_t>(value / 4, input.second.GetQuantizationScale(), input.second.GetQuantizationOffset()));
    }
    RunAndPrint(*parsed, backend, input.first, image.data(), {output.first}, {output.first});
}

} // namespace

int main(int argc, char** argv) {
    try {
        if (argc != 4) {
            throw Exception("usage: twin BACKEND MODEL.tflite SAVED");
        }
        Run(argv[1], argv[2], argv[3]);
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
