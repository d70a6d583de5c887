#include "Graph.hpp"

#include <tenon/Array.hpp>

#include <algorithm>

namespace tenon {

std::vector<size_t> Graph::CountReads() const {
    std::vector<size_t> reads(tensorCount);
    for (const Layer& layer : layers) {
        for (const Operand& input : layer.inputs) {
            ++reads[input.id];
        }
    }
    return reads;
}

Port PortOf(const Layer& layer) {
    const Operand& tensor = layer.type == LayerType::Input ? layer.outputs[0] : layer.inputs[0];
    Port port{layer.name, layer.Parameters<BindingDescriptor>().id, tensor.id, tensor.info};
    port.info.SetConstant(false);
    return port;
}

std::string WithOrigin(const std::string& origin, const std::string& message) {
    return origin.empty() ? message : origin + ": " + message;
}

bool IsSet(const TensorInfo& info) {
    return info.GetNumDimensions() > 0 || info.GetShape().GetDimensionality() == armnn::Dimensionality::NotSpecified;
}

std::shared_ptr<const void> CopyConstant(const void* bytes, size_t size) {
    // At least one byte, because a null pointer would mean that the tensor is not constant.
    auto copy = std::make_shared<AlignedVector<std::byte>>(std::max<size_t>(size, 1));
    std::copy_n(static_cast<const std::byte*>(bytes), size, copy->data());
    return {copy, copy->data()};
}

} // namespace tenon
