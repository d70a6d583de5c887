#pragma once

#include "BackendId.hpp"
#include "Descriptors.hpp"
#include "Optional.hpp"
#include "Tensor.hpp"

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

private:
    class Query;
    std::shared_ptr<const Query> m_Query;
};

TENON_API LayerSupportHandle GetILayerSupportByBackendId(const BackendId& backend);

} // namespace armnn
