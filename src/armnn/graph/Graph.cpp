#include "graph/Graph.hpp"

#include "system/LimitChecks.hpp"

#include <tenon/Array.hpp>

#include <fmt/format.h>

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

bool Port::Allows(const Dims& dims) const {
    Dims own = DimsOf(info);
    for (const size_t axis : own.size() == dims.size() ? freeAxes : Dims()) {
        own[axis] = dims[axis];
    }
    return own == dims;
}

std::string ToString(const Port& port) {
    std::vector<std::string> sizes;
    for (const size_t size : DimsOf(port.info)) {
        sizes.push_back(std::to_string(size));
    }
    for (const size_t axis : port.freeAxes) {
        sizes[axis].assign(1, '?');
    }
    return fmt::format("{}[{}]", NameOf(port.info.GetDataType()), fmt::join(sizes, ","));
}

Port PortOf(const Layer& layer) {
    const Operand& tensor = layer.type == LayerType::Input ? layer.outputs[0] : layer.inputs[0];
    Port port{layer.name, layer.Parameters<BindingDescriptor>().id, tensor.id, tensor.info};
    port.info.SetConstant(false);
    port.alias = layer.Parameters<BindingDescriptor>().alias;
    return port;
}

std::vector<const Layer*> PortLayers(const Graph& graph, LayerType type) {
    std::vector<const Layer*> layers;
    for (const Layer& layer : graph.layers) {
        if (layer.type == type) {
            layers.push_back(&layer);
        }
    }
    std::ranges::sort(layers, {}, [](const Layer* layer) {
        const auto& binding = layer->Parameters<BindingDescriptor>();
        return std::tuple(binding.isProbe, binding.isState, layer->index, layer);
    });
    return layers;
}

std::vector<Port> PublicPorts(const Graph& graph, LayerType type) {
    std::vector<Port> ports;
    for (const Layer* layer : PortLayers(graph, type)) {
        if (layer->Parameters<BindingDescriptor>().IsPublic()) {
            ports.push_back(PortOf(*layer));
        }
    }
    return ports;
}

std::string WithOrigin(const std::string& origin, const std::string& message) {
    return origin.empty() ? message : origin + ": " + message;
}

void CheckLayerLimit(const Graph& graph) {
    try {
        CheckLayerLimit(graph.layers.size());
    } catch (const armnn::InvalidArgumentException& error) {
        throw armnn::GraphValidationException(WithOrigin(graph.origin, error.what()));
    }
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
