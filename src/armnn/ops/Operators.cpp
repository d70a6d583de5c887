#include "Operators.hpp"

#include "Graph.hpp"
#include "Inference.hpp"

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
    return layer.Parameters<Descriptor>().GetNumInputs();
}

size_t ViewCount(const Layer& layer) { return layer.Parameters<OriginsDescriptor>().GetNumViews(); }
size_t StandInInputs(const Layer& layer) { return layer.Parameters<StandInDescriptor>().m_NumInputs; }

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

    {LayerType::Convolution2d, New<Convolution2dDescriptor>, WithWeights<Convolution2dDescriptor>, InferConvolution},
    {LayerType::DepthwiseConvolution2d, New<DepthwiseConvolution2dDescriptor>,
     WithWeights<DepthwiseConvolution2dDescriptor>, InferConvolution},
    {LayerType::FullyConnected, New<FullyConnectedDescriptor>, WithWeights<FullyConnectedDescriptor>, InferConvolution},

    {LayerType::Pooling2d, New<Pooling2dDescriptor>, Exactly<1>, InferPooling},
    {LayerType::Mean, New<MeanDescriptor>, Exactly<1>, InferMean},
    {LayerType::Softmax, New<SoftmaxDescriptor>, Exactly<1>, InferSoftmax},

    {LayerType::Concat, New<OriginsDescriptor>, ViewCount, InferConcat},
    {LayerType::Pad, New<PadDescriptor>, Exactly<1>, InferPad},
    {LayerType::Permute, New<PermuteDescriptor>, Exactly<1>, InferTranspose},
    {LayerType::Reshape, New<ReshapeDescriptor>, Exactly<1>, InferReshape},
    {LayerType::Transpose, New<TransposeDescriptor>, Exactly<1>, InferTranspose},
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
    if (layer.type == LayerType::StandIn) {
        return layer.Parameters<StandInDescriptor>().m_NumOutputs;
    }
    return layer.type == LayerType::Output ? 0 : 1;
}

} // namespace tenon
