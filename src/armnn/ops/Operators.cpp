#include "ops/Operators.hpp"

#include "graph/Program.hpp"
#include "ops/BitCast.hpp"
#include "ops/BlockProducts.hpp"
#include "ops/CumulativeSum.hpp"
#include "ops/Fourier.hpp"
#include "ops/GridSample.hpp"
#include "ops/Inference.hpp"
#include "ops/IntegerProducts.hpp"
#include "ops/Lowerings.hpp"
#include "ops/Random.hpp"
#include "ops/Recurrent.hpp"
#include "ops/Selection.hpp"
#include "ops/Tables.hpp"
#include "ops/Transformer.hpp"

#include <algorithm>

namespace tenon {
namespace {

using namespace armnn;

template <typename Descriptor>
std::shared_ptr<BaseDescriptor> New() {
    return std::make_shared<Descriptor>();
}

template <typename Descriptor>
constexpr DescriptorKind kKindOf = {&typeid(Descriptor), New<Descriptor>};

template <size_t Count>
size_t Exactly(const Layer& /*layer*/) {
    return Count;
}

template <typename Descriptor>
size_t WithWeights(const Layer& layer) {
    return layer.Parameters<Descriptor>().m_BiasEnabled ? 3 : 2;
}

template <typename Descriptor>
size_t ViewCount(const Layer& layer) {
    return layer.Parameters<Descriptor>().GetNumViews();
}

size_t StandInInputs(const Layer& layer) { return layer.Parameters<StandInDescriptor>().m_NumInputs; }
size_t StandInOutputs(const Layer& layer) { return layer.Parameters<StandInDescriptor>().m_NumOutputs; }
size_t ProgramInputs(const Layer& layer) { return layer.Parameters<ControlFlowDescriptor>().inputs; }
size_t ProgramOutputs(const Layer& layer) { return layer.Parameters<ControlFlowDescriptor>().outputs; }
size_t StackInputs(const Layer& layer) { return layer.Parameters<StackDescriptor>().m_NumInputs; }
size_t SuppressionInputs(const Layer& layer) { return layer.Parameters<NonMaxSuppressionDescriptor>().isSoft ? 5 : 4; }
size_t LstmInputs(const Layer& layer) {
    return 3 + LstmConstants(AsLstmDescriptor(layer.type, *layer.descriptor)).size();
}

using Role = OperandRole;
constexpr Slots kSource = {Exactly<0>, Exactly<1>};
constexpr Slots kSink = {Exactly<1>, Exactly<0>};
constexpr Slots kUnary = {Exactly<1>, Exactly<1>};
constexpr Slots kBinary = {Exactly<2>, Exactly<1>};
constexpr Slots kSelect = {Exactly<3>, Exactly<1>, {Role::Condition}};
constexpr Slots kSample = {Exactly<3>, Exactly<1>, {Role::Data, Role::Indices, Role::Indices}};
constexpr Slots kIndexed = {Exactly<2>, Exactly<1>, {Role::Data, Role::Indices}};
constexpr Slots kScatter = {Exactly<3>, Exactly<1>, {Role::Data, Role::Indices, Role::Other}};
constexpr Slots kConcat = {ViewCount<OriginsDescriptor>, Exactly<1>};
constexpr Slots kStack = {StackInputs, Exactly<1>};
constexpr Slots kSplitter = {Exactly<1>, ViewCount<ViewsDescriptor>};
constexpr Slots kStandIn = {StandInInputs, StandInOutputs};
constexpr Slots kDetection = {Exactly<3>, Exactly<4>, {Role::Data, Role::Data, Role::Other}, 2};
constexpr Slots kRecurrent = {
    RecurrentInputCount, RecurrentOutputCount, {Role::Data, Role::Data, Role::Weights, Role::Weights}};
constexpr Slots kBatchNormalization = {Exactly<5>, Exactly<1>, {Role::Data, Role::Other, Role::Other, Role::Other}, 1};
constexpr Slots kTransposeConvolution = {
    WithWeights<TransposeConvolution2dDescriptor>, Exactly<1>, {Role::Data, Role::Weights, Role::Bias}, 1};

template <typename Descriptor>
constexpr Slots kProduct = {WithWeights<Descriptor>, Exactly<1>, {Role::Data, Role::Weights, Role::Bias}};

template <size_t (*Inputs)(const Layer&)>
constexpr Slots kNarrowProduct = {Inputs, Exactly<1>, {Role::Data, Role::Weights, Role::Weights, Role::Weights}};
constexpr Slots kBlockGather = {BlockGatherInputs, Exactly<1>, {Role::Indices, Role::Other, Role::Other, Role::Other}};
constexpr Slots kLayerNorm = {LayerNormInputs, Exactly<1>};
constexpr Slots kRotary = {Exactly<3>, Exactly<1>};
constexpr Slots kCacheUpdate = {Exactly<3>, Exactly<1>, {Role::Data, Role::Data, Role::Indices}};
constexpr Slots kAttention = {AttentionInputs, Exactly<1>, {Role::Data, Role::Data, Role::Data, Role::Other}};
constexpr Slots kDynamicQuantize = {Exactly<1>, Exactly<3>};

template <size_t Outputs>
constexpr Slots kLstm = {LstmInputs, Exactly<Outputs>, {Role::Data, Role::Data, Role::Data, Role::Other}, 3};

bool PadsWithConstant(const Layer& layer) {
    return layer.Parameters<PadDescriptor>().m_PaddingMode == PaddingMode::Constant;
}
bool IsNotL2(const Layer& layer) { return layer.Parameters<Pooling2dDescriptor>().m_PoolType != PoolingAlgorithm::L2; }
bool HasWideWeights(const Layer& dense) {
    return dense.Input().GetDataType() != DataType::Float32 || dense.Input(1).GetDataType() != DataType::Float16;
}
bool HasTensorInput(const Layer& layer) { return layer.Parameters<ScatterNdDescriptor>().m_InputEnabled; }

/// For layers whose outputs can't be inferred.
std::vector<Operand> AsDeclared(const Layer& layer) {
    for (size_t slot = 0; slot < layer.outputs.size(); ++slot) {
        Require(HasCompleteShape(layer.outputs[slot]), "output {} needs a complete TensorInfo", slot);
    }
    return layer.outputs;
}

constexpr Operator kOperators[] = {
    {LayerType::Input, kKindOf<BindingDescriptor>, kSource, AsDeclared},
    {LayerType::Output, kKindOf<BindingDescriptor>, kSink, AsDeclared},
    {LayerType::Constant, kKindOf<NullDescriptor>, kSource, AsDeclared},
    {LayerType::StandIn, kKindOf<StandInDescriptor>, kStandIn, AsDeclared},
    {LayerType::ControlFlow, kKindOf<ControlFlowDescriptor>, {ProgramInputs, ProgramOutputs}, AsDeclared},

    {LayerType::Addition, kKindOf<ElementwiseBinaryDescriptor>, kBinary, InferElementwise},
    {LayerType::Subtraction, kKindOf<ElementwiseBinaryDescriptor>, kBinary, InferElementwise},
    {LayerType::Multiplication, kKindOf<ElementwiseBinaryDescriptor>, kBinary, InferElementwise},
    {LayerType::Division, kKindOf<ElementwiseBinaryDescriptor>, kBinary, InferElementwise},
    {LayerType::Maximum, kKindOf<ElementwiseBinaryDescriptor>, kBinary, InferElementwise},
    {LayerType::Minimum, kKindOf<ElementwiseBinaryDescriptor>, kBinary, InferElementwise},
    {LayerType::ElementwiseBinary, kKindOf<ElementwiseBinaryDescriptor>, kBinary, InferElementwise},
    {LayerType::Prelu, kKindOf<NullDescriptor>, kBinary, InferElementwise},
    {LayerType::Comparison, kKindOf<ComparisonDescriptor>, kBinary, InferElementwise},
    {LayerType::LogicalBinary, kKindOf<LogicalBinaryDescriptor>, kBinary, InferElementwise},
    {LayerType::Select, kKindOf<NullDescriptor>, kSelect, InferElementwise},
    {LayerType::ElementwiseUnary, kKindOf<ElementwiseUnaryDescriptor>, kUnary, InferElementwise},
    {LayerType::Activation, kKindOf<ActivationDescriptor>, kUnary, InferElementwise},
    {LayerType::Floor, kKindOf<NullDescriptor>, kUnary, InferElementwise},
    {LayerType::Cast, kKindOf<CastDescriptor>, kUnary, InferElementwise},
    {LayerType::Quantize, kKindOf<NullDescriptor>, kUnary, InferElementwise},
    {LayerType::Dequantize, kKindOf<NullDescriptor>, kUnary, InferElementwise},

    {LayerType::Convolution2d, kKindOf<Convolution2dDescriptor>, kProduct<Convolution2dDescriptor>, InferConvolution,
     LowerConvolution, HasPixels},
    {LayerType::DepthwiseConvolution2d, kKindOf<DepthwiseConvolution2dDescriptor>,
     kProduct<DepthwiseConvolution2dDescriptor>, InferConvolution, LowerConvolution, HasPixels},
    {LayerType::FullyConnected, kKindOf<FullyConnectedDescriptor>, kProduct<FullyConnectedDescriptor>, InferConvolution,
     LowerConvolution, HasWideWeights},
    {LayerType::BatchMatMul, kKindOf<BatchMatMulDescriptor>, kBinary, InferMatMul, LowerMatMul, IsPlainMatMul},

    {LayerType::Pooling2d, kKindOf<Pooling2dDescriptor>, kUnary, InferPooling, LowerPooling, IsNotL2},
    {LayerType::Mean, kKindOf<MeanDescriptor>, kUnary, InferReduction, LowerReduction, IsBasicReduction},
    {LayerType::Reduce, kKindOf<ReduceDescriptor>, kUnary, InferReduction, LowerReduction, IsBasicReduction},
    {LayerType::ArgMinMax, kKindOf<ArgMinMaxDescriptor>, kUnary, InferArgMinMax, LowerAlongLastAxis},
    {LayerType::Softmax, kKindOf<SoftmaxDescriptor>, kUnary, InferSoftmax, LowerAlongLastAxis},
    {LayerType::DetectionPostProcess, kKindOf<DetectionPostProcessDescriptor>, kDetection, InferDetection,
     LowerDetection},
    {LayerType::NonMaxSuppression,
     kKindOf<NonMaxSuppressionDescriptor>,
     {SuppressionInputs, Exactly<3>},
     InferSuppression},
    {LayerType::TopK, kKindOf<TopKDescriptor>, {Exactly<1>, Exactly<2>}, InferTopK},
    {LayerType::NonZero, kKindOf<NullDescriptor>, {Exactly<1>, Exactly<2>}, InferNonZero},
    {LayerType::Unique, kKindOf<UniqueDescriptor>, {Exactly<1>, Exactly<4>}, InferUnique},
    {LayerType::Random, kKindOf<RandomDescriptor>, kUnary, InferRandom},
    {LayerType::Recurrent, kKindOf<RecurrentDescriptor>, kRecurrent, InferRecurrent, LowerRecurrent},
    {LayerType::Dft, kKindOf<DftDescriptor>, kUnary, InferDft, LowerDft},

    {LayerType::Concat, kKindOf<OriginsDescriptor>, kConcat, InferConcat},
    {LayerType::Pad, kKindOf<PadDescriptor>, kUnary, InferPad, LowerMirrorPad, PadsWithConstant},
    {LayerType::Permute, kKindOf<PermuteDescriptor>, kUnary, InferTranspose},
    {LayerType::Reshape, kKindOf<ReshapeDescriptor>, kUnary, InferReshape},
    {LayerType::Transpose, kKindOf<TransposeDescriptor>, kUnary, InferTranspose},
    {LayerType::StridedSlice, kKindOf<StridedSliceDescriptor>, kUnary, InferStridedSlice},
    {LayerType::Tile, kKindOf<TileDescriptor>, kUnary, InferTile},
    {LayerType::BitCast, kKindOf<NullDescriptor>, kUnary, InferBitCast},
    {LayerType::Gather, kKindOf<GatherDescriptor>, kIndexed, InferGather},
    {LayerType::GatherNd, kKindOf<NullDescriptor>, kIndexed, InferGather},
    {LayerType::ScatterNd, kKindOf<ScatterNdDescriptor>, kScatter, InferScatter, LowerScatterIntoZeros, HasTensorInput},

    // Composites whose lowering depends on what their free sizes are, so that they need inference of their own.
    {LayerType::Resize, kKindOf<ResizeDescriptor>, kUnary, InferResize, LowerResize},
    {LayerType::CumulativeSum, kKindOf<CumulativeSumDescriptor>, kUnary, InferCumulativeSum, LowerCumulativeSum},

    // Narrow weights.
    {LayerType::DynamicQuantize, kKindOf<NullDescriptor>, kDynamicQuantize, InferDynamicQuantize, LowerDynamicQuantize},
    {LayerType::IntegerDense, kKindOf<IntegerDenseDescriptor>, kNarrowProduct<IntegerDenseInputs>, InferIntegerDense,
     LowerIntegerDense},
    {LayerType::BlockDense, kKindOf<BlockDenseDescriptor>, kNarrowProduct<BlockDenseInputs>, InferBlockDense,
     LowerBlockDense},
    {LayerType::BlockGather, kKindOf<BlockGatherDescriptor>, kBlockGather, InferBlockGather, LowerBlockGather},

    {LayerType::LayerNorm, kKindOf<LayerNormDescriptor>, kLayerNorm, InferLayerNorm, LowerLayerNorm},
    {LayerType::Rotary, kKindOf<RotaryDescriptor>, kRotary, InferRotary, LowerRotary},
    {LayerType::CacheUpdate, kKindOf<CacheUpdateDescriptor>, kCacheUpdate, InferCacheUpdate, LowerCacheUpdate},
    {LayerType::Attention, kKindOf<AttentionDescriptor>, kAttention, InferAttention, LowerAttention},

    // Tables.
    {LayerType::SizeList, kKindOf<SizeListDescriptor>, kSource, InferSizeList, {}, {}, GenerateSizeList},
    {LayerType::Iota, kKindOf<IotaDescriptor>, kSource, InferIota, {}, {}, GenerateIota},
    {LayerType::ResizeTable, kKindOf<ResizeTableDescriptor>, kSource, InferResizeTable, {}, {}, GenerateResizeTable},
    {LayerType::ResampleTable,
     kKindOf<ResampleTableDescriptor>,
     kSource,
     InferResampleTable,
     {},
     {},
     GenerateResampleTable},

    // Composites: their lowering is their whole definition.
    {LayerType::Slice, kKindOf<SliceDescriptor>, kUnary, InferByLowering, LowerSlice},
    {LayerType::Splitter, kKindOf<ViewsDescriptor>, kSplitter, InferByLowering, LowerSplitter},
    {LayerType::Stack, kKindOf<StackDescriptor>, kStack, InferByLowering, LowerStack},
    {LayerType::BroadcastTo, kKindOf<BroadcastToDescriptor>, kUnary, InferByLowering, LowerBroadcastTo},
    {LayerType::ReverseV2, kKindOf<NullDescriptor>, kIndexed, InferByLowering, LowerReverse},
    {LayerType::ChannelShuffle, kKindOf<ChannelShuffleDescriptor>, kUnary, InferByLowering, LowerChannelShuffle},
    {LayerType::DepthToSpace, kKindOf<DepthToSpaceDescriptor>, kUnary, InferByLowering, LowerDepthToSpace},
    {LayerType::SpaceToDepth, kKindOf<SpaceToDepthDescriptor>, kUnary, InferByLowering, LowerSpaceToDepth},
    {LayerType::SpaceToBatchNd, kKindOf<SpaceToBatchNdDescriptor>, kUnary, InferByLowering, LowerSpaceToBatch},
    {LayerType::BatchToSpaceNd, kKindOf<BatchToSpaceNdDescriptor>, kUnary, InferByLowering, LowerBatchToSpace},
    {LayerType::Fill, kKindOf<FillDescriptor>, kUnary, InferByLowering, LowerFill},
    {LayerType::Shape, kKindOf<NullDescriptor>, kUnary, InferByLowering, LowerShape},
    {LayerType::Rank, kKindOf<NullDescriptor>, kUnary, InferByLowering, LowerShape},
    {LayerType::TransposeConvolution2d, kKindOf<TransposeConvolution2dDescriptor>, kTransposeConvolution,
     InferByLowering, LowerTransposeConvolution},
    {LayerType::Convolution3d, kKindOf<Convolution3dDescriptor>, kProduct<Convolution3dDescriptor>, InferByLowering,
     LowerConvolution3d},
    {LayerType::Lstm, kKindOf<LstmDescriptor>, kLstm<4>, InferByLowering, LowerLstm},
    {LayerType::UnidirectionalSequenceLstm, kKindOf<LstmDescriptor>, kLstm<3>, InferByLowering, LowerLstm},
    {LayerType::QLstm, kKindOf<QLstmDescriptor>, kLstm<3>, InferByLowering, LowerQuantizedLstm},
    {LayerType::QuantizedLstm, kKindOf<NullDescriptor>, kLstm<2>, InferByLowering, LowerQuantizedLstm},
    {LayerType::GridSample, kKindOf<NullDescriptor>, kSample, InferByLowering, LowerGridSample},
    {LayerType::Pooling3d, kKindOf<Pooling3dDescriptor>, kUnary, InferByLowering, LowerPooling3d},
    {LayerType::LogSoftmax, kKindOf<LogSoftmaxDescriptor>, kUnary, InferByLowering, LowerLogSoftmax},
    {LayerType::BatchNormalization, kKindOf<BatchNormalizationDescriptor>, kBatchNormalization, InferByLowering,
     LowerBatchNormalization},
    {LayerType::InstanceNormalization, kKindOf<InstanceNormalizationDescriptor>, kUnary, InferByLowering,
     LowerInstanceNormalization},
    {LayerType::L2Normalization, kKindOf<L2NormalizationDescriptor>, kUnary, InferByLowering, LowerL2Normalization},
    {LayerType::Normalization, kKindOf<NormalizationDescriptor>, kUnary, InferByLowering, LowerLocalNormalization},
};

} // namespace

const Operator* FindOperator(LayerType type) {
    static constexpr auto kByType = [] {
        std::array<const Operator*, EnumCount<LayerType>()> byType{};
        for (const Operator& row : kOperators) {
            byType[static_cast<size_t>(row.type)] = &row;
        }
        return byType;
    }();
    return static_cast<size_t>(type) < kByType.size() ? kByType[static_cast<size_t>(type)] : nullptr;
}

const Operator* FindOperator(std::string_view name) {
    const auto* found = std::ranges::find(kOperators, name, [](const Operator& row) { return NameOf(row.type); });
    return found == std::end(kOperators) ? nullptr : found;
}

size_t InputCount(const Layer& layer) { return FindOperator(layer.type)->slots.inputCount(layer); }

size_t OutputCount(const Layer& layer) { return FindOperator(layer.type)->slots.outputCount(layer); }

size_t ConnectedInputCount(const Layer& layer) {
    const size_t connected = FindOperator(layer.type)->slots.connectedInputs;
    return connected == SIZE_MAX ? layer.inputs.size() : connected;
}

OperandRole RoleOf(const Layer& layer, size_t slot) {
    const auto& roles = FindOperator(layer.type)->slots.roles;
    return roles[std::min(slot, roles.size() - 1)];
}

bool IsTable(const Layer& layer) { return FindOperator(layer.type)->generate != nullptr; }

bool IsBasic(const Layer& layer) {
    const Operator& definition = *FindOperator(layer.type);
    return definition.infer != InferByLowering && (definition.isBasic == nullptr || definition.isBasic(layer));
}

bool HasWeights(LayerType type) {
    const Operator* definition = FindOperator(type);
    return definition != nullptr && definition->slots.roles[1] == OperandRole::Weights;
}

} // namespace tenon
