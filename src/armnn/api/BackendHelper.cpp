#include "rewrite/Passes.hpp"
#include "sdk/Registry.hpp"

#include <armnn/BackendHelper.hpp>
#include <tenon/Array.hpp>

#include <algorithm>

namespace armnn {
namespace {

using tenon::Share;

std::vector<TensorInfo> Infos(const std::vector<const TensorInfo*>& pointers) {
    std::vector<TensorInfo> infos(pointers.size());
    std::ranges::transform(pointers, infos.begin(),
                           [](const TensorInfo* info) { return info == nullptr ? TensorInfo() : *info; });
    return infos;
}

std::vector<TensorInfo> WithWeights(const TensorInfo& input, const TensorInfo& weights,
                                    const Optional<TensorInfo>& bias, bool biasEnabled) {
    if (biasEnabled && bias) {
        return {input, weights, bias.value()};
    }
    return {input, weights};
}

} // namespace

class LayerSupportHandle::Query {
public:
    explicit Query(const std::string& id) {
        const std::vector<tenon::BackendEntry> known = tenon::BackendsOfProcess();
        const auto entry = std::ranges::find(known, id, &tenon::BackendEntry::id);
        isRegistered = entry != known.end();
        try {
            if (!isRegistered) {
                throw BackendUnavailableException(tenon::Registry({}).DescribeUnknown(id));
            }
            tenon::BackendSettings settings;
            backend_ = entry->Make(settings).backend;
        } catch (const Exception& error) {
            unavailable_ = error.what();
        }
    }

    bool Ask(LayerType type, std::shared_ptr<const BaseDescriptor> descriptor, const std::vector<TensorInfo>& inputs,
             const std::vector<TensorInfo>& outputs, Reason reason) const {
        tenon::Graph graph;
        tenon::Layer layer{type, std::move(descriptor)};
        for (const TensorInfo& info : inputs) {
            layer.inputs.push_back(graph.NewTensor(info));
        }
        for (const TensorInfo& info : outputs) {
            layer.outputs.push_back(graph.NewTensor(info));
        }
        graph.layers.push_back(std::move(layer));

        tenon::Objection objection = unavailable_;
        if (!objection) {
            if (const auto failure = tenon::FailureOf([&] { objection = Check(graph); })) {
                objection = failure;
            }
        }
        if (objection && reason) {
            reason.value() = *objection;
        }
        return !objection;
    }

    /// Adds the constants that the descriptor asks for. One that is missing makes the layer invalid.
    bool AskLstm(LayerType type, const std::shared_ptr<const BaseDescriptor>& descriptor,
                 std::vector<TensorInfo> inputs, const std::vector<TensorInfo>& outputs,
                 const LstmInputParamsInfo& params, Reason reason) const {
        for (const tenon::LstmConstant& constant : tenon::LstmConstants(tenon::AsLstmDescriptor(type, *descriptor))) {
            if (const TensorInfo* given = params.*constant.infoMember) {
                inputs.push_back(*given);
            } else if (constant.infoMember == &LstmInputParamsInfo::m_ProjectionBias &&
                       params.m_ProjectionWeights != nullptr) {
                inputs.push_back({{params.m_ProjectionWeights->GetShape()[0]}, DataType::Float32});
            } else {
                inputs.emplace_back();
            }
            inputs.back().SetConstant();
        }
        return Ask(type, descriptor, inputs, outputs, reason);
    }

    bool isRegistered = false;

private:
    /// Around the graph's only layer.
    static void AddPorts(tenon::Graph& graph) {
        const tenon::Layer layer = graph.layers[0];
        const auto binding = tenon::Share(tenon::BindingDescriptor());
        for (const tenon::Operand& input : layer.inputs) {
            if (!input.constant) {
                graph.layers.insert(graph.layers.begin(), {LayerType::Input, binding, {}, {input}});
            }
        }
        for (const tenon::Operand& output : layer.outputs) {
            graph.layers.push_back({LayerType::Output, binding, {output}});
        }
    }

    tenon::Objection Check(tenon::Graph& graph) const {
        tenon::Layer& layer = graph.layers[0];
        for (tenon::Operand& input : layer.inputs) {
            if (input.info.IsConstant() && &input != layer.inputs.data() &&
                input.info.GetShape().AreAllDimensionsSpecified()) {
                const tenon::Array zeros(input.info);
                input.constant = tenon::CopyConstant(zeros.Data(), zeros.Bytes());
            }
        }
        tenon::ValidateLayer(layer);
        if (tenon::IsPort(layer) || layer.type == LayerType::Constant) {
            return std::nullopt; // the core runs those
        }
        const LayerType type = layer.type;
        AddPorts(graph);
        tenon::MakeChannelsLast(graph);
        tenon::LowerFor(graph, {{"", "", backend_}});
        for (const tenon::Layer& part : graph.layers) {
            // The transposes around an NCHW layer may go to any backend of a list.
            const bool isOthers = tenon::IsPort(part) || (part.type == LayerType::Transpose && type != part.type);
            if (tenon::Objection objection = isOthers ? std::nullopt : backend_.factory.Refuse(part)) {
                return objection;
            }
        }
        return std::nullopt;
    }

    tenon::Backend backend_;
    tenon::Objection unavailable_;
};

LayerSupportHandle GetILayerSupportByBackendId(const BackendId& backend) { return LayerSupportHandle(backend); }

LayerSupportHandle::LayerSupportHandle(const BackendId& backend)
    : m_Query(std::make_shared<const Query>(backend.Get())) {}

bool LayerSupportHandle::IsBackendRegistered() const { return m_Query->isRegistered; }

bool LayerSupportHandle::IsActivationSupported(const TensorInfo& input, const TensorInfo& output,
                                               const ActivationDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Activation, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsAdditionSupported(const TensorInfo& input0, const TensorInfo& input1,
                                             const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::Addition, Share(ElementwiseBinaryDescriptor(BinaryOperation::Add)), {input0, input1},
                        {output}, reason);
}

bool LayerSupportHandle::IsCastSupported(const TensorInfo& input, const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::Cast, Share(CastDescriptor()), {input}, {output}, reason);
}

bool LayerSupportHandle::IsComparisonSupported(const TensorInfo& input0, const TensorInfo& input1,
                                               const TensorInfo& output, const ComparisonDescriptor& descriptor,
                                               Reason reason) const {
    return m_Query->Ask(LayerType::Comparison, Share(descriptor), {input0, input1}, {output}, reason);
}

bool LayerSupportHandle::IsConcatSupported(const std::vector<const TensorInfo*>& inputs, const TensorInfo& output,
                                           const OriginsDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Concat, Share(descriptor), Infos(inputs), {output}, reason);
}

bool LayerSupportHandle::IsConstantSupported(const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::Constant, Share(NullDescriptor()), {}, {output}, reason);
}

bool LayerSupportHandle::IsConvolution2dSupported(const TensorInfo& input, const TensorInfo& output,
                                                  const Convolution2dDescriptor& descriptor, const TensorInfo& weights,
                                                  const Optional<TensorInfo>& biases, Reason reason) const {
    return m_Query->Ask(LayerType::Convolution2d, Share(descriptor),
                        WithWeights(input, weights, biases, descriptor.m_BiasEnabled), {output}, reason);
}

bool LayerSupportHandle::IsDepthwiseConvolutionSupported(const TensorInfo& input, const TensorInfo& output,
                                                         const DepthwiseConvolution2dDescriptor& descriptor,
                                                         const TensorInfo& weights, const Optional<TensorInfo>& biases,
                                                         Reason reason) const {
    return m_Query->Ask(LayerType::DepthwiseConvolution2d, Share(descriptor),
                        WithWeights(input, weights, biases, descriptor.m_BiasEnabled), {output}, reason);
}

bool LayerSupportHandle::IsDequantizeSupported(const TensorInfo& input, const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::Dequantize, Share(NullDescriptor()), {input}, {output}, reason);
}

bool LayerSupportHandle::IsDivisionSupported(const TensorInfo& input0, const TensorInfo& input1,
                                             const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::Division, Share(ElementwiseBinaryDescriptor(BinaryOperation::Div)), {input0, input1},
                        {output}, reason);
}

bool LayerSupportHandle::IsElementwiseBinarySupported(const TensorInfo& input0, const TensorInfo& input1,
                                                      const TensorInfo& output,
                                                      const ElementwiseBinaryDescriptor& descriptor,
                                                      Reason reason) const {
    return m_Query->Ask(LayerType::ElementwiseBinary, Share(descriptor), {input0, input1}, {output}, reason);
}

bool LayerSupportHandle::IsElementwiseUnarySupported(const TensorInfo& input, const TensorInfo& output,
                                                     const ElementwiseUnaryDescriptor& descriptor,
                                                     Reason reason) const {
    return m_Query->Ask(LayerType::ElementwiseUnary, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsFloorSupported(const TensorInfo& input, const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::Floor, Share(NullDescriptor()), {input}, {output}, reason);
}

bool LayerSupportHandle::IsFullyConnectedSupported(const TensorInfo& input, const TensorInfo& output,
                                                   const TensorInfo& weights, const TensorInfo& biases,
                                                   const FullyConnectedDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::FullyConnected, Share(descriptor),
                        WithWeights(input, weights, biases, descriptor.m_BiasEnabled), {output}, reason);
}

bool LayerSupportHandle::IsInputSupported(const TensorInfo& input, Reason reason) const {
    return m_Query->Ask(LayerType::Input, Share(tenon::BindingDescriptor()), {}, {input}, reason);
}

bool LayerSupportHandle::IsLogicalBinarySupported(const TensorInfo& input0, const TensorInfo& input1,
                                                  const TensorInfo& output, const LogicalBinaryDescriptor& descriptor,
                                                  Reason reason) const {
    return m_Query->Ask(LayerType::LogicalBinary, Share(descriptor), {input0, input1}, {output}, reason);
}

bool LayerSupportHandle::IsLogicalUnarySupported(const TensorInfo& input, const TensorInfo& output,
                                                 const ElementwiseUnaryDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::ElementwiseUnary, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsMaximumSupported(const TensorInfo& input0, const TensorInfo& input1,
                                            const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::Maximum, Share(ElementwiseBinaryDescriptor(BinaryOperation::Maximum)),
                        {input0, input1}, {output}, reason);
}

bool LayerSupportHandle::IsMeanSupported(const TensorInfo& input, const TensorInfo& output,
                                         const MeanDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Mean, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsMinimumSupported(const TensorInfo& input0, const TensorInfo& input1,
                                            const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::Minimum, Share(ElementwiseBinaryDescriptor(BinaryOperation::Minimum)),
                        {input0, input1}, {output}, reason);
}

bool LayerSupportHandle::IsMultiplicationSupported(const TensorInfo& input0, const TensorInfo& input1,
                                                   const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::Multiplication, Share(ElementwiseBinaryDescriptor(BinaryOperation::Mul)),
                        {input0, input1}, {output}, reason);
}

bool LayerSupportHandle::IsOutputSupported(const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::Output, Share(tenon::BindingDescriptor()), {output}, {}, reason);
}

bool LayerSupportHandle::IsPadSupported(const TensorInfo& input, const TensorInfo& output,
                                        const PadDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Pad, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsPermuteSupported(const TensorInfo& input, const TensorInfo& output,
                                            const PermuteDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Permute, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsPooling2dSupported(const TensorInfo& input, const TensorInfo& output,
                                              const Pooling2dDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Pooling2d, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsPreluSupported(const TensorInfo& input, const TensorInfo& alpha, const TensorInfo& output,
                                          Reason reason) const {
    return m_Query->Ask(LayerType::Prelu, Share(NullDescriptor()), {input, alpha}, {output}, reason);
}

bool LayerSupportHandle::IsQuantizeSupported(const TensorInfo& input, const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::Quantize, Share(NullDescriptor()), {input}, {output}, reason);
}

bool LayerSupportHandle::IsReshapeSupported(const TensorInfo& input, const TensorInfo& output,
                                            const ReshapeDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Reshape, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsSoftmaxSupported(const TensorInfo& input, const TensorInfo& output,
                                            const SoftmaxDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Softmax, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsStandInSupported(const std::vector<const TensorInfo*>& inputs,
                                            const std::vector<const TensorInfo*>& outputs,
                                            const StandInDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::StandIn, Share(descriptor), Infos(inputs), Infos(outputs), reason);
}

bool LayerSupportHandle::IsSubtractionSupported(const TensorInfo& input0, const TensorInfo& input1,
                                                const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::Subtraction, Share(ElementwiseBinaryDescriptor(BinaryOperation::Sub)),
                        {input0, input1}, {output}, reason);
}

bool LayerSupportHandle::IsTransposeSupported(const TensorInfo& input, const TensorInfo& output,
                                              const TransposeDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Transpose, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsArgMinMaxSupported(const TensorInfo& input, const TensorInfo& output,
                                              const ArgMinMaxDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::ArgMinMax, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsBatchMatMulSupported(const TensorInfo& input0, const TensorInfo& input1,
                                                const TensorInfo& output, const BatchMatMulDescriptor& descriptor,
                                                Reason reason) const {
    return m_Query->Ask(LayerType::BatchMatMul, Share(descriptor), {input0, input1}, {output}, reason);
}

bool LayerSupportHandle::IsBatchNormalizationSupported(const TensorInfo& input, const TensorInfo& output,
                                                       const TensorInfo& mean, const TensorInfo& variance,
                                                       const TensorInfo& beta, const TensorInfo& gamma,
                                                       const BatchNormalizationDescriptor& descriptor,
                                                       Reason reason) const {
    return m_Query->Ask(LayerType::BatchNormalization, Share(descriptor), {input, mean, variance, beta, gamma},
                        {output}, reason);
}

bool LayerSupportHandle::IsBatchToSpaceNdSupported(const TensorInfo& input, const TensorInfo& output,
                                                   const BatchToSpaceNdDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::BatchToSpaceNd, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsBroadcastToSupported(const TensorInfo& input, const TensorInfo& output,
                                                const BroadcastToDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::BroadcastTo, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsChannelShuffleSupported(const TensorInfo& input, const TensorInfo& output,
                                                   const ChannelShuffleDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::ChannelShuffle, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsConvolution3dSupported(const TensorInfo& input, const TensorInfo& output,
                                                  const Convolution3dDescriptor& descriptor, const TensorInfo& weights,
                                                  const Optional<TensorInfo>& biases, Reason reason) const {
    return m_Query->Ask(LayerType::Convolution3d, Share(descriptor),
                        WithWeights(input, weights, biases, descriptor.m_BiasEnabled), {output}, reason);
}

bool LayerSupportHandle::IsDepthToSpaceSupported(const TensorInfo& input, const TensorInfo& output,
                                                 const DepthToSpaceDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::DepthToSpace, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsDetectionPostProcessSupported(const TensorInfo& encodings, const TensorInfo& scores,
                                                         const TensorInfo& anchors, const TensorInfo& boxes,
                                                         const TensorInfo& classes, const TensorInfo& bestScores,
                                                         const TensorInfo& count,
                                                         const DetectionPostProcessDescriptor& descriptor,
                                                         Reason reason) const {
    return m_Query->Ask(LayerType::DetectionPostProcess, Share(descriptor), {encodings, scores, anchors},
                        {boxes, classes, bestScores, count}, reason);
}

bool LayerSupportHandle::IsFillSupported(const TensorInfo& input, const TensorInfo& output,
                                         const FillDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Fill, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsGatherSupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                                           const GatherDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Gather, Share(descriptor), {input0, input1}, {output}, reason);
}

bool LayerSupportHandle::IsGatherNdSupported(const TensorInfo& input0, const TensorInfo& input1,
                                             const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::GatherNd, Share(NullDescriptor()), {input0, input1}, {output}, reason);
}

bool LayerSupportHandle::IsInstanceNormalizationSupported(const TensorInfo& input, const TensorInfo& output,
                                                          const InstanceNormalizationDescriptor& descriptor,
                                                          Reason reason) const {
    return m_Query->Ask(LayerType::InstanceNormalization, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsL2NormalizationSupported(const TensorInfo& input, const TensorInfo& output,
                                                    const L2NormalizationDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::L2Normalization, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsLogSoftmaxSupported(const TensorInfo& input, const TensorInfo& output,
                                               const LogSoftmaxDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::LogSoftmax, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsNormalizationSupported(const TensorInfo& input, const TensorInfo& output,
                                                  const NormalizationDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Normalization, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsPooling3dSupported(const TensorInfo& input, const TensorInfo& output,
                                              const Pooling3dDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Pooling3d, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsRankSupported(const TensorInfo& input, const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::Rank, Share(NullDescriptor()), {input}, {output}, reason);
}

bool LayerSupportHandle::IsReduceSupported(const TensorInfo& input, const TensorInfo& output,
                                           const ReduceDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Reduce, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsResizeSupported(const TensorInfo& input, const TensorInfo& output,
                                           const ResizeDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Resize, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsReverseV2Supported(const TensorInfo& input0, const TensorInfo& input1,
                                              const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::ReverseV2, Share(NullDescriptor()), {input0, input1}, {output}, reason);
}

bool LayerSupportHandle::IsScatterNdSupported(const TensorInfo& input, const TensorInfo& indices,
                                              const TensorInfo& updates, const TensorInfo& output,
                                              const ScatterNdDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::ScatterNd, Share(descriptor), {input, indices, updates}, {output}, reason);
}

bool LayerSupportHandle::IsShapeSupported(const TensorInfo& input, const TensorInfo& output, Reason reason) const {
    return m_Query->Ask(LayerType::Shape, Share(NullDescriptor()), {input}, {output}, reason);
}

bool LayerSupportHandle::IsSliceSupported(const TensorInfo& input, const TensorInfo& output,
                                          const SliceDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Slice, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsSpaceToBatchNdSupported(const TensorInfo& input, const TensorInfo& output,
                                                   const SpaceToBatchNdDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::SpaceToBatchNd, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsSpaceToDepthSupported(const TensorInfo& input, const TensorInfo& output,
                                                 const SpaceToDepthDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::SpaceToDepth, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsSplitterSupported(const TensorInfo& input,
                                             const std::vector<std::reference_wrapper<TensorInfo>>& outputs,
                                             const ViewsDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Splitter, Share(descriptor), {input}, {outputs.begin(), outputs.end()}, reason);
}

bool LayerSupportHandle::IsStackSupported(const std::vector<const TensorInfo*>& inputs, const TensorInfo& output,
                                          const StackDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Stack, Share(descriptor), Infos(inputs), {output}, reason);
}

bool LayerSupportHandle::IsStridedSliceSupported(const TensorInfo& input, const TensorInfo& output,
                                                 const StridedSliceDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::StridedSlice, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsTileSupported(const TensorInfo& input, const TensorInfo& output,
                                         const TileDescriptor& descriptor, Reason reason) const {
    return m_Query->Ask(LayerType::Tile, Share(descriptor), {input}, {output}, reason);
}

bool LayerSupportHandle::IsTransposeConvolution2dSupported(const TensorInfo& input, const TensorInfo& output,
                                                           const TransposeConvolution2dDescriptor& descriptor,
                                                           const TensorInfo& weights,
                                                           const Optional<TensorInfo>& biases, Reason reason) const {
    return m_Query->Ask(LayerType::TransposeConvolution2d, Share(descriptor),
                        WithWeights(input, weights, biases, descriptor.m_BiasEnabled), {output}, reason);
}

bool LayerSupportHandle::IsDilatedDepthwiseConvolutionSupported(const TensorInfo& input, const TensorInfo& output,
                                                                const DepthwiseConvolution2dDescriptor& descriptor,
                                                                const TensorInfo& weights,
                                                                const Optional<TensorInfo>& biases,
                                                                Reason reason) const {
    return IsDepthwiseConvolutionSupported(input, output, descriptor, weights, biases, reason);
}

bool LayerSupportHandle::IsLstmSupported(const TensorInfo& input, const TensorInfo& outputStateIn,
                                         const TensorInfo& cellStateIn, const TensorInfo& scratch,
                                         const TensorInfo& outputStateOut, const TensorInfo& cellStateOut,
                                         const TensorInfo& output, const LstmDescriptor& descriptor,
                                         const LstmInputParamsInfo& params, Reason reason) const {
    return m_Query->AskLstm(LayerType::Lstm, Share(descriptor), {input, outputStateIn, cellStateIn},
                            {scratch, outputStateOut, cellStateOut, output}, params, reason);
}

bool LayerSupportHandle::IsUnidirectionalSequenceLstmSupported(const TensorInfo& input, const TensorInfo& outputStateIn,
                                                               const TensorInfo& cellStateIn,
                                                               const TensorInfo& outputStateOut,
                                                               const TensorInfo& cellStateOut, const TensorInfo& output,
                                                               const LstmDescriptor& descriptor,
                                                               const LstmInputParamsInfo& params, Reason reason) const {
    return m_Query->AskLstm(LayerType::UnidirectionalSequenceLstm, Share(descriptor),
                            {input, outputStateIn, cellStateIn}, {outputStateOut, cellStateOut, output}, params,
                            reason);
}

bool LayerSupportHandle::IsQLstmSupported(const TensorInfo& input, const TensorInfo& outputStateIn,
                                          const TensorInfo& cellStateIn, const TensorInfo& outputStateOut,
                                          const TensorInfo& cellStateOut, const TensorInfo& output,
                                          const QLstmDescriptor& descriptor, const LstmInputParamsInfo& params,
                                          Reason reason) const {
    return m_Query->AskLstm(LayerType::QLstm, Share(descriptor), {input, outputStateIn, cellStateIn},
                            {outputStateOut, cellStateOut, output}, params, reason);
}

bool LayerSupportHandle::IsQuantizedLstmSupported(const TensorInfo& input, const TensorInfo& cellStateIn,
                                                  const TensorInfo& outputIn, const TensorInfo& cellStateOut,
                                                  const TensorInfo& output, const QuantizedLstmInputParamsInfo& params,
                                                  Reason reason) const {
    return m_Query->AskLstm(LayerType::QuantizedLstm, Share(NullDescriptor()), {input, cellStateIn, outputIn},
                            {cellStateOut, output}, params, reason);
}

bool LayerSupportHandle::IsMergeSupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                                          Reason reason) const {
    return m_Query->Ask(LayerType::Merge, Share(NullDescriptor()), {input0, input1}, {output}, reason);
}

bool LayerSupportHandle::IsSwitchSupported(const TensorInfo& input0, const TensorInfo& input1,
                                           const TensorInfo& output0, const TensorInfo& output1, Reason reason) const {
    return m_Query->Ask(LayerType::Switch, Share(NullDescriptor()), {input0, input1}, {output0, output1}, reason);
}

} // namespace armnn
