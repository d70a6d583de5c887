#include "Examples.hpp"

#include <armnnSerializer/ISerializer.hpp>

#include <algorithm>

namespace test {
namespace {

using enum DataType;

template <typename Descriptor>
Descriptor With(const FieldList& fields) {
    Descriptor descriptor;
    for (const auto& [name, value] : fields) {
        if (!descriptor.SetField(name, value)) {
            throw std::logic_error("there is no field " + name);
        }
    }
    return descriptor;
}

template <typename Descriptor>
Descriptor Laid(DataLayout layout, const FieldList& fields = {}) {
    auto descriptor = With<Descriptor>(fields);
    descriptor.m_DataLayout = layout;
    return descriptor;
}

Example Binary(const char* name, IConnectableLayer* (INetwork::*add)(const char*)) {
    return {name, [add](Kit& k) { k.Add((*k.net.*add)(k.Name()), {k.In({2, 3}), k.In({3})}); }};
}

template <typename Descriptor>
Example Unary(const char* name, IConnectableLayer* (INetwork::*add)(const Descriptor&, const char*),
              const Descriptor& descriptor) {
    return {name, [=](Kit& k) { k.Add((*k.net.*add)(descriptor, k.Name()), {k.In({2, 6, 5})}); }};
}

template <typename Descriptor>
Example OfImage(const char* name, IConnectableLayer* (INetwork::*add)(const Descriptor&, const char*),
                const FieldList& fields) {
    return {name, [=](Kit& k) {
                k.Add((*k.net.*add)(Laid<Descriptor>(k.Layout(), fields), k.Name()), {k.Image({4, 4, 6, 8})});
            }};
}

Example Reduction(const char* name, const char* operation) {
    return Unary(name, &INetwork::AddReduceLayer,
                 With<ReduceDescriptor>({{"ReduceOperation", operation}, {"Axis", std::vector<int64_t>{0, 2}}}));
}

Example Pooling3d(const char* name, const char* algorithm) {
    const FieldList fields = {{"PoolType", algorithm}, {"PoolDepth", 2}, {"PoolHeight", 3},
                              {"PoolWidth", 2},        {"StrideZ", 1},   {"StrideY", 2},
                              {"StrideX", 2},          {"PadFront", 1},  {"PadBottom", 1}};
    return {name, [=](Kit& k) {
                k.Add(k.net->AddPooling3dLayer(Laid<Pooling3dDescriptor>(k.VolumeLayout(), fields), k.Name()),
                      {k.Image({2, 3, 4, 4, 3})});
            }};
}

Example Scatter(const char* name, ScatterNdFunction function) {
    return {name, [=](Kit& k) {
                k.Add(k.net->AddScatterNdLayer({function, true}, k.Name()),
                      {k.In({4, 3}), k.Integers({3, 1}, {2, 0, 2}), k.In({3, 3})});
            }};
}

/// With all that an LSTM can have: 3 inputs, 4 cells and 2 outputs.
void AddLstm(Kit& k, LayerType type) {
    const bool isSequence = type == LayerType::UnidirectionalSequenceLstm;
    const auto descriptor = With<LstmDescriptor>({{"ActivationFunc", 4},
                                                  {"CifgEnabled", 0},
                                                  {"PeepholeEnabled", 1},
                                                  {"ProjectionEnabled", 1},
                                                  {"LayerNormEnabled", 1},
                                                  {"ClippingThresCell", 1.5F}});
    const unsigned int outputs = type == LayerType::QuantizedLstm ? 4 : 2; // it has no projection
    QuantizedLstmInputParams p;
    float shift = 0;
    const auto give = [&](const TensorShape& shape, std::initializer_list<const ConstTensor**> members) {
        for (const ConstTensor** member : members) {
            *member = &k.Held(shape, shift += 0.015625F);
        }
    };
    give({4, 3},
         {&p.m_InputToInputWeights, &p.m_InputToForgetWeights, &p.m_InputToCellWeights, &p.m_InputToOutputWeights});
    give({4, outputs}, {&p.m_RecurrentToInputWeights, &p.m_RecurrentToForgetWeights, &p.m_RecurrentToCellWeights,
                        &p.m_RecurrentToOutputWeights});
    give({4}, {&p.m_InputGateBias, &p.m_ForgetGateBias, &p.m_CellBias, &p.m_OutputGateBias});
    give({4}, {&p.m_InputLayerNormWeights, &p.m_ForgetLayerNormWeights, &p.m_CellLayerNormWeights,
               &p.m_OutputLayerNormWeights});
    give({4}, {&p.m_CellToInputWeights, &p.m_CellToForgetWeights, &p.m_CellToOutputWeights});
    give({2, 4}, {&p.m_ProjectionWeights});
    if (type == LayerType::QuantizedLstm) {
        k.Add(k.net->AddQuantizedLstmLayer(p, k.Name()), {k.In({5, 3}), k.In({5, 4}), k.In({5, 4})});
        return;
    }
    if (type == LayerType::QLstm) {
        const auto quantized = With<QLstmDescriptor>({{"CifgEnabled", 0},
                                                      {"PeepholeEnabled", 1},
                                                      {"ProjectionEnabled", 1},
                                                      {"LayerNormEnabled", 1},
                                                      {"CellClip", 1.5F}});
        k.Add(k.net->AddQLstmLayer(quantized, p, k.Name()), {k.In({5, 3}), k.In({5, 2}), k.In({5, 4})});
        return;
    }
    k.Add(isSequence ? k.net->AddUnidirectionalSequenceLstmLayer(descriptor, p, k.Name())
                     : k.net->AddLstmLayer(descriptor, p, k.Name()),
          {k.In(isSequence ? TensorShape{5, 2, 3} : TensorShape{5, 3}), k.In({5, 2}), k.In({5, 4})});
}

void AddDetection(Kit& k) {
    const auto descriptor = With<DetectionPostProcessDescriptor>({{"MaxDetections", 3},
                                                                  {"NumClasses", 2},
                                                                  {"NmsIouThreshold", 0.5F},
                                                                  {"ScaleX", 10.0F},
                                                                  {"ScaleY", 10.0F},
                                                                  {"ScaleW", 5.0F},
                                                                  {"ScaleH", 5.0F}});
    k.Add(k.net->AddDetectionPostProcessLayer(descriptor, k.Held({6, 4}, 1), k.Name()),
          {k.In({1, 6, 4}), k.In({1, 6, 3})});
}

void AddSplitter(Kit& k) {
    ViewsDescriptor views(2, 2);
    views.SetViewOriginCoord(1, 1, 2);
    for (const uint32_t view : {0U, 1U}) {
        views.SetViewSize(view, 0, 3);
        views.SetViewSize(view, 1, 2 + view);
    }
    k.Add(k.net->AddSplitterLayer(views, k.Name()), {k.In({3, 5})});
}

std::vector<Example> ListElementwise() {
    return {
        Unary("Activation", &INetwork::AddActivationLayer, ActivationDescriptor(ActivationFunction::ReLu)),
        Binary("Addition", &INetwork::AddAdditionLayer),
        {"Cast", [](Kit& k) { k.Add(k.net->AddCastLayer(k.Name()), {k.In({5})}, {{1}, Signed32}); }},
        {"Comparison",
         [](Kit& k) {
             k.Add(k.net->AddComparisonLayer({ComparisonOperation::Less}, k.Name()), {k.In({5}), k.In({5})});
         }},
        {"Dequantize", [](Kit& k) { k.Add(k.net->AddDequantizeLayer(k.Name()), {k.In({5})}); }},
        {"Division",
         [](Kit& k) { k.Add(k.net->AddDivisionLayer(k.Name()), {k.In({5}), k.net.Input(Reals(k.Info({1}), {3}))}); }},
        {"ElementwiseBinary",
         [](Kit& k) {
             k.Add(k.net->AddElementwiseBinaryLayer({BinaryOperation::SqDiff}, k.Name()), {k.In({5}), k.In({5})});
         }},
        Unary("ElementwiseUnary", &INetwork::AddElementwiseUnaryLayer, ElementwiseUnaryDescriptor(UnaryOperation::Neg)),
        {"Floor", [](Kit& k) { k.Add(k.net->AddFloorLayer(k.Name()), {k.In({5})}); }},
        {"LogicalBinary", [](Kit& k) { k.Add(k.net->AddLogicalBinaryLayer({}, k.Name()), {k.In({5}), k.In({5})}); }},
        Binary("Maximum", &INetwork::AddMaximumLayer),
        Binary("Minimum", &INetwork::AddMinimumLayer),
        Binary("Multiplication", &INetwork::AddMultiplicationLayer),
        Binary("Prelu", &INetwork::AddPreluLayer),
        {"Quantize", [](Kit& k) { k.Add(k.net->AddQuantizeLayer(k.Name()), {k.In({5})}, {{1}, QAsymmU8, 0.1F, 100}); }},
        {"Select",
         [](Kit& k) {
             k.Add(k.net->AddSelectLayer(k.Name()), {k.net.Input(Random({{5}, Boolean}, 1)), k.In({5}), k.In({5})});
         }},
        Binary("Subtraction", &INetwork::AddSubtractionLayer),
    };
}

std::vector<Example> ListArithmetic() {
    const FieldList window = {{"PoolWidth", 2}, {"PoolHeight", 2}, {"StrideX", 2}, {"StrideY", 2}};
    FieldList l2 = window;
    l2.emplace_back("PoolType", "L2");
    return {
        Unary("ArgMinMax", &INetwork::AddArgMinMaxLayer, With<ArgMinMaxDescriptor>({{"Axis", -1}})),
        Unary("ArgMinMax (inner axis)", &INetwork::AddArgMinMaxLayer, With<ArgMinMaxDescriptor>({{"Axis", 1}})),
        {"BatchMatMul",
         [](Kit& k) { k.Add(k.net->AddBatchMatMulLayer({}, k.Name()), {k.In({2, 3, 4}), k.In({2, 4, 5})}); }},
        {"BatchMatMul (transposed, broadcast)",
         [](Kit& k) {
             k.Add(k.net->AddBatchMatMulLayer({false, true, false, false, k.Layout(), k.Layout()}, k.Name()),
                   {k.Image({2, 3, 4, 5}), k.Image({1, 6, 4, 5})});
         }},
        {"BatchNormalization",
         [](Kit& k) {
             k.Add(k.net->AddBatchNormalizationLayer(Laid<BatchNormalizationDescriptor>(k.Layout()), k.Held({3}),
                                                     k.Held({3}, 1), k.Held({3}, 0.5F), k.Held({3}, 0.25F), k.Name()),
                   {k.Image({2, 2, 4, 3})});
         }},
        {"Convolution2d",
         [](Kit& k) {
             k.Add(k.net->AddConvolution2dLayer(Laid<Convolution2dDescriptor>(k.Layout()), k.Name()),
                   {k.Image({1, 4, 5, 3}), k.Weights(k.InLayout({2, 2, 2, 3}))});
         }},
        {"Convolution3d",
         [](Kit& k) {
             k.Add(k.net->AddConvolution3dLayer(
                       Laid<Convolution3dDescriptor>(
                           k.VolumeLayout(), {{"PadFront", 1}, {"PadRight", 1}, {"StrideZ", 2}, {"DilationY", 2}}),
                       k.Name()),
                   {k.Image({2, 4, 5, 3, 2}), k.Weights({2, 2, 3, 2, 4})});
         }},
        {"DepthwiseConvolution2d",
         [](Kit& k) {
             k.Add(k.net->AddDepthwiseConvolution2dLayer(Laid<DepthwiseConvolution2dDescriptor>(k.Layout()), k.Name()),
                   {k.Image({1, 4, 5, 3}), k.Weights({1, 2, 2, 6})});
         }},
        {"DetectionPostProcess", AddDetection},
        {"FullyConnected",
         [](Kit& k) { k.Add(k.net->AddFullyConnectedLayer({}, k.Name()), {k.In({2, 3}), k.Weights({3, 4})}); }},
        OfImage("InstanceNormalization", &INetwork::AddInstanceNormalizationLayer, {{"Gamma", 0.5F}, {"Beta", 1.0F}}),
        OfImage("L2Normalization", &INetwork::AddL2NormalizationLayer, {}),
        Unary("LogSoftmax", &INetwork::AddLogSoftmaxLayer, With<LogSoftmaxDescriptor>({{"Axis", 1}, {"Beta", 0.5F}})),
        {"Lstm", [](Kit& k) { AddLstm(k, LayerType::Lstm); }},
        {"QLstm", [](Kit& k) { AddLstm(k, LayerType::QLstm); }},
        {"QuantizedLstm", [](Kit& k) { AddLstm(k, LayerType::QuantizedLstm); }},
        Unary("Mean", &INetwork::AddMeanLayer, MeanDescriptor({0, 2}, true)),
        OfImage("Normalization", &INetwork::AddNormalizationLayer,
                {{"NormSize", 3}, {"Alpha", 0.25F}, {"Beta", 0.75F}, {"K", 1.0F}}),
        OfImage("Pooling2d", &INetwork::AddPooling2dLayer, window),
        OfImage("Pooling2d L2", &INetwork::AddPooling2dLayer, l2),
        Pooling3d("Pooling3d", "Max"),
        Pooling3d("Pooling3d Average", "Average"),
        Pooling3d("Pooling3d L2", "L2"),
        Reduction("Reduce", "Sum"),
        Reduction("Reduce Max", "Max"),
        Reduction("Reduce Min", "Min"),
        Reduction("Reduce Prod", "Prod"),
        Unary("Softmax", &INetwork::AddSoftmaxLayer, SoftmaxDescriptor()),
        Unary("Softmax (inner axis)", &INetwork::AddSoftmaxLayer, With<SoftmaxDescriptor>({{"Axis", 1}})),
        {"TransposeConvolution2d",
         [](Kit& k) {
             k.Add(
                 k.net->AddTransposeConvolution2dLayer(Laid<TransposeConvolution2dDescriptor>(
                                                           k.Layout(), {{"StrideX", 2}, {"StrideY", 3}, {"PadTop", 1}}),
                                                       k.Held(k.InLayout({2, 4, 3, 3})), {}, k.Name()),
                 {k.Image({2, 2, 3, 3})});
         }},
        {"UnidirectionalSequenceLstm", [](Kit& k) { AddLstm(k, LayerType::UnidirectionalSequenceLstm); }},
    };
}

std::vector<Example> ListMovement() {
    using List = std::vector<int64_t>;
    const std::vector<TensorShape> shapes = {{2, 3}, {2, 1}};
    return {
        OfImage("BatchToSpaceNd", &INetwork::AddBatchToSpaceNdLayer,
                {{"BlockShape", List{2, 2}}, {"Crops", List{1, 0, 0, 2}}}),
        Unary("BroadcastTo", &INetwork::AddBroadcastToLayer, BroadcastToDescriptor({3, 2, 6, 5})),
        Unary("ChannelShuffle", &INetwork::AddChannelShuffleLayer, ChannelShuffleDescriptor(2, 1)),
        {"Concat",
         [=](Kit& k) {
             k.Add(k.net->AddConcatLayer(CreateDescriptorForConcatenation(shapes.begin(), shapes.end(), 1), k.Name()),
                   {k.In(shapes[0]), k.In(shapes[1])});
         }},
        OfImage("DepthToSpace", &INetwork::AddDepthToSpaceLayer, {{"BlockSize", 2}}),
        {"Fill",
         [](Kit& k) {
             k.Add(k.net->AddFillLayer({1.0F}, k.Name()), {k.net.Constant(Stored({{2}, Signed32}, {2, 3}))},
                   k.Info({1}));
         }},
        {"Gather",
         [](Kit& k) {
             k.Add(k.net->AddGatherLayer({1}, k.Name()), {k.In({2, 4, 3}), k.Integers({2, 2}, {3, 0, -1, 1})});
         }},
        {"GatherNd",
         [](Kit& k) { k.Add(k.net->AddGatherNdLayer(k.Name()), {k.In({2, 4, 3}), k.Integers({2, 2}, {1, 3, 0, 2})}); }},
        Unary("Pad", &INetwork::AddPadLayer, PadDescriptor({{0, 1}, {2, 0}, {1, 3}}, 1)),
        Unary("Pad Reflect", &INetwork::AddPadLayer, PadDescriptor({{0, 1}, {2, 0}, {1, 3}}, 0, PaddingMode::Reflect)),
        Unary("Pad Symmetric", &INetwork::AddPadLayer,
              PadDescriptor({{0, 1}, {2, 0}, {1, 3}}, 0, PaddingMode::Symmetric)),
        Unary("Permute", &INetwork::AddPermuteLayer, PermuteDescriptor({2, 0, 1})),
        {"Rank", [](Kit& k) { k.Add(k.net->AddRankLayer(k.Name()), {k.In({2, 3})}); }},
        Unary("Reshape", &INetwork::AddReshapeLayer, ReshapeDescriptor({12, 5})),
        OfImage("Resize", &INetwork::AddResizeLayer, {{"TargetWidth", 9}, {"TargetHeight", 3}}),
        OfImage("Resize Bilinear", &INetwork::AddResizeLayer,
                {{"TargetWidth", 9}, {"TargetHeight", 3}, {"Method", "Bilinear"}}),
        {"ReverseV2",
         [](Kit& k) {
             k.Add(k.net->AddReverseV2Layer(k.Name()),
                   {k.In({2, 4, 3}), k.net.Constant(Stored({{2}, Signed32}, {0, -1}))});
         }},
        Scatter("ScatterNd", ScatterNdFunction::Update),
        Scatter("ScatterNd Sub", ScatterNdFunction::Sub),
        {"Shape", [](Kit& k) { k.Add(k.net->AddShapeLayer(k.Name()), {k.In({2, 3})}); }},
        Unary("Slice", &INetwork::AddSliceLayer, SliceDescriptor({1, 2, 0}, {1, 3, 4})),
        OfImage("SpaceToBatchNd", &INetwork::AddSpaceToBatchNdLayer,
                {{"BlockShape", List{2, 4}}, {"PadList", List{0, 0, 1, 1}}}),
        OfImage("SpaceToDepth", &INetwork::AddSpaceToDepthLayer, {{"BlockSize", 2}}),
        {"Splitter", AddSplitter},
        {"Stack", [](Kit& k) { k.Add(k.net->AddStackLayer({1, 2, {2, 3}}, k.Name()), {k.In({2, 3}), k.In({2, 3})}); }},
        Unary("StridedSlice", &INetwork::AddStridedSliceLayer,
              StridedSliceDescriptor({0, 5, 1}, {2, 0, 5}, {1, -2, 3})),
        Unary("Tile", &INetwork::AddTileLayer, TileDescriptor({2, 1, 3})),
        Unary("Transpose", &INetwork::AddTransposeLayer, TransposeDescriptor({2, 0, 1})),
    };
}

} // namespace

TensorShape Kit::InLayout(tenon::Dims dims) const {
    if (isChannelsFirst) {
        std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
    }
    return tenon::ShapeOf(dims);
}

TensorInfo Kit::Info(const TensorShape& shape) const {
    if (!IsQuantizedType(type)) {
        return {shape, type};
    }
    return {shape, type, type == QSymmS16 ? 0.00013F : 0.031F, type == QAsymmU8 ? 120 : 0};
}

Slot Kit::In(const TensorShape& shape) {
    return net.Input(Random(Info(shape), static_cast<uint32_t>(net.inputs.size())));
}

const ConstTensor& Kit::Held(const TensorShape& shape, float shift) {
    std::vector<float> values(shape.GetNumElements());
    for (size_t index = 0; index < values.size(); ++index) {
        values[index] = (static_cast<float>((7 * index + values.size()) % 11) - 5) / 8 + shift;
    }
    TensorInfo info = IsQuantizedType(type) ? TensorInfo(shape, QSymmS8, 0.015625F) : Info(shape);
    info.SetConstant();
    return tensors_.emplace_back(info, arrays_.emplace_back(Reals(info, values)).Data());
}

Slot Kit::Weights(const TensorShape& shape) {
    Held(shape);
    return net.Constant(arrays_.back());
}

void Kit::Add(IConnectableLayer* layer, const std::vector<Slot>& inputs, const TensorInfo& output) {
    Net::Then(layer, inputs, output);
    for (unsigned int slot = 0; slot < layer->GetNumOutputSlots(); ++slot) {
        net.Output(&layer->GetOutputSlot(slot));
    }
}

const std::vector<Example>& Examples() {
    static const std::vector<Example> all = [] {
        std::vector<Example> examples = ListElementwise();
        std::ranges::move(ListArithmetic(), std::back_inserter(examples));
        std::ranges::move(ListMovement(), std::back_inserter(examples));
        std::ranges::sort(examples, {}, &Example::name);
        return examples;
    }();
    return all;
}

bool TryToAdd(Net& net, const Example& example, DataType type, bool channelsFirst) {
    const auto addTo = [&](Net& target) {
        Kit kit(target, type, channelsFirst, example.name + "/" + NameOf(type));
        example.add(kit);
    };
    try {
        Net trial;
        addTo(trial);
        armnnSerializer::ISerializer::Create()->Serialize(*trial); // which validates it
    } catch (const LayerValidationException&) {
        return false;
    }
    addTo(net);
    return true;
}

} // namespace test
