#include "ops/Operators.hpp"

#include "graph/Graph.hpp"
#include "ops/Inference.hpp"
#include "ops/Lowerings.hpp"

#include <algorithm>

namespace tenon {
namespace {

using namespace armnn;

template <typename Descriptor>
std::shared_ptr<BaseDescriptor> New() {
    return std::make_shared<Descriptor>();
}

template <size_t Count>
size_t Exactly(const Layer& /*layer*/) {
    return Count;
}

template <typename Descriptor>
size_t WithWeights(const Layer& layer) {
    return layer.Parameters<Descriptor>().m_BiasEnabled ? 3 : 2;
}

size_t ViewCount(const Layer& layer) { return layer.Parameters<OriginsDescriptor>().GetNumViews(); }
size_t StandInInputs(const Layer& layer) { return layer.Parameters<StandInDescriptor>().m_NumInputs; }

size_t StackInputs(const Layer& layer) { return layer.Parameters<StackDescriptor>().m_NumInputs; }
size_t LstmInputs(const Layer& layer) {
    return 3 + LstmConstants(AsLstmDescriptor(layer.type, *layer.descriptor)).size();
}

bool PadsWithConstant(const Layer& layer) {
    return layer.Parameters<PadDescriptor>().m_PaddingMode == PaddingMode::Constant;
}
bool IsNotL2(const Layer& layer) { return layer.Parameters<Pooling2dDescriptor>().m_PoolType != PoolingAlgorithm::L2; }
bool HasTensorInput(const Layer& layer) { return layer.Parameters<ScatterNdDescriptor>().m_InputEnabled; }

/// For layers whose outputs can't be inferred.
std::vector<TensorInfo> AsDeclared(const Layer& layer) {
    std::vector<TensorInfo> infos;
    for (const Operand& output : layer.outputs) {
        Require(output.info.GetShape().AreAllDimensionsSpecified(), "output {} needs a complete TensorInfo",
                infos.size());
        infos.push_back(output.info);
    }
    return infos;
}

constexpr Operator kOperators[] = {
    {LayerType::Input, New<BindingDescriptor>, Exactly<0>, AsDeclared},
    {LayerType::Output, New<BindingDescriptor>, Exactly<1>, AsDeclared},
    {LayerType::Constant, New<NullDescriptor>, Exactly<0>, AsDeclared},
    {LayerType::StandIn, New<StandInDescriptor>, StandInInputs, AsDeclared},

    {LayerType::Addition, New<ElementwiseBinaryDescriptor>, Exactly<2>, InferElementwise},
    {LayerType::Subtraction, New<ElementwiseBinaryDescriptor>, Exactly<2>, InferElementwise},
    {LayerType::Multiplication, New<ElementwiseBinaryDescriptor>, Exactly<2>, InferElementwise},
    {LayerType::Division, New<ElementwiseBinaryDescriptor>, Exactly<2>, InferElementwise},
    {LayerType::Maximum, New<ElementwiseBinaryDescriptor>, Exactly<2>, InferElementwise},
    {LayerType::Minimum, New<ElementwiseBinaryDescriptor>, Exactly<2>, InferElementwise},
    {LayerType::ElementwiseBinary, New<ElementwiseBinaryDescriptor>, Exactly<2>, InferElementwise},
    {LayerType::Prelu, New<NullDescriptor>, Exactly<2>, InferElementwise},
    {LayerType::Comparison, New<ComparisonDescriptor>, Exactly<2>, InferElementwise},
    {LayerType::LogicalBinary, New<LogicalBinaryDescriptor>, Exactly<2>, InferElementwise},
    {LayerType::Select, New<NullDescriptor>, Exactly<3>, InferElementwise},
    {LayerType::ElementwiseUnary, New<ElementwiseUnaryDescriptor>, Exactly<1>, InferElementwise},
    {LayerType::Activation, New<ActivationDescriptor>, Exactly<1>, InferElementwise},
    {LayerType::Floor, New<NullDescriptor>, Exactly<1>, InferElementwise},
    {LayerType::Cast, New<CastDescriptor>, Exactly<1>, InferElementwise},
    {LayerType::Quantize, New<NullDescriptor>, Exactly<1>, InferElementwise},
    {LayerType::Dequantize, New<NullDescriptor>, Exactly<1>, InferElementwise},

    {LayerType::Convolution2d, New<Convolution2dDescriptor>, WithWeights<Convolution2dDescriptor>, InferConvolution,
     LowerConvolution},
    {LayerType::DepthwiseConvolution2d, New<DepthwiseConvolution2dDescriptor>,
     WithWeights<DepthwiseConvolution2dDescriptor>, InferConvolution, LowerConvolution},
    {LayerType::FullyConnected, New<FullyConnectedDescriptor>, WithWeights<FullyConnectedDescriptor>, InferConvolution,
     LowerConvolution},
    {LayerType::BatchMatMul, New<BatchMatMulDescriptor>, Exactly<2>, InferMatMul, LowerMatMul, IsPlainMatMul},

    {LayerType::Pooling2d, New<Pooling2dDescriptor>, Exactly<1>, InferPooling, LowerPooling, IsNotL2},
    {LayerType::Mean, New<MeanDescriptor>, Exactly<1>, InferReduction, LowerReduction, IsBasicReduction},
    {LayerType::Reduce, New<ReduceDescriptor>, Exactly<1>, InferReduction, LowerReduction, IsBasicReduction},
    {LayerType::ArgMinMax, New<ArgMinMaxDescriptor>, Exactly<1>, InferArgMinMax, LowerAlongLastAxis},
    {LayerType::Softmax, New<SoftmaxDescriptor>, Exactly<1>, InferSoftmax, LowerAlongLastAxis},
    {LayerType::DetectionPostProcess, New<DetectionPostProcessDescriptor>, Exactly<3>, InferDetection},

    {LayerType::Concat, New<OriginsDescriptor>, ViewCount, InferConcat},
    {LayerType::Pad, New<PadDescriptor>, Exactly<1>, InferPad, LowerMirrorPad, PadsWithConstant},
    {LayerType::Permute, New<PermuteDescriptor>, Exactly<1>, InferTranspose},
    {LayerType::Reshape, New<ReshapeDescriptor>, Exactly<1>, InferReshape},
    {LayerType::Transpose, New<TransposeDescriptor>, Exactly<1>, InferTranspose},
    {LayerType::StridedSlice, New<StridedSliceDescriptor>, Exactly<1>, InferStridedSlice},
    {LayerType::Tile, New<TileDescriptor>, Exactly<1>, InferTile},
    {LayerType::Gather, New<GatherDescriptor>, Exactly<2>, InferGather},
    {LayerType::GatherNd, New<NullDescriptor>, Exactly<2>, InferGather},
    {LayerType::ScatterNd, New<ScatterNdDescriptor>, Exactly<3>, InferScatter, LowerScatterIntoZeros, HasTensorInput},

    // Composites: their lowering is their whole definition.
    {LayerType::Slice, New<SliceDescriptor>, Exactly<1>, InferByLowering, LowerSlice},
    {LayerType::Splitter, New<ViewsDescriptor>, Exactly<1>, InferByLowering, LowerSplitter},
    {LayerType::Stack, New<StackDescriptor>, StackInputs, InferByLowering, LowerStack},
    {LayerType::BroadcastTo, New<BroadcastToDescriptor>, Exactly<1>, InferByLowering, LowerBroadcastTo},
    {LayerType::ReverseV2, New<NullDescriptor>, Exactly<2>, InferByLowering, LowerReverse},
    {LayerType::ChannelShuffle, New<ChannelShuffleDescriptor>, Exactly<1>, InferByLowering, LowerChannelShuffle},
    {LayerType::DepthToSpace, New<DepthToSpaceDescriptor>, Exactly<1>, InferByLowering, LowerDepthToSpace},
    {LayerType::SpaceToDepth, New<SpaceToDepthDescriptor>, Exactly<1>, InferByLowering, LowerSpaceToDepth},
    {LayerType::SpaceToBatchNd, New<SpaceToBatchNdDescriptor>, Exactly<1>, InferByLowering, LowerSpaceToBatch},
    {LayerType::BatchToSpaceNd, New<BatchToSpaceNdDescriptor>, Exactly<1>, InferByLowering, LowerBatchToSpace},
    {LayerType::Resize, New<ResizeDescriptor>, Exactly<1>, InferByLowering, LowerResize},
    {LayerType::Fill, New<FillDescriptor>, Exactly<1>, InferByLowering, LowerFill},
    {LayerType::Shape, New<NullDescriptor>, Exactly<1>, InferByLowering, LowerShape},
    {LayerType::Rank, New<NullDescriptor>, Exactly<1>, InferByLowering, LowerShape},
    {LayerType::TransposeConvolution2d, New<TransposeConvolution2dDescriptor>,
     WithWeights<TransposeConvolution2dDescriptor>, InferByLowering, LowerTransposeConvolution},
    {LayerType::Convolution3d, New<Convolution3dDescriptor>, WithWeights<Convolution3dDescriptor>, InferByLowering,
     LowerConvolution3d},
    {LayerType::Lstm, New<LstmDescriptor>, LstmInputs, InferByLowering, LowerLstm},
    {LayerType::UnidirectionalSequenceLstm, New<LstmDescriptor>, LstmInputs, InferByLowering, LowerLstm},
    {LayerType::QLstm, New<QLstmDescriptor>, LstmInputs, InferByLowering, LowerQuantizedLstm},
    {LayerType::QuantizedLstm, New<NullDescriptor>, LstmInputs, InferByLowering, LowerQuantizedLstm},
    {LayerType::Pooling3d, New<Pooling3dDescriptor>, Exactly<1>, InferByLowering, LowerPooling3d},
    {LayerType::LogSoftmax, New<LogSoftmaxDescriptor>, Exactly<1>, InferByLowering, LowerLogSoftmax},
    {LayerType::BatchNormalization, New<BatchNormalizationDescriptor>, Exactly<5>, InferByLowering,
     LowerBatchNormalization},
    {LayerType::InstanceNormalization, New<InstanceNormalizationDescriptor>, Exactly<1>, InferByLowering,
     LowerInstanceNormalization},
    {LayerType::L2Normalization, New<L2NormalizationDescriptor>, Exactly<1>, InferByLowering, LowerL2Normalization},
    {LayerType::Normalization, New<NormalizationDescriptor>, Exactly<1>, InferByLowering, LowerLocalNormalization},
};

template <typename Matches>
const Operator* Find(Matches matches) {
    const auto* found = std::ranges::find_if(kOperators, matches);
    return found == std::end(kOperators) ? nullptr : found;
}

} // namespace

const Operator* FindOperator(LayerType type) {
    return Find([&](const Operator& candidate) { return candidate.type == type; });
}

const Operator* FindOperator(std::string_view name) {
    return Find([&](const Operator& candidate) { return NameOf(candidate.type) == name; });
}

size_t OutputCount(const Layer& layer) {
    switch (layer.type) {
    case LayerType::Output:
        return 0;
    case LayerType::StandIn:
        return layer.Parameters<StandInDescriptor>().m_NumOutputs;
    case LayerType::Splitter:
        return layer.Parameters<ViewsDescriptor>().GetNumViews();
    case LayerType::QuantizedLstm:
        return 2;
    case LayerType::QLstm:
    case LayerType::UnidirectionalSequenceLstm:
        return 3;
    case LayerType::Lstm:
    case LayerType::DetectionPostProcess:
        return 4;
    default:
        return 1;
    }
}

size_t ConnectedInputCount(const Layer& layer) {
    switch (layer.type) {
    case LayerType::BatchNormalization:
    case LayerType::TransposeConvolution2d:
        return 1;
    case LayerType::DetectionPostProcess:
        return 2;
    default:
        return IsLstm(layer.type) ? 3 : layer.inputs.size();
    }
}

} // namespace tenon
