#include "graph/Graph.hpp"

#include <tenon/BinaryRequest.hpp>

namespace tenon {

BinaryRequest::BinaryRequest(const TensorInfo& left, const TensorInfo& right, const TensorInfo& output,
                             const armnn::ElementwiseBinaryDescriptor& operation, Activation activation)
    : layer_{LayerType::ElementwiseBinary, Share(operation), {{0, left}, {1, right}}, {{2, output}}},
      activation_(std::move(activation)) {}

BinaryRequest::BinaryRequest(const TensorInfo& left, const TensorInfo& right, const TensorInfo& output,
                             armnn::ComparisonOperation operation)
    : layer_{LayerType::Comparison,
             Share(armnn::ComparisonDescriptor(operation)),
             {{0, left}, {1, right}},
             {{2, output}}} {}

OperatorStatus BinaryRequest::Check() const {
    try {
        Group();
        return {};
    } catch (const armnn::InvalidArgumentException& error) {
        return OperatorStatus(error.what());
    }
}

FusedGroup BinaryRequest::Group() const {
    const auto validated = [](Layer layer) {
        try {
            ValidateLayer(layer);
            return layer;
        } catch (const armnn::LayerValidationException& error) {
            throw armnn::InvalidArgumentException(error.what());
        }
    };
    FusedGroup group = Alone(validated(layer_));
    if (activation_) {
        group.expression.push_back(
            validated({LayerType::Activation, Share(*activation_), group.outputs, {{3, group.outputs[0].info}}}));
        group.outputs = group.expression.back().outputs;
    }
    return group;
}

} // namespace tenon
