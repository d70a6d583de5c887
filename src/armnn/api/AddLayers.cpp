#include "api/Network.hpp"

#include <fmt/core.h>

// INetwork's Add...Layer functions.
namespace armnn {
namespace {

using tenon::BindingDescriptor;

template <typename Descriptor>
IConnectableLayer* Add(INetwork& network, LayerType type, Descriptor descriptor, const char* name,
                       const std::vector<const ConstTensor*>& attached = {}) {
    return tenon::AddLayer(network, type, tenon::Share(std::move(descriptor)), name, attached);
}

template <typename Descriptor>
IConnectableLayer* AddLstm(INetwork& network, LayerType type, const Descriptor& descriptor, LstmInputParams params,
                           const char* name) {
    // The projection's bias may be left out.
    std::vector<float> zeros;
    ConstTensor noBias;
    if (params.m_ProjectionWeights != nullptr && params.m_ProjectionBias == nullptr) {
        const unsigned int outputs = params.m_ProjectionWeights->GetShape()[0];
        zeros.resize(outputs);
        noBias = ConstTensor({{outputs}, DataType::Float32, 0, 0, true}, zeros);
        params.m_ProjectionBias = &noBias;
    }
    std::vector<const ConstTensor*> attached;
    for (const tenon::LstmConstant& constant : tenon::LstmConstants(tenon::AsLstmDescriptor(type, descriptor))) {
        if (params.*constant.member == nullptr) {
            throw InvalidArgumentException(fmt::format("an LSTM with this descriptor needs m_{}", constant.name));
        }
        attached.push_back(params.*constant.member);
    }
    return Add(network, type, descriptor, name, attached);
}

[[noreturn]] void Refuse(LayerType type, const char* advice) {
    throw UnimplementedException(fmt::format("Tenon has no {} layer: {}", NameOf(type), advice));
}

constexpr const char* kNoControlFlow = "a network has no control flow, but Select picks between tensors";
constexpr const char* kBackendsCompile = "a backend makes such workloads in its compile function";

} // namespace

IConnectableLayer* INetwork::AddInputLayer(LayerBindingId id, const char* name) {
    return Add(*this, LayerType::Input, BindingDescriptor(id), name);
}

IConnectableLayer* INetwork::AddOutputLayer(LayerBindingId id, const char* name) {
    return Add(*this, LayerType::Output, BindingDescriptor(id), name);
}

IConnectableLayer* INetwork::AddActivationLayer(const ActivationDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Activation, descriptor, name);
}

IConnectableLayer* INetwork::AddElementwiseUnaryLayer(const ElementwiseUnaryDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::ElementwiseUnary, descriptor, name);
}

IConnectableLayer* INetwork::AddElementwiseBinaryLayer(const ElementwiseBinaryDescriptor& descriptor,
                                                       const char* name) {
    return Add(*this, LayerType::ElementwiseBinary, descriptor, name);
}

IConnectableLayer* INetwork::AddAdditionLayer(const char* name) {
    return Add(*this, LayerType::Addition, ElementwiseBinaryDescriptor(BinaryOperation::Add), name);
}

IConnectableLayer* INetwork::AddSubtractionLayer(const char* name) {
    return Add(*this, LayerType::Subtraction, ElementwiseBinaryDescriptor(BinaryOperation::Sub), name);
}

IConnectableLayer* INetwork::AddMultiplicationLayer(const char* name) {
    return Add(*this, LayerType::Multiplication, ElementwiseBinaryDescriptor(BinaryOperation::Mul), name);
}

IConnectableLayer* INetwork::AddDivisionLayer(const char* name) {
    return Add(*this, LayerType::Division, ElementwiseBinaryDescriptor(BinaryOperation::Div), name);
}

IConnectableLayer* INetwork::AddMaximumLayer(const char* name) {
    return Add(*this, LayerType::Maximum, ElementwiseBinaryDescriptor(BinaryOperation::Maximum), name);
}

IConnectableLayer* INetwork::AddMinimumLayer(const char* name) {
    return Add(*this, LayerType::Minimum, ElementwiseBinaryDescriptor(BinaryOperation::Minimum), name);
}

IConnectableLayer* INetwork::AddComparisonLayer(const ComparisonDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Comparison, descriptor, name);
}

IConnectableLayer* INetwork::AddLogicalBinaryLayer(const LogicalBinaryDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::LogicalBinary, descriptor, name);
}

IConnectableLayer* INetwork::AddFloorLayer(const char* name) {
    return Add(*this, LayerType::Floor, NullDescriptor(), name);
}

IConnectableLayer* INetwork::AddPreluLayer(const char* name) {
    return Add(*this, LayerType::Prelu, NullDescriptor(), name);
}

IConnectableLayer* INetwork::AddSelectLayer(const char* name) {
    return Add(*this, LayerType::Select, NullDescriptor(), name);
}

IConnectableLayer* INetwork::AddCastLayer(const char* name) {
    return Add(*this, LayerType::Cast, CastDescriptor(), name);
}

IConnectableLayer* INetwork::AddCastLayer(const CastDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Cast, descriptor, name);
}

IConnectableLayer* INetwork::AddQuantizeLayer(const char* name) {
    return Add(*this, LayerType::Quantize, NullDescriptor(), name);
}

IConnectableLayer* INetwork::AddDequantizeLayer(const char* name) {
    return Add(*this, LayerType::Dequantize, NullDescriptor(), name);
}

IConnectableLayer* INetwork::AddConvolution2dLayer(const Convolution2dDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Convolution2d, descriptor, name);
}

IConnectableLayer* INetwork::AddDepthwiseConvolution2dLayer(const DepthwiseConvolution2dDescriptor& descriptor,
                                                            const char* name) {
    return Add(*this, LayerType::DepthwiseConvolution2d, descriptor, name);
}

IConnectableLayer* INetwork::AddFullyConnectedLayer(const FullyConnectedDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::FullyConnected, descriptor, name);
}

IConnectableLayer* INetwork::AddPooling2dLayer(const Pooling2dDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Pooling2d, descriptor, name);
}

IConnectableLayer* INetwork::AddMeanLayer(const MeanDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Mean, descriptor, name);
}

IConnectableLayer* INetwork::AddSoftmaxLayer(const SoftmaxDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Softmax, descriptor, name);
}

IConnectableLayer* INetwork::AddConcatLayer(const ConcatDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Concat, descriptor, name);
}

IConnectableLayer* INetwork::AddPadLayer(const PadDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Pad, descriptor, name);
}

IConnectableLayer* INetwork::AddPermuteLayer(const PermuteDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Permute, descriptor, name);
}

IConnectableLayer* INetwork::AddReshapeLayer(const ReshapeDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Reshape, descriptor, name);
}

IConnectableLayer* INetwork::AddTransposeLayer(const TransposeDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Transpose, descriptor, name);
}

IConnectableLayer* INetwork::AddStandInLayer(const StandInDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::StandIn, descriptor, name);
}

IConnectableLayer* INetwork::AddArgMinMaxLayer(const ArgMinMaxDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::ArgMinMax, descriptor, name);
}

IConnectableLayer* INetwork::AddBatchMatMulLayer(const BatchMatMulDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::BatchMatMul, descriptor, name);
}

IConnectableLayer* INetwork::AddBatchToSpaceNdLayer(const BatchToSpaceNdDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::BatchToSpaceNd, descriptor, name);
}

IConnectableLayer* INetwork::AddBroadcastToLayer(const BroadcastToDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::BroadcastTo, descriptor, name);
}

IConnectableLayer* INetwork::AddChannelShuffleLayer(const ChannelShuffleDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::ChannelShuffle, descriptor, name);
}

IConnectableLayer* INetwork::AddConvolution3dLayer(const Convolution3dDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Convolution3d, descriptor, name);
}

IConnectableLayer* INetwork::AddDepthToSpaceLayer(const DepthToSpaceDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::DepthToSpace, descriptor, name);
}

IConnectableLayer* INetwork::AddFillLayer(const FillDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Fill, descriptor, name);
}

IConnectableLayer* INetwork::AddGatherLayer(const GatherDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Gather, descriptor, name);
}

IConnectableLayer* INetwork::AddGatherNdLayer(const char* name) {
    return Add(*this, LayerType::GatherNd, NullDescriptor(), name);
}

IConnectableLayer* INetwork::AddInstanceNormalizationLayer(const InstanceNormalizationDescriptor& descriptor,
                                                           const char* name) {
    return Add(*this, LayerType::InstanceNormalization, descriptor, name);
}

IConnectableLayer* INetwork::AddL2NormalizationLayer(const L2NormalizationDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::L2Normalization, descriptor, name);
}

IConnectableLayer* INetwork::AddLogSoftmaxLayer(const LogSoftmaxDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::LogSoftmax, descriptor, name);
}

IConnectableLayer* INetwork::AddNormalizationLayer(const NormalizationDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Normalization, descriptor, name);
}

IConnectableLayer* INetwork::AddPooling3dLayer(const Pooling3dDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Pooling3d, descriptor, name);
}

IConnectableLayer* INetwork::AddRankLayer(const char* name) {
    return Add(*this, LayerType::Rank, NullDescriptor(), name);
}

IConnectableLayer* INetwork::AddReduceLayer(const ReduceDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Reduce, descriptor, name);
}

IConnectableLayer* INetwork::AddResizeLayer(const ResizeDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Resize, descriptor, name);
}

IConnectableLayer* INetwork::AddReverseV2Layer(const char* name) {
    return Add(*this, LayerType::ReverseV2, NullDescriptor(), name);
}

IConnectableLayer* INetwork::AddScatterNdLayer(const ScatterNdDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::ScatterNd, descriptor, name);
}

IConnectableLayer* INetwork::AddShapeLayer(const char* name) {
    return Add(*this, LayerType::Shape, NullDescriptor(), name);
}

IConnectableLayer* INetwork::AddSliceLayer(const SliceDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Slice, descriptor, name);
}

IConnectableLayer* INetwork::AddSpaceToBatchNdLayer(const SpaceToBatchNdDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::SpaceToBatchNd, descriptor, name);
}

IConnectableLayer* INetwork::AddSpaceToDepthLayer(const SpaceToDepthDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::SpaceToDepth, descriptor, name);
}

IConnectableLayer* INetwork::AddSplitterLayer(const ViewsDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Splitter, descriptor, name);
}

IConnectableLayer* INetwork::AddStackLayer(const StackDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Stack, descriptor, name);
}

IConnectableLayer* INetwork::AddStridedSliceLayer(const StridedSliceDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::StridedSlice, descriptor, name);
}

IConnectableLayer* INetwork::AddTileLayer(const TileDescriptor& descriptor, const char* name) {
    return Add(*this, LayerType::Tile, descriptor, name);
}

IConnectableLayer* INetwork::AddTransposeConvolution2dLayer(const TransposeConvolution2dDescriptor& descriptor,
                                                            const ConstTensor& weights,
                                                            const Optional<ConstTensor>& biases, const char* name) {
    if (!descriptor.m_BiasEnabled) {
        return Add(*this, LayerType::TransposeConvolution2d, descriptor, name, {&weights});
    }
    if (!biases) {
        throw InvalidArgumentException("the descriptor enables a bias, but none is given");
    }
    return Add(*this, LayerType::TransposeConvolution2d, descriptor, name, {&weights, &biases.value()});
}

IConnectableLayer* INetwork::AddBatchNormalizationLayer(const BatchNormalizationDescriptor& descriptor,
                                                        const ConstTensor& mean, const ConstTensor& variance,
                                                        const ConstTensor& beta, const ConstTensor& gamma,
                                                        const char* name) {
    return Add(*this, LayerType::BatchNormalization, descriptor, name, {&mean, &variance, &beta, &gamma});
}

IConnectableLayer* INetwork::AddDetectionPostProcessLayer(const DetectionPostProcessDescriptor& descriptor,
                                                          const ConstTensor& anchors, const char* name) {
    return Add(*this, LayerType::DetectionPostProcess, descriptor, name, {&anchors});
}

IConnectableLayer* INetwork::AddLstmLayer(const LstmDescriptor& descriptor, const LstmInputParams& params,
                                          const char* name) {
    return AddLstm(*this, LayerType::Lstm, descriptor, params, name);
}

IConnectableLayer* INetwork::AddUnidirectionalSequenceLstmLayer(const UnidirectionalSequenceLstmDescriptor& descriptor,
                                                                const LstmInputParams& params, const char* name) {
    return AddLstm(*this, LayerType::UnidirectionalSequenceLstm, descriptor, params, name);
}

IConnectableLayer* INetwork::AddQLstmLayer(const QLstmDescriptor& descriptor, const LstmInputParams& params,
                                           const char* name) {
    return AddLstm(*this, LayerType::QLstm, descriptor, params, name);
}

IConnectableLayer* INetwork::AddQuantizedLstmLayer(const QuantizedLstmInputParams& params, const char* name) {
    return AddLstm(*this, LayerType::QuantizedLstm, NullDescriptor(), params, name);
}

IConnectableLayer* INetwork::AddMergeLayer(const char* /*name*/) { Refuse(LayerType::Merge, kNoControlFlow); }
IConnectableLayer* INetwork::AddSwitchLayer(const char* /*name*/) { Refuse(LayerType::Switch, kNoControlFlow); }

IConnectableLayer* INetwork::AddFusedLayer(const FusedDescriptor& /*descriptor*/, const char* /*name*/) {
    Refuse(LayerType::Fused, kBackendsCompile);
}

IConnectableLayer* INetwork::AddPrecompiledLayer(const PreCompiledDescriptor& /*descriptor*/, CompiledBlobPtr /*blob*/,
                                                 const Optional<BackendId>& /*backend*/, const char* /*name*/) {
    Refuse(LayerType::PreCompiled, kBackendsCompile);
}

} // namespace armnn
