#pragma once

#include "BackendId.hpp"
#include "BackendOptions.hpp"
#include "Descriptors.hpp"
#include "LstmParams.hpp"
#include "Optional.hpp"
#include "Tensor.hpp"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace armnn {

/// Asks one backend whether it takes a layer, with the checks that Optimize makes. A layer that is not valid is not
/// supported. An input whose info is marked constant counts as a constant of zeros.
class TENON_API LayerSupportHandle {
public:
    using Reason = Optional<std::string&>;

    /// The backend is built in, registered, or a plugin that a runtime has loaded or TENON_BACKEND_PATH leads to.
    explicit LayerSupportHandle(const BackendId& backend);

    bool IsBackendRegistered() const;

    bool IsActivationSupported(const TensorInfo& input, const TensorInfo& output,
                               const ActivationDescriptor& descriptor, Reason reason = {}) const;
    bool IsAdditionSupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                             Reason reason = {}) const;
    bool IsCastSupported(const TensorInfo& input, const TensorInfo& output, Reason reason = {}) const;
    bool IsComparisonSupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                               const ComparisonDescriptor& descriptor, Reason reason = {}) const;
    bool IsConcatSupported(const std::vector<const TensorInfo*>& inputs, const TensorInfo& output,
                           const OriginsDescriptor& descriptor, Reason reason = {}) const;
    bool IsConstantSupported(const TensorInfo& output, Reason reason = {}) const;
    bool IsConvolution2dSupported(const TensorInfo& input, const TensorInfo& output,
                                  const Convolution2dDescriptor& descriptor, const TensorInfo& weights,
                                  const Optional<TensorInfo>& biases, Reason reason = {}) const;
    bool IsDepthwiseConvolutionSupported(const TensorInfo& input, const TensorInfo& output,
                                         const DepthwiseConvolution2dDescriptor& descriptor, const TensorInfo& weights,
                                         const Optional<TensorInfo>& biases, Reason reason = {}) const;
    bool IsDequantizeSupported(const TensorInfo& input, const TensorInfo& output, Reason reason = {}) const;
    bool IsDivisionSupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                             Reason reason = {}) const;
    bool IsElementwiseBinarySupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                                      const ElementwiseBinaryDescriptor& descriptor, Reason reason = {}) const;
    bool IsElementwiseUnarySupported(const TensorInfo& input, const TensorInfo& output,
                                     const ElementwiseUnaryDescriptor& descriptor, Reason reason = {}) const;
    bool IsFloorSupported(const TensorInfo& input, const TensorInfo& output, Reason reason = {}) const;
    bool IsFullyConnectedSupported(const TensorInfo& input, const TensorInfo& output, const TensorInfo& weights,
                                   const TensorInfo& biases, const FullyConnectedDescriptor& descriptor,
                                   Reason reason = {}) const;
    bool IsInputSupported(const TensorInfo& input, Reason reason = {}) const;
    bool IsLogicalBinarySupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                                  const LogicalBinaryDescriptor& descriptor, Reason reason = {}) const;
    bool IsLogicalUnarySupported(const TensorInfo& input, const TensorInfo& output,
                                 const ElementwiseUnaryDescriptor& descriptor, Reason reason = {}) const;
    bool IsMaximumSupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                            Reason reason = {}) const;
    bool IsMeanSupported(const TensorInfo& input, const TensorInfo& output, const MeanDescriptor& descriptor,
                         Reason reason = {}) const;
    bool IsMinimumSupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                            Reason reason = {}) const;
    bool IsMultiplicationSupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                                   Reason reason = {}) const;
    bool IsOutputSupported(const TensorInfo& output, Reason reason = {}) const;
    bool IsPadSupported(const TensorInfo& input, const TensorInfo& output, const PadDescriptor& descriptor,
                        Reason reason = {}) const;
    bool IsPermuteSupported(const TensorInfo& input, const TensorInfo& output, const PermuteDescriptor& descriptor,
                            Reason reason = {}) const;
    bool IsPooling2dSupported(const TensorInfo& input, const TensorInfo& output, const Pooling2dDescriptor& descriptor,
                              Reason reason = {}) const;
    bool IsPreluSupported(const TensorInfo& input, const TensorInfo& alpha, const TensorInfo& output,
                          Reason reason = {}) const;
    bool IsQuantizeSupported(const TensorInfo& input, const TensorInfo& output, Reason reason = {}) const;
    bool IsReshapeSupported(const TensorInfo& input, const TensorInfo& output, const ReshapeDescriptor& descriptor,
                            Reason reason = {}) const;
    bool IsSoftmaxSupported(const TensorInfo& input, const TensorInfo& output, const SoftmaxDescriptor& descriptor,
                            Reason reason = {}) const;
    bool IsStandInSupported(const std::vector<const TensorInfo*>& inputs, const std::vector<const TensorInfo*>& outputs,
                            const StandInDescriptor& descriptor, Reason reason = {}) const;
    bool IsSubtractionSupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                                Reason reason = {}) const;
    bool IsTransposeSupported(const TensorInfo& input, const TensorInfo& output, const TransposeDescriptor& descriptor,
                              Reason reason = {}) const;
    bool IsArgMinMaxSupported(const TensorInfo& input, const TensorInfo& output, const ArgMinMaxDescriptor& descriptor,
                              Reason reason = {}) const;
    bool IsBatchMatMulSupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                                const BatchMatMulDescriptor& descriptor, Reason reason = {}) const;
    bool IsBatchNormalizationSupported(const TensorInfo& input, const TensorInfo& output, const TensorInfo& mean,
                                       const TensorInfo& variance, const TensorInfo& beta, const TensorInfo& gamma,
                                       const BatchNormalizationDescriptor& descriptor, Reason reason = {}) const;
    bool IsBatchToSpaceNdSupported(const TensorInfo& input, const TensorInfo& output,
                                   const BatchToSpaceNdDescriptor& descriptor, Reason reason = {}) const;
    bool IsBroadcastToSupported(const TensorInfo& input, const TensorInfo& output,
                                const BroadcastToDescriptor& descriptor, Reason reason = {}) const;
    bool IsChannelShuffleSupported(const TensorInfo& input, const TensorInfo& output,
                                   const ChannelShuffleDescriptor& descriptor, Reason reason = {}) const;
    bool IsConvolution3dSupported(const TensorInfo& input, const TensorInfo& output,
                                  const Convolution3dDescriptor& descriptor, const TensorInfo& weights,
                                  const Optional<TensorInfo>& biases, Reason reason = {}) const;
    bool IsDepthToSpaceSupported(const TensorInfo& input, const TensorInfo& output,
                                 const DepthToSpaceDescriptor& descriptor, Reason reason = {}) const;
    bool IsDetectionPostProcessSupported(const TensorInfo& encodings, const TensorInfo& scores,
                                         const TensorInfo& anchors, const TensorInfo& boxes, const TensorInfo& classes,
                                         const TensorInfo& bestScores, const TensorInfo& count,
                                         const DetectionPostProcessDescriptor& descriptor, Reason reason = {}) const;
    bool IsFillSupported(const TensorInfo& input, const TensorInfo& output, const FillDescriptor& descriptor,
                         Reason reason = {}) const;
    bool IsGatherSupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                           const GatherDescriptor& descriptor, Reason reason = {}) const;
    bool IsGatherNdSupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                             Reason reason = {}) const;
    bool IsInstanceNormalizationSupported(const TensorInfo& input, const TensorInfo& output,
                                          const InstanceNormalizationDescriptor& descriptor, Reason reason = {}) const;
    bool IsL2NormalizationSupported(const TensorInfo& input, const TensorInfo& output,
                                    const L2NormalizationDescriptor& descriptor, Reason reason = {}) const;
    bool IsLogSoftmaxSupported(const TensorInfo& input, const TensorInfo& output,
                               const LogSoftmaxDescriptor& descriptor, Reason reason = {}) const;
    bool IsNormalizationSupported(const TensorInfo& input, const TensorInfo& output,
                                  const NormalizationDescriptor& descriptor, Reason reason = {}) const;
    bool IsPooling3dSupported(const TensorInfo& input, const TensorInfo& output, const Pooling3dDescriptor& descriptor,
                              Reason reason = {}) const;
    bool IsRankSupported(const TensorInfo& input, const TensorInfo& output, Reason reason = {}) const;
    bool IsReduceSupported(const TensorInfo& input, const TensorInfo& output, const ReduceDescriptor& descriptor,
                           Reason reason = {}) const;
    bool IsResizeSupported(const TensorInfo& input, const TensorInfo& output, const ResizeDescriptor& descriptor,
                           Reason reason = {}) const;
    bool IsReverseV2Supported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                              Reason reason = {}) const;
    bool IsScatterNdSupported(const TensorInfo& input, const TensorInfo& indices, const TensorInfo& updates,
                              const TensorInfo& output, const ScatterNdDescriptor& descriptor,
                              Reason reason = {}) const;
    bool IsShapeSupported(const TensorInfo& input, const TensorInfo& output, Reason reason = {}) const;
    bool IsSliceSupported(const TensorInfo& input, const TensorInfo& output, const SliceDescriptor& descriptor,
                          Reason reason = {}) const;
    bool IsSpaceToBatchNdSupported(const TensorInfo& input, const TensorInfo& output,
                                   const SpaceToBatchNdDescriptor& descriptor, Reason reason = {}) const;
    bool IsSpaceToDepthSupported(const TensorInfo& input, const TensorInfo& output,
                                 const SpaceToDepthDescriptor& descriptor, Reason reason = {}) const;
    bool IsSplitterSupported(const TensorInfo& input, const std::vector<std::reference_wrapper<TensorInfo>>& outputs,
                             const ViewsDescriptor& descriptor, Reason reason = {}) const;
    bool IsStackSupported(const std::vector<const TensorInfo*>& inputs, const TensorInfo& output,
                          const StackDescriptor& descriptor, Reason reason = {}) const;
    bool IsStridedSliceSupported(const TensorInfo& input, const TensorInfo& output,
                                 const StridedSliceDescriptor& descriptor, Reason reason = {}) const;
    bool IsTileSupported(const TensorInfo& input, const TensorInfo& output, const TileDescriptor& descriptor,
                         Reason reason = {}) const;
    bool IsTransposeConvolution2dSupported(const TensorInfo& input, const TensorInfo& output,
                                           const TransposeConvolution2dDescriptor& descriptor,
                                           const TensorInfo& weights, const Optional<TensorInfo>& biases,
                                           Reason reason = {}) const;
    bool IsDilatedDepthwiseConvolutionSupported(const TensorInfo& input, const TensorInfo& output,
                                                const DepthwiseConvolution2dDescriptor& descriptor,
                                                const TensorInfo& weights, const Optional<TensorInfo>& biases,
                                                Reason reason = {}) const;
    bool IsLstmSupported(const TensorInfo& input, const TensorInfo& outputStateIn, const TensorInfo& cellStateIn,
                         const TensorInfo& scratch, const TensorInfo& outputStateOut, const TensorInfo& cellStateOut,
                         const TensorInfo& output, const LstmDescriptor& descriptor, const LstmInputParamsInfo& params,
                         Reason reason = {}) const;
    bool IsUnidirectionalSequenceLstmSupported(const TensorInfo& input, const TensorInfo& outputStateIn,
                                               const TensorInfo& cellStateIn, const TensorInfo& outputStateOut,
                                               const TensorInfo& cellStateOut, const TensorInfo& output,
                                               const LstmDescriptor& descriptor, const LstmInputParamsInfo& params,
                                               Reason reason = {}) const;
    bool IsQLstmSupported(const TensorInfo& input, const TensorInfo& outputStateIn, const TensorInfo& cellStateIn,
                          const TensorInfo& outputStateOut, const TensorInfo& cellStateOut, const TensorInfo& output,
                          const QLstmDescriptor& descriptor, const LstmInputParamsInfo& params,
                          Reason reason = {}) const;
    bool IsQuantizedLstmSupported(const TensorInfo& input, const TensorInfo& cellStateIn, const TensorInfo& outputIn,
                                  const TensorInfo& cellStateOut, const TensorInfo& output,
                                  const QuantizedLstmInputParamsInfo& params, Reason reason = {}) const;

    // Never supported, since INetwork refuses these layers.
    bool IsMergeSupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output,
                          Reason reason = {}) const;
    bool IsSwitchSupported(const TensorInfo& input0, const TensorInfo& input1, const TensorInfo& output0,
                           const TensorInfo& output1, Reason reason = {}) const;

private:
    class Query;
    std::shared_ptr<const Query> m_Query;
};

TENON_API LayerSupportHandle GetILayerSupportByBackendId(const BackendId& backend);

// A registered backend has these capabilities, each a bool: AsyncExecution, ConstantTensorsAsInputs,
// PreImportIOTensors and SingleAxisPacking are true; ExternallyManagedMemory, MultiAxisPacking and
// ProtectedContentAllocation are false; NonConstWeights and HasFp16 follow from the layers that it takes.
TENON_API Optional<const BackendOptions::BackendOption> GetCapability(const std::string& name,
                                                                      const BackendId& backend);
TENON_API Optional<const BackendOptions::BackendOption> GetCapability(const std::string& name,
                                                                      const BackendCapabilities& capabilities);

/// Whether there is one of this name, whatever its value.
TENON_API bool HasCapability(const std::string& name, const BackendId& backend);
TENON_API bool HasCapability(const std::string& name, const BackendCapabilities& capabilities);

/// Whether there is one of this name and value. HasCapability is the older name.
TENON_API bool HasMatchingCapability(const BackendOptions::BackendOption& wanted, const BackendId& backend);
TENON_API bool HasMatchingCapability(const BackendOptions::BackendOption& wanted,
                                     const BackendCapabilities& capabilities);
TENON_API bool HasCapability(const BackendOptions::BackendOption& wanted, const BackendId& backend);
TENON_API bool HasCapability(const BackendOptions::BackendOption& wanted, const BackendCapabilities& capabilities);

/// How many open files a backend wants for its cache. None does: GpuAcc's cache is named by its path.
inline unsigned int GetNumberOfCacheFiles(const BackendId& /*backend*/) { return 0; }

} // namespace armnn
