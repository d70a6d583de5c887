#pragma once

#include "BackendOptions.hpp"
#include "Descriptors.hpp"
#include "IConnectableLayer.hpp"
#include "IProfiler.hpp"
#include "IStrategy.hpp"
#include "LstmParams.hpp"
#include "OptimizerOptions.hpp"
#include "Optional.hpp"
#include "Tensor.hpp"
#include "Types.hpp"

#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

namespace armnn {

class INetwork;
class IOptimizedNetwork;
using INetworkPtr = std::unique_ptr<INetwork, void (*)(INetwork*)>;
using IOptimizedNetworkPtr = std::unique_ptr<IOptimizedNetwork, void (*)(IOptimizedNetwork*)>;

using CompiledBlobDeleter = std::function<void(const void*)>;
using CompiledBlobPtr = std::unique_ptr<void, CompiledBlobDeleter>;

/// A graph of layers under construction. Nothing is validated until Optimize.
class TENON_API INetwork {
public:
    /// The options ShapeInferenceMethod and AllowExpandedDims, each a bool, do what OptimizerOptions' fields do.
    static INetworkPtr Create(const NetworkOptions& options = {});
    static INetwork* CreateRaw(const NetworkOptions& options = {});
    static void Destroy(INetwork* network);

    INetwork(const INetwork&) = delete;
    INetwork& operator=(const INetwork&) = delete;

    /// Lists the layers on standard output.
    Status PrintGraph();

    /// Visits each layer after those that it reads from.
    void ExecuteStrategy(IStrategy& strategy) const;

    IConnectableLayer* AddInputLayer(LayerBindingId id, const char* name = nullptr);
    IConnectableLayer* AddOutputLayer(LayerBindingId id, const char* name = nullptr);

    /// Copies the tensor's elements.
    IConnectableLayer* AddConstantLayer(const ConstTensor& tensor, const char* name = nullptr);

    // Elementwise layers. Their inputs broadcast as NumPy's do.
    IConnectableLayer* AddActivationLayer(const ActivationDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddElementwiseUnaryLayer(const ElementwiseUnaryDescriptor& descriptor,
                                                const char* name = nullptr);
    IConnectableLayer* AddElementwiseBinaryLayer(const ElementwiseBinaryDescriptor& descriptor,
                                                 const char* name = nullptr);
    IConnectableLayer* AddAdditionLayer(const char* name = nullptr);
    IConnectableLayer* AddSubtractionLayer(const char* name = nullptr);
    IConnectableLayer* AddMultiplicationLayer(const char* name = nullptr);
    IConnectableLayer* AddDivisionLayer(const char* name = nullptr);
    IConnectableLayer* AddMaximumLayer(const char* name = nullptr);
    IConnectableLayer* AddMinimumLayer(const char* name = nullptr);
    IConnectableLayer* AddComparisonLayer(const ComparisonDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddLogicalBinaryLayer(const LogicalBinaryDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddFloorLayer(const char* name = nullptr);
    /// Input 1 is the slope below zero.
    IConnectableLayer* AddPreluLayer(const char* name = nullptr);
    /// Input 1 where the Boolean input 0 is true, and input 2 elsewhere.
    IConnectableLayer* AddSelectLayer(const char* name = nullptr);
    IConnectableLayer* AddCastLayer(const char* name = nullptr);
    IConnectableLayer* AddCastLayer(const CastDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddQuantizeLayer(const char* name = nullptr);
    IConnectableLayer* AddDequantizeLayer(const char* name = nullptr);

    // Products with weights.
    IConnectableLayer* AddConvolution2dLayer(const Convolution2dDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddDepthwiseConvolution2dLayer(const DepthwiseConvolution2dDescriptor& descriptor,
                                                      const char* name = nullptr);
    IConnectableLayer* AddFullyConnectedLayer(const FullyConnectedDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddTransposeConvolution2dLayer(const TransposeConvolution2dDescriptor& descriptor,
                                                      const ConstTensor& weights, const Optional<ConstTensor>& biases,
                                                      const char* name = nullptr);
    IConnectableLayer* AddBatchMatMulLayer(const BatchMatMulDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddConvolution3dLayer(const Convolution3dDescriptor& descriptor, const char* name = nullptr);

    // The inputs are the sequence, the output state and the cell state. Lstm's outputs are a scratch buffer of zeros,
    // the two new states and the output; the other has no scratch buffer.
    IConnectableLayer* AddLstmLayer(const LstmDescriptor& descriptor, const LstmInputParams& params,
                                    const char* name = nullptr);
    IConnectableLayer* AddUnidirectionalSequenceLstmLayer(const UnidirectionalSequenceLstmDescriptor& descriptor,
                                                          const LstmInputParams& params, const char* name = nullptr);

    // Normalizations.
    IConnectableLayer* AddBatchNormalizationLayer(const BatchNormalizationDescriptor& descriptor,
                                                  const ConstTensor& mean, const ConstTensor& variance,
                                                  const ConstTensor& beta, const ConstTensor& gamma,
                                                  const char* name = nullptr);
    IConnectableLayer* AddInstanceNormalizationLayer(const InstanceNormalizationDescriptor& descriptor,
                                                     const char* name = nullptr);
    IConnectableLayer* AddL2NormalizationLayer(const L2NormalizationDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddLogSoftmaxLayer(const LogSoftmaxDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddNormalizationLayer(const NormalizationDescriptor& descriptor, const char* name = nullptr);

    // Reductions.
    IConnectableLayer* AddArgMinMaxLayer(const ArgMinMaxDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddPooling3dLayer(const Pooling3dDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddReduceLayer(const ReduceDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddPooling2dLayer(const Pooling2dDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddMeanLayer(const MeanDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddSoftmaxLayer(const SoftmaxDescriptor& descriptor, const char* name = nullptr);

    // Data movement.
    IConnectableLayer* AddConcatLayer(const ConcatDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddPadLayer(const PadDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddPermuteLayer(const PermuteDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddReshapeLayer(const ReshapeDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddTransposeLayer(const TransposeDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddBatchToSpaceNdLayer(const BatchToSpaceNdDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddBroadcastToLayer(const BroadcastToDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddChannelShuffleLayer(const ChannelShuffleDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddDepthToSpaceLayer(const DepthToSpaceDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddGatherLayer(const GatherDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddGatherNdLayer(const char* name = nullptr);
    IConnectableLayer* AddResizeLayer(const ResizeDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddScatterNdLayer(const ScatterNdDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddSliceLayer(const SliceDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddSpaceToBatchNdLayer(const SpaceToBatchNdDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddSpaceToDepthLayer(const SpaceToDepthDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddSplitterLayer(const ViewsDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddStackLayer(const StackDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddStridedSliceLayer(const StridedSliceDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddTileLayer(const TileDescriptor& descriptor, const char* name = nullptr);
    /// Input 1 has the axes, and must be constant.
    IConnectableLayer* AddReverseV2Layer(const char* name = nullptr);

    // Layers that become constants.
    IConnectableLayer* AddFillLayer(const FillDescriptor& descriptor, const char* name = nullptr);
    IConnectableLayer* AddRankLayer(const char* name = nullptr);
    IConnectableLayer* AddShapeLayer(const char* name = nullptr);

    IConnectableLayer* AddDetectionPostProcessLayer(const DetectionPostProcessDescriptor& descriptor,
                                                    const ConstTensor& anchors, const char* name = nullptr);

    // Each of these throws UnimplementedException.
    static IConnectableLayer* AddMergeLayer(const char* name = nullptr);
    static IConnectableLayer* AddSwitchLayer(const char* name = nullptr);
    static IConnectableLayer* AddQLstmLayer(const QLstmDescriptor& descriptor, const LstmInputParams& params,
                                            const char* name = nullptr);
    static IConnectableLayer* AddQuantizedLstmLayer(const QuantizedLstmInputParams& params, const char* name = nullptr);
    static IConnectableLayer* AddFusedLayer(const FusedDescriptor& descriptor, const char* name = nullptr);
    static IConnectableLayer* AddPrecompiledLayer(const PreCompiledDescriptor& descriptor, CompiledBlobPtr blob,
                                                  const Optional<BackendId>& backend, const char* name = nullptr);

    /// Its outputs' infos must be set.
    IConnectableLayer* AddStandInLayer(const StandInDescriptor& descriptor, const char* name = nullptr);

protected:
    INetwork() = default;
    ~INetwork() = default;
};

/// A network that is placed on backends and compiled. It doesn't depend on the INetwork that it came from.
class TENON_API IOptimizedNetwork {
public:
    static void Destroy(IOptimizedNetwork* network);

    IOptimizedNetwork(const IOptimizedNetwork&) = delete;
    IOptimizedNetwork& operator=(const IOptimizedNetwork&) = delete;

    /// Lists the layers, their backends and their workloads on standard output.
    Status PrintGraph() const;

    /// Writes the graph for Graphviz, coloured by backend.
    Status SerializeToDot(std::ostream& stream) const;

    /// Visits the layers as they were given to Optimize.
    void ExecuteStrategy(IStrategy& strategy) const;

    LayerGuid GetGuid() const;
    size_t GetNumInputs() const;
    size_t GetNumOutputs() const;
    const std::shared_ptr<IProfiler>& GetProfiler() const;

protected:
    IOptimizedNetwork() = default;
    ~IOptimizedNetwork() = default;
};

/// Validates the network, gives each layer to the first backend in `preferences` that takes it, and compiles it.
/// A backend that is unknown or unavailable is skipped with a warning. `messages` receives the warnings, every refusal
/// and any error.
///
/// Throws GraphValidationException or LayerValidationException for a network that is not sound, and
/// InvalidArgumentException if an option is wrong or no backend takes some layer.
TENON_API IOptimizedNetworkPtr Optimize(const INetwork& network, const std::vector<BackendId>& preferences,
                                        const IDeviceSpec& deviceSpec,
                                        const OptimizerOptionsOpaque& options = OptimizerOptionsOpaque(),
                                        Optional<std::vector<std::string>&> messages = EmptyOptional());

} // namespace armnn
