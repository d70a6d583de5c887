#pragma once

#include "BackendOptions.hpp"
#include "Descriptors.hpp"
#include "IConnectableLayer.hpp"
#include "IProfiler.hpp"
#include "IStrategy.hpp"
#include "Logging.hpp"
#include "LstmParams.hpp"
#include "OptimizerOptions.hpp"
#include "Optional.hpp"
#include "Tensor.hpp"
#include "Types.hpp"

#include <functional>
#include <map>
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
///
/// In the comments on layers, inputs and outputs are in the order of their slots, and there is one of each unless more
/// are named. "Reals" are Float32, Float16, QAsymmS8, QAsymmU8, QSymmS8 and QSymmS16; "numbers" adds the integer
/// types, and "any" adds Boolean. An output has its input's type unless another is named; a quantized one may have
/// its own scale and offset. An "image" is [N,H,W,C] or [N,C,H,W], and a "volume" [N,D,H,W,C] or [N,C,D,H,W], as the
/// descriptor's layout says.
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

    /// No input. Its output is the tensor that a run gives under this id, of any type; its info must be set.
    IConnectableLayer* AddInputLayer(LayerBindingId id, const char* name = nullptr);

    /// No output. Its input, of any type, is what a run returns under this id.
    IConnectableLayer* AddOutputLayer(LayerBindingId id, const char* name = nullptr);

    /// No input. Its output is a copy of the tensor, of any type.
    IConnectableLayer* AddConstantLayer(const ConstTensor& tensor, const char* name = nullptr);

    // Elementwise layers. Their inputs broadcast as NumPy's do.

    /// Reals of any shape, to the same shape. ReLu and BoundedReLu also take integers.
    IConnectableLayer* AddActivationLayer(const ActivationDescriptor& descriptor, const char* name = nullptr);

    /// Reals of any shape, to the same shape. Abs and Neg also take integers, and LogicalNot takes Boolean.
    IConnectableLayer* AddElementwiseUnaryLayer(const ElementwiseUnaryDescriptor& descriptor,
                                                const char* name = nullptr);

    /// Two inputs of numbers, to their broadcast shape.
    IConnectableLayer* AddElementwiseBinaryLayer(const ElementwiseBinaryDescriptor& descriptor,
                                                 const char* name = nullptr);

    /// Input 0 plus input 1: numbers, to their broadcast shape.
    IConnectableLayer* AddAdditionLayer(const char* name = nullptr);

    /// Input 0 minus input 1: numbers, to their broadcast shape.
    IConnectableLayer* AddSubtractionLayer(const char* name = nullptr);

    /// Input 0 times input 1: numbers, to their broadcast shape.
    IConnectableLayer* AddMultiplicationLayer(const char* name = nullptr);

    /// Input 0 over input 1: numbers, to their broadcast shape. Integer division truncates.
    IConnectableLayer* AddDivisionLayer(const char* name = nullptr);

    /// The larger of two inputs of numbers, in their broadcast shape.
    IConnectableLayer* AddMaximumLayer(const char* name = nullptr);

    /// The smaller of two inputs of numbers, in their broadcast shape.
    IConnectableLayer* AddMinimumLayer(const char* name = nullptr);

    /// Two inputs of any type, to Boolean of their broadcast shape.
    IConnectableLayer* AddComparisonLayer(const ComparisonDescriptor& descriptor, const char* name = nullptr);

    /// Two Boolean inputs, to Boolean of their broadcast shape.
    IConnectableLayer* AddLogicalBinaryLayer(const LogicalBinaryDescriptor& descriptor, const char* name = nullptr);

    /// Reals of any shape, rounded down, to the same shape.
    IConnectableLayer* AddFloorLayer(const char* name = nullptr);

    /// Two inputs of reals, to their broadcast shape. Input 1 is the slope where input 0 is below zero.
    IConnectableLayer* AddPreluLayer(const char* name = nullptr);

    /// Input 1 where the Boolean input 0 is true, and input 2 elsewhere: any type, in the broadcast shape of all three.
    IConnectableLayer* AddSelectLayer(const char* name = nullptr);

    /// Any type and shape, to the same shape in the type that the output's info must give. Scales are ignored.
    IConnectableLayer* AddCastLayer(const char* name = nullptr);

    /// The same, with a choice of what happens to integers that don't fit.
    IConnectableLayer* AddCastLayer(const CastDescriptor& descriptor, const char* name = nullptr);

    /// Reals of any shape, to the same shape in the quantized type, scale and offset that the output's info must give.
    IConnectableLayer* AddQuantizeLayer(const char* name = nullptr);

    /// A quantized type or Float16 of any shape, to floats of the same shape. The input may have a scale for each
    /// channel.
    IConnectableLayer* AddDequantizeLayer(const char* name = nullptr);

    // Products with weights.

    /// Inputs: an image of reals; weights [O,H,W,I] for NHWC or [O,I,H,W] for NCHW; if enabled, a bias [O]. The output
    /// is an image of O channels. Floats take float weights and bias. Quantized types take 8-bit weights, which may
    /// have a scale for each output, and a Signed32 or Signed64 bias.
    IConnectableLayer* AddConvolution2dLayer(const Convolution2dDescriptor& descriptor, const char* name = nullptr);

    /// Inputs: an image of I channels; weights [1,H,W,I*M]; if enabled, a bias [I*M]. The output is an image of I*M
    /// channels. The types are a Convolution2d's.
    IConnectableLayer* AddDepthwiseConvolution2dLayer(const DepthwiseConvolution2dDescriptor& descriptor,
                                                      const char* name = nullptr);

    /// Inputs: any shape that divides into rows of I values; weights [I,O], or [O,I] if transposed; if enabled, a bias
    /// [O]. The output is [rows,O]. The types are a Convolution2d's, and floats may also have int8 weights.
    IConnectableLayer* AddFullyConnectedLayer(const FullyConnectedDescriptor& descriptor, const char* name = nullptr);

    /// An image of I channels, to one of O channels and the height (height - 1) * stride + H - padding; likewise the
    /// width. The weights, [O,H,W,I] for NHWC or [O,I,H,W] for NCHW, and the bias [O] are copied. The types are a
    /// Convolution2d's, and the weights may also be QSymmS16.
    IConnectableLayer* AddTransposeConvolution2dLayer(const TransposeConvolution2dDescriptor& descriptor,
                                                      const ConstTensor& weights, const Optional<ConstTensor>& biases,
                                                      const char* name = nullptr);

    /// Reals [...,M,K] and [...,K,N], after the descriptor's transposes, to [...,M,N]. The other dimensions broadcast.
    IConnectableLayer* AddBatchMatMulLayer(const BatchMatMulDescriptor& descriptor, const char* name = nullptr);

    /// Inputs: a volume of I channels; weights [D,H,W,I,O]; if enabled, a bias [O]. The output is a volume of O
    /// channels. The types are a Convolution2d's.
    IConnectableLayer* AddConvolution3dLayer(const Convolution3dDescriptor& descriptor, const char* name = nullptr);

    // Recurrent layers, with B batches, I inputs, U units and O outputs. LstmParamsOf has the weights' shapes. All are
    // computed in floats, and each output is rounded once.

    /// One step, on reals. Inputs: [B,I], the output state [B,O] and the cell state [B,U]. Outputs: a scratch buffer of
    /// zeros, [B,4*U] or with CIFG [B,3*U]; the two new states; and the output [B,O].
    IConnectableLayer* AddLstmLayer(const LstmDescriptor& descriptor, const LstmInputParams& params,
                                    const char* name = nullptr);

    /// T steps, on reals. Inputs: [B,T,I] or, if time-major, [T,B,I]; the output state [B,O]; and the cell state [B,U].
    /// Outputs: the two last states, and each step's output, [B,T,O] or [T,B,O].
    IConnectableLayer* AddUnidirectionalSequenceLstmLayer(const UnidirectionalSequenceLstmDescriptor& descriptor,
                                                          const LstmInputParams& params, const char* name = nullptr);

    /// One step. Inputs: QAsymmS8 [B,I], the output state QAsymmS8 [B,O] and the cell state QSymmS16 [B,U]. Outputs:
    /// the two new states, and the output QAsymmS8 [B,O]. Matrices are QSymmS8, and peephole and layer norm weights
    /// QSymmS16. Biases are Signed32: a gate's is in units of the input's scale times its InputTo weights', or with
    /// layer norm of the norm weights' scale / 1024.
    IConnectableLayer* AddQLstmLayer(const QLstmDescriptor& descriptor, const LstmInputParams& params,
                                     const char* name = nullptr);

    /// One step. Inputs: QAsymmU8 [B,I], the cell state QSymmS16 [B,U] and the last output QAsymmU8 [B,U]. Outputs: the
    /// new cell state and the new output. Weights are QAsymmU8. Biases are Signed32, in units of the input's scale
    /// times the weights'.
    /// As in Arm NN, each gate multiplies [input, last output] by [recurrent weights, input weights], in those orders.
    IConnectableLayer* AddQuantizedLstmLayer(const QuantizedLstmInputParams& params, const char* name = nullptr);

    // Normalizations.

    /// An image of reals, to the same shape. The four tensors have a value for each channel, and are copied.
    IConnectableLayer* AddBatchNormalizationLayer(const BatchNormalizationDescriptor& descriptor,
                                                  const ConstTensor& mean, const ConstTensor& variance,
                                                  const ConstTensor& beta, const ConstTensor& gamma,
                                                  const char* name = nullptr);

    /// An image of reals, to the same shape. Each channel of each image is normalized by its own mean and variance.
    IConnectableLayer* AddInstanceNormalizationLayer(const InstanceNormalizationDescriptor& descriptor,
                                                     const char* name = nullptr);

    /// Reals of up to 4 dimensions, to the same shape, with length 1 along the channels.
    IConnectableLayer* AddL2NormalizationLayer(const L2NormalizationDescriptor& descriptor, const char* name = nullptr);

    /// Reals of any shape, to the same shape: the logarithm of the softmax along one axis.
    IConnectableLayer* AddLogSoftmaxLayer(const LogSoftmaxDescriptor& descriptor, const char* name = nullptr);

    /// An image of reals, to the same shape: local response normalization.
    IConnectableLayer* AddNormalizationLayer(const NormalizationDescriptor& descriptor, const char* name = nullptr);

    // Reductions.

    /// Any type and shape, to Signed32 or Signed64 indices in that shape without the axis.
    IConnectableLayer* AddArgMinMaxLayer(const ArgMinMaxDescriptor& descriptor, const char* name = nullptr);

    /// A volume of reals, to a volume with the same channels.
    IConnectableLayer* AddPooling3dLayer(const Pooling3dDescriptor& descriptor, const char* name = nullptr);

    /// Numbers of any shape, to that shape without the axes, or with them at size 1.
    IConnectableLayer* AddReduceLayer(const ReduceDescriptor& descriptor, const char* name = nullptr);

    /// An image of reals, to an image with the same channels.
    IConnectableLayer* AddPooling2dLayer(const Pooling2dDescriptor& descriptor, const char* name = nullptr);

    /// Numbers of any shape, to that shape without the axes, or with them at size 1.
    IConnectableLayer* AddMeanLayer(const MeanDescriptor& descriptor, const char* name = nullptr);

    /// Reals of any shape, to the same shape, with the sum 1 along one axis.
    IConnectableLayer* AddSoftmaxLayer(const SoftmaxDescriptor& descriptor, const char* name = nullptr);

    // Data movement.

    /// An input for each view, of any type and of one rank, to the tensor that they fill. See
    /// CreateDescriptorForConcatenation.
    IConnectableLayer* AddConcatLayer(const ConcatDescriptor& descriptor, const char* name = nullptr);

    /// Any type and shape, to that shape with the padding added to each dimension.
    IConnectableLayer* AddPadLayer(const PadDescriptor& descriptor, const char* name = nullptr);

    /// Any type and shape. Dimension i becomes the output's dimension m_DimMappings[i].
    IConnectableLayer* AddPermuteLayer(const PermuteDescriptor& descriptor, const char* name = nullptr);

    /// Any type and shape, to the descriptor's shape, which has as many elements.
    IConnectableLayer* AddReshapeLayer(const ReshapeDescriptor& descriptor, const char* name = nullptr);

    /// Any type and shape. Dimension m_DimMappings[i] becomes the output's dimension i.
    IConnectableLayer* AddTransposeLayer(const TransposeDescriptor& descriptor, const char* name = nullptr);

    /// An image of any type, to one with the batch divided by the block's size, and the height and width multiplied by
    /// the block's and then cropped.
    IConnectableLayer* AddBatchToSpaceNdLayer(const BatchToSpaceNdDescriptor& descriptor, const char* name = nullptr);

    /// Any type, in a shape that broadcasts to the descriptor's, to that shape.
    IConnectableLayer* AddBroadcastToLayer(const BroadcastToDescriptor& descriptor, const char* name = nullptr);

    /// Any type and shape, to the same shape, with the groups along one axis interleaved.
    IConnectableLayer* AddChannelShuffleLayer(const ChannelShuffleDescriptor& descriptor, const char* name = nullptr);

    /// An image of any type, to one with block times the height and width, and the channels divided by the block's
    /// square.
    IConnectableLayer* AddDepthToSpaceLayer(const DepthToSpaceDescriptor& descriptor, const char* name = nullptr);

    /// Inputs: any type and shape, and Signed32 or Signed64 indices. In the output, the indices' dimensions replace the
    /// axis.
    IConnectableLayer* AddGatherLayer(const GatherDescriptor& descriptor, const char* name = nullptr);

    /// Inputs: any type and shape, and Signed32 or Signed64 indices [...,K]. The output's shape is [...] and then input
    /// 0's from dimension K on.
    IConnectableLayer* AddGatherNdLayer(const char* name = nullptr);

    /// An image, to one of the descriptor's height and width: reals if bilinear, and else any type.
    IConnectableLayer* AddResizeLayer(const ResizeDescriptor& descriptor, const char* name = nullptr);

    /// Inputs: a tensor, indices as for GatherNd, and updates in the shape that GatherNd would give. The output has the
    /// tensor's shape and type, which is any for Update and else numbers.
    IConnectableLayer* AddScatterNdLayer(const ScatterNdDescriptor& descriptor, const char* name = nullptr);

    /// Any type and shape, to the descriptor's sizes.
    IConnectableLayer* AddSliceLayer(const SliceDescriptor& descriptor, const char* name = nullptr);

    /// An image of any type, to one with the batch multiplied by the block's size, and the height and width padded and
    /// then divided by the block's.
    IConnectableLayer* AddSpaceToBatchNdLayer(const SpaceToBatchNdDescriptor& descriptor, const char* name = nullptr);

    /// An image of any type, to one with the height and width divided by the block, and the channels multiplied by its
    /// square.
    IConnectableLayer* AddSpaceToDepthLayer(const SpaceToDepthDescriptor& descriptor, const char* name = nullptr);

    /// Any type and shape, to an output for each view, in that view's sizes.
    IConnectableLayer* AddSplitterLayer(const ViewsDescriptor& descriptor, const char* name = nullptr);

    /// m_NumInputs inputs of any type and one shape, to that shape with a dimension of their number inserted at the
    /// axis.
    IConnectableLayer* AddStackLayer(const StackDescriptor& descriptor, const char* name = nullptr);

    /// Any type and shape, to the shape that the same slice has in NumPy.
    IConnectableLayer* AddStridedSliceLayer(const StridedSliceDescriptor& descriptor, const char* name = nullptr);

    /// Any type and shape, to that shape with each size times its multiple.
    IConnectableLayer* AddTileLayer(const TileDescriptor& descriptor, const char* name = nullptr);

    /// Inputs: any type and shape, and a constant Signed32 list of the axes to reverse. The output has input 0's shape.
    IConnectableLayer* AddReverseV2Layer(const char* name = nullptr);

    // Layers that become constants.

    /// A constant Signed32 list of sizes, to a tensor of that shape in the type that the output's info gives.
    IConnectableLayer* AddFillLayer(const FillDescriptor& descriptor, const char* name = nullptr);

    /// Any type and shape, to a Signed32 scalar.
    IConnectableLayer* AddRankLayer(const char* name = nullptr);

    /// Any type and shape, to Signed32 [rank].
    IConnectableLayer* AddShapeLayer(const char* name = nullptr);

    /// Inputs, of reals: box encodings [1,A,4] and scores [1,A,classes], where a background class may come first. The
    /// anchors [A,4] are copied. Outputs, all Float32: boxes [1,D,4], classes [1,D], scores [1,D] and their number [1].
    IConnectableLayer* AddDetectionPostProcessLayer(const DetectionPostProcessDescriptor& descriptor,
                                                    const ConstTensor& anchors, const char* name = nullptr);

    // Layers that Tenon lacks. Each of these throws UnimplementedException.

    /// Would pass on whichever of two inputs has a value. Select picks between tensors.
    static IConnectableLayer* AddMergeLayer(const char* name = nullptr);

    /// Would send its input to one of two outputs.
    static IConnectableLayer* AddSwitchLayer(const char* name = nullptr);

    /// Would stand for a backend's own kernel. A backend's `compile` makes those.
    static IConnectableLayer* AddFusedLayer(const FusedDescriptor& descriptor, const char* name = nullptr);

    /// Would run `blob` on one backend.
    static IConnectableLayer* AddPrecompiledLayer(const PreCompiledDescriptor& descriptor, CompiledBlobPtr blob,
                                                  const Optional<BackendId>& backend, const char* name = nullptr);

    /// The descriptor's numbers of inputs and outputs, of any types and shapes, for a backend that claims the operator.
    /// The outputs' infos must be set.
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
/// Throws LayerValidationException for a layer that is wrong or not connected, GraphValidationException for a cycle or
/// for binding ids that clash, and InvalidArgumentException if an option is wrong or no backend takes some layer.
TENON_API IOptimizedNetworkPtr Optimize(const INetwork& network, const std::vector<BackendId>& preferences,
                                        const IDeviceSpec& deviceSpec,
                                        const OptimizerOptionsOpaque& options = OptimizerOptionsOpaque(),
                                        Optional<std::vector<std::string>&> messages = EmptyOptional());

} // namespace armnn
